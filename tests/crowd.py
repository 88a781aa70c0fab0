"""Clients that write and erase rows, train and predict at once, and check what they were promised.

Each repeats a request until it is acknowledged, so in the end the service must hold exactly what
was sent: nothing lost, and nothing twice.
"""

import random
import threading
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count
from uuid import uuid4

import httpx

from tests.service import eventually, ok

_SHARED = 4  # datasets and models, so that clients get in each other's way
_WITH_ID = ("shared0", "shared1")
_GIVE_UP_SECONDS = 120


class Crowd:
    """As a context manager, it runs."""

    def __init__(self, service, seed, clients=16):
        self.service, self._seed, self._clients = service, seed, clients
        self.rows = defaultdict(dict)  # by dataset and id, the rows that were acknowledged
        self.erased = defaultdict(set)
        self.jobs = set()
        self.retried = 0  # jobs, as counted by the audit
        self.statuses = []
        self._ids = count()
        self._stop = threading.Event()

    def __enter__(self):
        rng = random.Random(self._seed)
        for name in (f"shared{number}" for number in range(_SHARED)):
            rows = self._new_rows(rng, 60)
            self.service.upload(name, rows, id="id" if name in _WITH_ID else "")
            self.rows[name] |= {row["id"]: row for row in rows}
            self.jobs.add(self.service.train(name, **_spec(name))["id"])
        self._threads = ThreadPoolExecutor(self._clients)
        self._work = [self._threads.submit(self._act, number) for number in range(self._clients)]
        return self

    def __exit__(self, *_):
        self._stop.set()
        for client in self._work:
            client.result()
        self._threads.shutdown()

    def audit(self):
        """Asserts every promise, and returns how many jobs ended in each way."""
        read = self.service.read
        eventually(lambda: not any(job["finished_at"] is None for job in self._all("jobs")), 120, 1)
        for name, rows in self.rows.items():
            stored = read(f"/v1/datasets/{name}/rows", limit=len(rows) + 1)["rows"]
            assert sorted(stored, key=lambda row: row["id"]) == [rows[n] for n in sorted(rows)]
        for name, ids in self.erased.items():
            newest = read(f"/v1/datasets/{name}")["revision"]
            for revision in range(1, newest + 1, 1 + newest // 20):
                stored = read(f"/v1/datasets/{name}/rows", revision=revision)["rows"]
                assert ids.isdisjoint(row["id"] for row in stored)
            assert not read(f"/v1/models/{name}/versions/champion")["holds_erased_rows"]

        jobs = self._all("jobs")
        assert {job["id"] for job in jobs} == self.jobs
        self.retried = sum(job["attempts"] > 1 for job in jobs)
        for model in {job["model"] for job in jobs}:
            versions = self._all(f"models/{model}/versions")
            won = [job for job in jobs if job["model"] == model and job["state"] == "succeeded"]
            made = sorted((version["version"], version["job"]) for version in versions)
            assert made == sorted((job["result"]["version"], job["id"]) for job in won)
            assert [number for number, _ in made] == list(range(1, len(made) + 1))
            self.service.predict(model, {"x": 0.5, "z": 0.5}, version="latest")
        return Counter(job["error"]["code"] if job["error"] else job["state"] for job in jobs)

    def _all(self, things):
        page = self.service.read(f"/v1/{things}", limit=1000)
        items = page["items"]
        while page["next"]:
            page = self.service.read(f"/v1/{things}", limit=1000, cursor=page["next"])
            items += page["items"]
        return items

    def _act(self, number):
        rng, job = random.Random(f"{self._seed} {number}"), None
        own = defaultdict(list)  # a client changes only its own rows, so their order is known
        with httpx.Client(base_url=self.service.url, timeout=60, trust_env=False) as client:
            while not self._stop.wait(rng.uniform(0, 0.1)):
                shared, choice = f"shared{rng.randrange(_SHARED)}", rng.random()
                if choice < 0.05:
                    self._store(client, "PUT", f"own{uuid4().hex}", "", self._new_rows(rng, 50))
                elif choice < 0.35:
                    self._store(client, "POST", shared, "/rows", rows := self._new_rows(rng, 5))
                    own[shared] += [row["id"] for row in rows]
                elif choice < 0.42 and own[shared]:
                    self._change(client, rng, shared, own[shared].pop())
                elif choice < 0.5:
                    job = self._train(client, rng, shared, job)
                else:
                    row = {"x": rng.random(), "z": rng.random()}
                    self._insist(client, "POST", f"/v1/models/{shared}/predict", row)

    def _store(self, client, method, name, suffix, rows):
        self._insist(client, method, f"/v1/datasets/{name}{suffix}", rows)
        self.rows[name].update({row["id"]: row for row in rows})

    def _change(self, client, rng, name, id):
        path, choice = f"/v1/datasets/{name}", rng.random()
        if choice < 0.1:
            answer = self._insist(client, "POST", f"{path}/erase", {"column": "id", "values": [id]})
            self.jobs.update(job["id"] for job in answer["jobs"])
            self.erased[name].add(self.rows[name].pop(id)["id"])
        elif name in _WITH_ID and choice < 0.4:
            self._insist(client, "POST", f"{path}/rows/delete", [self.rows[name].pop(id)])
        elif name in _WITH_ID:
            self._store(client, "POST", name, "/rows", [self._new_rows(rng, 1)[0] | {"id": id}])

    def _train(self, client, rng, name, last_job):
        """One job at a time, so that the queue is never empty and never overflows."""
        if last_job and not self._insist(client, "GET", f"/v1/jobs/{last_job}")["finished_at"]:
            return last_job
        verb, body = rng.choice([("train", _spec(name)), ("retrain", {})])
        job = self._insist(client, "POST", f"/v1/models/{name}/{verb}", body)["id"]
        self.jobs.add(job)
        return job

    def _insist(self, client, method, path, body=None):
        headers, deadline = {"Idempotency-Key": uuid4().hex}, time.monotonic() + _GIVE_UP_SECONDS
        while time.monotonic() < deadline:
            status = "no answer"
            with suppress(httpx.TransportError):
                response = client.request(method, path, json=body, headers=headers)
                status = response.status_code
            self.statuses.append(status)
            if status not in ("no answer", 503):
                return ok(response)
            time.sleep(0.25)
        raise AssertionError(f"{method} {path} was not acknowledged in {_GIVE_UP_SECONDS} s")

    def _new_rows(self, rng, number):
        points = ((rng.random(), rng.random()) for _ in range(number))
        return [{"id": next(self._ids), "x": x, "z": z, "y": x > z} for x, z in points]


def _spec(dataset):
    return {"dataset": dataset, "target": "y", "features": ["x", "z"], "window": 500}
