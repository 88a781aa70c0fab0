"""What an algorithm must provide to be listed in the catalog."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

import numpy as np
from msgspec import Struct

from spanfit import limits
from spanfit.learning.networks.base import Network
from spanfit.learning.problem import Progress, Report, Rows, Targets, Task
from spanfit.modeling.encoders.base import Encoder
from spanfit.modeling.features.inputs import Block, Inputs

Options = TypeVar("Options", bound=Struct)

FEWEST_LEVEL_ROWS = 5  # for a new category to be worth learning


@dataclass(frozen=True, slots=True)
class Fit:
    encoder: Encoder
    network: Network
    report: Report
    served: tuple[Encoder, Network] | None = None  # these, after learning the holdout too
    identifiers: tuple[str, ...] = ()  # numbers that turned out to be categories
    rows: Rows | None = None  # as the network saw them, if the encoder would give others


class Update(NamedTuple):
    """What a refresh learns from, if the algorithm needs only the rows that are new."""

    inputs: Inputs
    targets: Targets
    earlier: Inputs  # a sample of the other rows
    earlier_weight: float  # the rows that each of those stands for


class Stream(ABC):
    """The rows of a long table beside those of its sample."""

    @property
    @abstractmethod
    def trained(self) -> int:
        """How many are not of the holdout."""

    @abstractmethod
    def blocks(self, rng: np.random.Generator, *, held: bool, passes: int = 1) -> Iterator[Block]:
        """Of one side of the holdout."""


Fitter = Callable[[Inputs, Targets, Options, np.random.Generator, Progress], Fit]


@dataclass(frozen=True, slots=True)
class Algorithm(Generic[Options]):
    options: type[Options]  # each field is `Annotated` with the marshmallow field that checks it
    fit: Fitter[Options]
    # Why a run on so many rows and feature columns would be too large, if it would.
    excess: Callable[[int, int, Options], str | None] = lambda rows, columns, options: None
    tasks: frozenset[Task] = frozenset(Task)
    # It takes free text, long lists of categories, row weights and a log link. Its rows come
    # shuffled, with the holdout last.
    wide: bool = False
    update: Callable[[Encoder, Network, Update, Options], Fit] | None = None
    # If it need not hold every row: its `fit` for a sample, which learns from the others too.
    streams: Callable[[Stream], Fitter[Options]] | None = None
    refreshes: bool = True  # its network is a SolvableNetwork
    exports: bool = True  # its encoder and network have an ONNX form
    memorises: bool = False  # it reproduces every row, so by default none is held out
    abstains: bool = False  # a row may fire no unit, so the gate counts mistakes, not log loss


def over_memory(needed: int, subject: str, advice: str) -> str | None:
    if needed <= limits.TRAINING_BYTES:
        return None
    return (
        f"{subject} would need about {needed // limits.MEGABYTE:,} MB, and the limit is "
        f"{limits.TRAINING_BYTES // limits.MEGABYTE:,} MB. {advice}"
    )
