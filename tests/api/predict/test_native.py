import csv
import gzip
import io
from itertools import permutations

import numpy as np
import polars as pl
import pytest

from spanfit.serving.prediction import SLICE_OUTPUTS
from tests.served import ROWS, served
from tests.service import ok, refusal


@pytest.fixture
def service(sqlite_service):
    return sqlite_service


@pytest.fixture
def words(service):
    return served(service, "words")


def parquet(frame):
    file = io.BytesIO()
    frame.write_parquet(file)
    return file.getvalue()


def as_csv(service, model, rows, **query):
    path = f"/v1/models/{model}/predict"
    response = service.post(path, json=rows, params=query, headers={"Accept": "text/csv"})
    assert response.headers["Content-Type"] == "text/csv; charset=utf-8", response.text
    return response, list(csv.DictReader(io.StringIO(response.text)))


def test_the_answer_has_labels_classes_and_probabilities(service, words):
    answer = service.predict(words, {"rows": ROWS})
    probabilities = np.array(answer.pop("probabilities"))
    assert answer == {
        "model": words,
        "version": 1,
        "predictions": ["No", "Yes"],
        "classes": ["No", "Yes"],
        "warnings": [],
    }
    assert probabilities == pytest.approx(np.eye(2), abs=0.1)


@pytest.mark.parametrize(
    ("kind", "expected"),
    [
        ("digits", [0, 2]),
        ("flags", [[0, 1], [1, 0]]),
        ("amounts", [4.5, 39.5]),
        ("pairs", [[4.5, 4.5], [39.5, 80.5]]),
    ],
)
def test_each_task_answers_in_its_targets_terms(service, kind, expected):
    answer = service.predict(served(service, kind), ROWS)
    is_label = kind in ("digits", "flags")
    assert np.array(answer["predictions"]).dtype == np.array(expected).dtype
    assert answer["predictions"] == pytest.approx(np.array(expected), abs=0 if is_label else 1)
    assert ("probabilities" in answer) == is_label


def test_order_format_and_extra_columns_make_no_difference(service, words):
    expected = service.predict(words, [[3, "red", 1.5], [40, "blue", -0.5]])
    for order in permutations("zam"):
        frame = pl.DataFrame(ROWS).select(pl.lit("x").alias("extra"), *order)
        for body in (
            frame.to_dicts(),
            {"columns": frame.columns, "rows": frame.rows()},
            frame.write_csv(),
            frame.write_ndjson(),
            gzip.compress(frame.write_csv(separator=";").encode()),
            parquet(frame),
        ):
            assert service.predict(words, body) == expected
    files = {"file": frame.write_csv().encode()}
    assert ok(service.post(f"/v1/models/{words}/predict", files=files)) == expected


def test_a_misspelt_feature_is_named_with_its_near_miss(service, name):
    service.upload(name, [{"tenure": at, "twice": 2.0 * at} for at in range(50)])
    service.train(name, target="twice", features=["tenure"])
    for body in ('{"tenur": 3}', "tenur\n3\n"):
        detail = refusal(service.post(f"/v1/models/{name}/predict", content=body), 422)
        assert "'tenure'" in detail
        assert "'tenur'" in detail


def test_spellings_of_a_number_agree_and_so_do_those_of_a_gap(service):
    def amount(table):
        return service.predict(served(service, "amounts"), table)["predictions"]

    three, three_point_0, quoted, null = (amount(ROWS[0] | {"z": z}) for z in (3, 3.0, "3", None))
    assert three == three_point_0 == quoted != null == amount("z,a,m\n,red,1.5\n")


@pytest.mark.parametrize(
    "body",
    [
        '{"z": 1, "a": "red", "m": 1e999}',
        '{"z": 1, "a": "red", "m": "Infinity"}',
        '{"z": 1, "a": "red", "m": "many"}',
        '{"rows": [[1, "red", [2]]]}',
        "z,a,m\n1,red,1e999\n",
    ],
)
def test_infinity_and_words_are_not_numbers(service, words, body):
    refusal(service.post(f"/v1/models/{words}/predict", content=body), 422)


@pytest.mark.parametrize("kind", ["words", "amounts"])
def test_the_largest_numbers_still_get_a_finite_answer(service, kind):
    answer = service.predict(served(service, kind), {"z": 1e308, "a": "red", "m": -1e308})
    assert np.isfinite(np.array(answer.get("probabilities", answer["predictions"]), float)).all()


def test_unseen_categories_get_one_short_warning_and_leave_other_rows_alone(service, words):
    unseen = [{"z": 3, "a": f"colour {at}", "m": 0} for at in range(10_000)]
    answer = service.predict(words, ROWS + unseen)
    [warning] = answer["warnings"]
    assert "'a'" in warning
    assert len(warning) < 200
    alone = np.array(service.predict(words, ROWS)["probabilities"])
    assert answer["probabilities"][:2] == pytest.approx(alone, abs=1e-5)


def test_options_hold_on_the_first_request_and_on_repeats(service, words):
    rows = [row | {"id": at} for at, row in enumerate(ROWS)]
    for _ in range(3):
        answer = service.predict(words, rows, probabilities=False, threshold=0, keep="id, a")
        assert answer["predictions"] == ["Yes", "Yes"]
        assert answer["kept"] == {"id": [0, 1], "a": ["red", "blue"]}
        assert "probabilities" not in answer


