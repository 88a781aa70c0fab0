"""Spanfit in production: random kills, a soak, take-over, a second node and a large registry.

Postgres runs in a cluster of the benchmark's own, so its server programs must be installed.
"""

import argparse
import time
from collections import Counter
from contextlib import ExitStack
from statistics import median

import psutil

from benchmarks.markdown import print_table
from benchmarks.operations import registry, schedules, waiters
from tests.chaos import PARTS, deployed, wreak
from tests.crowd import Crowd
from tests.peers import Postgres
from tests.samples import ENDLESS, noise
from tests.service import Process, Service, eventually, ok

BACKENDS = {"sqlite": "SQLite", "postgres": "Postgres"}
ROUNDS = 11
SOAK_SECONDS = 60
SOAK_MEMORY = "600MB"  # for each node, so that its caches fill within minutes
BATCH = 20


def faults(backend, seed):
    """Raises unless every acknowledged row and job is there, once."""
    with deployed(backend) as deployment:
        crowd, endings = wreak(deployment, ROUNDS, seed)
    return {
        "Database": BACKENDS[backend],
        "Kills": ROUNDS * len(PARTS),
        "Requests": f"{len(crowd.statuses):,}",
        "Rows acknowledged and found": f"{sum(map(len, crowd.rows.values())):,}",
        "Jobs acknowledged": len(crowd.jobs),
        "Killed midway": crowd.retried,
        "Succeeded, with one version": endings["succeeded"],
        "Killed three times": endings["worker_died"],
    }


def soak(backend, seed, seconds):
    with deployed(backend, memory=SOAK_MEMORY) as deployment:
        with Crowd(deployment.service, seed) as crowd:
            memory = []
            for _ in range(6):
                time.sleep(seconds / 6)
                processes = [process for node in deployment.nodes for process in node.family()]
                memory.append(sum(map(_megabytes, processes)))
        endings = crowd.audit()
        logs = "".join(node.log for node in deployment.nodes)
    statuses = Counter(crowd.statuses)
    return {
        "Database": BACKENDS[backend],
        "Requests": f"{statuses.total():,}",
        "Jobs succeeded": f"{endings['succeeded']:,} of {endings.total():,}",
        "5xx or no answer": statuses[503] + statuses["no answer"],  # any other error has raised
        '"locked" in the logs': logs.count("locked"),
        f"MB, every {seconds / 6:g} s": ", ".join(f"{size:.0f}" for size in memory),
    }


def _megabytes(process: psutil.Process) -> float:
    return process.memory_full_info().pss / 2**20


def take_over(turns=3):
    with deployed("postgres") as cluster:
        service, waits = cluster.service, []
        service.upload("noise", noise())
        for _ in range(turns):
            eventually(lambda: service.metrics()["spanfit_worker_nodes",] == 2)
            time.sleep(5)  # both are warm
            job = _submit(service, "m", ENDLESS)
            eventually(lambda job=job: service.read(job)["progress"] > 0)
            victim, _ = cluster.busy_and_idle()
            victim.kill()
            killed = time.perf_counter()
            eventually(lambda job=job: service.read(job)["attempts"] == 2)
            waits.append(time.perf_counter() - killed)
            ok(service.post(f"{job}/cancel"))
            victim.start()
    return {"From kill -9 until another node runs the job": ", ".join(f"{s:.1f} s" for s in waits)}


def scale_out():
    with ExitStack() as stack:
        url = stack.enter_context(Postgres()).url
        service = stack.enter_context(Service(url, workers=0))
        service.upload("noise", noise())
        spec, alone = None, None
        for nodes in (1, 2):
            worker = stack.enter_context(Process("worker", url, workers=1))
            eventually(lambda worker=worker: worker.logged(message="The worker is ready"))
            spec = spec or _lasting_a_second(service)
            _batch(service, spec, 2 * nodes)
            seconds = _batch(service, spec, BATCH)
            alone = alone or seconds
            versions = service.read("/v1/models/m0/versions", limit=BATCH // 4)["items"]
            yield {
                "Worker nodes": nodes,
                "One training": f"{median(v['training']['seconds'] for v in versions):.2f} s",
                f"{BATCH} jobs": f"{seconds:.1f} s",
                "Speed-up": f"{alone / seconds:.2f}",
            }


def _lasting_a_second(service):
    def lasting(epochs):
        return ENDLESS | {"options": ENDLESS["options"] | {"max_epochs": epochs}}

    service.train("trial", dataset="noise", **lasting(10_000))
    seconds = service.read("/v1/models/trial/versions/1")["training"]["seconds"]
    return lasting(round(10_000 / seconds))


def _batch(service, spec, size):
    began = time.perf_counter()
    for job in [_submit(service, f"m{number % 4}", spec) for number in range(size)]:
        assert service.read(job, wait=55)["state"] == "succeeded"
    return time.perf_counter() - began


def _submit(service, model, spec):
    job = ok(service.post(f"/v1/models/{model}/train", json={"dataset": "noise", **spec}))
    return f"/v1/jobs/{job['id']}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parts = ["faults", "soak", "take-over", "scale-out", "registry", "waiters", "schedules"]
    parser.add_argument("part", choices=parts)
    parser.add_argument("--backend", choices=BACKENDS, help="by default both")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--seconds", type=int, default=SOAK_SECONDS, help="of a timed part")
    options = parser.parse_args()
    backends = [options.backend] if options.backend else BACKENDS
    match options.part:
        case "faults":
            print_table("Random kills", (faults(backend, options.seed) for backend in backends))
        case "soak":
            print_table("Soak", (soak(one, options.seed, options.seconds) for one in backends))
        case "take-over":
            print_table("Take-over", [take_over()])
        case "scale-out":
            print_table("A second node", scale_out())
        case "waiters":
            for backend in backends:
                title = f"Waiting callers, on {BACKENDS[backend]}"
                print_table(title, waiters.phases(backend))
        case "registry":
            print_table("A large registry", registry.timings())
        case "schedules":
            print_table("2,000 schedules", [schedules.crowded(options.seconds)])


if __name__ == "__main__":
    main()
