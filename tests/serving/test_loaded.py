import gc
import socket
import threading
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import cycle, islice

import httpx
import pytest
from sqlalchemy import make_url

from spanfit.limits import MEGABYTE
from spanfit.registry.db.database import Database
from spanfit.registry.db.lookups import SILENCE_SECONDS
from spanfit.registry.models import refs, versions
from spanfit.serving.loaded import LoadedVersions, RecentRefs
from spanfit.serving.prediction import Scorer
from tests.served import ROWS, served, table
from tests.service import eventually, ok, refusal


def train_two_versions(service, name):
    service.upload(name, table())
    for seed in (1, 2):
        service.train(name, target="word", features=["z", "a", "m"], seed=seed, promote="always")


def test_no_request_sent_after_an_alias_moved_gets_the_old_version(service, name):
    train_two_versions(service, name)
    path, finished = f"/v1/models/{name}", threading.Event()

    def keep_leases_warm():
        with httpx.Client(base_url=service.url, trust_env=False) as client:
            while not finished.is_set():
                ok(client.post(f"{path}/predict", json=ROWS))

    # Separate connections, so that they reach every web process.
    checkers = [httpx.Client(base_url=service.url, trust_env=False) for _ in range(4)]
    with ThreadPoolExecutor() as pool:
        load = [pool.submit(keep_leases_warm) for _ in range(4)]
        try:
            for version in islice(cycle([1, 2]), 30):
                ok(service.put(f"{path}/aliases/champion", json={"version": version}))
                answers = [ok(each.post(f"{path}/predict", json=ROWS)) for each in checkers]
                assert {answer["version"] for answer in answers} == {version}
        finally:
            finished.set()
            for each in checkers:
                each.close()
    assert [each.exception() for each in load] == [None] * 4


def test_a_model_that_is_made_again_is_not_served_from_the_cache(service, name):
    service.upload(name, table())
    for target, expected in (("word", ["No", "Yes"]), ("digit", [0, 2])):
        service.train(name, target=target, features=["z", "a", "m"])
        assert service.predict(name, ROWS, version=1)["predictions"] == expected
        ok(service.delete(f"/v1/models/{name}"))
        refusal(service.post(f"/v1/models/{name}/predict?version=1", json=ROWS), 404)


@pytest.mark.faults
def test_memory_levels_off_over_a_thousand_versions(sqlite_service, monkeypatch):
    model, db = served(sqlite_service, "words"), Database(sqlite_service.database)
    weights = versions.weights(db, refs.resolve(db, model, "1")[0])
    monkeypatch.setattr(
        refs,
        "route",
        lambda db, model, ref: refs.Route(refs.ServedVersion(model, int(ref), int(ref))),
    )
    monkeypatch.setattr(versions, "weights", lambda db, row_id: bytes(bytearray(weights)))
    loaded, used = LoadedVersions(db, capacity=200 * MEGABYTE), {}
    tracemalloc.start()
    try:
        for number in range(1, 1001):
            version = loaded.get(model, str(number))
            prediction = Scorer(version).at_once(version.reader.read_document(ROWS))
            assert prediction.outputs["predictions"] == ["No", "Yes"]
            if number in (200, 1000):
                gc.collect()
                used[number] = tracemalloc.get_traced_memory()[0]
    finally:
        tracemalloc.stop()
    assert used[1000] < 1.5 * used[200]


def test_recent_refs_keep_the_newest_once_each():
    recent, longest = RecentRefs(capacity=3), ("m" * 64, "r" * 64)
    assert recent.all() == []
    for named in (("a", "1"), ("ba", "1"), longest, ("ba", "1"), ("a", "11")):
        recent.add(*named)
    assert recent.all() == [("a", "11"), longest, ("ba", "1")]


class Link:
    """A network path to Postgres that can stop carrying anything."""

    def __init__(self, url):
        self.up = threading.Event()
        self.up.set()
        self.listener = socket.create_server(("127.0.0.1", 0))
        url = make_url(url)
        self._target = (url.host or "127.0.0.1", url.port or 5432)
        relayed = url.set(host="127.0.0.1", port=self.listener.getsockname()[1])
        self.url = relayed.render_as_string(hide_password=False)
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        with suppress(OSError):
            while True:
                ends = self.listener.accept()[0], socket.create_connection(self._target)
                for pair in (ends, ends[::-1]):
                    threading.Thread(target=self._carry, args=pair, daemon=True).start()

    def _carry(self, source, sink):
        with suppress(OSError), source:
            while (data := source.recv(65536)) and self.up.wait():
                sink.sendall(data)


@pytest.fixture
def link(postgres_url):
    link = Link(postgres_url)
    with link.listener:
        yield link
    link.up.set()


@pytest.mark.faults
def test_loaded_models_predict_while_the_database_hangs(link, launch):
    service = launch(link.url)
    train_two_versions(service, "m")
    assert service.predict("m", ROWS)["version"] == 2
    link.up.clear()
    until = time.monotonic() + SILENCE_SECONDS + 1.5  # and past the keys' reuse
    while time.monotonic() < until:
        assert service.predict("m", ROWS)["version"] == 2
    refusal(service.post("/v1/models/m/predict?version=1", json=ROWS), 503)

    # Each web process and the worker tell of it once, and of its end.
    def tellers(message):
        return sorted(entry["pid"] for entry in service.logged(message=message))

    everyone = sorted(p.pid for p in [*service.web_processes(), *service.running("worker")])
    eventually(lambda: tellers("The database is unavailable") == everyone)
    link.up.set()
    eventually(lambda: tellers("The database is back") == everyone)
    ok(service.put("/v1/models/m/aliases/champion", json={"version": 1}))
    assert service.predict("m", ROWS)["version"] == 1
    assert tellers("The database is unavailable") == everyone
