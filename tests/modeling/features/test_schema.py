import numpy as np
import pytest

from spanfit import limits
from spanfit.modeling.artifact.predictor import Predictor
from tests.modeling.generated import customers, joined, predict, taken, train


@pytest.fixture(scope="module")
def artifact():
    return train(customers(400)).artifact


def test_unseen_categories_get_one_short_warning_and_leave_other_rows_alone(artifact):
    usual = customers(50, seed=1)
    odd = customers(10_000, seed=2) | {"plan": [f"plan {row}" for row in range(10_000)]}
    together, alone = predict(artifact, joined(usual, odd)), predict(artifact, usual)
    assert alone.warnings == []
    (warning,) = together.warnings
    assert "9,999 more in 'plan'" in warning
    assert len(warning) < 200
    np.testing.assert_allclose(together.probabilities[:50], alone.probabilities, atol=1e-5)


def test_a_category_is_known_in_any_case_and_an_unseen_one_is_missing(artifact):
    rows = taken(customers(1), [0] * 4) | {"plan": ["pro", " PRO", "gold", None]}
    exact, shouted, unseen, missing = predict(artifact, rows).probabilities[:, 0]
    assert shouted == pytest.approx(exact, rel=1e-4)
    assert unseen == pytest.approx(missing, rel=1e-4)
    assert exact != pytest.approx(missing, rel=1e-2)


def test_categories_that_were_seen_in_several_cases_stay_apart():
    data = {"genotype": ["AA", "Aa", "aa"] * 10, "y": ["tall", "tall", "short"] * 10}
    assert predict(train(data).artifact, data).predictions == data["y"]


def test_only_the_commonest_categories_get_a_code(monkeypatch):
    monkeypatch.setattr(limits, "CATEGORIES", 2)
    data = customers(100) | {"plan": ["a"] * 10 + ["b"] * 50 + ["c"] * 40}
    assert Predictor.load(
        train(data, algorithm="cascade").artifact.weights
    ).schema.vocabularies == [["b", "c"]]


def test_a_time_gives_the_hour_and_the_weekday_of_days_still_to_come():
    hours = np.arange(24 * 7 * 12)
    times = np.datetime64("2024-01-01T00:00:00") + hours * np.timedelta64(1, "h")  # a Monday
    is_open = (hours // 24 % 7 < 5) & (hours % 24 >= 9) & (hours % 24 < 17)
    data = {"when": times.astype(str), "y": is_open}
    artifact = train(taken(data, slice(24 * 7 * 10))).artifact
    future = taken(data, slice(24 * 7 * 10, None))
    assert np.mean(predict(artifact, future).predictions == future["y"]) > 0.97


@pytest.mark.parametrize("algorithm", ["auto", "cascade"])
@pytest.mark.parametrize("closed", range(7))
def test_a_missing_date_is_a_typical_day(algorithm, closed):
    days = np.arange(280)
    dates = (np.datetime64("2024-01-01") + days).astype(str)
    data = {"day": dates, "y": np.where(days % 7 == closed, 5, 100) + days % 3 / 2}
    artifact = train(data, algorithm=algorithm).artifact
    unknown, shut = predict(artifact, {"day": [None, dates[140 + closed]]}).predictions
    assert 80 < unknown < 115
    assert shut < 50


def test_a_bad_time_of_day_is_not_called_a_category():
    times = [f"{minute // 60}:{minute % 60:02}" for minute in range(0, 1440, 12)]
    artifact = train({"at": times, "y": [i / 7 for i in range(120)]}).artifact
    (warning,) = predict(artifact, {"at": ["25:61"]}).warnings
    assert "no time of day" in warning
