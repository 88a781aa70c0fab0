import json

import numpy as np
import pytest

from spanfit.errors import InvalidError
from spanfit.modeling.algorithms.catalog import ALGORITHMS
from spanfit.modeling.artifact.predictor import Predictor
from tests.modeling.generated import (
    XOR,
    accuracy,
    customers,
    joined,
    predict,
    sales,
    taken,
    train,
)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_every_algorithm_gives_a_reproducible_version_in_strict_json(algorithm):
    data = customers(300)
    first, second = (train(data, algorithm=algorithm).artifact for _ in range(2))
    assert first.weights == second.weights
    assert json.loads(json.dumps(first.summary, allow_nan=False)) == first.summary
    assert first.summary["spec"]["algorithm"] == algorithm
    assert accuracy(first, data) > 0.8


def test_the_seed_changes_the_weights_but_not_the_holdout():
    one, other = (train(customers(400), seed=seed).artifact for seed in (1, 2))
    assert one.weights != other.weights
    assert one.summary["metrics"]["baseline"] == other.summary["metrics"]["baseline"]


def test_holdout_metrics_foretell_those_on_fresh_rows():
    artifact = train(customers(3000)).artifact
    metrics = artifact.summary["metrics"]
    assert metrics["on"] == "holdout"
    assert (metrics["rows"], artifact.summary["training"]["rows"]) == (
        pytest.approx(300, abs=40),
        3000,
    )
    assert metrics["accuracy"] == pytest.approx(accuracy(artifact, customers(3000, 1)), abs=0.04)
    assert artifact.summary["warnings"] == []


@pytest.mark.parametrize("copies", [1, 250])
def test_defaults_learn_xor(copies):
    artifact = train(joined(*[XOR] * copies)).artifact
    assert predict(artifact, XOR).predictions == [0, 1, 1, 0]
    assert artifact.summary["metrics"]["on"] == "training"
    assert artifact.summary["training"]["truth_table"]


def parity(bits):
    rows = np.arange(2**bits)[:, None] >> np.arange(bits) & 1
    return {f"bit {at}": rows[:, at] for at in range(bits)} | {"y": rows.sum(axis=1) % 2}


@pytest.mark.parametrize("algorithm", ["auto", "backprop", "quickprop", "cascade", "cc1", "cc4"])
@pytest.mark.parametrize("bits", [2, 6, 8])
def test_a_complete_truth_table_is_fitted_exactly(algorithm, bits):
    data = parity(bits)
    data["bit 0"] = np.where(data["bit 0"], "on", "off")
    champion = train(data, algorithm=algorithm).artifact
    assert predict(champion, data).predictions == data["y"].tolist()
    assert champion.summary["warnings"] == []
    assert train(data | {"y": 1 - data["y"]}, champion, algorithm=algorithm).verdict.promoted


def test_bits_with_noisy_labels_are_no_truth_table():
    data = joined(*[parity(8)] * 2)
    data["y"][0] = 1
    summary = train(data).artifact.summary
    assert (summary["training"]["truth_table"], summary["metrics"]["on"]) == (False, "holdout")


def spirals(steps):
    radii = np.concatenate([104 - steps, steps - 104]) / 16
    angles = np.tile(steps, 2) * np.pi / 16
    return {"a": radii * np.sin(angles), "b": radii * np.cos(angles), "y": (radii > 0) * 1}


@pytest.mark.parametrize("seed", range(3))
def test_cascade_learns_the_two_spirals_by_default(seed):
    artifact = train(spirals(np.arange(97)), algorithm="cascade", seed=seed).artifact
    assert accuracy(artifact, spirals(np.arange(97))) == 1
    assert accuracy(artifact, spirals(np.arange(96) + 0.5)) > 0.75


def test_cascade_does_not_memorise_a_small_noisy_table():
    summary = train(customers(190, noise=1.5), algorithm="cascade").artifact.summary
    assert summary["metrics"]["accuracy"] < 0.95
    assert "flatter" in summary["warnings"][0]


def test_defaults_learn_a_line():
    x = np.arange(1, 101)
    artifact = train({"x": x, "y": 2 * x}).artifact
    assert predict(artifact, {"x": [10, 50, 90]}).predictions == pytest.approx(
        [20, 100, 180], abs=3
    )


def test_several_numbers_are_predicted_in_their_own_units():
    data = sales(600)
    data["z"] = data["b"] / 1000
    artifact = train(data, target=["y", "z"]).artifact
    predictions = predict(artifact, data).predictions
    assert np.abs(predictions - np.column_stack([data["y"], data["z"]])).mean(
        axis=0
    ) == pytest.approx([0, 0], abs=15)
    assert [target["r2"] > 0.9 for target in artifact.summary["metrics"]["per_target"]] == [
        True
    ] * 2


def test_rows_without_a_target_are_left_out_counted_and_reported():
    data = customers(300)
    unlabelled = customers(40, seed=1) | {"y": [None] * 40}
    artifact = train(joined(unlabelled, data)).artifact
    assert artifact.weights == train(data).artifact.weights
    assert artifact.summary["training"]["unlabelled_rows"] == 40
    assert "40 of 340 rows have no target" in artifact.summary["warnings"][0]


def test_a_version_knows_the_order_of_the_columns_that_it_did_not_read():
    data = {"t": np.arange(100)} | customers(100)
    weights = train(data, ignore=["t"]).artifact.weights
    assert Predictor.load(weights).schema.table == tuple(data)


def test_a_window_takes_the_newest_rows_by_upload_or_by_time():
    data = customers(500) | {"t": np.arange(500)}
    spec = {"ignore": ["t"], "holdout": 0, "algorithm": "cascade"}
    newest = train(taken(data, slice(200, None)), **spec).artifact.weights
    assert train(data, window=300, **spec).artifact.weights == newest
    backwards = taken(data, slice(None, None, -1))
    assert train(backwards, window=300, order_by="t", **spec).artifact.weights == newest


@pytest.mark.parametrize("algorithm", ["auto", "cc4"])
def test_with_order_by_the_newest_rows_are_scored_and_then_learnt(algorithm):
    old, new = sales(900), sales(100, seed=1)
    data = joined(old, new | {"y": new["y"] + 1000}) | {"t": np.arange(1000)}
    artifact = train(data, order_by="t", ignore=["t"], algorithm=algorithm).artifact
    assert artifact.summary["metrics"]["mae"] == pytest.approx(1000, abs=40)
    assert np.mean(predict(artifact, new).predictions - new["y"]) > 30


def test_a_leak_earns_a_warning():
    data = customers(1000)
    leaked = data | {"outcome": np.where(data["y"] == "stays", "renewed", "closed")}
    assert "leaks the target" in train(leaked).artifact.summary["warnings"][0]


@pytest.mark.parametrize("algorithm", ["backprop", "quickprop"])
def test_an_absurd_learning_rate_never_gives_weights_that_are_not_finite(algorithm):
    data = sales(300)
    try:
        artifact = train(data, algorithm=algorithm, options={"learning_rate": 1e6}).artifact
    except InvalidError as error:
        refusal = error.code
    else:
        refusal = None
        assert np.isfinite(predict(artifact, data).predictions).all()
    assert refusal in (None, "training_failed")
