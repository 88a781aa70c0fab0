import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import sqlalchemy as sa

from spanfit import limits
from spanfit.errors import UnavailableError
from spanfit.registry.db.database import Database
from spanfit.registry.db.live_schema import Capture, CaptureChunk
from spanfit.registry.db.schema import utcnow
from spanfit.registry.live import arrivals, captures, chunks, merging, outcomes
from spanfit.serving.capture_buffer import CAPTURED_ROWS, CaptureBuffer
from spanfit.serving.loaded import LoadedVersions
from spanfit.serving.prediction import PredictionTarget, RequestInfo, serve
from tests.service import eventually, ok
from tests.traffic import Shop, orders, requests


class Process:
    """A web process's part in capture, which stores only when it is told to."""

    def __init__(self, shop):
        self.shop, self.db = shop, Database(shop.service.database)
        self.versions = LoadedVersions(self.db)
        self.flush = self.versions.captured.flush
        self.capture_id = self.versions.get(shop.name, "champion").capture.rule.capture_id

    def predict(self, rows):
        def translate(scorer):
            return scorer.at_once(scorer.version.reader.read_document(requests(rows)))

        target = PredictionTarget(self.shop.name, "champion")
        return serve(self.versions, RequestInfo(""), target, translate, bytes)

    def chunk_sizes(self):
        sizes = sa.select(CaptureChunk.rows).filter_by(capture_id=self.capture_id)
        return sorted(self.db.select(sizes).scalars())

    def dropped(self):
        return CAPTURED_ROWS.totals().get((self.shop.name, "dropped"), [0])[0]


@pytest.fixture
def process(sqlite_service, name, monkeypatch):
    for work in ("_keep_flushing", "_keep_tending"):
        monkeypatch.setattr(CaptureBuffer, work, lambda self: None)
    process = Process(Shop(sqlite_service, name))
    yield process
    process.db.engine.dispose()


def test_rows_outlast_an_outage_until_the_buffer_is_full(process, monkeypatch):
    def stored_unbeknown(db, new, store=arrivals.store):
        store(db, new)
        raise UnavailableError("database_unavailable", "The commit's answer was lost.")

    monkeypatch.setattr(limits, "CAPTURE_BUFFER_BYTES", 3000)
    with monkeypatch.context() as outage:
        outage.setattr(arrivals, "store", stored_unbeknown)
        for row in orders(20, 1000):
            assert len(process.predict([row]).outputs["predictions"]) == 1
            with pytest.raises(UnavailableError):
                process.flush()
    process.flush()
    process.predict(orders(1, 2000))
    process.flush()
    assert 0 < (kept := 20 - int(process.dropped())) < 20
    assert [int(row["id"]) for row in process.shop.captured()] == [*range(1000, 1000 + kept), 2000]


def test_rows_that_an_erasure_missed_are_never_stored(process):
    process.predict(orders(3, 1000))
    with process.db.write() as session:
        session.get(Capture, process.capture_id).erased_at = utcnow()
    process.flush()
    assert (process.chunk_sizes(), process.dropped()) == ([], 3)


def test_a_large_request_is_stored_before_it_is_answered(process, monkeypatch):
    monkeypatch.setattr(chunks, "MOST_BYTES", 10_000)
    process.predict(orders(500, 1000))
    assert len(sizes := process.chunk_sizes()) > 1
    assert sum(sizes) == 500
    assert [int(row["id"]) for row in process.shop.captured()] == [*range(1000, 1500)]


def test_merging_keeps_rows_and_outcomes_until_they_expire(process, monkeypatch):
    shop, new = process.shop, orders(12, 1000)
    for row in new:
        process.predict([row])
        process.flush()
    shop.tell(new[::2])
    before = shop.captured(), shop.counts()
    outcomes.catch_up(process.db, process.capture_id)
    merging.merge(process.db, process.capture_id)
    assert len(process.chunk_sizes()) <= 2  # midnight may come between
    assert (shop.captured(), shop.counts()) == before
    assert shop.tell(new)["learnt"] == 6

    captures.expire(process.db)
    assert sum(process.chunk_sizes()) == 12
    shop.capture(keep="1s")
    time.sleep(1)
    assert (shop.captured(), shop.performance()) == ([], [])
    captures.expire(process.db)
    assert process.chunk_sizes() == []


@pytest.mark.faults
def test_a_stop_loses_nothing_and_a_kill_no_outcome(launch, sqlite_url):
    service = launch(sqlite_url)
    shop, new = Shop(service, "shop"), orders(30, 1000)
    shop.predict(new[:10])
    assert service.stop() == 0
    service.start()
    shop.predict(new[10:20])
    assert shop.tell(new)["matched"] == 20
    service.kill()
    service.start()
    shop.predict(new[20:])
    assert shop.counts() == {1: (30, 30)}
    assert shop.dataset()[300:] == new


@pytest.mark.faults
def test_racing_nodes_score_and_learn_each_id_once(launch, database_url):
    shop = Shop(first := launch(database_url), "shop")
    nodes, new = [first, launch(database_url, workers=0)], orders(120, 1000)

    def trade(seed):
        random = np.random.default_rng(seed)
        for start in range(30 * seed, 30 * seed + 30, 10):
            rows = new[start : start + 10]
            wrong = [row | {"fate": "Kept"} for row in rows]
            calls = [("predict", requests(rows)), ("outcomes", wrong)][:: random.choice([1, -1])]
            for path, body in [*calls, ("outcomes", rows)]:
                ok(nodes[random.integers(2)].post(f"{shop.path}/{path}", json=body))

    with ThreadPoolExecutor() as pool:
        list(pool.map(trade, range(4)))
    eventually(lambda: shop.counts() == {1: (120, 120)})
    assert sorted(shop.dataset()[300:], key=lambda row: row["order"]) == new
    assert {int(r["id"]): r["outcome"] for r in shop.captured()} == {
        r["order"]: r["fate"] for r in new
    }
