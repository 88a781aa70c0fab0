"""How well outputs agree with the truth."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
from msgspec import UNSET, structs
from numpy.typing import NDArray

from spanfit.learning.networks.base import Outputs
from spanfit.learning.problem import Mask, Matrix, Task
from spanfit.modeling.artifact.summary import ClassMetrics, Label, Metrics, Scores, TargetMetrics
from spanfit.modeling.evaluation import curves
from spanfit.modeling.features.costs import Costs
from spanfit.modeling.features.labels import Labels, Truth

LEAST_PROBABILITY = 1e-6  # or one confident mistake would outweigh every other row
MOST_CONFUSION_CLASSES = 200
Ranking = tuple[float, float] | tuple[None, None]  # ROC AUC and average precision


def with_curves(labels: Labels, outputs: Outputs, truth: Truth, weights: Matrix | None) -> Metrics:
    """As `measure`, and for two classes with the curves by which to choose a threshold."""
    metrics, at = measure(labels, outputs, truth, weights), labels.positive
    if at is None or metrics.roc_auc is None:
        return metrics
    values, weights = outputs.values, np.ones(len(truth)) if weights is None else weights
    return structs.replace(
        metrics,
        precision_recall=curves.precision_recall(values[:, 1], at == 1, truth == at, weights),
        calibration=curves.calibration(values[:, at], truth == at, weights),
    )


def measure(labels: Labels, outputs: Outputs, truth: Truth, weights: Matrix | None) -> Metrics:
    """Scores are weighted, and counts are of rows. Weights have a mean of 1."""
    weights = np.ones(len(truth)) if weights is None else weights
    return Metrics(
        rows=len(truth),
        threshold=UNSET if labels.threshold is None else labels.threshold,
        baseline=baseline(labels, truth, weights),
        **structs.asdict(_SCORERS[labels.task](labels, outputs, truth, weights)),
    )


def baseline(labels: Labels, truth: Truth, weights: Matrix) -> Scores:
    """The scores of a constant guess."""
    labels, outputs = for_constant_guess(labels), constant_outputs(labels, len(truth))
    if labels.task is not Task.CLASSIFICATION:
        return _SCORERS[labels.task](labels, outputs, truth, weights)
    guess = guesses(labels, constant_outputs(labels, 1)).repeat(len(truth))
    own = np.bincount(truth, weights, labels.outputs + 1)[:, None]
    all_tied = [ranking_of(each, own.sum() - each) for each in own[:-1]]
    return class_scores(
        labels, guess, losses(labels, outputs, truth, None), all_tied, truth, weights
    )


def for_constant_guess(labels: Labels) -> Labels:
    """It is the likeliest class, or with costs the cheapest."""
    even = labels.costs.for_second_class(labels.positive).break_even if labels.costs else None
    return replace(labels, threshold=even)


def constant_outputs(labels: Labels, rows: int) -> Outputs:
    return Outputs(np.broadcast_to(labels.constant, (rows, len(labels.constant))))


def losses(labels: Labels, outputs: Outputs, truth: Truth, weights: Matrix | None) -> Matrix:
    """For each row, times its weight: the log loss, or the squared error in the labels' spreads."""
    values = outputs.values
    if labels.task is Task.REGRESSION:
        each: Matrix = (((values - truth) / labels.spread) ** 2).mean(axis=1)
    elif labels.task is Task.MULTILABEL:
        each = _surprise(np.where(truth == 1, values, 1 - values)).mean(axis=1)
    else:
        known = truth < values.shape[1]
        each = _surprise(values[np.arange(len(truth)), truth * known] * known)
    return each if weights is None else each * weights


def mistakes(task: Task, outputs: Outputs, truth: Truth) -> Matrix:
    """For each row: the share of its labels that are wrong. No answer is a wrong answer."""
    if task is Task.CLASSIFICATION:
        wrong = outputs.values.argmax(axis=1) != truth
    else:
        wrong = ((outputs.values > 0.5) != truth).mean(axis=1)
    unanswered = 0 if outputs.unanswered is None else outputs.unanswered
    shares: Matrix = np.maximum(wrong, unanswered, dtype=float)
    return shares


def row_costs(
    labels: Labels, outputs: Outputs, truth: Truth, weights: Matrix | None, costs: Costs
) -> Matrix:
    """For each row, times its weight: what the decision at the labels' own threshold costs."""
    each = costs.of(guesses(labels, outputs) == labels.positive, truth == labels.positive)
    return each if weights is None else each * weights


def guesses(labels: Labels, outputs: Outputs) -> Any:
    """A row without an answer gets the place after the last class."""
    guesses = labels.choose(outputs.values)
    if outputs.unanswered is not None:
        guesses[outputs.unanswered] = labels.outputs
    return guesses


