"""Whether a target holds classes, quantities or yes/no labels."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spanfit.errors import InvalidError
from spanfit.learning.problem import Matrix, Task
from spanfit.modeling.algorithms import ALGORITHMS
from spanfit.tables.table import Column, ColumnType

MOST_INFERRED_CLASSES = 10  # more whole numbers than this are taken for a quantity
THIN_TAIL = 0.5  # of the share that evenly filled classes would have
THIN_TAIL_OF_THREE = 0.1  # three values show less of a shape, so they need more evidence


def infer_task(numbers: Matrix, usual: Task | None) -> tuple[Task, str | None]:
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
    if len(values) > min(MOST_INFERRED_CLASSES, len(numbers) / 2):
        return Task.REGRESSION, None
    taken = f"The target's {len(values)} different numbers were taken for"
    if usual is Task.REGRESSION or (usual is None and _is_count(values, counts)):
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


def settled_task(columns: Sequence[Column], spec: Mapping[str, Any]) -> Task | None:
    """The task, if the spec and the targets' types leave only one. Raises if they leave none."""
    possible = _possible_tasks(columns)
    if "task" in spec:
        if Task(spec["task"]) not in possible:
            raise InvalidError(
                "wrong_task",
                f"The task {spec['task']!r} does not fit the target {described(columns)}. "
                f"Use {' or '.join(sorted(possible))}, or leave `task` out.",
            )
        possible = {Task(spec["task"])}
    elif "positive" in spec and len(columns) == 1:
        possible = {Task.CLASSIFICATION}
    elif all(column.type is ColumnType.BOOLEAN for column in columns):
        possible -= {Task.REGRESSION}
    if "positive" in spec and Task.CLASSIFICATION not in possible:
        raise InvalidError(
            "invalid_positive", "`positive` names one of two classes, and this task has no classes."
        )
    algorithm = spec.get("algorithm", "auto")
    if not (learnable := possible & ALGORITHMS[algorithm].tasks):
        raise InvalidError(
            "wrong_task",
            f"{algorithm} cannot do {min(possible)}. Use the algorithm 'auto', or 'cc4' for a "
            "corner network.",
        )
    if len(columns) == 1 and "task" not in spec:
        learnable -= {Task.MULTILABEL}
    return learnable.pop() if len(learnable) == 1 else None


def _possible_tasks(columns: Sequence[Column]) -> set[Task]:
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


def is_bit(numbers: Matrix) -> NDArray[np.bool_]:
    bits: NDArray[np.bool_] = (numbers == 0) | (numbers == 1)
    return bits


def described(columns: Sequence[Column]) -> str:
    return ", ".join(f"{column.name!r} ({column.type})" for column in columns[:5])
