"""The options of backprop, Quickprop and cascade-correlation."""

from itertools import pairwise
from math import ceil
from typing import Annotated, NamedTuple, get_args

from marshmallow import fields, validate
from msgspec import Struct

from spanfit import limits
from spanfit.learning.monitored.stopping import MonitorMode
from spanfit.schema_fields import choice, real, whole

MOST_EPOCHS = 1_000_000


class NetworkSize(NamedTuple):
    hidden: int
    weights: int
    solved: int  # what feeds the output layer


class MonitoredOptions(Struct, frozen=True):
    monitor: Annotated[
        MonitorMode,
        choice(
            "How the output layer is solved during training: `paper` by least squares, `relaxed` "
            "without pulling back rows that are already beyond their target.",
            get_args(MonitorMode),
        ),
    ] = "relaxed"
    stop: Annotated[
        str,
        choice(
            "Stop when unseen rows gain no more, or, as in the paper, when every training output "
            "is within 0.4 of its target.",
            ["validation", "40-20-40"],
        ),
    ] = "validation"
    rho: Annotated[
        float,
        real("The monitor's goal for a net input, under `40-20-40`.", validate.Range(0.5, 100)),
    ] = 5.0
    learning_rate: Annotated[
        float | None,
        real(
            "The step along the mean gradient. By default chosen from the task and the widths.",
            validate.Range(0, 1e6, min_inclusive=False),
            allow_none=True,
        ),
    ] = None
    scale: Annotated[
        bool,
        fields.Boolean(metadata={"description": "Standardise numbers; false passes them raw."}),
    ] = True


class LayeredOptions(MonitoredOptions, frozen=True):
    hidden: Annotated[
        tuple[int, ...],
        fields.List(
            whole("A layer's width.", 1, limits.HIDDEN_UNITS),
            validate=validate.Length(max=32),
            metadata={"description": "The hidden layers. With none, a monitor needs one solve."},
        ),
    ] = (64,)
    max_epochs: Annotated[int, whole("The most passes over the rows.", 1, MOST_EPOCHS)] = 1000
    check_every: Annotated[
        int | None,
        whole(
            "Epochs between solves. By default 1, 2, 4 and so on.", 1, MOST_EPOCHS, allow_none=True
        ),
    ] = None

    def batches(self, rows: int) -> int:
        return 1

    def size(self, inputs: int, outputs: int) -> NetworkSize:
        widths = [inputs, *self.hidden, outputs]
        weights = sum((below + 1) * above for below, above in pairwise(widths))
        return NetworkSize(sum(self.hidden), weights, widths[-2])


class BackpropOptions(LayeredOptions, frozen=True):
    momentum: Annotated[
        float,
        real("The share of a step kept in the next.", validate.Range(0, 1, max_inclusive=False)),
    ] = 0.9
    batch_size: Annotated[int, whole("The most rows behind one update.", 1, limits.ROWS)] = 128

    def batches(self, rows: int) -> int:
        return ceil(rows / self.batch_size)


class QuickpropOptions(LayeredOptions, frozen=True):
    max_growth: Annotated[
        float, real("How many times its last step a step may be.", validate.Range(1, 10))
    ] = 1.75


class CascadeOptions(MonitoredOptions, frozen=True):
    max_hidden: Annotated[int, whole("The most hidden units to add.", 0, 1000)] = 50
    candidates: Annotated[int, whole("Units that compete for each place.", 1, 256)] = 8

    def size(self, inputs: int, outputs: int) -> NetworkSize:
        hidden, solved = self.max_hidden + self.candidates, inputs + self.max_hidden
        return NetworkSize(hidden, solved * (hidden + outputs), solved)
