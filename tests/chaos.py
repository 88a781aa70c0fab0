"""A deployment whose parts are killed at random while a crowd of clients uses it."""

import random
import sqlite3
import time
from collections import Counter
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import psutil
import psycopg

from tests.crowd import Crowd
from tests.peers import Postgres
from tests.service import Process, Service, eventually

PARTS = ("trainer", "worker", "web process", "service", "database")


@dataclass
class Deployment:
    service: Service
    workers: list[Process] = field(default_factory=list)
    postgres: Postgres | None = None

    @property
    def nodes(self):
        return [self.service, *self.workers]

    def busy_and_idle(self):
        """The worker node that runs the only job, then the other."""
        with psycopg.connect(self.postgres.url) as connection:
            [(node,)] = connection.execute("SELECT node FROM jobs WHERE state = 'running'")
        return sorted(self.workers, key=lambda worker: not worker.logged(node=node))

    def kill(self, part, rng):
        """`kill -9`. Whatever nothing else would start again, this does, as a supervisor would."""
        if part == "database" and self.postgres:
            self.postgres.kill()
            time.sleep(rng.uniform(0, 1))
            self.postgres.start()
        elif part in ("service", "database"):  # SQLite runs inside the service's processes
            self.service.kill()
            self.service.start()
        elif part == "worker" and self.workers:
            (worker := rng.choice(self.workers)).kill()
            worker.start()
        else:
            victim = rng.choice(eventually(lambda: self._processes(part), seconds=60))
            with suppress(psutil.NoSuchProcess):
                victim.kill()

    def supervise(self):
        """A node that starts while the database is away exits, to be started again."""
        for node in self.nodes:
            if node.process.poll() is not None:
                assert node.process.returncode == 1, node.log
                node.start()

    def _processes(self, part):
        if part == "trainer":
            return [trainer for node in self.nodes for trainer in node.trainers()]
        return self.service.running("worker") if part == "worker" else self.service.web_processes()


@contextmanager
def deployed(backend, **settings):
    """On Postgres an API node and two worker nodes; on SQLite one node with two trainers."""
    with ExitStack() as stack:
        if backend == "postgres":
            postgres = stack.enter_context(Postgres())
            workers = [Process("worker", postgres.url, workers=1, **settings) for _ in range(2)]
            workers = [stack.enter_context(worker) for worker in workers]
            yield Deployment(
                stack.enter_context(Service(postgres.url, workers=0, **settings)), workers, postgres
            )
            return
        file = Path(stack.enter_context(TemporaryDirectory()), "spanfit.db")
        with Service(f"sqlite:///{file}", workers=2, **settings) as service:
            yield Deployment(service)
        with closing(sqlite3.connect(file)) as connection:
            assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
            assert connection.execute("PRAGMA foreign_key_check").fetchall() == []


def wreak(deployment, rounds, seed):
    """Kills each part `rounds` times. Returns the crowd, and how its jobs ended."""
    rng = random.Random(seed)
    with Crowd(deployment.service, seed) as crowd:
        for part in rng.sample(PARTS * rounds, len(PARTS) * rounds):
            _wait_for_a_new_version(deployment)  # or most kills would hit processes still starting
            time.sleep(rng.uniform(0, 0.5))
            deployment.kill(part, rng)
        _wait_for_a_new_version(deployment)
    deployment.supervise()
    endings = crowd.audit()
    assert endings.keys() <= {"succeeded", "worker_died"}, endings
    assert Counter(crowd.statuses).keys() <= {200, 201, 202, 503, "no answer"}
    return crowd, endings


def _wait_for_a_new_version(deployment):
    def successes():
        deployment.supervise()
        with suppress(httpx.HTTPError, KeyError):
            return deployment.service.metrics()["spanfit_jobs_total", "succeeded"]

    before = eventually(successes, seconds=60, pause=0.2)
    eventually(lambda: (successes() or 0) > before, seconds=90, pause=0.2)
