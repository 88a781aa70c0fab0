"""A corner network's output layer: summing the votes of the hidden units that fire."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from spanfit.learning.corners import packed
from spanfit.learning.corners.packed import Words
from spanfit.learning.problem import Mask, Matrix

MANY_VOTES = 2**13  # above this, units that fire for no row of a block are worth leaving out
FEW_OUTPUTS = 4  # up to this, a product for each output is quicker than one for all
GROUP = 8  # units, whose flags pack into one byte


def tally(fired: NDArray[Any], votes: Matrix) -> Matrix:
    """Rows x outputs, from how often each row fired each unit."""
    if votes.size > MANY_VOTES:
        used = np.bitwise_or.reduce(fired, axis=0).astype(bool).nonzero()[0]
        if 8 * len(used) < len(votes):
            fired, votes = fired.take(used, axis=1), votes[used]
    weights = fired.astype(votes.dtype)
    totals: Matrix = (
        np.matvec(weights, votes.T).T if votes.shape[1] <= FEW_OUTPUTS else weights.dot(votes)
    )
    return totals


def shares(totals: Matrix, prior: Matrix) -> Matrix:
    """Mean outputs, from sums of outputs with their count last."""
    totals = totals + prior
    means: Matrix = totals[:, :-1] / totals[:, -1:]
    return means


def _group_equal_votes(votes: Matrix) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """A row for each group of units with equal votes, and the units that are left over.

    The fingerprints only bring equal votes together. Each group is then checked in full.
    """
    fingerprints = votes.dot(np.sqrt(np.arange(2, votes.shape[1] + 2, dtype=votes.dtype)))
    order = np.argsort(fingerprints, kind="stable")
    grouped, rest = np.split(order, [len(order) - len(order) % GROUP])
    groups = grouped.reshape(-1, GROUP)
    alike = (votes[groups] == votes[groups[:, :1]]).all(axis=(1, 2))
    return groups[alike], np.concatenate([groups[~alike].ravel(), rest])


class VoteCounter:
    """CC4's units, in an order that makes their votes quick to count.

    Most units of a class have equal votes. They come first, in groups of eight, so that counting
    the bits of one byte tallies a whole group. The other units follow.
    """

    def __init__(self, corners: Words, votes: Matrix, width: int) -> None:
        groups, singles = _group_equal_votes(votes)
        self._order = np.concatenate([groups.ravel(), singles])
        self._width, self._grouped = width, groups.size
        self._corners = np.asfortranarray(packed.narrowed(corners[self._order], width))
        self._group_votes = np.asfortranarray(votes[groups[:, 0]])
        self._single_votes = np.asfortranarray(votes[singles])

    def positions(self, units: NDArray[np.intp]) -> NDArray[np.intp]:
        """Which column of `distances` each of these units has."""
        return np.argsort(self._order)[units]

    def distances(self, rows: Words) -> NDArray[Any]:
        return packed.hamming(packed.narrowed(rows, self._width), self._corners)

    def count(self, distances: NDArray[Any], radius: int) -> tuple[Matrix, Mask]:
        """The votes within the radius, or else the nearest; and the rows that had some within."""
        totals = self._tally(distances <= radius)
        matched = totals[:, -1] > 0
        if not matched.all():
            far = distances[~matched]
            totals[~matched] = self._tally(far == far.min(axis=1, keepdims=True))
        return totals, matched

    def _tally(self, fired: Mask) -> Matrix:
        groups = np.bitwise_count(np.packbits(fired[:, : self._grouped], axis=1))
        return tally(groups, self._group_votes) + tally(
            fired[:, self._grouped :], self._single_votes
        )
