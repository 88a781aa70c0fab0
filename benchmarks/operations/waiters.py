"""What 500 `?wait=` callers cost predictions, while they wait and after they disconnect.

Set SPANFIT_TEST_PYTHON to another installation's interpreter to measure that one.
"""

import socket
import time
from contextlib import ExitStack
from statistics import median, quantiles
from tempfile import TemporaryDirectory

from tests.peers import Postgres
from tests.samples import ENDLESS, customers, noise
from tests.service import Service, eventually, ok

WAITERS = 500
SETTLE_SECONDS = 4
IDLE_SECONDS = 3
PHASE_SECONDS = 5


def phases(backend):
    """Every trainer is busy throughout, and the callers wait for those trainings."""
    with ExitStack() as stack:
        if backend == "postgres":
            database = stack.enter_context(Postgres()).url
        else:
            database = f"sqlite:///{stack.enter_context(TemporaryDirectory())}/spanfit.db"
        service = stack.enter_context(Service(database, workers=2))
        service.upload("m", customers())
        service.train("m", target="left")
        service.upload("noise", noise())
        jobs = [_endless(service, model) for model in ("a", "b")]

        yield _measure(service, "None")
        with ExitStack() as waiters:
            for number in range(WAITERS):
                waiter = waiters.enter_context(
                    socket.create_connection(("127.0.0.1", service.port))
                )
                request = f"GET {jobs[number % 2]}?wait=55 HTTP/1.1\r\nHost: localhost\r\n\r\n"
                waiter.sendall(request.encode())
            yield _measure(service, f"{WAITERS} waiting")
        yield _measure(service, f"{WAITERS} disconnected")
        assert all(service.read(job)["state"] == "running" for job in jobs)


def _endless(service, model):
    submitted = service.post(f"/v1/models/{model}/train", json={"dataset": "noise", **ENDLESS})
    job = f"/v1/jobs/{ok(submitted)['id']}"
    eventually(lambda: service.read(job)["state"] == "running")
    return job


def _measure(service, callers):
    row, web = customers(1), service.web_processes()
    time.sleep(SETTLE_SECONDS)
    spent = service.web_cpu_seconds()
    time.sleep(IDLE_SECONDS)
    idle_share = (service.web_cpu_seconds() - spent) / IDLE_SECONDS

    taken, end = [], time.perf_counter() + PHASE_SECONDS
    while (began := time.perf_counter()) < end or len(taken) < 2:
        service.predict("m", row)
        taken.append(1000 * (time.perf_counter() - began))
    return {
        "Callers": callers,
        "Prediction, median ms": f"{median(taken):.2f}",
        "p99, ms": f"{quantiles(taken, n=100, method='inclusive')[-1]:.2f}",
        "Web CPU between predictions": f"{idle_share:.1%}",
        "Web threads": sum(process.num_threads() for process in web),
        "Open connections": sum(map(_connections, web)),
    }


def _connections(process):
    connections = process.net_connections("tcp")
    ports = {each.laddr.port for each in connections if each.status == "LISTEN"}
    return sum(each.laddr.port in ports and bool(each.raddr) for each in connections)
