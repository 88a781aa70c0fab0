"""Whether a target holds classes, quantities or yes/no labels."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from spanfit import limits
from spanfit.errors import InvalidError
from spanfit.learning.problem import Matrix, Task
from spanfit.modeling.features.labels import is_bit
from spanfit.tables.table import Column, ColumnType

ROWS_PER_CODE = 5  # quoted numbers that repeat less than this are quantities
MOST_INFERRED_CLASSES = 10  # more whole numbers than this are taken for a quantity
THIN_TAIL = 0.5  # of the share that evenly filled classes would have
THIN_TAIL_OF_THREE = 0.1  # three values show less of a shape, so they need more evidence


def infer_task(numbers: Matrix, usual: Task | None, quoted: bool) -> tuple[Task, str | None]:
    """The task for targets that are numbers, and a warning if the other reading is plausible.

    In doubt, the `usual` task wins: the one that the model's callers already rely on.
    """
    if numbers.shape[1] > 1:
        return Task.MULTILABEL if is_bit(numbers).all() else Task.REGRESSION, None
    values, counts = np.unique(numbers, return_counts=True)
    if (values != values.round()).any():
        return Task.REGRESSION, None
    if len(values) == 2:
        return Task.CLASSIFICATION, None
    are_codes = quoted and len(values) <= min(limits.CLASSES, len(numbers) / ROWS_PER_CODE)
    if len(values) > min(MOST_INFERRED_CLASSES, len(numbers) / 2) and not are_codes:
        return Task.REGRESSION, None
    taken = f"The target's {len(values)} different numbers were taken for"
    if usual is Task.REGRESSION or (usual is None and not quoted and _is_count(values, counts)):
        return (
            Task.REGRESSION,
            f"{taken} a count. If they are classes, set `task` to classification.",
        )
    return Task.CLASSIFICATION, f"{taken} classes. If it is a quantity, set `task` to regression."


def _is_count(values: Matrix, counts: NDArray[np.intp]) -> bool:
    """A count starts at 0 or 1 and has one peak, from which it tails off. Class codes do not.

    Zero may have a peak of its own, and so may a last value that stands for "or more".
    """
    tail = len(counts) // 3
    thin = THIN_TAIL if len(counts) > 3 else THIN_TAIL_OF_THREE
    if values[0] not in (0, 1) or counts[-tail:].mean() > thin * counts.mean():
        return False
    roots = np.sqrt(counts[int(values[0] == 0) : -1])  # the root of a count varies by about 0.5
    falling = roots[roots.argmax() :]
    return bool((falling - np.minimum.accumulate(falling)).max() < 2)


def possible_tasks(columns: Sequence[Column]) -> set[Task]:
    """What targets of these types allow. Raises if they allow nothing."""
    for column in columns:
        if column.type is ColumnType.DATETIME:
            raise InvalidError(
                "invalid_target",
                f"The target {column.name!r} holds times, which cannot be predicted. Add a column "
                "with the duration as a number, and predict that.",
            )
        if column.type is ColumnType.TEXT and len(columns) > 1:
            raise InvalidError(
                "invalid_target",
                f"Several targets must all be numbers or yes/no values, and {column.name!r} holds "
                "text. Train a model for each.",
            )
    if len(columns) > 1:
        return {Task.REGRESSION, Task.MULTILABEL}
    return {Task.CLASSIFICATION} if columns[0].type is ColumnType.TEXT else set(Task)
