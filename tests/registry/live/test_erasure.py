from pathlib import Path

import polars as pl
import pytest
import sqlalchemy as sa

from spanfit.registry.db.database import Database
from spanfit.registry.db.live_schema import CaptureChunk, CapturedRequests
from spanfit.registry.live.chunks import decoded
from tests.service import ok
from tests.traffic import Shop, only, orders

pytestmark = pytest.mark.faults


def erase(service, name, column, values):
    body = {"column": column, "values": values}
    return ok(service.post(f"/v1/datasets/{name}/erase?wait=30", json=body))


def test_a_persons_requests_and_outcomes_go_with_their_bytes(launch, database_url):
    service = launch(database_url)
    shop, new = Shop(service, "shop", id="order"), orders(6, 1000)
    shop.predict(new[:4])
    shop.tell(new[:2] + new[4:])
    shop.predict(only(orders(1, 7), "order", "size", "colour"))  # only the dataset has its buyer
    shop.predict(new[2:3])  # still in a buffer
    db = Database(database_url)
    ours = CapturedRequests.answers, CapturedRequests.features
    held = [
        data
        for row in db.select(sa.select(*ours))
        for data in row
        if data and "buyer-1000@" in decoded(data).select(pl.exclude("values")).write_csv()
    ]
    assert held

    buyers = [f"buyer-{order}@example.com" for order in (7, 1000, 1002)]
    assert erase(service, "shop", "buyer", buyers)["erased_captured"] == 4
    assert erase(service, "shop", "order", ["1004"])["erased_captured"] == 1
    assert [row["id"] for row in shop.captured()] == ["1001", "1003"]
    assert shop.counts() == {1: (2, 1)}
    assert service.read(f"{shop.path}/capture")["waiting_outcomes"] == 1
    assert [row["order"] for row in shop.dataset()[299:]] == [1001]
    for file in Path(db.file.parent).glob("spanfit.db*") if db.file else ():
        assert not any(data[:400] in file.read_bytes() for data in held)

    ok(service.delete(shop.path))
    for table in (CaptureChunk, CapturedRequests):
        assert not db.select(sa.select(sa.func.count()).select_from(table)).scalar()
    db.close()


def test_an_id_that_the_dataset_lacks_can_be_erased(launch, sqlite_url):
    service = launch(sqlite_url)
    shop = Shop(service, "shop", only(orders(300), "size", "colour", "fate"))
    shop.predict(new := orders(3, 1000))
    shop.tell(new[:1])
    answer = erase(service, "shop", "order", [1000, 1001])
    assert [row["id"] for row in shop.captured()] == ["1002"]
    assert "1 of these ids had joined the dataset" in answer["warnings"][0]
