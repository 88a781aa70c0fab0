"""What corner networks read: rows of bits, packed into words."""

from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from spanfit.learning.corners import packed
from spanfit.learning.corners.packed import Words
from spanfit.learning.networks.base import State
from spanfit.modeling.encoders.base import Encoder
from spanfit.modeling.features.inputs import Inputs


def all_binary(inputs: Inputs) -> bool:
    """Whether every input is 0 or 1, as in Kak's paper."""
    numbers = inputs.numbers
    return not inputs.cardinalities and bool(((numbers == 0) | (numbers == 1)).all())


@dataclass(frozen=True, slots=True)
class BitEncoder(Encoder):
    """Bits, in order: each number's thermometer code, missing flags, one-hot categories.

    A thermometer bit says that a number is above a cut, so that Hamming distance grows with the
    difference in rank. A 0/1 column has the one cut 0.5, and so passes unchanged.
    """

    sources: NDArray[np.intp]  # the number that each thermometer bit reads
    cuts: NDArray[np.float64]
    medians: NDArray[np.float64]  # what stands in for a missing number
    flagged: NDArray[np.intp]  # the numbers that had gaps in training
    offsets: NDArray[np.intp]  # where each category's bits begin, then where the last ends

    @classmethod
    def fit(cls, inputs: Inputs, bins: int) -> Self:
        numbers = inputs.numbers
        zero_one = ((numbers == 0) | (numbers == 1)).all(axis=0)
        medians = (2 * (numbers == 1).sum(axis=0) > len(numbers)).astype(np.float64)
        cuts = [np.array([0.5])] * numbers.shape[1]
        for column in np.flatnonzero(~zero_one):
            medians[column], cuts[column] = _median_and_cuts(numbers[:, column], bins)
        sources = np.repeat(np.arange(len(cuts)), np.array([len(c) for c in cuts], np.intp))
        flagged = np.flatnonzero(np.isnan(numbers).any(axis=0))
        offsets = len(sources) + len(flagged) + np.cumsum([0, *inputs.cardinalities])
        return cls(sources, np.concatenate([[], *cuts]), medians, flagged, offsets)

    @property
    def width(self) -> int:
        return int(self.offsets[-1])

    def encode(self, inputs: Inputs) -> Words:
        parts = packed.blocks(max(len(inputs.numbers), 1), self.width)
        return np.concatenate([self._encode(inputs.numbers[at], inputs.codes[at]) for at in parts])

    def state(self) -> State:
        return State({"kind": "bits"}, {f.name: getattr(self, f.name) for f in fields(self)})

    @classmethod
    def from_state(cls, state: State) -> Self:
        tensors: dict[str, Any] = state.tensors
        return cls(**tensors)

    def _encode(self, numbers: NDArray[np.float64], codes: NDArray[np.int32]) -> Words:
        bits = np.zeros((len(numbers), self.width), bool)
        missing = np.isnan(numbers)
        if np.count_nonzero(missing):
            numbers = np.where(missing, self.medians, numbers)
            bits[:, len(self.cuts) : self.offsets[0]] = missing[:, self.flagged]
        bits[:, : len(self.cuts)] = numbers.take(self.sources, axis=1) > self.cuts
        if codes.size:
            bits[np.arange(len(codes))[:, None], codes + self.offsets[:-1]] = True
        return packed.pack(bits)


def _median_and_cuts(column: NDArray[np.float64], bins: int) -> tuple[float, NDArray[np.float64]]:
    """Cuts lie halfway between neighbouring values: all of them, or those at the quantiles."""
    known = np.sort(column[~np.isnan(column)])
    if not len(known):
        return 0.0, known
    steps = np.flatnonzero(known[1:] > known[:-1])
    if len(steps) >= bins:
        quantiles = np.arange(1, bins) * len(known) // bins - 1
        steps = np.unique(steps[np.minimum(np.searchsorted(steps, quantiles), len(steps) - 1)])
    below, above = known[steps], known[steps + 1]
    halfway = below / 2 + above / 2
    return float(known[len(known) // 2]), np.where(halfway < above, halfway, below)
