"""A corner network's output layer: summing the votes of the hidden units that fire."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from spanfit.learning import packed
from spanfit.learning.packed import Words
from spanfit.learning.problem import Matrix

Mask = NDArray[np.bool_]

MANY_VOTES = 2**13  # above this, units that fire for no row of a block are worth leaving out
FEW_OUTPUTS = 4  # up to this, a product for each output is quicker than one for all
BLOC = 8  # units, whose flags pack into one byte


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


def _form_blocs(votes: Matrix) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """A row for each bloc of units with equal votes, and the units that are left over.

    The fingerprints only bring equal votes together. Each bloc is then checked in full.
    """
    fingerprints = votes.dot(np.sqrt(np.arange(2, votes.shape[1] + 2, dtype=votes.dtype)))
    order = np.argsort(fingerprints, kind="stable")
    grouped, rest = np.split(order, [len(order) - len(order) % BLOC])
    groups = grouped.reshape(-1, BLOC)
    alike = (votes[groups] == votes[groups[:, :1]]).all(axis=(1, 2))
    return groups[alike], np.concatenate([groups[~alike].ravel(), rest])


class Electorate:
    """CC4's units, in an order that makes their votes quick to count.

    Most units of a class vote alike. They come first, in blocs, so that counting the bits of one
    byte tallies a whole bloc. The loners follow.
    """

    def __init__(self, corners: Words, votes: Matrix, width: int) -> None:
        blocs, loners = _form_blocs(votes)
        self._order = np.concatenate([blocs.ravel(), loners])
        self._width, self._in_blocs = width, blocs.size
        self._corners = np.asfortranarray(packed.narrowed(corners[self._order], width))
        self._bloc_votes = np.asfortranarray(votes[blocs[:, 0]])
        self._lone_votes = np.asfortranarray(votes[loners])

    def seats(self, units: NDArray[np.intp]) -> NDArray[np.intp]:
        """Which column of `distances` each of these units has."""
        return np.argsort(self._order)[units]

    def distances(self, rows: Words) -> NDArray[Any]:
        return packed.hamming(packed.narrowed(rows, self._width), self._corners)

    def poll(self, distances: NDArray[Any], radius: int) -> tuple[Matrix, Mask]:
        """The votes within the radius, or else the nearest; and the rows that had some within."""
        totals = self._tally(distances <= radius)
        matched = totals[:, -1] > 0
        if not matched.all():
            far = distances[~matched]
            totals[~matched] = self._tally(far == far.min(axis=1, keepdims=True))
        return totals, matched

    def _tally(self, fired: Mask) -> Matrix:
        blocs = np.bitwise_count(np.packbits(fired[:, : self._in_blocs], axis=1))
        return tally(blocs, self._bloc_votes) + tally(fired[:, self._in_blocs :], self._lone_votes)
