"""Real Spanfit processes and scratch databases, for tests and benchmarks."""

import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from uuid import uuid4

import httpx
import psutil
import psycopg
from prometheus_client.parser import text_string_to_metric_families
from sqlalchemy import make_url

from spanfit.settings import web_processes

# CI points this at an environment that has only the built wheel.
COMMAND = [os.environ.get("SPANFIT_TEST_PYTHON", sys.executable), "-m", "spanfit"]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def eventually(check, seconds=30, pause=0.02):
    """The first true value that `check` returns."""
    deadline = time.monotonic() + seconds
    while not (value := check()):
        assert time.monotonic() < deadline, f"Still false after {seconds} s"
        time.sleep(pause)
    return value


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def clean_environment(**settings):
    """The caller's own SPANFIT_ variables must not point a test at real data."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith("SPANFIT_")}
    return kept | {f"SPANFIT_{name.upper()}": str(value) for name, value in settings.items()}


def spanfit(*arguments, **settings):
    """Runs a command to its end."""
    command = [*COMMAND, *arguments]
    environment = clean_environment(**settings)
    return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=60)


@contextmanager
def postgres_database(server_url):
    """The URL of a new, empty database on that server."""
    name = f"spanfit_{uuid4().hex}"
    with psycopg.connect(server_url, autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE {name}")
    try:
        yield make_url(server_url).set(database=name).render_as_string(hide_password=False)
    finally:
        with psycopg.connect(server_url, autocommit=True) as admin:
            admin.execute(f"DROP DATABASE {name} WITH (FORCE)")


class Process:
    """`spanfit COMMAND`, with settings given as keywords. As a context manager, it runs."""

    program = None  # to run in place of COMMAND

    def __init__(self, command, database, **settings):
        self.command, self.database, self.settings = command, database, settings
        self.process = None
        self._cpu_seconds = {}
        self._log = tempfile.TemporaryFile("a+")  # noqa: SIM115

    def start(self):
        self.process = subprocess.Popen(
            [*(self.program or COMMAND), self.command],
            env=clean_environment(database=self.database, **self.settings),
            stdout=self._log,
            stderr=self._log,
            start_new_session=True,
        )
        return self

    def family(self):
        """This process and all that descend from it."""
        root = psutil.Process(self.process.pid)
        return [root, *root.children(recursive=True)]

    def cpu_seconds(self):
        """Of the whole family. A trainer that has left counts as it was at the last call."""
        for process in self.family():
            with suppress(psutil.NoSuchProcess):
                self._cpu_seconds[process] = sum(process.cpu_times()[:2])
        return sum(self._cpu_seconds.values())

    def running(self, kind):
        """Those of the family that are of this kind: "web", "worker", "forks" or "trainer"."""
        found = []
        for process in self.family():
            with suppress(psutil.Error):
                found += [process] if process.name() == f"spanfit-{kind}" else []
        return found

    def trainers(self):
        return self.running("trainer")

    def stop(self):
        """SIGTERM. Returns the exit status."""
        self.process.terminate()
        return self.process.wait(60)

    def signal(self, number):
        """To the whole family at once."""
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, number)

    def kill(self):
        self.signal(signal.SIGKILL)
        self.process.wait()

    @property
    def log(self):
        return os.pread(file := self._log.fileno(), os.fstat(file).st_size, 0).decode()

    def logged(self, **wanted):
        """The log's entries that have these fields."""
        lines = self.log.split("\n")[:-1]
        entries = (json.loads(line) for line in lines if line.startswith("{"))
        return [entry for entry in entries if wanted.items() <= entry.items()]

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.kill()


class Service(Process):
    """`spanfit serve`. Its `get`, `put`, `post`, `patch` and `delete` are an httpx client's."""

    def __init__(self, database, **settings):
        super().__init__("serve", database, **{"port": free_port(), **settings})
        self.port = self.settings["port"]
        self.url = f"http://127.0.0.1:{self.port}"
        key = settings.get("api_key")
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        self.client = httpx.Client(base_url=self.url, headers=headers, timeout=90, trust_env=False)
        for method in ("get", "put", "post", "patch", "delete"):
            setattr(self, method, getattr(self.client, method))

    def start(self):
        super().start()
        try:
            eventually(self._answers, seconds=60)
        except BaseException:
            self.kill()
            raise
        return self

    def _answers(self):
        assert self.process.poll() is None, self.log
        with suppress(httpx.TransportError):
            return self.get("/healthz").is_success

    def web_processes(self):
        return eventually(lambda: len(web := self.running("web")) >= web_processes() and web)

    def web_cpu_seconds(self):
        return sum(sum(process.cpu_times()[:2]) for process in self.web_processes())

    def metrics(self):
        """By name and label values, as in `metrics["spanfit_jobs_total", "failed"]`."""
        response = self.get("/metrics")
        response.raise_for_status()
        return {
            (sample.name, *sample.labels.values()): sample.value
            for family in text_string_to_metric_families(response.text)
            for sample in family.samples
        }

    def upload(self, dataset, table, **options):
        """`table` is a file's bytes or text, or a list of rows."""
        return ok(self.put(f"/v1/datasets/{dataset}", params=options, **_body(table)))

    def append(self, dataset, table):
        return ok(self.post(f"/v1/datasets/{dataset}/rows", **_body(table)))

    def train(self, model, **spec):
        """The job, which has succeeded. The dataset is by default named like the model."""
        return self._succeed(f"/v1/models/{model}/train", {"dataset": model, **spec})

    def retrain(self, model, **request):
        return self._succeed(f"/v1/models/{model}/retrain", request)

    def predict(self, model, table, **query):
        return ok(self.post(f"/v1/models/{model}/predict", params=query, **_body(table)))

    def read(self, path, **query):
        return ok(self.get(path, params=query))

    def _succeed(self, path, body):
        job = ok(self.post(path, params={"wait": 55}, json=body))
        while job["finished_at"] is None:
            job = self.read(f"/v1/jobs/{job['id']}", wait=55)
        assert job["state"] == "succeeded", job
        return job


def ok(response):
    """The JSON of a response that must be a success."""
    assert response.is_success, f"{response.status_code} {response.text}"
    return response.json() if response.content else None


def refusal(response, status):
    """The detail of a response that must be a problem with this status."""
    assert response.status_code == status, f"{response.status_code} {response.text}"
    assert response.headers["Content-Type"] == "application/problem+json"
    problem = response.json()
    assert problem["status"] == status
    assert problem["title"]
    assert problem["code"]
    return problem["detail"]


def _body(table):
    return {"content": table} if isinstance(table, str | bytes) else {"json": table}
