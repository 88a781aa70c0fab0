import numpy as np
import pytest

from spanfit import limits
from spanfit.errors import InvalidError
from spanfit.modeling.algorithms.corners import CC1, CC2, CC4
from spanfit.modeling.artifact.predictor import Predictor
from spanfit.modeling.export.json_weights import weights_document
from tests.modeling.generated import XOR, accuracy, customers, predict, sales, train

EXACT = ["cc1", "cc2"]


def warned(artifact, words):
    return any(words in warning for warning in artifact.summary["warnings"])


@pytest.mark.parametrize(
    ("spec", "hidden", "steps"),
    [
        ({"algorithm": "cc1", "options": {"init": "zeros"}}, [[-1, 1, 0], [1, -2, 0]], 8),
        ({"algorithm": "cc2"}, [[-1, 1, 0], [1, -1, 0]], 0),
    ],
)
def test_xor_gives_the_papers_network(spec, hidden, steps):
    artifact = train(XOR, **spec).artifact
    tensors = weights_document(Predictor.load(artifact.weights))["tensors"]
    assert np.array(tensors["hidden"]).tolist() == hidden
    assert np.array(tensors["output"]).tolist() == [[1], [1]]
    assert artifact.summary["training"]["steps"] == steps
    assert list(predict(artifact, XOR).predictions) == XOR["y"]
    assert not warned(artifact, "covers")


def test_on_a_binary_mapping_no_unit_firing_means_zero():
    artifact = train({"a": [0, 0, 1], "b": [0, 1, 0], "y": [0, 1, 1]}, algorithm="cc2").artifact
    prediction = predict(artifact, XOR)
    assert list(prediction.predictions) == [0, 1, 1, 0]
    assert list(prediction.matched) == [False, True, True, False]


def test_with_named_classes_no_unit_firing_means_no_answer():
    seen = {"a": [0, 0, 1], "b": [0, 1, 0], "y": ["same", "differ", "differ"]}
    prediction = predict(train(seen, algorithm="cc2").artifact, XOR)
    assert list(prediction.predictions) == ["same", "differ", "differ", None]


@pytest.mark.parametrize("algorithm", EXACT)
def test_an_ordinary_table_is_reproduced_and_the_poor_coverage_is_told(algorithm):
    columns = customers(600)
    artifact = train(columns, algorithm=algorithm).artifact
    assert accuracy(artifact, columns) == 1
    assert warned(artifact, "cc4 generalises")
    covered = np.mean(predict(artifact, customers(2000, seed=1)).matched)
    assert artifact.summary["training"]["unseen_coverage"] == pytest.approx(covered, abs=0.2)


@pytest.mark.parametrize("algorithm", EXACT)
def test_bins_multiply_until_they_tell_the_rows_apart(algorithm):
    columns = {"x": np.arange(40) / 7, "y": ["even", "odd"] * 20}
    artifact = train(columns, algorithm=algorithm, features=["x"]).artifact
    assert (accuracy(artifact, columns), artifact.summary["training"]["bins"]) == (1, 64)
    coarse = train(columns, algorithm=algorithm, features=["x"], options={"bins": 4}).artifact
    assert warned(coarse, "different labels")


@pytest.mark.parametrize("algorithm", EXACT)
def test_conflicting_labels_go_to_the_majority(algorithm):
    columns = {"a": [0, 0, 0, 1, 1, 1], "y": [1, 0, 1, 0, 0, 1]}
    artifact = train(columns, algorithm=algorithm).artifact
    assert list(predict(artifact, {"a": [0, 1]}).predictions) == [1, 0]
    assert warned(artifact, "For 2 of 2 distinct inputs")


def test_cc4_generalises_on_classes_and_on_numbers():
    assert accuracy(train(customers(1000), algorithm="cc4").artifact, customers(500, seed=1)) > 0.85
    assert train(sales(1000), algorithm="cc4").artifact.summary["metrics"]["r2"] > 0.8


def test_cc4_takes_fewer_bins_when_a_category_matters_more_than_the_numbers():
    columns = customers(400)
    columns["y"] = columns["plan"] == "pro"
    assert train(columns, algorithm="cc4").artifact.summary["training"]["bins"] == 4
    given = train(columns, algorithm="cc4", options={"bins": 8, "radius": 3}).artifact
    assert [given.summary["training"][name] for name in ("bins", "radius")] == [8, 3]


@pytest.mark.parametrize("algorithm", EXACT)
def test_exact_networks_refuse_regression(algorithm):
    with pytest.raises(InvalidError, match="cc4"):
        train(sales(100), algorithm=algorithm, task="regression")


@pytest.mark.parametrize(
    ("algorithm", "rows", "better"),
    [(CC1, 10_001, "cc2"), (CC2, 10**7, "auto"), (CC4, 10**7, "auto")],
)
def test_a_table_that_is_too_large_is_refused_with_a_better_choice(algorithm, rows, better):
    assert algorithm.excess(10_000, 1000, algorithm.options()) is None
    assert better in algorithm.excess(rows, 1000, algorithm.options())


def test_the_size_is_checked_again_once_the_code_is_known(monkeypatch):
    monkeypatch.setattr(limits, "TRAINING_BYTES", 1000 * 110)
    with pytest.raises(InvalidError, match="fewer `bins`"):
        train(customers(1000), algorithm="cc2")
