"""The highest rows of a table that arrives in slices, without keeping the others."""

from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from spanfit.errors import InvalidError
from spanfit.learning.problem import Index, Matrix, Task
from spanfit.modeling.artifact.predictor import Output
from spanfit.modeling.features.labels import Labels

POSITIONS = Output("rows", "row", int)

Columns = dict[str, Any]  # by name, an array or a list with an item for each row


class _Rows(NamedTuple):
    outputs: Columns
    kept: Columns


class TopRows:
    def __init__(self, count: int, labels: Labels) -> None:
        if labels.positive is None and labels.outputs > 1:
            has = f"{labels.outputs} {'classes' if labels.values else 'targets'}"
            raise InvalidError(
                "invalid_top",
                f"`top` ranks by one number, or by the positive class of two, and this version "
                f"has {has}. Leave it out.",
            )
        self._count, self._labels = count, labels
        self._parts: list[_Rows] = []
        self._to_beat: float | None = None  # once enough rows are known
        self.held = 0

    def contenders(self, outputs: Columns) -> Index:
        """Those of a slice that may belong to the top. An earlier row wins a tie."""
        scores = self._scores(outputs)
        rows = np.arange(len(scores))
        return self._best(scores, rows if self._to_beat is None else rows[scores > self._to_beat])

    def add(self, outputs: Columns, kept: Columns) -> None:
        self._parts.append(_Rows(outputs, kept))
        self.held += len(outputs[POSITIONS.name])
        if self.held >= 2 * self._count:
            self._to_beat = self._scores(self.result().outputs)[-1]

    def result(self) -> _Rows:
        """Highest first."""
        outputs, kept = (_joined(parts) for parts in zip(*self._parts, strict=True))
        scores = self._scores(outputs)
        best = self._best(scores, np.arange(len(scores)))
        self._parts, self.held = [_Rows(taken(outputs, best), taken(kept, best))], len(best)
        return self._parts[0]

    def _scores(self, outputs: Columns) -> Matrix:
        if self._labels.task is Task.REGRESSION:
            return np.asarray(outputs["predictions"])
        return np.asarray(outputs["probabilities"][:, self._labels.positive or 0])

    def _best(self, scores: Matrix, rows: Index) -> Index:
        if len(rows) > self._count:  # a partition is quicker than sorting them all
            rows = rows[scores[rows] >= np.partition(scores[rows], -self._count)[-self._count]]
        return rows[np.argsort(-scores[rows], kind="stable")[: self._count]]


def taken(columns: Mapping[str, Any], rows: Index) -> Columns:
    places = rows.tolist()
    return {
        name: values[rows] if isinstance(values, np.ndarray) else [values[at] for at in places]
        for name, values in columns.items()
    }


def _joined(parts: Sequence[Columns]) -> Columns:
    joined: Columns = {}
    for name, first in parts[0].items():
        own = [part[name] for part in parts]
        joined[name] = np.concatenate(own) if isinstance(first, np.ndarray) else [*chain(*own)]
    return joined