@pytest.mark.parametrize(
    ("url", "status", "named"),
    [
        ("served-words/predict?treshold=0.2", 422, "threshold"),
        ("served-words/predict?threshold=2", 422, "threshold"),
        ("served-words/predict?threshold=nan", 422, "threshold"),
        ("served-words/predict?keep=nothing", 422, "nothing"),
        ("served-words/predict?version=9", 404, "9"),
        ("served-word/predict", 404, "served-words"),
        ("a'b/predict", 422, "name"),
    ],
)
def test_a_refusal_is_the_same_each_time(service, words, url, status, named):
    first, again = (service.post(f"/v1/models/{url}", json=ROWS) for _ in range(2))
    assert named in refusal(first, status)
    assert refusal(again, status) == refusal(first, status)


def test_a_url_that_has_been_served_is_still_guarded(service, words):
    for headers in ({"Origin": "https://example.com"}, {"Host": "example.com"}):
        service.predict(words, ROWS)
        refusal(service.post(f"/v1/models/{words}/predict", json=ROWS, headers=headers), 403)


def test_a_url_that_has_been_served_still_needs_a_key(launch, sqlite_url):
    service = launch(sqlite_url, api_key="a-key-that-only-this-test-has")
    model = served(service, "words")
    tensor = {"name": "x", "datatype": "BYTES", "shape": [3], "data": ["3", "red", "1"]}
    for path, body in {
        f"/v1/models/{model}/predict": ROWS,
        f"/v1/models/{model}/invocations": {"instances": ROWS},
        f"/v2/models/{model}/infer": {"inputs": [tensor]},
    }.items():
        for header in ("", "Bearer another"):
            ok(service.post(path, json=body))
            refused = service.post(path, json=body, headers={"Authorization": header})
            assert refused.status_code == 401


def test_csv_has_the_kept_columns_then_the_answers(service, words):
    rows = [ROWS[0] | {"prediction": "=1+1"}, ROWS[1] | {"prediction": 7, "a": "mauve €"}]
    response, lines = as_csv(service, words, rows, keep="prediction")
    assert list(lines[0]) == ["kept_prediction", "prediction", "probability_No", "probability_Yes"]
    assert [list(line.values())[:2] for line in lines] == [["'=1+1", "No"], ["7", "Yes"]]
    assert response.headers["Spanfit-Version"] == "1"
    assert "mauve" in response.headers["Spanfit-Warning"]


def test_csv_has_a_column_for_each_target(service):
    _, lines = as_csv(service, served(service, "flags"), ROWS, probabilities=False)
    assert lines[0] == {"prediction_large": "0", "prediction_warm": "1"}


def test_a_corner_network_says_where_no_unit_fired(service):
    model, rows = served(service, "corners"), [{"z": 0, "a": None, "m": 100}]
    answer = service.predict(model, rows)
    assert (answer["predictions"], answer["matched"]) == ([None], [False])
    assert "cc4" in answer["warnings"][0]
    assert as_csv(service, model, rows, probabilities=False)[1] == [
        {"prediction": "", "matched": "false"}
    ]


@pytest.fixture(scope="module")
def large():
    """More rows than one slice holds, with an unseen category in the first and the last."""
    at = pl.int_range(SLICE_OUTPUTS // 2 + 1, eager=True)
    colours = pl.repeat("red", len(at), eager=True).scatter([0, len(at) - 1], ["teal", "plum"])
    return pl.DataFrame({"id": at, "z": at % 3 // 2 * 45, "a": colours, "m": 0.5})


def test_a_large_file_is_answered_in_order(service, words, large):
    expected = ["Yes" if z else "No" for z in large["z"]]
    answer = service.predict(words, parquet(large), keep="id")
    assert answer["predictions"] == expected
    assert answer["kept"] == {"id": large["id"].to_list()}
    assert len(answer["probabilities"]) == len(large)
    [warning] = answer["warnings"]
    assert "rows 1 to" in warning

    url, accept = f"/v1/models/{words}/predict?keep=id", {"Accept": "text/csv"}
    scored = pl.read_csv(service.post(url, content=large.write_csv(), headers=accept).content)
    assert scored["id"].equals(large["id"])
    assert scored["prediction"].to_list() == expected


def test_a_bad_cell_in_the_last_row_is_a_clean_refusal(service, words, large):
    body = large.write_csv() + "0,many,red,1\n"
    assert "'many'" in refusal(service.post(f"/v1/models/{words}/predict", content=body), 422)


def test_a_matrix_of_numbers_gets_the_same_answer_in_every_protocol(service):
    model = served(service, "numeric")
    rows = np.random.default_rng(0).uniform(0, 50, (500, 2))
    expected = service.predict(model, pl.DataFrame(rows, ["z", "m"]).to_dicts())["predictions"]
    swapped = {"columns": ["m", "z"], "rows": rows[:, ::-1].tolist()}
    assert service.predict(model, swapped)["predictions"] == expected
    for body in ({"inputs": rows.tolist()}, {"dataframe_split": {"data": rows.tolist()}}):
        answer = ok(service.post(f"/v1/models/{model}/invocations", json=body))
        assert answer["predictions"] == expected
    for data in (rows, rows.ravel()):
        tensor = {"name": "x", "datatype": "FP64", "shape": [500, 2], "data": data.tolist()}
        answer = ok(service.post(f"/v2/models/{model}/infer", json={"inputs": [tensor]}))
        assert answer["outputs"][0]["data"] == expected
    too_wide = {"rows": np.tile(rows, 2).tolist()}
    assert "4 values" in refusal(service.post(f"/v1/models/{model}/predict", json=too_wide), 422)
