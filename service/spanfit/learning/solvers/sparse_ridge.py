"""Ridge regression on dense features and many sparse ones, for several sets of rows at once.

Each set of rows and each output is one right-hand side of the same conjugate gradients, so a
step reads the design twice however many folds there are.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from spanfit.learning.problem import Matrix

if TYPE_CHECKING:
    from scipy.sparse import csr_array

GRAM_ROWS = 2048
BLOCK_CELLS = 100_000
LINE_FEATURES = 32


@dataclass(frozen=True)
class DenseDesign:
    """It is used as if centred, so that it needs no intercept."""

    features: Matrix  # features x rows
    row_weights: Matrix
    ridge: float

    @cached_property
    def mean(self) -> Matrix:
        return self.features @ (self.row_weights / float(self.row_weights.sum()))

    def scores(self, weights: Matrix) -> Matrix:
        scores = np.vstack([self.features[:, rows].T @ weights for rows in self._blocks])
        scores -= self.mean @ weights
        return scores

    def gradient(self, errors: Matrix, mask: Matrix, weights: Matrix | None = None) -> Matrix:
        """Of rows x sides of errors, which it first adds the weights' scores to, and masks."""
        total = np.zeros((len(self.features), errors.shape[1]), np.float32)
        if weights is not None:
            errors -= self.mean @ weights
        for rows in self._blocks:
            block, own = self.features[:, rows], errors[rows]
            if weights is not None:
                own += block.T @ weights
            own *= mask[rows]
            total += block @ own
        total -= np.outer(self.mean, np.ones(len(errors), np.float32) @ errors)
        return total

    @cached_property
    def _blocks(self) -> list[slice]:
        """BLAS multiplies small, thin matrices three times as fast as large ones."""
        step = max(BLOCK_CELLS // max(len(self.features), 1), 256)
        return [slice(at, at + step) for at in range(0, len(self.row_weights), step)]

    @cached_property
    def inverse(self) -> Matrix:
        """Of the Gram matrix, from a sample of the rows: it only has to point the way."""
        step = -(-len(self.row_weights) // GRAM_ROWS)
        sample = self.features[:, ::step] - self.mean[:, None]
        sample *= np.sqrt(self.row_weights[::step])
        gram = (sample @ sample.T).astype(np.float64) * step
        gram.flat[:: len(gram) + 1] += self.ridge * step + 1e-5 * gram.diagonal()
        return np.linalg.inv(gram).astype(np.float32)


@dataclass(frozen=True, slots=True)
class SparseDesign:
    """The design is `cells @ contents`, so the words of a repeated text are read only once."""

    cells: "csr_array"  # rows x cells
    contents: "csr_array"  # cells x features
    ridges: Matrix  # for each feature

    def squares(self, masks: Matrix) -> Matrix:
        """Features x sets: the diagonal of each set's Gram matrix."""
        contents = self.contents
        squared = type(contents)(
            (contents.data**2, contents.indices, contents.indptr), contents.shape
        )
        sums: Matrix = squared.T @ (self.cells.T @ masks)
        return sums


def solve_sets(
    dense: DenseDesign, sparse: SparseDesign | None, goals: Matrix, masks: Matrix, steps: int
) -> Matrix:
    """Features x (sets x outputs), the dense first. `masks` is rows x sets of the rows' weights."""
    width, mask = len(dense.features), masks.repeat(goals.shape[1], axis=1)
    ridges, scales = np.full((width, 1), dense.ridge, np.float32), np.empty((0, 1), np.float32)
    if sparse:
        ridges = np.vstack([ridges, sparse.ridges[:, None]])
        scales = 1 / (sparse.squares(dense.row_weights[:, None]) + ridges[width:])
        to_cells, to_features = sparse.cells.T, sparse.contents.T
    sides = _Sides(len(ridges), mask.shape[1])

    def gradient(errors: Matrix, dense_weights: Matrix | None = None) -> list[Matrix]:
        own = dense.gradient(errors, mask, dense_weights)
        return [own, to_features @ (to_cells @ errors)] if sparse else [own]

    def hessian(weights: Matrix) -> Matrix:
        scores = sparse.cells @ (sparse.contents @ weights[width:]) if sparse else 0 * mask
        bent = sides.joined(gradient(scores, weights[:width]))
        sides.by_feature(bent)[:] += ridges * weights
        return bent

    descent = sides.joined(gradient(np.tile(goals, masks.shape[1])))
    weights, direction = np.zeros_like(descent), np.zeros_like(descent)
    left, previous = sides.by_feature(descent), np.ones(1, np.float32)
    for _ in range(steps):
        guess = sides.joined([dense.inverse @ left[:width], scales * left[width:]])
        size = sides.dot(descent, guess) + 1e-12
        direction *= size / previous
        direction += guess
        bent, previous = hessian(sides.by_feature(direction)), size
        length = size / (sides.dot(direction, bent) + 1e-12)
        weights += length * direction
        descent -= length * bent
    return sides.by_feature(weights)


@dataclass(frozen=True, slots=True)
class _Sides:
    """Features x sides, with several features to a line, since numpy is slow along short ones."""

    features: int
    count: int

    def joined(self, blocks: list[Matrix]) -> Matrix:
        padding = np.zeros((-self.features % LINE_FEATURES, self.count), np.float32)
        return np.concatenate([*blocks, padding]).reshape(-1, LINE_FEATURES * self.count)

    def by_feature(self, lines: Matrix) -> Matrix:
        """A view."""
        return lines.reshape(-1, self.count)[: self.features]

    def dot(self, one: Matrix, other: Matrix) -> Matrix:
        """Each side's, repeated to the length of a line."""
        sums: Matrix = np.einsum("ij,ij->j", one, other).reshape(LINE_FEATURES, -1).sum(axis=0)
        return sums[None].repeat(LINE_FEATURES, axis=0).ravel()
