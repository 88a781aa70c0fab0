"""Frames go in and come out with their values and types, whichever way they travel."""

import sys
from datetime import UTC, date, datetime
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pytest

from spanfit_client import SpanfitWarning, tables
from tests.samples import customers

NOON = datetime(2027, 1, 4, 12, tzinfo=UTC)
SENT = {
    "count": [1, None, 2**40],
    "share": [0.1 + 0.2, float("nan"), -1e-300],
    "paid": [True, None, False],
    "zip": ["12345", None, "10001"],
    "note": ["=1+1", 'a,"b"\nü', None],
    "plan": ["basic", None, "pro"],
    "at": [NOON, None, NOON.replace(microsecond=5)],
    "on": [date(2027, 2, 1), date(2027, 1, 2), None],
}
STORED = SENT | {
    "share": [0.1 + 0.2, None, -1e-300],
    "on": [datetime(2027, 2, 1, tzinfo=UTC), datetime(2027, 1, 2, tzinfo=UTC), None],
}
TYPES = ["number", "number", "boolean", "text", "text", "text", "datetime", "datetime"]


def in_pandas():
    frame = pd.DataFrame(SENT).astype({"count": "Int64", "paid": "boolean", "plan": "category"})
    return frame.assign(at=frame["at"].dt.tz_convert("Asia/Tokyo"))


def in_polars():
    return pl.DataFrame(SENT).with_columns(pl.col("plan").cast(pl.Categorical))


def cells(column):
    values = [None if pd.isna(value) else value for value in column.to_list()]
    is_naive = (isinstance(value, datetime) and not value.tzinfo for value in values)
    return [
        v.replace(tzinfo=UTC) if naive else v for v, naive in zip(values, is_naive, strict=True)
    ]


@pytest.mark.parametrize("is_parquet", [True, False])
@pytest.mark.parametrize(("backend", "make"), [("pandas", in_pandas), ("polars", in_polars)])
def test_a_frame_is_stored_as_it_is(spanfit, name, monkeypatch, is_parquet, backend, make):
    if not is_parquet:
        monkeypatch.setattr(tables, "body_of", partial(tables.body_of, most_json_cells=1000))
    frame = make()
    assert tables.body_of(frame).startswith(b"PAR1") == is_parquet
    assert [column["type"] for column in spanfit.upload(name, frame)["columns"]] == TYPES
    assert spanfit.append(name, frame[:1])["rows"] == 4
    back = spanfit.rows(name, backend, limit=3)
    assert type(back) is type(frame)
    assert {column: cells(back[column]) for column in back.columns} == STORED


@pytest.mark.parametrize(
    ("sent", "stored"),
    [
        (["a", 1], ["a", "1"]),
        (np.float32([0.1, 2.7]), [0.1, 2.7]),
        (pd.cut([1, 5], [0, 2, 9]), ["(0, 2]", "(2, 9]"]),
        (
            pd.period_range("2027-01", periods=2, freq="M"),
            [NOON.replace(2027, m, 1, 0) for m in (1, 2)],
        ),
    ],
)
def test_an_unusual_column_keeps_its_values(spanfit, name, sent, stored):
    spanfit.upload(name, pd.DataFrame({0: sent}))
    assert spanfit.rows(name, "polars")["0"].to_list() == stored


def test_pandas_alone_will_do(spanfit, name, monkeypatch):
    monkeypatch.setitem(sys.modules, "polars", None)
    assert [column["type"] for column in spanfit.upload(name, in_pandas())["columns"]] == TYPES


def test_a_named_index_is_a_column_and_rows_change_by_it(spanfit, name):
    frame = pd.DataFrame({"x": [1.5, 2.5, 3.5]}, pd.Index(["a", "b", "c"], name="customer"))
    assert spanfit.upload(name, frame, id=["customer"])["id"] == ["customer"]
    spanfit.update(name, {"customer": "b", "x": np.float64(9)})
    assert spanfit.delete_rows(name, [{"customer": "a"}])["changes"]["removed"] == 1
    assert sorted(spanfit.rows(name, "polars").rows()) == [("b", 9), ("c", 3.5)]


def test_numerals_in_a_named_index_stay_text(spanfit, name):
    spanfit.upload(name, pd.DataFrame({"x": [1.5, 2.5]}, pd.Index(["10001", "12345"], name="zip")))
    assert spanfit.rows(name, "polars")["zip"].to_list() == ["10001", "12345"]


