import csv
import io

import numpy as np
import pytest
from tritonclient.http import InferenceServerClient, InferRequestedOutput

from spanfit.serving.prediction import EXPLAINED_OUTPUTS
from tests.api.predict.test_open_inference import COLUMNS, inputs
from tests.modeling.business import reviews
from tests.modeling.generated import document
from tests.served import ROWS, served
from tests.service import refusal


@pytest.fixture
def service(sqlite_service):
    return sqlite_service


def total(reasons):
    return sum(reason["effect"] for reason in reasons)


def as_csv(service, model, rows, **query):
    path, accept = f"/v1/models/{model}/predict", {"Accept": "text/csv"}
    answer = service.post(path, json=rows, params=query, headers=accept)
    return list(csv.DictReader(io.StringIO(answer.text)))


def test_two_classes_have_one_base_in_log_odds(service):
    answer = service.predict(served(service, "words"), ROWS, explain="all")
    for row, reasons, (no, yes) in zip(
        ROWS, answer["reasons"], answer["probabilities"], strict=True
    ):
        assert reasons[0].keys() == {"feature", "value", "effect"}
        assert reasons[0]["feature"] == "z"
        assert {reason["feature"]: reason["value"] for reason in reasons} == row
        assert answer["base"] + total(reasons) == pytest.approx(np.log(yes / no), abs=1e-4)


def test_more_classes_have_a_base_for_each_row(service):
    answer = service.predict(served(service, "digits"), ROWS * 2, explain="all")
    odds = np.exp(np.add(answer["base"], list(map(total, answer["reasons"]))))
    assert odds / (1 + odds) == pytest.approx(np.max(answer["probabilities"], axis=1))


def test_several_targets_have_reasons_and_a_base_each(service):
    model = served(service, "pairs")
    answer = service.predict(model, ROWS[:1], explain="all")
    totals = np.add(answer["base"], list(map(total, answer["reasons"][0])))
    assert totals == pytest.approx(answer["predictions"][0], abs=1e-9)
    [row] = as_csv(service, model, ROWS[:1], explain=2)
    assert float(row["effect_double_2"]) == answer["reasons"][0][1][1]["effect"]
    assert float(row["base_double"]) == answer["base"][1]


def test_csv_and_tensors_have_what_json_has(service):
    model = served(service, "amounts")
    answer = service.predict(model, ROWS, explain=2)
    features, values, effects = (
        [[reason[field] for reason in row] for row in answer["reasons"]]
        for field in ("feature", "value", "effect")
    )
    _, row = as_csv(service, model, ROWS, explain=2, keep="a")
    assert ",".join(row) == "a,prediction,reason_1,reason_2,value_1,value_2,effect_1,effect_2,base"
    assert (row["reason_1"], row["value_1"], float(row["effect_1"])) == ("z", "40", effects[1][0])
    with InferenceServerClient(f"127.0.0.1:{service.port}") as triton:
        result = triton.infer(model, inputs(COLUMNS), parameters={"explain": 2})
        every = triton.infer(model, inputs(COLUMNS), outputs=[InferRequestedOutput("reasons")])
    assert result.as_numpy("reasons").astype(str).tolist() == features
    assert result.as_numpy("reason_values").astype(float).tolist() == values
    assert result.as_numpy("reason_effects").tolist() == effects
    assert result.as_numpy("base").tolist() == [answer["base"]] * 2
    assert every.as_numpy("reasons").shape == (2, 3)


@pytest.mark.parametrize("kind", ["words", "digits"])
def test_a_batch_of_several_slices_is_one_answer(service, kind):
    model, copies = served(service, kind), EXPLAINED_OUTPUTS // 25
    small = service.predict(model, ROWS, explain="all")
    large = service.predict(model, ROWS * copies, explain="all", keep="z", probabilities=False)
    assert large["reasons"] == small["reasons"] * copies
    assert large["base"] == small["base"] * (copies if kind == "digits" else 1)
    assert large["kept"] == {"z": [3, 40] * copies}


def test_a_text_has_words_and_stays_text(service, name):
    service.upload(name, document(reviews(300)))
    service.train(name, target="y")
    row = {"review": "=my parcel was BROKEN today"}
    [[reason]] = service.predict(name, row, explain=1)["reasons"]
    assert (reason["value"], reason["words"][0]) == (row["review"], "BROKEN")
    [line] = as_csv(service, name, row, explain=1)
    assert (line["value_1"], line["words_1"].split()) == ("'" + row["review"], reason["words"])


@pytest.mark.parametrize("count", ["0", "-1", "1.5", "some", "", "1\n"])
def test_a_bad_count_is_refused(service, count):
    path = f"/v1/models/{served(service, 'words')}/predict"
    assert "explain" in str(refusal(service.post(path, json=ROWS, params={"explain": count}), 422))
