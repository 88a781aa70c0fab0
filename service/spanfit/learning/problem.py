"""What every trainer is given, and what it reports."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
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


class Rows(Protocol):
    """A matrix, or something that encodes its rows only when they are asked for."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    def __getitem__(self, rows: slice | NDArray[np.intp], /) -> Matrix: ...


@dataclass(frozen=True, slots=True)
class Targets:
    task: Task
    # Classification: a class index per row. Otherwise rows x outputs: standardised, or 0 and 1.
    values: NDArray[Any]
    outputs: int  # classes, or target columns
    zero_one: bool = False  # two classes whose labels are 0 and 1, or false and true
    truth_table: bool = False  # these rows are all that exist, so there is nothing to generalise to

    def take(self, rows: slice | NDArray[np.intp]) -> "Targets":
        return replace(self, values=self.values[rows], truth_table=False)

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
