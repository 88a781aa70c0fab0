import numpy as np
import pytest
from marshmallow import ValidationError

from spanfit.errors import InvalidError
from spanfit.modeling.features.costs import Costs
from tests.modeling.generated import customers, joined, loaded, predict, retrain, sales, train

COSTS = {"false_positive": 1, "false_negative": 9}


def cost(artifact, rows, positive, threshold=None):
    chosen = np.array(predict(artifact, rows, threshold).predictions) == positive
    return Costs(**COSTS).of(chosen, rows["y"] == positive).mean()


@pytest.mark.parametrize(
    ("rows", "bias", "wanted"), [(20, 0, 0.1), (50_000, 0, 0.1), (50_000, 2, 0.45)]
)
def test_the_threshold_leaves_the_break_even_point_only_on_evidence(rows, bias, wanted):
    rng = np.random.default_rng(0)
    odds = rng.normal(-1, 2, rows)
    positive, told = rng.logistic(size=rows) < odds, 1 / (1 + np.exp(-odds - bias))
    found = Costs(**COSTS).cheapest_threshold(told, positive, np.ones(rows))
    assert found == pytest.approx(wanted, abs=0.05)


def test_a_version_predicts_by_its_threshold_and_a_refresh_keeps_doing_so():
    first, fresh = customers(3000, noise=2), customers(4000, 1, noise=2)
    made = train(first, costs=COSTS, positive="leaves").artifact
    grown = joined(first, customers(300, 2, noise=2))
    for artifact in (made, retrain(grown, made, mode="refresh").artifact):
        threshold, metrics = artifact.summary["threshold"], artifact.summary["metrics"]
        assert 0.05 < threshold == metrics["threshold"] < 0.2
        answer = predict(artifact, fresh)
        chosen = np.array(answer.predictions) == "leaves"
        assert (chosen == (answer.probabilities[:, 1] >= threshold)).all()
        assert cost(artifact, fresh, "leaves") < 0.5 * cost(artifact, fresh, "leaves", 0.5)
        (_, false_alarms), (missed, found) = metrics["confusion"]
        assert metrics["cost"] == pytest.approx((false_alarms + 9 * missed) / metrics["rows"])
        assert metrics["recall"] == pytest.approx(found / (found + missed))
        assert metrics["baseline"]["recall"] == 1


def test_costs_are_of_the_positive_class_when_callers_know_it_as_the_first():
    rows, fresh = customers(3000, noise=2), customers(4000, 1, noise=2)
    champion = train(rows, positive="stays").artifact
    stored = loaded(champion)
    object.__setattr__(stored.predictor.labels, "positive", 0)
    made = train(rows, stored.dump(), costs=COSTS).artifact
    assert (made.summary["classes"][0], made.summary["positive"]) == ("leaves", "leaves")
    assert 0.8 < made.summary["threshold"] < 0.95
    assert cost(made, fresh, "leaves") < 0.5 * cost(made, fresh, "leaves", 0.5)


def test_without_a_holdout_the_threshold_is_the_break_even_point():
    assert train(customers(100), costs=COSTS).artifact.summary["threshold"] == 0.1


def test_costs_need_two_classes_but_a_third_does_not_stop_a_retraining():
    two = customers(300)
    three = joined(two, customers(40, 1) | {"y": ["pauses"] * 40})
    for rows, task in ((three, {}), (sales(50), {"task": "regression"})):
        with pytest.raises(InvalidError, match="`costs` is about two classes"):
            train(rows, costs=COSTS, **task)
    summary = retrain(three, train(two, costs=COSTS).artifact).artifact.summary
    assert summary["threshold"] is None
    assert "chooses the likeliest" in summary["warnings"][0]


@pytest.mark.parametrize(
    "costs", [{"false_positive": 1}, COSTS | {"false_negative": 0}, COSTS | {"other": 1}, 20]
)
def test_bad_costs_are_refused(costs):
    with pytest.raises(ValidationError, match="costs"):
        train(customers(20), costs=costs)
