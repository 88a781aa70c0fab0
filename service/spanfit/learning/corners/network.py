"""Kak's corner network: binary hidden units that each stand for a corner of the input cube."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from spanfit.learning.corners import packed
from spanfit.learning.corners.packed import Words
from spanfit.learning.corners.voting import VoteCounter, shares, tally
from spanfit.learning.networks.base import Network, Outputs, State
from spanfit.learning.problem import Mask, Matrix

# How the output layer reads the units that fire:
#   or     The paper's network: an output is 1 if a unit wired to it fires, and otherwise 0.
#   or2    The same with one output, reported as two classes.
#   exact  Every class has units. Those that fire share the answer; if none does there is none.
#   vote   CC4: those that fire vote, or else the nearest do.
Readout = Literal["or", "or2", "exact", "vote"]


def corner_weights(bits: NDArray[Any], radius: int = 0) -> NDArray[np.int32]:
    """CC2's weights 2x - 1 and bias 1 - s, or CC4's with bias r - s + 1. A row per unit.

    The net input is then r + 1 minus the Hamming distance from the corner.
    """
    ones = bits.astype(np.int32)
    return np.column_stack([2 * ones - 1, radius + 1 - ones.sum(axis=1, dtype=np.int32)])


@dataclass(frozen=True)
class CornerNetwork(Network):
    flags = ("matched",)  # whether a unit fired
    most_scored_rows = 10_000  # each is compared with every training row

    width: int  # input bits
    readout: Readout
    corners: Words  # a row per unit
    votes: Matrix  # a row per unit: the sum of its samples' outputs, then their number
    prior: Matrix  # added to every tally, in the same form
    radius: int = 0
    learned: NDArray[np.int32] | None = None  # CC1's weights; otherwise the corners imply them

    @property
    def abstains(self) -> bool:
        """Whether a row that fires no unit has no answer."""
        return self.readout == "exact"

    def run(self, inputs: NDArray[Any]) -> Outputs:
        values, matched = self.match(inputs)
        return Outputs(values, {"matched": matched}, ~matched if self.abstains else None)

    def match(self, inputs: Words) -> tuple[Matrix, Mask]:
        """The outputs for packed rows, and whether a unit fired for each."""
        if self.readout == "vote":
            totals, matched = self._tally_neighbours(inputs)
            return shares(totals, self.prior), matched
        totals = self._look_up(inputs) if self.learned is None else self._tally_learned(inputs)
        matched = totals[:, -1] > 0
        if self.readout == "exact":
            return shares(totals, self.prior * ~matched[:, None]), matched
        ones = (totals[:, :-1] > 0.5).astype(np.float64)
        return (np.hstack([1 - ones, ones]) if self.readout == "or2" else ones), matched

    def readable_weights(self) -> dict[str, NDArray[Any]]:
        """The weights as the paper writes them: a row per hidden unit, with its bias last."""
        hidden = self.learned
        if hidden is None:
            hidden = corner_weights(packed.unpack(self.corners, self.width), self.radius)
        output = self.votes[:, :-1]
        if not self.prior[-1]:  # CC4 on numbers: each unit holds the mean of its samples
            return {"hidden": hidden, "output": output / self.votes[:, -1:]}
        if self.readout == "vote":  # +1 for each sample with a one, -1 for each with a zero
            output = 2 * output - self.votes[:, -1:]
        return {"hidden": hidden, "output": output.astype(np.int32)}

    def state(self) -> State:
        config = {"width": self.width, "readout": self.readout, "radius": self.radius}
        tensors = {"corners": self.corners, "votes": self.votes, "prior": self.prior}
        learned = {} if self.learned is None else {"learned": self.learned}
        return State({"kind": "corners", **config}, {**tensors, **learned})

    @classmethod
    def from_state(cls, state: State) -> Self:
        config = {name: state.config[name] for name in ("width", "readout", "radius")}
        tensors: dict[str, Any] = state.tensors
        return cls(**config, **tensors)

    def _tally_neighbours(self, inputs: Words) -> tuple[Matrix, Mask]:
        totals, matched = np.empty((len(inputs), len(self.prior))), np.empty(len(inputs), bool)
        for block in packed.blocks(len(inputs), len(self.corners)):
            distances = self._counter.distances(inputs[block])
            totals[block], matched[block] = self._counter.count(distances, self.radius)
        return totals, matched

    def _tally_learned(self, inputs: Words) -> Matrix:
        weights, thresholds = self._perceptrons
        totals = np.empty((len(inputs), len(self.prior)))
        for block in packed.blocks(len(inputs), len(self.corners) + self.width):
            fired = packed.unpack(inputs[block], self.width) @ weights > thresholds
            totals[block] = tally(fired, self.votes)
        return totals

    def _look_up(self, inputs: Words) -> Matrix:
        """A CC2 unit fires for its own corner alone, so a search replaces the hidden layer."""
        if not len(self.corners):
            return np.zeros((len(inputs), len(self.prior)))
        known, units = self._index
        wanted = packed.keys(inputs)
        found = np.minimum(np.searchsorted(known, wanted), len(known) - 1)
        totals: Matrix = self.votes[units[found]] * (known[found] == wanted)[:, None]
        return totals

    @cached_property
    def _counter(self) -> VoteCounter:
        return VoteCounter(self.corners, self.votes, self.width)

    @cached_property
    def _perceptrons(self) -> tuple[Matrix, Matrix]:
        """As floats, which hold these integers exactly and which BLAS can multiply."""
        weights = self.readable_weights()["hidden"].T.astype(np.float64)
        return weights[:-1], -weights[-1]

    @cached_property
    def _index(self) -> tuple[NDArray[Any], NDArray[np.intp]]:
        known = packed.keys(self.corners)
        units = np.argsort(known)
        return known[units], units
