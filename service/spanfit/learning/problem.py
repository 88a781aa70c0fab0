"""What every trainer is given, and what it reports."""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, Literal, Protocol

import numpy as np
from numpy.typing import DTypeLike, NDArray

Matrix = NDArray[np.floating[Any]]
Index = NDArray[np.intp]
Mask = NDArray[np.bool_]
Progress = Callable[[float], None]  # told the share of the work that is done; cheap to call
StoppedBy = Literal["monitor", "criterion", "validation", "budget", "constructed"]


class Task(StrEnum):
    CLASSIFICATION = "classification"
    REGRESSION = "regression"
    MULTILABEL = "multilabel"


class Loss(StrEnum):
    """What a trainer lowers. Each value is the output activation that goes with it."""

    SQUARED = "linear"
    POISSON = "exp"
    SOFTMAX = "softmax"
    LOGISTIC = "sigmoid"


class Rows(Protocol):
    """A matrix, or something that encodes its rows only when they are asked for."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    def __getitem__(self, rows: slice | Index, /) -> Matrix: ...


@dataclass(frozen=True, slots=True)
class Targets:
    task: Task
    # Classification: a class index per row. Otherwise rows x outputs: standardised, or 0 and 1.
    values: NDArray[Any]
    outputs: int  # classes, or target columns
    zero_one: bool = False  # two classes whose labels are 0 and 1, or false and true
    truth_table: bool = False  # these rows are all that exist, so there is nothing to generalise to
    log_link: bool = False  # numbers that span orders of magnitude, as multiples of their mean
    weights: Matrix | None = None  # of the rows, with a mean of about 1
    # For the rows before the holdout, from 0 to 1: close ones, or equal ones, belong together.
    groups: Matrix | None = None
    holdout: int = 0  # the last rows, which only the served network may learn from

    @property
    def loss(self) -> Loss:
        if self.task is Task.REGRESSION:
            return Loss.POISSON if self.log_link else Loss.SQUARED
        return Loss.SOFTMAX if self.task is Task.CLASSIFICATION else Loss.LOGISTIC

    @property
    def trained(self) -> int:
        return len(self.values) - self.holdout

    def folds(self, count: int) -> Index:
        if self.groups is None:
            return np.arange(self.trained) % count
        return (self.groups * count).astype(np.intp)

    def row_weights(self) -> Matrix:
        return np.ones(len(self.values), np.float32) if self.weights is None else self.weights

    def take(self, rows: slice | Index) -> "Targets":
        weights = None if self.weights is None else self.weights[rows]
        values, log_link = self.values[rows], self.log_link
        return Targets(self.task, values, self.outputs, self.zero_one, False, log_link, weights)

    def desired(self, dtype: DTypeLike = np.float64) -> Matrix:
        """Teng and Wah's D, rows x outputs: what a perfect network would answer."""
        if self.task is Task.CLASSIFICATION:
            return np.array(np.arange(self.outputs)[:, None] == self.values, dtype).T
        return self.values.astype(dtype, order="F")


@dataclass(frozen=True, slots=True)
class Check:
    """One point of the learning curve. A loss is None where it was not measured."""

    epoch: float
    trainer_loss: float | None
    monitor_loss: float | None = None


@dataclass(frozen=True, slots=True)
class Report:
    epochs: int
    steps: int
    hidden_units: int
    stopped_by: StoppedBy
    history: list[Check] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    details: dict[str, Any] = field(default_factory=dict)  # more fields of a version's `training`


class TrainingError(Exception):
    """No sound network came of this run. The message says why, and what to change."""
