"""Row weights, mistyped targets, and targets of very different sizes."""

import numpy as np
import pytest
from sklearn import metrics as reference

from spanfit.errors import InvalidError
from spanfit.modeling.evaluation.labelled import evaluate
from tests.modeling.generated import (
    customers,
    ignored,
    joined,
    predict,
    retrain,
    sales,
    table,
    taken,
    train,
)


def two_views(rows, seed=0):
    """Half of the rows say that `y` rises with `a`, and half that it falls."""
    data = sales(rows, seed)
    sign = np.resize([1, -1], rows)
    return data | {"y": 500 + sign * (data["y"] - 500), "w": np.where(sign > 0, 9, 1)}


def test_weights_decide_training_metrics_and_the_gate():
    data = two_views(3000)
    outcome = train(data, weight="w")
    summary, held = outcome.artifact.summary, outcome.candidate.scored
    rows = {"a": [-1, 1], "b": [0, 0], "unrelated": [0, 0], "plan": ["pro"] * 2}
    assert np.diff(predict(outcome.artifact, rows).predictions) == pytest.approx(128, abs=25)
    assert "weight" in ignored(outcome.artifact)["w"]
    expected = reference.root_mean_squared_error(
        data["y"][held], outcome.candidate.outputs.values, sample_weight=data["w"][held]
    )
    assert summary["metrics"]["rmse"] == pytest.approx(expected)
    later = retrain(joined(data, two_views(300, 1)), outcome.artifact, mode="refresh")
    assert later.verdict.challenger == pytest.approx(later.artifact.summary["metrics"]["rmse"])
    assert np.diff(predict(later.artifact, rows).predictions) == pytest.approx(128, abs=25)


def test_weighted_class_metrics_agree_with_scikit_learn():
    data = customers(600, noise=2) | {"w": np.arange(600) % 7}
    outcome = train(data, weight="w", positive="stays")
    predictor, prediction = outcome.candidate.version.predictor, predict(outcome.artifact, data)
    cells = table(data).cells([c.name for c in predictor.labelled_columns])
    metrics = evaluate(predictor, [cells].copy)
    stays, score, weights = (
        data["y"] == "stays",
        prediction.probabilities[:, 1],
        {"sample_weight": data["w"]},
    )
    assert [
        metrics.accuracy,
        metrics.roc_auc,
        metrics.average_precision,
        metrics.per_class[1].f1,
    ] == pytest.approx(
        [
            reference.accuracy_score(data["y"], prediction.predictions, **weights),
            reference.roc_auc_score(stays, score, **weights),
            reference.average_precision_score(stays, score, **weights),
            reference.f1_score(stays, score > 0.5, **weights),
        ]
    )


@pytest.mark.parametrize(
    ("weights", "spec", "message"),
    [
        ([1, -1], {}, "50 rows have none, or a negative"),
        ([1, None], {}, "50 rows have none"),
        ([0, 0], {}, "all are 0"),
        (["a", "b"], {}, "a column of numbers"),
        ([1, 2], {"features": ["a", "w"]}, "cannot name it too"),
        ([1, 2], {"algorithm": "cc4"}, "does not weigh"),
    ],
)
def test_a_bad_weight_is_refused(weights, spec, message):
    with pytest.raises(InvalidError, match=message):
        train(customers(100) | {"w": weights * 50}, weight="w", **spec)


@pytest.mark.parametrize("algorithm", ["auto", "backprop"])
@pytest.mark.parametrize("typo", [999_999, -99_999])
def test_one_mistyped_target_is_named_and_left_out(algorithm, typo):
    data, unseen = sales(400), sales(100, seed=1)
    data["y"][7] = typo
    artifact = train(data, algorithm=algorithm).artifact
    assert f"is {typo} in row 8" in artifact.summary["warnings"][0]
    assert np.abs(predict(artifact, unseen).predictions - unseen["y"]).mean() < 15


@pytest.mark.parametrize(("rows", "usual", "large"), [(8, "basic", "enterprise"), (1, 2, 900)])
def test_large_targets_that_a_feature_explains_are_no_mistakes(rows, usual, large):
    data, is_large = sales(5000), np.arange(5000) < rows
    data["y"][is_large] *= 200
    data["size"] = np.where(is_large, large, usual if rows > 1 else np.arange(5000) % 9 + usual)
    assert train(data).artifact.summary["training"]["rows"] == 5000


@pytest.mark.parametrize("seed", range(3))
def test_totals_of_mostly_zeros_are_unbiased(seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=10_000)
    y = (rng.random(10_000) < 0.05 * np.exp(0.7 * x)) * rng.lognormal(7, 1, 10_000)
    predictions = predict(train({"x": x, "y": y}).artifact, {"x": x}).predictions
    assert predictions.sum() == pytest.approx(y.sum(), rel=0.02)


@pytest.mark.parametrize("mode", ["refresh", "full"])
def test_a_tiny_new_series_beside_huge_ones_gets_its_own_level(mode):
    rng, item = np.random.default_rng(0), np.arange(12_000) % 40
    data = {"item": [f"i{n}" for n in item], "y": rng.poisson(np.geomspace(0.2, 8000, 40)[item])}
    later = joined(data, {"item": ["tiny"] * 100, "y": rng.poisson(0.3, 100)})
    version = retrain(later, train(data).artifact, mode=mode).artifact
    assert predict(version, {"item": ["tiny"]}).predictions == pytest.approx([0.3], abs=0.3)


def test_a_long_tail_is_no_mistake():
    data = sales(2000)
    assert (
        train(data | {"y": np.exp(2.5 * data["a"] + data["unrelated"] ** 2 / 9)}).artifact.summary[
            "training"
        ]["rows"]
        == 2000
    )


def test_small_series_are_not_swamped_and_totals_are_unbiased():
    rng, sizes = np.random.default_rng(0), np.geomspace(2, 20_000, 12)
    shop, offer = rng.integers(12, size=6000), rng.integers(2, size=6000)
    rates = sizes[shop] * (1 + offer / 2)
    data = {
        "shop": [f"s{n}" for n in shop],
        "offer": offer,
        "y": rng.poisson(rates * rng.gamma(25, 0.04, 6000)),
    }
    predictions = predict(train(data).artifact, data).predictions
    assert predictions.sum() == pytest.approx(data["y"].sum(), rel=0.01)
    assert np.bincount(shop, predictions) == pytest.approx(np.bincount(shop, rates), rel=0.15)


def test_a_target_with_a_class_for_nearly_every_row_gets_a_warning():
    data = sales(250)
    summary = train(data | {"y": [f"about {y}" for y in data["y"]]}).artifact.summary
    assert "classes in 250 rows" in summary["warnings"][0]


def test_a_row_that_is_repeated_all_over_the_table_is_never_held_out():
    for marker in range(-9999, -9979):
        data = sales(900)
        data = joined(data, taken(data, [0] * 100) | {"a": [marker] * 100})
        assert train(data, options={"effort": "fast"}).candidate.training.holdout.max() < 900