@pytest.mark.parametrize("library", [pd, pl])
def test_short_floats_get_the_same_answer_in_a_small_frame(spanfit, name, library):
    rng = np.random.default_rng(0)
    dose = np.arange(3030) % 101
    y = rng.normal(0, 10, 101)[dose] + rng.normal(size=len(dose))
    frame = library.DataFrame({"dose": np.float32(dose / 100), "y": y})
    spanfit.upload(name, frame)
    spanfit.train(name, dataset=name, target="y", holdout=0)
    many, few = (spanfit.predict(name, rows)["prediction"] for rows in (frame, frame[:101]))
    assert few.to_list() == pytest.approx(many[:101].to_list(), abs=1e-3)


@pytest.mark.parametrize("labels", [("No", "Yes"), ("1", "2"), (False, True), (3, 7)])
def test_predictions_have_the_kind_index_and_labels_of_the_frame(
    spanfit, sqlite_service, name, labels
):
    rows = [row | {"left": labels[row["left"] == "Yes"]} for row in customers(600)]
    frame = pd.DataFrame(rows, index=[5, 3, 3] * 200)
    spanfit.upload(name, frame)
    version = spanfit.train(name, dataset=name, target="left", positive=labels[1])
    expected = sqlite_service.predict(name, rows)
    assert (version["classes"], set(expected["predictions"])) == ([*labels], {*labels})
    positive = f"probability_{str(labels[1]).replace('True', 'true')}"
    for table in (frame, frame[:1], pl.DataFrame(rows)):
        answer = spanfit.predict(name, table)
        assert type(answer) is type(table)
        assert answer["prediction"].to_list() == expected["predictions"][: len(table)]
        chances = [row[1] for row in expected["probabilities"][: len(table)]]
        assert answer[positive].to_list() == pytest.approx(chances, abs=1e-5)
        if isinstance(table, pd.DataFrame):
            assert answer.index.equals(table.index)
    assert spanfit.predict(name, rows[0], keep=["age"], probabilities=False) == {
        "age": rows[0]["age"],
        "prediction": expected["predictions"][0],
        "version": 1,
    }
    with pytest.warns(SpanfitWarning, match="'gold'") as caught:
        assert len(spanfit.predict(name, [rows[0] | {"plan": "gold"}] * 2)) == 2
    assert caught[0].filename == __file__


@pytest.mark.parametrize("library", [pd, pl])
def test_ranges_reasons_and_the_top_rows_are_columns(spanfit, sqlite_service, name, library):
    rows = [
        row | {"cost": row["spend"] + 3 * row["age"] + at % 90}
        for at, row in enumerate(customers(600))
    ]
    frame = pd.DataFrame(rows, index=range(1000, 1600)) if library is pd else pl.DataFrame(rows)
    spanfit.upload(name, frame)
    spanfit.train(name, dataset=name, target="cost")
    expected = sqlite_service.predict(name, rows, quantiles="0.1,0.9", explain="all", top=5)
    answer = spanfit.predict(name, frame, quantiles=[0.1, 0.9], explain="all", top=5)
    assert answer["row"].to_list() == expected["rows"]
    assert answer["quantile_0.9"].to_list() == pytest.approx([q[1] for q in expected["quantiles"]])
    assert answer["reason_1"].to_list() == [row[0]["feature"] for row in expected["reasons"]]
    total = answer["base"] + sum(answer[f"effect_{rank}"] for rank in range(1, 5))
    assert total.to_list() == pytest.approx(answer["prediction"].to_list(), rel=1e-4)
    if library is pd:
        assert answer.index.to_list() == [1000 + at for at in expected["rows"]]


def test_outcomes_meet_the_predictions_and_join_the_dataset(spanfit, name):
    frame = pd.DataFrame(customers(640)).rename_axis("order")
    spanfit.upload(name, frame[:600], id="order")
    spanfit.train(name, dataset=name, target="left")
    spanfit.capture(name, id="order")
    answer = spanfit.predict(name, frame[600:630].drop(columns="left"))
    joined = spanfit.outcomes(name, frame[600:][["left"]])
    assert (joined["matched"], joined["unmatched"]) == (30, 10)
    [line] = spanfit.performance(name, by="version")
    assert line["metrics"]["accuracy"] == pytest.approx(
        (answer["prediction"] == frame["left"][600:630]).mean()
    )
    assert spanfit.dataset(name)["rows"] == 630