def _classification(labels: Labels, outputs: Outputs, truth: Truth, weights: Matrix) -> Scores:
    rankings = [_ranking(each, truth == at, weights) for at, each in enumerate(outputs.values.T)]
    each_loss = losses(labels, outputs, truth, None)
    return class_scores(labels, guesses(labels, outputs), each_loss, rankings, truth, weights)


def class_scores(
    labels: Labels,
    guess: Truth,
    each_loss: Matrix,
    rankings: list[Ranking],
    truth: Truth,
    weights: Matrix,
) -> Scores:
    """From each row's guess and loss, and each class's ranking."""
    count, is_right = labels.outputs, guess == truth
    counted = (truth, None), (truth, weights * is_right), (truth, weights), (guess, weights)
    rows, *sums = (np.bincount(of, by, count).tolist() for of, by in counted)
    per_class = list(map(class_metrics, labels.classes or [], rows, *sums, rankings))
    ranked = per_class if labels.positive is None else [per_class[labels.positive]]
    of_two = {} if labels.positive is None else averages(ranked, "precision", "recall")
    if labels.costs:
        paid = labels.costs.of(guess == labels.positive, truth == labels.positive)
        of_two["cost"] = float((weights * paid).mean())
    confusion, known = None, (truth < count) & (guess < count)
    if count <= MOST_CONFUSION_CLASSES:
        cells = np.bincount((truth * count + guess)[known], minlength=count**2)
        confusion = cells.reshape(count, count).tolist()
    return Scores(
        accuracy=float(weights[known & is_right].sum() / weights.sum()),
        log_loss=float((each_loss * weights).mean()),
        positive=labels.positive_class,
        **of_two,
        **averages(ranked, "roc_auc", "average_precision"),
        confusion=confusion,
        per_class=per_class,
        unknown_labels=int(np.count_nonzero(truth == count)) or UNSET,
    )


def _multilabel(labels: Labels, outputs: Outputs, truth: Truth, weights: Matrix) -> Scores:
    on = labels.choose(outputs.values) == 1
    per_class = [
        _of_class(column.name, outputs.values[:, at], truth[:, at] == 1, on[:, at], weights)
        for at, column in enumerate(labels.columns)
    ]
    wrong = mistakes(labels.task, outputs._replace(values=on.astype(float)), truth)
    return Scores(
        accuracy=float(np.average(wrong == 0, weights=weights)),
        label_accuracy=float(1 - np.average(wrong, weights=weights)),
        log_loss=float(losses(labels, outputs, truth, weights).mean()),
        **averages(per_class, "roc_auc", "average_precision"),
        per_class=per_class,
    )


def _regression(labels: Labels, outputs: Outputs, truth: Truth, weights: Matrix) -> Scores:
    errors, shares = outputs.values - truth, weights / weights.sum()
    deviations = (truth - shares @ truth) * (np.ptp(truth, axis=0) > 0)
    moments = shares @ np.array([errors**2, np.abs(errors), deviations**2])
    per_target = [
        TargetMetrics(column.name, mse**0.5, mae, 1 - mse / variance if variance else None)
        for column, (mse, mae, variance) in zip(labels.columns, moments.T.tolist(), strict=True)
    ]
    overall = averages(per_target, "rmse", "mae", "r2")
    return Scores(**overall, per_target=per_target if len(per_target) > 1 else UNSET)


def _of_class(
    label: Label, scores: Matrix, members: Mask, guessed: Mask, weights: Matrix
) -> ClassMetrics:
    hits, actual, chosen = (float(weights @ rows) for rows in (members & guessed, members, guessed))
    ranking = _ranking(scores, members, weights)
    return class_metrics(label, int(np.count_nonzero(members)), hits, actual, chosen, ranking)


def class_metrics(
    label: Label, rows: int, hits: float, actual: float, guesses: float, ranking: Ranking
) -> ClassMetrics:
    roc_auc, average_precision = ranking
    return ClassMetrics(
        label=label,
        rows=rows,
        precision=hits / guesses if guesses else None,
        recall=hits / actual if actual else None,
        f1=2 * hits / (actual + guesses) if actual + guesses else None,
        roc_auc=roc_auc,
        average_precision=average_precision,
    )


def _ranking(scores: Matrix, positive: Mask, weights: Matrix) -> Ranking:
    order = np.argsort(-scores)
    ties = np.flatnonzero(np.diff(scores[order], prepend=np.inf))
    good, bad = (np.add.reduceat((weights * rows)[order], ties) for rows in (positive, ~positive))
    return ranking_of(good, bad)


def ranking_of(good: Matrix, bad: Matrix) -> Ranking:
    """From the weight of each kind of row at each score, highest first."""
    found, wrong = good.cumsum(), bad.cumsum()
    if not found[-1] or not wrong[-1]:
        return None, None
    roc_auc = float(bad @ (found - good / 2) / (found[-1] * wrong[-1]))
    return roc_auc, float(good @ (found / np.maximum(found + wrong, 1e-300)) / found[-1])


def averages(parts: Iterable[object], *names: str) -> dict[str, Any]:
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
