"""Rows by id, through the API."""

import io

import polars as pl
import pytest

from tests.samples import customers
from tests.service import ok, refusal

FIRST = "customer,spend,left\nann,1,No\nbob,2,\ncat,3,\n"


def changes(answer):
    return tuple(answer["changes"][kind] for kind in ("added", "updated", "removed"))


def rows(service, name, **query):
    return [tuple(r.values()) for r in service.read(f"/v1/datasets/{name}/rows", **query)["rows"]]


def test_rows_are_corrected_labelled_and_deleted_and_old_revisions_stay(service, name):
    path = f"/v1/datasets/{name}/rows"
    assert service.upload(name, FIRST, id="customer")["id"] == ["customer"]
    first = rows(service, name)
    assert changes(service.append(name, FIRST.replace("ann,1", "ann,1.5") + "dan,4,\n")) == (
        1,
        1,
        0,
    )
    pl.DataFrame({"left": ["Yes"], "customer": ["bob"]}).write_parquet(labels := io.BytesIO())
    assert changes(ok(service.patch(path, content=labels.getvalue()))) == (0, 1, 0)
    for _ in range(2):
        sent = {"content": "customer\ncat\nnobody\n", "headers": {"Idempotency-Key": "once"}}
        answer = ok(service.post(f"{path}/delete", **sent))
        assert (answer["revision"], changes(answer)) == (4, (0, 0, 1))
    assert rows(service, name) == [("ann", 1.5, "No"), ("dan", 4, None), ("bob", 2, "Yes")]
    assert rows(service, name, revision=1) == first


@pytest.mark.parametrize(
    ("method", "suffix", "body", "words"),
    [
        ("put", "", FIRST + "bob,9,No\n", "Line 3, line 5: the id ('customer') 'bob' is repeated"),
        ("post", "/rows", "customer,spend,left\neve,1,No\n,2,No\n", "Line 3: the id"),
        ("patch", "/rows", "customer,left\nann,Yes\nzed,No\n", "Line 3: the dataset has no row"),
        ("patch", "/rows", "left,spend\nYes,1\n", "lack the column 'customer'"),
        ("patch", "/rows", '[["ann", 5]]', "there are 3 columns"),
        ("patch", "", '{"id": ["left"]}', "Row 2, row 3: the id"),
        ("put", "?id=custmer", FIRST, "Did you mean 'customer'"),
    ],
)
def test_a_bad_id_stores_nothing(sqlite_service, name, method, suffix, body, words):
    sqlite_service.upload(name, FIRST, id="customer")
    before = sqlite_service.read(path := f"/v1/datasets/{name}")
    assert words in refusal(getattr(sqlite_service, method)(path + suffix, content=body), 422)
    assert sqlite_service.read(path) == before


def test_an_upload_without_an_id_keeps_its_order_and_counts_what_differs(sqlite_service, name):
    for numbers, expected in [
        ([1, 1, 2], (3, 0, 0)),
        ([1, 2, 3, 1], (1, 0, 0)),
        ([2, 3, 1, 4], (1, 0, 1)),
        ([4, 3, 2, 1], (0, 0, 0)),
    ]:
        assert changes(sqlite_service.upload(name, [{"n": n} for n in numbers])) == expected
        assert rows(sqlite_service, name) == [(n,) for n in numbers]


def test_an_append_that_repeats_a_unique_column_is_told_of_ids(sqlite_service, name):
    sqlite_service.upload(name, [{"customer": f"c{n}", "n": 1} for n in range(50)])
    assert not sqlite_service.append(name, [{"customer": "new", "n": 1}])["warnings"]
    [warning] = sqlite_service.append(name, [{"customer": "c7", "n": 2}])["warnings"]
    assert "?id=customer" in warning


@pytest.mark.parametrize("is_declared_later", [False, True])
def test_updated_rows_are_new_and_keep_their_side(sqlite_service, name, is_declared_later):
    service, path = sqlite_service, f"/v1/datasets/{name}"
    table = [row | {"account": n * 7919 % 1009} for n, row in enumerate(customers(1000))]
    service.upload(name, table, **({} if is_declared_later else {"id": "account"}))
    service.train(name, target="left")
    first = service.read(f"/v1/models/{name}/versions/1")
    assert ("account" in first["features"]) == is_declared_later
    ok(service.patch(path, json={"id": ["account"]}))
    for step in (1, 2):
        moved = [{"account": r["account"], "spend": r["spend"] + step / 100} for r in table[:600]]
        ok(service.patch(f"{path}/rows", json=moved))
        service.retrain(name, promote="always")
        version = service.read(f"/v1/models/{name}/versions/latest")
        assert "account" not in version["features"]
        assert version["gate"]["new_rows"] == 600
        assert version["gate"]["rows"] == version["metrics"]["rows"] == first["metrics"]["rows"]
