"""How well outputs agree with the truth."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from msgspec import UNSET, structs
from numpy.typing import NDArray

from spanfit.errors import InvalidError
from spanfit.learning.networks.base import Outputs
from spanfit.learning.problem import Mask, Matrix, Task
from spanfit.modeling.artifact.predictor import Predictor
from spanfit.modeling.artifact.summary import ClassMetrics, Label, Metrics, Scores, TargetMetrics
from spanfit.modeling.features.labels import Labels, Truth
from spanfit.tables.cells import Cells

LEAST_PROBABILITY = 1e-6  # or one confident mistake would outweigh every other row
MOST_CONFUSION_CLASSES = 200


def evaluate(predictor: Predictor, features: Cells, targets: Cells) -> Metrics:
    """On a user's table. Rows without a target are left out, and counted."""
    rows, labels = targets.complete_rows(), predictor.labels
    if not len(rows):
        names = ", ".join(repr(column.name) for column in predictor.targets)
        raise InvalidError("no_labels", f"No row has a value for the target {names}.")
    if unlabelled := len(targets) - len(rows):
        features, targets = features.take(rows), targets.take(rows)
    metrics = measure(labels, predictor.outputs(features), labels.truth(targets))
    return structs.replace(metrics, unlabelled_rows=unlabelled)


def measure(labels: Labels, outputs: Outputs, truth: Truth) -> Metrics:
    score = _SCORERS[labels.task]
    own, baseline = (
        score(labels, o, truth) for o in (outputs, constant_outputs(labels, len(truth)))
    )
    return Metrics(rows=len(truth), baseline=baseline, **structs.asdict(own))


def constant_outputs(labels: Labels, rows: int) -> Outputs:
    return Outputs(np.broadcast_to(labels.constant, (rows, len(labels.constant))))


def losses(task: Task, outputs: Outputs, truth: Truth, spread: Matrix | float = 1.0) -> Matrix:
    """For each row: the log loss, or the squared error in units of `spread`."""
    values = outputs.values
    if task is Task.REGRESSION:
        squared: Matrix = (((values - truth) / spread) ** 2).mean(axis=1)
        return squared
    if task is Task.MULTILABEL:
        logs: Matrix = _surprise(np.where(truth == 1, values, 1 - values)).mean(axis=1)
        return logs
    known = truth < values.shape[1]
    return _surprise(values[np.arange(len(truth)), truth * known] * known)


def mistakes(task: Task, outputs: Outputs, truth: Truth) -> Matrix:
    """For each row: the share of its labels that are wrong. No answer is a wrong answer."""
    if task is Task.CLASSIFICATION:
        wrong = outputs.values.argmax(axis=1) != truth
    else:
        wrong = ((outputs.values > 0.5) != truth).mean(axis=1)
    unanswered = 0 if outputs.unanswered is None else outputs.unanswered
    shares: Matrix = np.maximum(wrong, unanswered, dtype=float)
    return shares


def _classification(labels: Labels, outputs: Outputs, truth: Truth) -> Scores:
    classes, values = labels.classes or [], outputs.values
    count = len(classes)
    guess = values.argmax(axis=1)
    if outputs.unanswered is not None:
        guess[outputs.unanswered] = count
    # The last row is for labels that the version does not know, the last column for no answer.
    table = np.bincount(truth * (count + 1) + guess, minlength=(count + 1) ** 2)
    table = table.reshape(count + 1, count + 1)
    hits, actual, guessed = table.diagonal(), table.sum(axis=1), table.sum(axis=0)
    per_class = [
        _of_class(label, values[:, at], truth == at, hits[at], guessed[at])
        for at, label in enumerate(classes)
    ]
    ranked = per_class if labels.positive is None else [per_class[labels.positive]]
    return Scores(
        accuracy=float(hits[:count].sum() / len(truth)),
        log_loss=float(losses(labels.task, outputs, truth).mean()),
        positive=labels.positive_class,
        **_averages(ranked, "roc_auc", "average_precision"),
        confusion=table[:count, :count].tolist() if count <= MOST_CONFUSION_CLASSES else None,
        per_class=per_class,
        unknown_labels=int(actual[count]) or UNSET,
    )


def _multilabel(labels: Labels, outputs: Outputs, truth: Truth) -> Scores:
    actual, guessed = truth == 1, outputs.values > 0.5
    hits, guesses = (actual & guessed).sum(axis=0), guessed.sum(axis=0)
    per_class = [
        _of_class(column.name, outputs.values[:, at], actual[:, at], hits[at], guesses[at])
        for at, column in enumerate(labels.columns)
    ]
    wrong = mistakes(labels.task, outputs, truth)
    return Scores(
        accuracy=float(np.mean(wrong == 0)),
        label_accuracy=float(1 - wrong.mean()),
        log_loss=float(losses(labels.task, outputs, truth).mean()),
        **_averages(per_class, "roc_auc", "average_precision"),
        per_class=per_class,
    )


def _regression(labels: Labels, outputs: Outputs, truth: Truth) -> Scores:
    errors = outputs.values - truth
    moments = np.array([(errors**2).mean(axis=0), np.abs(errors).mean(axis=0), truth.var(axis=0)])
    per_target = [
        TargetMetrics(column.name, mse**0.5, mae, 1 - mse / variance if variance else None)
        for column, (mse, mae, variance) in zip(labels.columns, moments.T.tolist(), strict=True)
    ]
    overall = _averages(per_target, "rmse", "mae", "r2")
    return Scores(**overall, per_target=per_target if len(per_target) > 1 else UNSET)


def _of_class(label: Label, scores: Matrix, members: Mask, hits: int, guessed: int) -> ClassMetrics:
    hits, actual, guessed = int(hits), int(np.count_nonzero(members)), int(guessed)
    roc_auc, average_precision = _ranking(scores, members)
    return ClassMetrics(
        label=label,
        rows=actual,
        precision=hits / guessed if guessed else None,
        recall=hits / actual if actual else None,
        f1=2 * hits / (actual + guessed) if actual + guessed else None,
        roc_auc=roc_auc,
        average_precision=average_precision,
    )


def _ranking(scores: Matrix, positive: Mask) -> tuple[float, float] | tuple[None, None]:
    """ROC AUC and average precision, from how many rows score at least as each positive one."""
    good, bad = np.sort(scores[positive]), np.sort(scores[~positive])
    if not len(good) or not len(bad):
        return None, None
    below, not_above = bad.searchsorted(good, "left"), bad.searchsorted(good, "right")
    found = len(good) - good.searchsorted(good, "left")
    roc_auc = float((below + not_above).sum() / (2 * len(good) * len(bad)))
    return roc_auc, float((found / (found + len(bad) - below)).sum() / len(good))


def _averages(parts: Iterable[object], *names: str) -> dict[str, Any]:
    known = {n: [v for part in parts if (v := getattr(part, n)) is not None] for n in names}
    return {name: sum(values) / len(values) if values else None for name, values in known.items()}


def _surprise(probabilities: NDArray[Any]) -> Matrix:
    logs: Matrix = -np.log(np.maximum(probabilities, LEAST_PROBABILITY, dtype=float))
    return logs


_SCORERS = {
    Task.CLASSIFICATION: _classification,
    Task.MULTILABEL: _multilabel,
    Task.REGRESSION: _regression,
}
