"""What every trainer is given, and what it reports."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any, Literal, Protocol

import numpy as np
from numpy.typing import NDArray

Matrix = NDArray[np.floating[Any]]
Progress = Callable[[float], None]  # told the share of the work that is done; cheap to call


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
    stopped_by: Literal["monitor", "criterion", "validation", "budget", "constructed"]
    history: list[Check] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    details: dict[str, Any] = field(default_factory=dict)  # particular to the algorithm; JSON


class TrainingError(Exception):
    """No sound network came of this run. The message says why, and what to change."""
