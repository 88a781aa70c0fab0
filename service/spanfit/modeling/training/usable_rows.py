"""Which rows a training learns from: those with a believable target and some weight."""

from typing import NamedTuple, Self

import numpy as np

from spanfit.errors import InvalidError
from spanfit.learning.problem import Index, Mask, Matrix
from spanfit.modeling.features.selected_rows import SelectedRows
from spanfit.modeling.spec import Spec
from spanfit.tables.table import ColumnType

WILD_SHARE = 0.002  # of the rows at most, and one more
WILD_FACTOR = 30.0  # times as far from the median as every other target
FEWEST_ROWS = 30  # to tell what is usual


class TargetRange(NamedTuple):
    """Of the numbers to predict in a long table, whose sample has the extremes."""

    ends: Matrix  # the lowest of each target, and the highest
    median: Matrix
    reach: Matrix  # a value that is farther from the median is a mistake

    @classmethod
    def of(cls, believed: Matrix, any_wild: bool) -> Self:
        ends, median = np.quantile(believed, (0, 1), axis=0), np.median(believed, axis=0)
        reach = WILD_FACTOR / 3 * np.abs(ends - median).max(axis=0)
        return cls(ends, median, reach if any_wild else reach + np.inf)

    def admits(self, numbers: Matrix) -> Mask:
        admitted: Mask = np.logical_and.reduce(np.abs(numbers - self.median) <= self.reach, axis=1)
        return admitted


def with_weight(data: SelectedRows, rows: Index, name: str) -> Index:
    weights = data.values(name)[rows]
    check_weights(name, int(np.sum(~(weights >= 0))), bool(weights.any()))
    return rows[weights > 0]


def check_weights(name: str, bad: int, any_weighs: bool) -> None:
    if bad or not any_weighs:
        found = f"{bad:,} rows have none, or a negative one" if bad else "all are 0"
        raise InvalidError(
            "invalid_weight", f"Each row needs a weight of 0 or more in {name!r}, and {found}."
        )


def without_wild_targets(
    data: SelectedRows, rows: Index, numbers: Matrix, spec: Spec
) -> tuple[Mask, list[str]]:
    """The rows to keep, and a warning that names a value that can only be a mistake."""
    wild = _is_wild(numbers)
    if len(suspects := np.flatnonzero(wild.any(axis=1))):
        unused = {*spec.targets, *(spec.ignore or ())}
        for name in spec.features or data.columns.keys() - unused:
            is_number = data.columns[name].type is ColumnType.NUMBER
            wild[suspects[_stand_apart(data.values(name)[rows], suspects, is_number)]] = False
    if not wild.any():
        return ~wild[:, 0], []
    (row, target), kept = np.argwhere(wild)[0], wild.sum(axis=1) == 0
    place = "" if spec.order_by or spec.window else f" in row {data.places[rows[row]] + 1:,}"
    others, usual = max(len(rows[~kept]), data.count(rows[~kept])) - 1, numbers[kept, target]
    more = f", and so were {'about ' * data.is_sample}{others:,} more like it" if others else ""
    return kept, [
        f"The target {spec.targets[target]!r} is {numbers[row, target]:.15g}{place}, and otherwise "
        f"from {usual.min():.6g} to {usual.max():.6g}. That row was left out as a mistake{more}."
    ]


def _stand_apart(values: Matrix, suspects: Index, is_number: bool) -> Mask:
    """Those that a feature explains: it is extreme too, or has a value that is mostly theirs."""
    _, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
    own = codes[suspects]
    together = np.bincount(own)[own]
    apart: Mask = (together > 1) & (2 * together >= counts[own]) & ~np.isnan(values[suspects])
    return apart | _is_wild(np.nan_to_num(values)[:, None])[suspects, 0] if is_number else apart


def _is_wild(numbers: Matrix) -> Mask:
    """Beyond a wide gap. A long tail thins out by degrees, with rows on the way to its farthest."""
    if len(numbers) < FEWEST_ROWS:
        return np.zeros(numbers.shape, bool)
    distances = np.abs(numbers - np.median(numbers, axis=0))
    place = len(numbers) - 2 - int(WILD_SHARE * len(numbers))
    usual = np.partition(distances, place, axis=0)[place]
    far = (distances > WILD_FACTOR * usual) & (usual > 0)
    wild: Mask = far & (distances > WILD_FACTOR / 3 * np.where(far, 0, distances).max(axis=0))
    return wild
