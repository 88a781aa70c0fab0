import numpy as np
import pytest
import safetensors.numpy

from spanfit.errors import ConflictError, InvalidError
from spanfit.modeling.artifact import tensor_file
from spanfit.modeling.artifact.predictor import BLOCK_ROWS, Predictor
from spanfit.modeling.export.json_weights import weights_document
from tests.modeling.generated import XOR, customers, predict, sales, taken, train


@pytest.fixture(scope="module")
def artifact():
    return train(customers(400)).artifact


@pytest.mark.parametrize("algorithm", ["auto", "cc2", "cc4"])
def test_one_row_is_predicted_as_it_is_among_thousands(algorithm):
    artifact = train(customers(300), algorithm=algorithm).artifact
    rows = customers(2 * BLOCK_ROWS + 7, seed=1)
    batch, alone = predict(artifact, rows), predict(artifact, taken(rows, [-1]))
    assert batch.predictions[-1:] == alone.predictions
    np.testing.assert_allclose(batch.probabilities[-1:], alone.probabilities, atol=1e-5)


def test_a_threshold_moves_the_decision_for_the_second_class(artifact):
    rows = customers(300, seed=1)
    usual, eager = predict(artifact, rows), predict(artifact, rows, threshold=0.1)
    assert (
        eager.predictions == np.where(usual.probabilities[:, 1] >= 0.1, "stays", "leaves").tolist()
    )
    assert eager.predictions.count("stays") > usual.predictions.count("stays")


def test_a_threshold_needs_two_classes():
    with pytest.raises(InvalidError, match="predicts numbers"):
        predict(train(sales(50)).artifact, sales(1), threshold=0.2)


@pytest.mark.parametrize("algorithm", ["auto", "quickprop", "cascade", "cc4"])
def test_wild_and_missing_inputs_give_finite_predictions(algorithm):
    rows = sales(3) | {"a": [1.7e308, -1e300, None], "b": [-1.7e308, 1e-320, None]}
    assert np.isfinite(
        predict(train(sales(100), algorithm=algorithm).artifact, rows).predictions
    ).all()


def test_a_row_that_fires_no_unit_gets_null_and_a_pointer_to_cc4():
    data = customers(50)
    rows = taken(data, [0, 0]) | {"plan": [data["plan"][0].item(), None]}
    prediction = predict(train(data, algorithm="cc2").artifact, rows)
    assert prediction.predictions == [data["y"][0], None]
    assert prediction.matched.tolist() == [True, False]
    assert "cc4" in prediction.warnings[0]


def test_cc2_on_bits_is_the_papers_network():
    artifact = train(XOR, algorithm="cc2").artifact
    prediction = predict(artifact, XOR)
    assert (prediction.predictions, prediction.warnings) == ([0, 1, 1, 0], [])
    assert weights_document(Predictor.load(artifact.weights))["tensors"]["hidden"] == [
        [-1, 1, 0],
        [1, -1, 0],
    ]


def test_the_weights_are_a_plain_safetensors_file_that_loses_nothing(artifact):
    tensors = safetensors.numpy.load(artifact.weights)
    assert tensors.keys() == weights_document(Predictor.load(artifact.weights))["tensors"].keys()
    assert Predictor.load(artifact.weights).dump() == artifact.weights


def test_weights_of_another_format_are_refused(artifact, monkeypatch):
    monkeypatch.setattr(tensor_file, "FORMAT", 2)
    with pytest.raises(ConflictError, match="format 1"):
        Predictor.load(artifact.weights)
