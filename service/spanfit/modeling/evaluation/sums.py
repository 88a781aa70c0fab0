"""Metrics from sums over rows, which add up from one batch of served answers to the next.

They are those of metrics.py, without weights. Only ROC AUC and average precision are approximate:
probabilities are counted in bins of their log-odds, and rows in one bin count as tied.
"""

import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from msgspec import UNSET, structs
from numpy.typing import NDArray

from spanfit.learning.networks.base import Outputs, State
from spanfit.learning.problem import Matrix, Task
from spanfit.modeling.artifact import tensor_file
from spanfit.modeling.artifact.summary import ClassMetrics, Metrics, Scores, TargetMetrics
from spanfit.modeling.evaluation import metrics
from spanfit.modeling.features.labels import Labels, Truth

BINS = 2048  # shared among the classes
FEWEST_BINS = 64  # with more classes than that allows, rows are not ranked
_REACH = 4.0  # of the log-odds' asinh, so that bins are finest where most rows are
_BASELINE = "baseline."
Arrays = dict[str, NDArray[Any]]


class Answers(NamedTuple):
    values: Matrix  # probabilities, or numbers
    choices: NDArray[Any]  # a class's place, or a bit for each target; -1 where none was given


@dataclass(frozen=True, slots=True)
class Sums:
    arrays: Arrays  # empty without any row

    @classmethod
    def of(cls, labels: Labels, answers: Answers, truth: Truth) -> Self:
        if not len(truth):
            return cls({})
        constant = metrics.constant_outputs(labels, 1).values
        choice = np.zeros(1)
        if labels.task is not Task.REGRESSION:
            choice = metrics.for_constant_guess(labels).choose(constant)
        guess = Answers(*(each.repeat(len(truth), axis=0) for each in (constant, choice)))
        arrays = {"rows": np.array([len(truth)])}
        add_up = _errors if labels.task is Task.REGRESSION else _decisions
        for prefix, each in (("", answers), (_BASELINE, guess)):
            arrays |= {prefix + name: sums for name, sums in add_up(labels, each, truth).items()}
        if labels.task is not Task.REGRESSION and BINS // labels.outputs >= FEWEST_BINS:
            arrays["ranks"] = _ranks(labels, answers.values, truth)
        return cls(arrays)

    @classmethod
    def total(cls, parts: Iterable["Sums"]) -> Self:
        arrays: Arrays = {}
        for part in parts:
            for name, sums in part.arrays.items():
                arrays[name] = arrays[name] + sums if name in arrays else sums.astype(np.float64)
        return cls(arrays)

    def dump(self) -> bytes:
        return zlib.compress(tensor_file.pack(State({}, self.arrays)), 1) if self.arrays else b""

    @classmethod
    def load(cls, data: bytes) -> Self:
        return cls(tensor_file.unpack(zlib.decompress(data)).tensors if data else {})

    @property
    def rows(self) -> int:
        return int(self.arrays["rows"][0]) if self.arrays else 0

    def metrics(self, labels: Labels) -> Metrics | None:
        if not self.arrays:
            return None
        baseline = {
            name.removeprefix(_BASELINE): sums
            for name, sums in self.arrays.items()
            if name.startswith(_BASELINE)
        }
        if "ranks" in self.arrays:  # a constant guess puts all rows in one bin
            baseline["ranks"] = self.arrays["ranks"].sum(axis=2, keepdims=True)
        if labels.task is Task.REGRESSION:
            variances = _variances(baseline["errors"] / self.rows)
            own, constant = (
                _of_errors(labels, each["errors"] / self.rows, variances)
                for each in (self.arrays, baseline)
            )
        else:
            own, constant = (_of_decisions(labels, e, self.rows) for e in (self.arrays, baseline))
        return Metrics(rows=self.rows, baseline=constant, **structs.asdict(own))


def _errors(labels: Labels, answers: Answers, truth: Truth) -> Arrays:
    errors = answers.values - truth
    return {"errors": np.array([errors**2, np.abs(errors), errors]).sum(axis=1)}


