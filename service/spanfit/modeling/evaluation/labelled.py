"""A version's metrics on a user's table, which is read a part at a time."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from msgspec import structs

from spanfit.errors import InvalidError
from spanfit.learning.networks.base import Outputs
from spanfit.learning.problem import Matrix, Task
from spanfit.memory import budget
from spanfit.modeling.artifact.predictor import Predictor
from spanfit.modeling.artifact.summary import Metrics
from spanfit.modeling.evaluation import metrics
from spanfit.modeling.evaluation.coverage import COVERED_LEVELS, coverage
from spanfit.modeling.features.labels import Truth
from spanfit.modeling.features.selected_rows import scaled_weights
from spanfit.tables.cells import Cells

Parts = Callable[[], Iterable[Cells]]  # of `predictor.labelled_columns`; may be called twice

_OUTPUTS_AT_ONCE = 4_000_000
_BYTES_PER_OUTPUT, _BYTES_PER_ROW = 16, 80
_SCORING = "Scoring these rows"


class _Block(NamedTuple):
    features: Cells
    truth: Truth


class _LabelledRows:
    """Those that have a target. `truth`, `weights` and `unlabelled` are known after one reading."""

    def __init__(self, predictor: Predictor, parts: Parts, kept_outputs: int) -> None:
        self._predictor, self._parts = predictor, parts
        self._row_bytes = _BYTES_PER_ROW + _BYTES_PER_OUTPUT * kept_outputs

    def __iter__(self) -> Iterator[_Block]:
        labels, schema = self._predictor.labels, self._predictor.schema
        numbers, texts = len(schema.number_names), len(schema.text_names)
        most = max(_OUTPUTS_AT_ONCE // labels.outputs, 1)
        truths, weights, count, self.unlabelled = [], [], 0, 0
        for cells in self._parts():
            features = Cells(
                cells.numbers[:, :numbers], cells.codes[:, :texts], cells.levels[:texts]
            )
            targets = Cells(
                cells.numbers[:, numbers : None if labels.weight is None else -1],
                cells.codes[:, texts:],
                cells.levels[texts:],
            )
            complete = targets.complete_rows()
            self.unlabelled += len(cells) - len(complete)
            at_once = min(len(complete), most) * labels.outputs * _BYTES_PER_OUTPUT
            budget.need(at_once + (count := count + len(complete)) * self._row_bytes, _SCORING)
            for rows in (complete[at : at + most] for at in range(0, len(complete), most)):
                truths.append(labels.truth(targets.take(rows)))
                if labels.weight is not None:
                    weights.append(cells.numbers[rows, -1])
                yield _Block(features.take(rows), truths[-1])
        if not truths:
            names = ", ".join(repr(column.name) for column in self._predictor.targets)
            raise InvalidError("no_labels", f"No row has a value for the target {names}.")
        self.truth: Truth = np.concatenate(truths)
        self.weights = scaled_weights(np.concatenate(weights)) if weights else np.ones(count)


def evaluate(predictor: Predictor, parts: Parts, threshold: float | None = None) -> Metrics:
    """Rows without a target are only counted."""
    labels = predictor.labels
    if threshold is not None:
        labels.check_takes_threshold()
        labels = replace(labels, threshold=threshold)
    if labels.task is Task.CLASSIFICATION and labels.outputs > 2:
        rows = _LabelledRows(predictor, parts, 0)
        found = _of_many_classes(predictor, rows)
    elif predictor.ranges:
        rows = _LabelledRows(predictor, parts, labels.outputs * (2 + len(COVERED_LEVELS)))
        inputs = (predictor.schema.inputs(block.features) for block in rows)
        pairs = [predictor.with_quantiles(each, COVERED_LEVELS) for each in inputs]
        values, quantiles = map(np.concatenate, zip(*pairs, strict=True))
        found = metrics.measure(labels, Outputs(values), rows.truth, rows.weights)
        found = structs.replace(found, coverage=coverage(quantiles, rows.truth, rows.weights))
    else:
        rows = _LabelledRows(predictor, parts, 3 * labels.outputs)
        outputs = Outputs.join(predictor.outputs(block.features) for block in rows)
        found = metrics.with_curves(labels, outputs, rows.truth, rows.weights)
    return structs.replace(found, unlabelled_rows=rows.unlabelled)


def _of_many_classes(predictor: Predictor, rows: _LabelledRows) -> Metrics:
    """What `metrics.measure` gives, without ever holding a score for each row and class.

    A class's ranking depends only on where the other rows' scores fall among those of its own
    rows. So a first reading finds its own rows' scores, and a second counts those between them.
    """
    labels, found = predictor.labels, []
    for features, truth in rows:
        outputs = predictor.outputs(features)
        own = outputs.values[np.arange(len(truth)), truth % labels.outputs]
        losses = metrics.losses(labels, outputs, truth, None)
        found.append((own, metrics.guesses(labels, outputs), losses))
    own, guesses, losses = map(np.concatenate, zip(*found, strict=True))
    edges = [np.unique(own[rows.truth == at]) for at in range(labels.outputs)]
    rankings = _rankings(predictor, rows, edges)
    scores = metrics.class_scores(labels, guesses, losses, rankings, rows.truth, rows.weights)
    baseline = metrics.baseline(labels, rows.truth, rows.weights)
    return Metrics(rows=len(own), baseline=baseline, **structs.asdict(scores))


def _rankings(
    predictor: Predictor, rows: _LabelledRows, edges: list[Matrix]
) -> list[metrics.Ranking]:
    # The weight of other rows and of its own: below each edge, at it, and at last above them all.
    sums = [np.zeros((2 * len(each) + 1, 2)) for each in edges]
    all_weights, start = rows.weights, 0
    for features, truth in rows:
        weights = all_weights[start : (start := start + len(truth))]
        for at, scores in enumerate(predictor.outputs(features).values.T.copy()):
            places = edges[at].searchsorted(scores) + edges[at].searchsorted(scores, "right")
            cells = 2 * places + (truth == at)
            sums[at] += np.bincount(cells, weights, sums[at].size).reshape(-1, 2)
    return [metrics.ranking_of(each[::-1, 1], each[::-1, 0]) for each in sums]
