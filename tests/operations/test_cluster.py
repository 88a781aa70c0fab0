"""An API node and two worker nodes on one Postgres, and what can befall each of them."""

import re
import signal
import socket
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from tests.chaos import deployed
from tests.peers import INITDB
from tests.samples import ENDLESS, customers, noise
from tests.service import eventually, ok, refusal

pytestmark = pytest.mark.skipif(not INITDB, reason="Needs Postgres's server programs.")
ROW = customers(1)


def submit(service, model, epochs=ENDLESS["options"]["max_epochs"]):
    spec = {"dataset": "noise", **ENDLESS, "options": ENDLESS["options"] | {"max_epochs": epochs}}
    return "/v1/jobs/" + ok(service.post(f"/v1/models/{model}/train", json=spec))["id"]


def is_running(service, job, attempts):
    state = service.read(job)
    return state["state"] == "running" and state["progress"] > 0 and state["attempts"] == attempts


@pytest.mark.faults
def test_the_cluster_outlives_an_outage_a_frozen_node_and_a_shutdown():
    """One story, since starting a cluster costs more than any of its chapters."""
    with deployed("postgres") as cluster:
        service = cluster.service
        service.upload("noise", noise())
        service.upload("quick", customers(100))
        service.train("quick", target="left")
        eventually(lambda: all(w.logged(message="The worker is ready") for w in cluster.workers))
        assert service.metrics()["spanfit_worker_nodes",] == 2

        database_goes_away_and_comes_back(cluster)
        frozen_node_loses_its_job_and_publishes_nothing(cluster)
        flood_starves_no_other_model(cluster)
        sigterm_hands_jobs_back_and_drains_requests(cluster)
        for node in cluster.nodes:
            assert "hunter2" not in node.log
            plain = [line for line in node.log.splitlines() if not line.startswith("{")]
            assert len(plain) <= 1  # the greeting on stdout
            assert all(re.fullmatch("Spanfit is at .*|.* is up to date[.]", line) for line in plain)


def database_goes_away_and_comes_back(cluster):
    service, postgres = cluster.service, cluster.postgres
    expected = service.predict("quick", ROW)  # on one connection, so of one web process
    job = submit(service, "interrupted")
    eventually(lambda: is_running(service, job, attempts=1))

    postgres.kill()
    with ThreadPoolExecutor(8) as clients:  # enough connections to reach every web process
        answers = clients.map(lambda _: service.predict("quick", ROW), range(32))
        assert all(answer == expected for answer in answers)
    assert service.get("/healthz").is_success
    assert str(postgres.port) not in refusal(service.get("/readyz"), 503)
    refused = service.post("/v1/datasets/quick/rows", json=ROW)
    assert "unavailable" in refusal(refused, 503)
    assert refused.headers["Retry-After"]
    assert service.metrics()["spanfit_database_up",] == 0

    postgres.start()
    eventually(lambda: service.get("/readyz").is_success)
    assert service.append("quick", ROW)["rows"] == 101
    service.retrain("quick", promote="never")

    postgres.signal(signal.SIGSTOP)  # its kernel still accepts connections
    assert service.predict("quick", ROW) == expected
    refusal(service.get("/readyz"), 503)
    postgres.signal(signal.SIGCONT)

    service.retrain("quick", promote="never")
    assert is_running(service, job, attempts=1)
    ok(service.post(f"{job}/cancel"))
    eventually(lambda: any(node.logged(outcome="withdrawn") for node in cluster.workers))


def frozen_node_loses_its_job_and_publishes_nothing(cluster):
    service = cluster.service
    job = submit(service, "frozen", epochs=10_000)
    eventually(lambda: is_running(service, job, attempts=1))
    frozen, other = cluster.busy_and_idle()
    frozen.signal(signal.SIGSTOP)
    eventually(lambda: is_running(service, job, attempts=2))

    # The trainer alone wakes, so that nothing stops it before it tries to publish.
    (trainer,) = frozen.trainers()
    other.trainers()[0].suspend()
    trainer.resume()
    eventually(lambda: is_idle(trainer))
    assert service.read("/v1/models/frozen/versions")["items"] == []

    frozen.signal(signal.SIGCONT)
    other.signal(signal.SIGCONT)
    finished = service.read(job, wait=55)
    assert (finished["state"], finished["attempts"]) == ("succeeded", 2)
    assert len(service.read("/v1/models/frozen/versions")["items"]) == 1
    eventually(lambda: service.metrics()["spanfit_worker_nodes",] == 2)


def is_idle(process):
    return process.cpu_percent(interval=0.3) == 0


def flood_starves_no_other_model(cluster):
    service = cluster.service
    flood = [submit(service, "flood", epochs=2_000) for _ in range(60)]
    assert service.metrics()["spanfit_queue_wait_seconds",] > 0
    done = service.train("quick", target="left")
    ended = [service.post(f"{job}/cancel").json() for job in flood]
    still_queued = [job for job in ended if job.get("attempts") == 0]
    assert still_queued, f"All of the flood went before job {done['id']}"


def sigterm_hands_jobs_back_and_drains_requests(cluster):
    service = cluster.service
    job = submit(service, "moved")
    eventually(lambda: is_running(service, job, attempts=1))
    leaving, staying = cluster.busy_and_idle()
    started_at = service.read(job)["started_at"]
    assert leaving.stop() == 0
    eventually(lambda: service.read(job)["started_at"] != started_at)
    eventually(lambda: is_running(service, job, attempts=1))
    assert staying.stop() == 0
    assert [service.read(job)[field] for field in ("state", "attempts")] == ["queued", 0]

    address, body = ("127.0.0.1", service.port), b"x,y\n1,2\n"
    with socket.create_connection(address) as upload, socket.create_connection(address) as waiter:
        waiter.sendall(f"GET {job}?wait=55 HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
        head = "PUT /v1/datasets/late HTTP/1.1\r\nHost: localhost\r\nExpect: 100-continue"
        upload.sendall(f"{head}\r\nContent-Length: {len(body)}\r\n\r\n".encode())
        assert b"100 Continue" in upload.recv(4096)
        service.process.terminate()
        assert waiter.recv(4096).startswith(b"HTTP/1.1 200")
        upload.sendall(body)
        assert upload.recv(4096).startswith(b"HTTP/1.1 201")
    assert service.process.wait(60) == 0
    with pytest.raises(httpx.TransportError):
        service.get("/healthz")
