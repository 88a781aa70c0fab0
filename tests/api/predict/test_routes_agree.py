"""Every route that takes a table reads the same cells from it, in one row or in many."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.service import eventually, ok

# Python takes several of these for equal, and a float would round others together.
CODES = [True, 1, False, 0, 2.5, "a", 2**53 + 1, 2**53 + 2, 10**20 + 1, 10**20 + 2, 10**40]
SPELT = [json.dumps(code).strip('"') for code in CODES]
# How an amount may be sent to a column that was written as 1.234,50, and what it means.
AMOUNTS = [
    (1.125, 1.125),
    ("1,5", 1.5),
    (3, 3),
    ("2", 2),
    (True, 1),
    (2.375, 2.375),
    ("0,25", 0.25),
]
MODEL = "/v1/models/agree"
SEED = "code;amount;y\n" + "".join(
    f"{code};{amount},50;{100 * at + 10 * amount + 5}\n"
    for amount in range(6)
    for at, code in enumerate(SPELT)
)


@pytest.fixture(scope="module")
def service(sqlite_service):
    sqlite_service.upload("agree", SEED, text="code")
    sqlite_service.train("agree", target="y")
    return sqlite_service


def answers(service, rows):
    """The predictions of each route, and of each shape that it takes."""
    lists = [list(row.values()) for row in rows]
    columns = dict(zip(("code", "amount"), map(list, zip(*lists, strict=True)), strict=True))
    for body in (rows, {"rows": lists}, "\n".join(map(json.dumps, rows))):
        for query in ({}, {"keep": "code"}):
            answer = service.predict("agree", body, **query)
            assert answer["warnings"] == []
            yield answer["predictions"]
    yield [service.predict("agree", row)["predictions"][0] for row in rows]
    for body in (
        {"dataframe_records": rows},
        {"dataframe_split": {"columns": list(columns), "data": lists}},
        {"inputs": columns},
    ):
        yield ok(service.post(f"{MODEL}/invocations", json=body))["predictions"]
    tensor = {"datatype": "BYTES", "shape": [len(rows)]}
    for inputs in (
        [tensor | {"name": name, "data": data} for name, data in columns.items()],
        [tensor | {"name": "all", "shape": [len(rows), 2], "data": lists}],
    ):
        answer = ok(service.post("/v2/models/agree/infer", json={"inputs": inputs}))
        yield answer["outputs"][0]["data"]


@settings(derandomize=True, max_examples=20, deadline=None)
@given(
    st.lists(
        st.tuples(
            st.sampled_from(range(len(CODES))),
            st.sampled_from(AMOUNTS),
            st.sampled_from([str, str.upper]),
        ),
        min_size=1,
        max_size=6,
    )
)
def test_every_route_reads_a_body_alike(service, drawn):
    rows = [{case("code"): CODES[at], case("amount"): sent} for at, (sent, _), case in drawn]
    meant = [{"code": SPELT[at], "amount": value} for at, (_, value), _ in drawn]
    expected = service.predict("agree", meant)["predictions"]
    for predictions in answers(service, rows):
        assert predictions == pytest.approx(expected, abs=0.01)

    labelled = [row | {"y": y} for row, y in zip(rows, expected, strict=True)]
    assert ok(service.post(f"{MODEL}/evaluate", json=labelled))["metrics"]["mae"] < 0.01

    service.upload("agree-copy", "code;amount\nz;1.234,50\n")
    service.append("agree-copy", rows)
    assert service.read("/v1/datasets/agree-copy/rows", format="json")["rows"][1:] == meant

    service.upload("agree-copy", [{"code": CODES[at]} for at, _, _ in drawn], text="code")
    stored = service.read("/v1/datasets/agree-copy/rows", format="json")["rows"]
    assert stored == [{"code": row["code"]} for row in meant]


def test_the_model_tells_the_codes_apart(service):
    predictions = service.predict("agree", [[code, 2] for code in CODES])["predictions"]
    assert len({round(prediction) for prediction in predictions}) == len(CODES)


def test_long_integers_are_uploaded_and_echoed_with_every_digit(service):
    rows = [{"code": 10**20 + 1, "amount": 1}, {"code": 10**20 + 2, "amount": 1}]
    digits = [str(row["code"]) for row in rows]
    service.upload("agree-long", rows)
    stored = service.read("/v1/datasets/agree-long/rows", format="json")["rows"]
    assert [row["code"] for row in stored] == digits
    assert service.predict("agree", rows, keep="code")["kept"] == {"code": digits}


def test_every_failed_prediction_is_logged_with_its_caller(service):
    for _ in range(5):
        service.post(f"{MODEL}/predict", json={}, headers={"X-Request-Id": "who-called"})
    eventually(lambda: service.log.count("who-called") == 5)
    entries = [json.loads(line) for line in service.log.splitlines() if "who-called" in line]
    assert [entry["key"] for entry in entries] == ["local"] * 5