def _variances(of_constant: Matrix) -> Matrix:
    """The targets vary as a constant's errors do. What is left of none is rounding."""
    squares, _, means = of_constant
    return np.where(squares - means**2 > 1e-12 * squares, squares - means**2, 0)


def _of_errors(labels: Labels, means: Matrix, variances: Matrix) -> Scores:
    moments = zip(labels.columns, *means[:2].tolist(), variances.tolist(), strict=True)
    per_target = [
        TargetMetrics(column.name, mse**0.5, mae, 1 - mse / variance if variance else None)
        for column, mse, mae, variance in moments
    ]
    overall = metrics.averages(per_target, "rmse", "mae", "r2")
    return Scores(**overall, per_target=per_target if len(per_target) > 1 else UNSET)


def _decisions(labels: Labels, answers: Answers, truth: Truth) -> Arrays:
    count, choices = labels.outputs, answers.choices.reshape(truth.shape)
    is_right = choices == truth
    if labels.task is Task.MULTILABEL:
        counts = [(is_right & (truth == 1)).sum(0), (truth == 1).sum(0), (choices == 1).sum(0)]
        right = [is_right.all(axis=1).sum(), is_right.mean(axis=1).sum()]
    else:
        choices = np.where(choices < 0, count, choices).astype(np.intp)
        places = truth[is_right], truth, choices
        counts = [np.bincount(each, minlength=count + 1)[:count] for each in places]
        right = [is_right.sum()] * 2
    loss = metrics.losses(labels, Outputs(answers.values), truth, None).sum()
    arrays = {"classes": np.array(counts, np.int32), "totals": np.array([loss, *right])}
    if labels.task is Task.CLASSIFICATION and count <= metrics.MOST_CONFUSION_CLASSES:
        cells = np.bincount(truth * (count + 1) + choices, minlength=(count + 1) ** 2)
        arrays["confusion"] = cells.reshape(count + 1, -1)[:count, :count].astype(np.int32)
    return arrays


def _ranks(labels: Labels, values: Matrix, truth: Truth) -> NDArray[np.int32]:
    """For each class, the other rows and its own rows in each bin, from the likeliest down."""
    count, bins = labels.outputs, BINS // labels.outputs
    members = truth == 1 if labels.task is Task.MULTILABEL else truth[:, None] == np.arange(count)
    with np.errstate(divide="ignore"):
        against = np.arcsinh(np.log((1 - values) / values))
    places = np.clip((against / _REACH + 1) * bins / 2, 0, bins - 1).astype(np.intp)
    cells = (2 * np.arange(count) + members) * bins + places
    counts = np.bincount(cells.ravel(), minlength=2 * count * bins)
    return counts.reshape(count, 2, bins).astype(np.int32)


def _of_decisions(labels: Labels, sums: Arrays, rows: int) -> Scores:
    names = labels.classes or [column.name for column in labels.columns]
    per_class: list[ClassMetrics] = []
    for at, (name, (hits, own, guesses)) in enumerate(zip(names, sums["classes"].T, strict=True)):
        ranking = metrics.ranking_of(*sums["ranks"][at][::-1]) if "ranks" in sums else (None, None)
        counts = float(hits), float(own), float(guesses)
        per_class.append(metrics.class_metrics(name, int(own), *counts, ranking))
    loss, right, right_labels = (sums["totals"] / rows).tolist()
    ranked = per_class if labels.positive is None else [per_class[labels.positive]]
    fields = metrics.averages(ranked, "roc_auc", "average_precision")
    if labels.task is Task.MULTILABEL:
        fields["label_accuracy"] = right_labels
    else:
        fields["positive"] = labels.positive_class
        fields["confusion"] = (
            sums["confusion"].astype(int).tolist() if "confusion" in sums else None
        )
        fields["unknown_labels"] = rows - int(sums["classes"][1].sum()) or UNSET
    if labels.positive is not None:
        fields |= metrics.averages(ranked, "precision", "recall")
        if costs := labels.costs:
            hits, own, guesses = sums["classes"][:, labels.positive].tolist()
            paid = (guesses - hits) * costs.false_positive + (own - hits) * costs.false_negative
            fields["cost"] = paid / rows
    return Scores(accuracy=right, log_loss=loss, per_class=per_class, **fields)
