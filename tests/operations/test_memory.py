"""A node with little memory refuses by name what it cannot hold, and goes on."""

import sys
from concurrent.futures import ThreadPoolExecutor

import polars as pl
import pytest

from tests.samples import ENDLESS, customers, noise
from tests.service import eventually, ok, refusal
from tests.tables.samples import parquet

pytestmark = pytest.mark.faults
QUICK_TO_SHRINK = """
from spanfit.memory import allocators
allocators.configure()
from spanfit import cli
from spanfit.jobs import pool
pool.IDLE_SECONDS = pool.BRIEF_PAUSE_SECONDS = pool.LONGEST_PAUSE_SECONDS = 0.5
cli.main()
"""


def test_large_bodies_stream_and_what_cannot_is_refused(launch, sqlite_url):
    service = launch(sqlite_url, memory="700MB")
    frame = pl.DataFrame({"id": range(700_000)}).with_columns(x=pl.col("id").sqrt())
    bodies = {"csv": frame.write_csv().encode(), "parquet": parquet(frame)}

    def upload(name):
        return ok(service.put(f"/v1/datasets/{name}?id=id", files={"file": bodies[name]}))["rows"]

    with ThreadPoolExecutor() as pool:
        assert list(pool.map(upload, bodies)) == [700_000] * 2
    changes = service.upload("parquet", bodies["csv"])["changes"]
    assert changes == {"added": 0, "updated": 0, "removed": 0}
    by_column = '{"x": [' + "1," * 5_000_000 + "1]}"
    detail = refusal(service.put("/v1/datasets/json", content=by_column), 413)
    assert "Parsing this JSON" in detail
    assert "700 MiB" in detail
    assert service.append("csv", "id,x\n-1,2\n")["rows"] == 700_001


def test_trainers_start_on_demand_and_leave_when_idle(launch, sqlite_url, monkeypatch):
    monkeypatch.setattr("tests.service.COMMAND", [sys.executable, "-c", QUICK_TO_SHRINK])
    service = launch(sqlite_url, workers=3)
    service.upload("noise", noise())
    service.upload("m", customers(50))
    endless = ok(service.post("/v1/models/noise/train", json={"dataset": "noise", **ENDLESS}))
    eventually(lambda: service.read(f"/v1/jobs/{endless['id']}")["progress"])
    (busy,) = service.trainers()
    service.train("m", target="left")  # so another has started
    eventually(lambda: service.trainers() == [busy])

    ok(service.post(f"/v1/jobs/{endless['id']}/cancel"))
    eventually(lambda: not service.trainers())
    assert service.train("m", target="left")["result"]["version"] == 2

    service.running("forks")[0].kill()
    assert service.train("m", target="left")["result"]["version"] == 3
