"""Quantiles, the stored threshold and `top`, through each protocol."""

import io

import numpy as np
import polars as pl
import pytest
from tritonclient.http import InferenceServerClient, InferRequestedOutput

from tests.api.predict.test_open_inference import COLUMNS, inputs
from tests.served import ROWS, served, table
from tests.service import ok, refusal


@pytest.fixture
def service(sqlite_service):
    return sqlite_service


def infer(service, model, **asked):
    with InferenceServerClient(f"127.0.0.1:{service.port}") as client:
        return client.infer(model, inputs(COLUMNS), **asked)


def as_csv(service, model, rows, **query):
    path, headers = f"/v1/models/{model}/predict", {"Accept": "text/csv"}
    return pl.read_csv(
        io.BytesIO(service.post(path, json=rows, params=query, headers=headers).content)
    )


@pytest.mark.parametrize(
    ("kind", "columns"),
    [
        ("amounts", ["quantile_0.9", "quantile_0.1"]),
        ("pairs", [f"quantile_{y}_{level}" for y in ("amount", "double") for level in (0.9, 0.1)]),
    ],
)
def test_quantiles_are_the_same_as_json_csv_and_tensors(service, kind, columns):
    model = served(service, kind)
    quantiles = np.array(service.predict(model, ROWS, quantiles="0.9,0.1")["quantiles"])
    assert (quantiles[..., 0] > quantiles[..., 1]).all()
    frame = as_csv(service, model, ROWS, quantiles="0.9,0.1", keep="a")
    assert frame[columns].to_numpy().ravel() == pytest.approx(quantiles.ravel())
    for way in ("parameters", "query_params"):
        tensor = infer(service, model, **{way: {"quantiles": "0.9,0.1"}}).as_numpy("quantiles")
        assert tensor == pytest.approx(quantiles)
    named = infer(service, model, outputs=[InferRequestedOutput("quantiles")])
    assert named.as_numpy("quantiles")[..., [2, 0]] == pytest.approx(quantiles)


def test_evaluate_measures_the_coverage_of_the_served_ranges(service):
    model, rows = served(service, "amounts"), table(600)[:300]
    low, high = np.array(service.predict(model, rows, quantiles="0.1,0.9")["quantiles"]).T
    truth = np.array([row["amount"] for row in rows])
    coverage = ok(service.post(f"/v1/models/{model}/evaluate", json=rows))["metrics"]["coverage"]
    assert coverage[0]["observed"] == pytest.approx(np.mean((low <= truth) & (truth <= high)), 1e-3)


def test_every_protocol_obeys_the_stored_threshold_unless_it_is_given_another(service):
    model = served(service, "costly")  # a third of the rows are positive, and nothing tells which
    assert service.read(f"/v1/models/{model}/versions/1")["threshold"] < 0.2
    for query, chosen in (({}, 1), ({"threshold": 0.5}, 0)):
        assert service.predict(model, ROWS, **query)["predictions"] == [chosen] * 2
        assert infer(service, model, parameters=query).as_numpy("predict").tolist() == [chosen] * 2
        invoked = service.post(
            f"/v1/models/{model}/invocations", json={"inputs": ROWS}, params=query
        )
        assert ok(invoked)["predictions"] == [chosen] * 2

        evaluated = service.post(f"/v1/models/{model}/evaluate", json=table(), params=query)
        metrics, share = ok(evaluated)["metrics"], np.mean([row["warm"] for row in table()])
        assert metrics["recall"] == pytest.approx(chosen, abs=0.02)
        assert metrics["cost"] == pytest.approx(1 - share if chosen else 9 * share, rel=0.05)
        assert metrics["precision_recall"]["recall"][-1] == 1


def test_top_gives_the_highest_rows_with_all_that_was_asked_of_them(service):
    model, rows = served(service, "amounts"), table(200)
    asked = {"keep": "a", "quantiles": "0.5", "explain": 1}
    whole, top = (service.predict(model, rows, **asked, **more) for more in ({}, {"top": 3}))
    assert top["rows"] == np.argsort(whole["predictions"])[:-4:-1].tolist()
    assert top["kept"]["a"] == [rows[at]["a"] for at in top["rows"]]
    for name in ("predictions", "quantiles"):
        assert np.array(top[name]) == pytest.approx(np.array(whole[name])[top["rows"]], 1e-4)
    assert [row[0]["value"] for row in top["reasons"]] == [rows[at]["z"] for at in top["rows"]]
    assert as_csv(service, model, rows, top=3, **asked)["row"].to_list() == top["rows"]
    assert infer(service, model, parameters={"top": 5}).as_numpy("rows").tolist() == [1, 0]


@pytest.mark.parametrize(
    ("kind", "call", "words"),
    [
        *(("amounts", f"predict?quantiles={q}", "0.01 to 0.99") for q in ("", "90", "nan", "0.1,")),
        ("amounts", "predict?quantiles=0.1,0.10", "twice"),
        ("amounts", "predict?top=0", "top"),
        ("digits", "predict?top=1", "has 3 classes"),
        ("pairs", "predict?top=1", "has 2 targets"),
        ("digits", "evaluate?threshold=0.2", "has 3 classes"),
    ],
)
def test_what_cannot_be_answered_is_refused(service, kind, call, words):
    response = service.post(f"/v1/models/{served(service, kind)}/{call}", json=table(2))
    assert words in refusal(response, 422)
