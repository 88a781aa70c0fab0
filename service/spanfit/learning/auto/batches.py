"""A table as `auto` reads it: centred, weighted, and a batch at a time.

Blocks are inputs x rows, with a last line of ones for the bias. numpy is fastest along the last
axis, and there are far more rows in a batch than classes or units.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from spanfit.learning.auto.hyperparameters import Hyperparameters
from spanfit.learning.parallel import in_order
from spanfit.learning.problem import Index, Loss, Matrix, Rows, Targets
from spanfit.learning.solvers.output_layer import wanted_outputs

KEPT_CELLS = 2**24  # rows beyond these are encoded again whenever they are needed
BLOCK_CELLS = 2**18  # what is encoded at once: it stays in the processor's cache
SAMPLE_ROWS = 2048
BATCHES_AHEAD = 8


class MiniBatch(NamedTuple):
    inputs: Matrix
    wanted: Matrix  # outputs x rows
    weights: Matrix  # of the rows


Recipe = Callable[[], MiniBatch]


class EncodedBlock(NamedTuple):
    rows: Rows
    targets: Targets
    order: Index  # in which to learn them


class MoreRows(NamedTuple):
    """The rest of a table of which only a sample is in memory."""

    trained: int
    # Of the holdout or not, and for so many passes.
    blocks: Callable[[np.random.Generator, bool, int], Iterator[EncodedBlock]]


class BatchSource:
    """`count` shuffled rows, rotated so that row `first` leads; then the holdout, to `total`."""

    def __init__(
        self,
        rows: Rows,
        targets: Targets,
        tuned: Hyperparameters,
        first: int = 0,
        more: MoreRows | None = None,
    ) -> None:
        (self.total, self.width), self.count = rows.shape, targets.trained
        self.kind, self.outputs = targets.loss, targets.outputs
        self._rows, self._targets, self._more = rows, targets, more
        self.epoch = self.count + (more.trained if more else 0)  # in rows
        self._order = np.r_[first : self.count, :first, self.count : self.total] if first else None
        kept = min(self.total, KEPT_CELLS // (self.width + self.outputs))
        self._ahead = BATCHES_AHEAD if more or kept < self.total else 0
        self.kept = self._encode(rows, targets, self._chosen(0, kept), ahead=self._ahead)
        self.sample = self.batch(0, min(kept, self.count, SAMPLE_ROWS))
        self._mean = self.sample.inputs[:-1].mean(axis=1, keepdims=True)
        self.kept.inputs[:-1] -= self._mean
        self._weight, self.variance = _weigh(self.sample, tuned)
        self.kept.inputs[:-1] *= self._weight
        self.constant_net = _constant_net(self.sample, self.kind)
        self._constant_loss = float(self.sample.wanted.var(axis=1).sum()) or 1.0

    def batch(self, start: int, stop: int) -> MiniBatch:
        inputs, wanted, weights = self.kept
        if stop <= inputs.shape[1]:
            return MiniBatch(inputs[:, start:stop], wanted[:, start:stop], weights[start:stop])
        return self._prepared(self._rows, self._targets, self._chosen(start, stop))

    def made(self, recipes: Iterator[Recipe]) -> Iterator[MiniBatch]:
        """Ahead of their turn, unless all are kept and there is nothing to do."""
        return in_order(recipes, self._ahead)

    def streamed(
        self, size: int, rng: np.random.Generator, *, held: bool, passes: int
    ) -> Iterator[Recipe]:
        """What makes each batch of the rows that are not in memory."""
        if self._more is None:
            return
        for rows, targets, order in self._more.blocks(rng, held, passes):
            for chosen in np.array_split(order, max(round(len(order) / size), 1)):
                yield partial(self._prepared, rows, targets, chosen)

    def head(self, count: int) -> MiniBatch:
        """As many of the first `count` rows as are kept."""
        return self.batch(0, min(count, len(self.kept.weights)))

    def relative_loss(self, errors: Matrix, weights: Matrix) -> float:
        """The mean square of outputs x rows of errors, as a share of a constant guess's."""
        return float(np.vdot(errors * weights, errors) / len(weights)) / self._constant_loss

    def for_raw_inputs(self, layer: Matrix) -> Matrix:
        """A first layer, units x (inputs + 1), with the centring and weighting built in."""
        weights = layer[:, :-1] * self._weight.T
        return np.hstack([weights, layer[:, -1:] - weights @ self._mean])

    def _prepared(self, rows: Rows, targets: Targets, chosen: slice | Index) -> MiniBatch:
        batch = self._encode(rows, targets, chosen, self._mean)
        batch.inputs[:-1] *= self._weight
        return batch

    def _encode(
        self,
        rows: Rows,
        targets: Targets,
        chosen: slice | Index,
        mean: Matrix | int = 0,
        ahead: int = 0,
    ) -> MiniBatch:
        own = targets.take(chosen)
        inputs = np.empty((self.width + 1, count := len(own.values)), np.float32)
        inputs[-1] = 1
        block = -(-count // max(round(count / (BLOCK_CELLS // self.width + 64)), 1))

        def fill(at: int) -> None:
            encoded = rows[_part(chosen, at, at + block)].T
            np.subtract(encoded, mean, out=inputs[:-1, at : at + block])

        list(in_order((partial(fill, at) for at in range(0, count, block)), ahead))
        return MiniBatch(inputs, wanted_outputs(own, self.epoch, np.float32), own.row_weights())

    def _chosen(self, start: int, stop: int) -> slice | Index:
        return slice(start, stop) if self._order is None else self._order[start:stop]


def _part(rows: slice | Index, start: int, stop: int) -> slice | Index:
    if isinstance(rows, slice):
        return slice(rows.start + start, min(rows.start + stop, rows.stop))
    return rows[start:stop]


def _constant_net(sample: MiniBatch, kind: Loss) -> Matrix:
    """The output layer's net input that predicts the mean."""
    if kind in (Loss.SQUARED, Loss.POISSON):  # such targets have a mean of 0, or of 1
        return np.zeros(len(sample.wanted), np.float32)
    share = (sample.wanted @ sample.weights + 0.5) / (sample.weights.sum() + 1)
    net: Matrix = np.log(share if kind is Loss.SOFTMAX else share / (1 - share))
    return net


def _weigh(sample: MiniBatch, tuned: Hyperparameters) -> tuple[Matrix, Matrix]:
    """A weight for each centred input, by how it correlates with the targets; and its variance."""
    inputs, rows = sample.inputs[:-1], sample.inputs.shape[1]
    wanted = sample.wanted - sample.wanted.mean(axis=1, keepdims=True)
    wanted /= np.linalg.norm(wanted, axis=1, keepdims=True) + 1e-12
    squares = np.vecdot(inputs, inputs)
    explained = np.square(inputs @ wanted.T).sum(axis=1) / (squares + 1e-12)
    weight = (
        explained + len(wanted) / rows
    ) ** tuned.relevance_power  # with what chance would explain
    variance = squares / rows
    energy = float(variance.sum()) or 1.0
    weight *= (energy / (float(variance @ weight**2) or 1.0)) ** 0.5
    weight *= (tuned.energy / energy) ** tuned.energy_power
    return weight[:, None], variance * weight**2
