import gzip
import json

import pytest

from spanfit import __version__
from tests.served import ROWS, served
from tests.service import ok, refusal

LISTS = [list(row.values()) for row in ROWS]


@pytest.fixture
def invoke(sqlite_service):
    def post(body, kind="words", **headers):
        path = f"/v1/models/{served(sqlite_service, kind)}/invocations"
        content = body if isinstance(body, str) else json.dumps(body)
        return sqlite_service.post(path, content=content, headers=headers)

    return post


@pytest.mark.parametrize(
    "body",
    [
        {"dataframe_split": {"columns": ["m", "a", "z"], "data": [row[::-1] for row in LISTS]}},
        {"dataframe_split": {"columns": [0, 1, 2], "index": [7, 8], "data": LISTS}},
        {"dataframe_split": {"data": LISTS}},
        {"dataframe_records": ROWS, "params": {}},
        {"dataframe_records": [row | {"m": float("nan")} for row in ROWS]},
        {"instances": ROWS},
        {"instances": LISTS},
        {"inputs": LISTS},
        {"inputs": {"a": ["red", "blue"], "m": [1.5, -0.5], "z": [3, 40]}},
        "a,m,z\nred,1.5,3\nblue,-0.5,40\n",
    ],
)
def test_every_form_gets_just_the_predictions(invoke, body):
    assert ok(invoke(body)) == {"predictions": ["No", "Yes"]}


@pytest.mark.parametrize("row", [ROWS[1], LISTS[1]])
def test_inputs_may_be_one_bare_row(invoke, row):
    assert ok(invoke({"inputs": row}, "digits")) == {"predictions": [2]}


def test_the_version_and_warnings_are_headers(invoke):
    response = invoke({"inputs": ROWS[0] | {"a": "mauve"}})
    assert response.headers["Spanfit-Version"] == "1"
    assert "mauve" in response.headers["Spanfit-Warning"]


@pytest.mark.parametrize(
    ("body", "named"),
    [
        ({"rows": ROWS}, "dataframe_split"),
        ({"inputs": LISTS, "instances": LISTS}, "exactly one"),
        ({"dataframe_split": LISTS}, "columns"),
        ({"dataframe_records": 3}, "list of rows"),
        ({"inputs": {"z": [1, 2], "a": ["red"], "m": [1, 2]}}, "as many"),
        ({"instances": [{"z": 1, "a": "red"}]}, "'m'"),
    ],
)
def test_a_wrong_body_is_explained(invoke, body, named):
    assert named in refusal(invoke(body), 422)


def test_predict_method_chooses_probabilities(invoke, sqlite_service):
    expected = sqlite_service.predict(served(sqlite_service, "words"), ROWS)
    for method, field in (("predict", "predictions"), ("predict_proba", "probabilities")):
        answer = ok(invoke({"inputs": ROWS, "params": {"predict_method": method}}))
        assert answer == {"predictions": expected[field]}


@pytest.mark.parametrize(
    ("params", "kind", "named"),
    [
        ({"temperature": 0.5}, "words", "temperature"),
        ({"predict_method": "score"}, "words", "'score'"),
        ({"predict_method": "predict_proba"}, "amounts", "predicts numbers"),
        (["predict_proba"], "words", "an object"),
    ],
)
def test_a_parameter_that_is_not_honoured_is_refused(invoke, params, kind, named):
    assert named in refusal(invoke({"inputs": ROWS, "params": params}, kind), 422)


@pytest.mark.parametrize("headers", [{}, {"Content-Type": "application/json"}])
def test_json_may_be_gzipped(sqlite_service, headers):
    path = f"/v1/models/{served(sqlite_service, 'words')}/invocations"
    body = gzip.compress(json.dumps({"inputs": ROWS}).encode())
    answer = sqlite_service.post(path, content=body, headers=headers | {"Content-Encoding": "gzip"})
    assert ok(answer) == {"predictions": ["No", "Yes"]}


def test_the_routes_beside_invocations_answer_for_a_model_that_can_predict(sqlite_service):
    base = f"/v1/models/{served(sqlite_service, 'words')}"
    assert ok(sqlite_service.get(f"{base}/ping")) == ok(sqlite_service.get(f"{base}/health"))
    assert sqlite_service.get(f"{base}/version").text == __version__
    for route in ("ping", "health", "version"):
        assert "absent" in refusal(sqlite_service.get(f"/v1/models/absent/{route}"), 404)
