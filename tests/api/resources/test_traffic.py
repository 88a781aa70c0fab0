import io
from datetime import UTC, datetime, timedelta

import polars as pl
import pytest

from tests import served
from tests.service import ok, refusal
from tests.traffic import Shop, only, orders, requests


def test_every_protocol_and_format_is_captured(sqlite_service, name):
    shop, rows = Shop(sqlite_service, name), requests(orders(9, 1000))
    post, frames = sqlite_service.post, [pl.DataFrame([row]) for row in rows]
    frames[3].write_parquet(parquet := io.BytesIO())
    tensors = [
        {"name": column, "datatype": datatype, "shape": [1], "data": [rows[6][column]]}
        for column, datatype in (("order", "INT64"), ("size", "FP64"), ("colour", "BYTES"))
    ]
    ok(post(f"{shop.path}/predict", json=rows[0]))
    ok(post(f"{shop.path}/predict", json={"columns": [*rows[1]], "rows": [[*rows[1].values()]]}))
    ok(post(f"{shop.path}/predict?keep=order", content=frames[2].write_csv()))
    ok(post(f"{shop.path}/predict", content=parquet.getvalue()))
    ok(post(f"{shop.path}/invocations", json={"dataframe_records": [rows[4]]}))
    ok(post(f"{shop.path}/invocations", content=frames[5].write_csv()))
    ok(post(f"/v2/models/{name}/infer", json={"inputs": tensors}))
    ok(
        post(
            f"{shop.path}/predict",
            json=[{"Order": 1007, "secret": 1, **only(rows, "size", "colour")[7]}],
        )
    )
    ok(post(f"{shop.path}/predict", json=[rows[0] | {"order": None}, rows[8]]))
    ok(post(f"{shop.path}/predict", json=only(rows, "size", "colour")))
    refusal(post(f"{shop.path}/predict", json=[rows[0], rows[1] | {"size": "large"}]), 422)

    captured = shop.captured()
    assert [row["id"] for row in captured] == [str(row["order"]) for row in rows]
    assert only([row["row"] for row in captured], "size", "colour") == only(rows, "size", "colour")
    assert {column for row in captured for column in row["row"]} == {"size", "colour", "buyer"}
    assert [row["prediction"] for row in captured] == shop.predict(only(rows, "size", "colour"))[
        "predictions"
    ]
    metrics = sqlite_service.metrics()
    assert metrics["spanfit_captured_rows_total", "stored", name] == 9
    assert metrics["spanfit_captured_rows_total", "no_id", name] == 19


def test_performance_is_that_of_the_answers_as_they_were_served(service, name):
    shop, new = Shop(service, name, learn=False), orders(200, 1000)
    answers = shop.predict(new, threshold=0.9)["predictions"]
    shop.train(seed=2, promote="always")
    shop.predict(new[:50])
    ok(service.delete(f"{shop.path}/versions/1"))
    spelt = "".join(f"x; {row['fate'].upper()};{row['order']}.0\n" for row in new[:150])
    answer = shop.tell(f"note;Fate;order\n{spelt}x;;1199\n")
    assert (answer["matched"], answer["unmatched"], answer["learnt"]) == (150, 0, 0)
    assert answer["warnings"] == ["1 rows have no target, and were left out."]

    second, first = shop.performance()
    assert shop.counts() == {2: (50, 50), 1: (200, 150)}
    right = sum(said == row["fate"] for said, row in zip(answers[:150], new, strict=False))
    assert first["metrics"]["accuracy"] == pytest.approx(right / 150)
    exact = ok(service.post(f"{shop.path}/evaluate", json=new[:50]))["metrics"]
    assert second["metrics"]["confusion"] == exact["confusion"]
    assert second["metrics"]["log_loss"] == pytest.approx(exact["log_loss"])

    day = datetime.fromisoformat(shop.captured()[-1]["at"]).astimezone(UTC).date()
    assert shop.performance("day")[0]["period"] == str(day)
    assert shop.performance("week")[0]["period"] == str(day - timedelta(day.weekday()))
    page = service.read(f"{shop.path}/performance", by="version", limit=1)
    assert page["items"] + shop.performance(cursor=page["next"]) == [second, first]


