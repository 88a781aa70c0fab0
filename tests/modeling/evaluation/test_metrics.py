import numpy as np
import pytest
from msgspec import to_builtins
from sklearn import metrics as reference

from spanfit.errors import InvalidError
from spanfit.modeling.artifact.predictor import Predictor
from spanfit.modeling.evaluation.labelled import evaluate
from tests.modeling.generated import customers, predict, sales, table, train


def evaluated(artifact, columns):
    predictor, rows = Predictor.load(artifact.weights), table(columns)
    names = [column.name for column in predictor.labelled_columns]
    parts = [rows.cells(names).take(slice(at, at + 130)) for at in range(0, len(rows), 130)]
    return to_builtins(evaluate(predictor, parts.copy))


@pytest.mark.parametrize("algorithm", ["auto", "cc4"])  # votes give tied scores
def test_two_classes_agree_with_scikit_learn(algorithm):
    artifact = train(customers(300, noise=2), algorithm=algorithm).artifact
    rows = customers(500, seed=1, noise=2)
    metrics, prediction = evaluated(artifact, rows), predict(artifact, rows)
    y, guess, score = rows["y"], prediction.predictions, prediction.probabilities[:, 1]
    assert metrics["confusion"] == reference.confusion_matrix(y, guess).tolist()
    assert [
        metrics[name] for name in ("accuracy", "roc_auc", "average_precision")
    ] == pytest.approx(
        [
            reference.accuracy_score(y, guess),
            reference.roc_auc_score(y == "stays", score),
            reference.average_precision_score(y == "stays", score),
        ]
    )
    assert metrics["log_loss"] == pytest.approx(
        reference.log_loss(y, score.clip(1e-6, 1 - 1e-6)), rel=0.01
    )
    per_class = [
        [c[name] for c in metrics["per_class"]] for name in ("precision", "recall", "f1", "rows")
    ]
    np.testing.assert_allclose(per_class, reference.precision_recall_fscore_support(y, guess))
    assert metrics["baseline"]["roc_auc"] == 0.5


def test_many_classes_are_ranked_one_against_the_rest():
    artifact, rows = train(customers(300), target="plan").artifact, customers(300, seed=1)
    scores = predict(artifact, rows).probabilities
    expected = reference.roc_auc_score(rows["plan"], scores, multi_class="ovr")
    assert evaluated(artifact, rows)["roc_auc"] == pytest.approx(expected)


def test_regression_agrees_with_scikit_learn():
    artifact, rows = train(sales(300)).artifact, sales(200, seed=1)
    metrics, pair = evaluated(artifact, rows), (rows["y"], predict(artifact, rows).predictions)
    assert metrics["rmse"] == pytest.approx(reference.root_mean_squared_error(*pair))
    assert metrics["mae"] == pytest.approx(reference.mean_absolute_error(*pair))
    assert metrics["r2"] == pytest.approx(reference.r2_score(*pair))
    assert metrics["baseline"]["r2"] == pytest.approx(0, abs=0.05)


def test_unknown_labels_are_mistakes_and_missing_ones_are_counted():
    artifact, rows = train(customers(300)).artifact, customers(4, seed=1)
    right = predict(artifact, rows).predictions
    metrics = evaluated(artifact, rows | {"y": [right[0].upper(), right[1], "paused", None]})
    assert (metrics["rows"], metrics["unlabelled_rows"], metrics["unknown_labels"]) == (3, 1, 1)
    assert metrics["accuracy"] == pytest.approx(2 / 3)
    with pytest.raises(InvalidError, match="No row has a value"):
        evaluated(artifact, rows | {"y": [None] * 4})


def test_no_answer_is_a_wrong_answer():
    artifact = train(customers(50), algorithm="cc2").artifact
    assert evaluated(artifact, customers(50))["accuracy"] == 1
    assert evaluated(artifact, customers(50, seed=1))["accuracy"] < 0.1
