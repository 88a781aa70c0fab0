"""How well outputs agree with the truth."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from spanfit.learning.problem import Matrix, Task
from spanfit.modeling.labels import Labels, Truth
from spanfit.modeling.predictor import Outputs
from spanfit.modeling.sheet import Mask

LEAST_PROBABILITY = 1e-6  # or one confident mistake would outweigh every other row
MOST_CONFUSION_CLASSES = 200

Metrics = dict[str, Any]


def measure(labels: Labels, outputs: Outputs, truth: Truth) -> Metrics:
    """The task's metrics, and under `baseline` those of a constant guess."""
    score = _SCORERS[labels.task]
    baseline = score(labels, constant_outputs(labels, len(truth)), truth)
    return {"rows": len(truth), **score(labels, outputs, truth), "baseline": baseline}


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


def _classification(labels: Labels, outputs: Outputs, truth: Truth) -> Metrics:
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
        {"class": label}
        | _retrieval(hits[at], actual[at], guessed[at])
        | _ranking(values[:, at], truth == at)
        for at, label in enumerate(classes)
    ]
    ranked = per_class if labels.positive is None else [per_class[labels.positive]]
    return {
        "accuracy": float(hits[:count].sum() / len(truth)),
        "log_loss": float(losses(labels.task, outputs, truth).mean()),
        "positive": labels.positive_class,
        **_averages(ranked, "roc_auc", "average_precision"),
        "confusion": table[:count, :count].tolist() if count <= MOST_CONFUSION_CLASSES else None,
        "per_class": per_class,
    } | ({"unknown_labels": int(actual[count])} if actual[count] else {})


def _multilabel(labels: Labels, outputs: Outputs, truth: Truth) -> Metrics:
    actual, guessed = truth == 1, outputs.values > 0.5
    hits = (actual & guessed).sum(axis=0)
    per_class = [
        {"class": column.name}
        | _retrieval(hits[at], actual[:, at].sum(), guessed[:, at].sum())
        | _ranking(outputs.values[:, at], actual[:, at])
        for at, column in enumerate(labels.columns)
    ]
    wrong = mistakes(labels.task, outputs, truth)
    return {
        "accuracy": float(np.mean(wrong == 0)),
        "label_accuracy": float(1 - wrong.mean()),
        "log_loss": float(losses(labels.task, outputs, truth).mean()),
        **_averages(per_class, "roc_auc", "average_precision"),
        "per_class": per_class,
    }


def _regression(labels: Labels, outputs: Outputs, truth: Truth) -> Metrics:
    errors = outputs.values - truth
    squared, absolute = (errors**2).mean(axis=0), np.abs(errors).mean(axis=0)
    per_target = [
        {"target": column.name, "rmse": mse**0.5, "mae": mae, "r2": 1 - mse / var if var else None}
        for column, mse, mae, var in zip(
            labels.columns,
            squared.tolist(),
            absolute.tolist(),
            truth.var(axis=0).tolist(),
            strict=True,
        )
    ]
    overall = _averages(per_target, "rmse", "mae", "r2")
    return overall | ({"per_target": per_target} if len(per_target) > 1 else {})


def _retrieval(hits: int, actual: int, guessed: int) -> Metrics:
    hits, actual, guessed = int(hits), int(actual), int(guessed)
    return {
        "rows": actual,
        "precision": hits / guessed if guessed else None,
        "recall": hits / actual if actual else None,
        "f1": 2 * hits / (actual + guessed) if actual + guessed else None,
    }


def _ranking(scores: Matrix, positive: Mask) -> Metrics:
    """From how many rows of each kind score at least as much as each positive one."""
    good, bad = np.sort(scores[positive]), np.sort(scores[~positive])
    if not len(good) or not len(bad):
        return {"roc_auc": None, "average_precision": None}
    below, not_above = bad.searchsorted(good, "left"), bad.searchsorted(good, "right")
    found = len(good) - good.searchsorted(good, "left")
    return {
        "roc_auc": float((below + not_above).sum() / (2 * len(good) * len(bad))),
        "average_precision": float((found / (found + len(bad) - below)).sum() / len(good)),
    }


def _averages(parts: list[Metrics], *names: str) -> Metrics:
    known = {name: [part[name] for part in parts if part[name] is not None] for name in names}
    return {name: sum(values) / len(values) if values else None for name, values in known.items()}


def _surprise(probabilities: NDArray[Any]) -> Matrix:
    logs: Matrix = -np.log(np.maximum(probabilities, LEAST_PROBABILITY, dtype=float))
    return logs


_SCORERS = {
    Task.CLASSIFICATION: _classification,
    Task.MULTILABEL: _multilabel,
    Task.REGRESSION: _regression,
}