def test_an_outcome_waits_for_its_prediction(service, name):
    shop, new = Shop(service, name), orders(3, 1000)
    shop.predict(new[:1])
    answer = shop.tell([new[0], new[1] | {"fate": "Lost"}, *new[1:]])
    assert (answer["matched"], answer["unmatched"]) == (1, 3)
    assert "'Lost'" in answer["warnings"][0]
    shop.predict(new[1:2])
    assert shop.counts() == {1: (2, 2)}
    assert shop.dataset()[300:] == new[:2]
    assert service.read(f"{shop.path}/capture")["waiting_outcomes"] == 1


@pytest.mark.parametrize("kind", ["words", "digits", "pairs", "flags", "corners"])
def test_every_kind_of_target_is_scored_as_evaluate_does(sqlite_service, name, kind):
    rows = [row | {"key": f"k{at}"} for at, row in enumerate(served.table(160))]
    path, spec = f"/v1/models/{name}", served.SPECS[kind]
    sqlite_service.upload(name, rows[:100])
    sqlite_service.train(name, features=["z", "a", "m"], **spec)
    ok(sqlite_service.put(f"{path}/capture", json={"id": "key"}))
    answers = sqlite_service.predict(name, rows[100:])["predictions"]
    assert ok(sqlite_service.post(f"{path}/outcomes", json=rows[100:]))["learnt"] == 60

    [live] = sqlite_service.read(f"{path}/performance")["items"]
    exact = ok(sqlite_service.post(f"{path}/evaluate", json=rows[100:]))["metrics"]
    for metric in {"accuracy", "label_accuracy", "log_loss", "rmse", "r2"} & exact.keys():
        assert live["metrics"][metric] == pytest.approx(exact[metric], rel=1e-5)
    assert sqlite_service.read(f"/v1/datasets/{name}/rows")["rows"] == rows
    captured = sqlite_service.read(f"{path}/capture/rows")["rows"]
    assert [row["prediction"] for row in captured[::-1]] == answers


def test_a_sample_keeps_the_same_ids_of_requests_and_outcomes(sqlite_service, name):
    shop, new = Shop(sqlite_service, name, sample=0.25), orders(400, 1000)
    shop.predict(new)
    shop.predict(new)
    matched = shop.tell(new)["matched"]
    assert 70 < matched < 130
    assert shop.counts() == {1: (2 * matched, 2 * matched)}
    assert sqlite_service.read(f"{shop.path}/capture")["waiting_outcomes"] == 0


def test_capture_is_set_stopped_and_forgotten(sqlite_service, name):
    shop, new = Shop(sqlite_service, name), orders(2, 1000)
    path = f"{shop.path}/capture"
    defaults = {"id": "order", "keep": "90d", "sample": 1.0, "learn": True}
    assert defaults.items() <= sqlite_service.read(path).items()
    for bad in ({"keep": "soon"}, {"sample": 0}, {"id": "fate"}, {"id": ""}):
        refusal(sqlite_service.put(path, json={"id": "order", **bad}), 422)
    outcomes = f"{shop.path}/outcomes"
    assert "'order'" in refusal(sqlite_service.post(outcomes, json=only(new, "fate")), 422)
    assert "Row 2" in refusal(
        sqlite_service.post(outcomes, content="order,fate\n1,Back\n,Back"), 422
    )

    shop.predict(new[:1])
    ok(sqlite_service.delete(path))
    refusal(sqlite_service.get(path), 404)
    shop.predict(new[1:])
    assert shop.tell(new[:1])["matched"] == 1
    shop.capture(id="buyer")
    shop.predict(new[1:])
    assert [row["id"] for row in shop.captured()] == [new[1]["buyer"]]
    assert shop.counts() == {1: (2, 1)}

    ok(sqlite_service.delete(path, params={"forget": True}))
    assert shop.performance() == []
    refusal(sqlite_service.post(outcomes, json=new), 404)


def test_a_key_that_only_predicts_reads_no_rows_and_sends_no_outcomes(sqlite_service):
    paths = sqlite_service.read("/openapi.json")["paths"]
    scopes = {
        (method, part): operation["x-scope"]
        for part in ("capture", "capture/rows", "outcomes", "performance", "compare")
        for method, operation in paths[f"/v1/models/{{name}}/{part}"].items()
        if method != "parameters"
    }
    writes = {("put", "capture"), ("delete", "capture"), ("post", "outcomes")}
    assert scopes == {call: "write" if call in writes else "read" for call in scopes}
    assert len(scopes) == 7
