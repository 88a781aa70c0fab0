"""A table of packed rows as Kak's algorithms see it: distinct corners, each with its outputs."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from spanfit.learning.corners import packed
from spanfit.learning.corners.packed import Words
from spanfit.learning.problem import Matrix, Targets, Task


@dataclass(frozen=True, slots=True)
class Samples:
    width: int  # input bits
    task: Task
    corners: Words  # in order of first appearance
    votes: Matrix  # a row per corner: the sum of its rows' outputs, then their number
    corner_of: NDArray[np.intp]  # for each row

    @classmethod
    def merge(cls, rows: Words, width: int, targets: Targets) -> Self:
        first, corner_of = packed.distinct(rows)
        votes = np.zeros((len(first), targets.outputs + 1), np.float32)
        if targets.task is Task.CLASSIFICATION:
            np.add.at(votes, (corner_of, targets.values), np.float32(1))
        else:
            for output, values in enumerate(targets.values.T):
                votes[:, output] = np.bincount(corner_of, values)
        votes[:, -1] = np.bincount(corner_of)
        return cls(width, targets.task, rows[first], votes, corner_of)

    def majority(self) -> NDArray[np.bool_]:
        """Corners x outputs: what most of each corner's rows say. Ties go to the commoner class."""
        sums, counts = self.votes[:, :-1], self.votes[:, -1:]
        leaning = sums + self.prior()[:-1]
        if self.task is Task.MULTILABEL:
            return leaning > (counts + 1) / 2
        chosen: NDArray[np.bool_] = leaning.argmax(axis=1)[:, None] == np.arange(sums.shape[1])
        return chosen

    def prior(self) -> Matrix:
        """One imaginary row with the table's mean outputs. It breaks ties and overturns nothing."""
        totals = self.votes.sum(axis=0, dtype=np.float64)
        prior: Matrix = totals / totals[-1]
        return prior

    def conflicts(self) -> int:
        """How many corners have rows that disagree."""
        sums, counts = self.votes[:, :-1], self.votes[:, -1:]
        return int(((sums > 0) & (sums < counts)).any(axis=1).sum())

    def repeated_share(self) -> float:
        """The share of rows whose corner occurs again: CC2's leave-one-out coverage."""
        counts = self.votes[:, -1]
        return float(counts[counts > 1].sum(dtype=np.float64) / len(self.corner_of))
