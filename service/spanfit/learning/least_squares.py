"""Ridge regression: the weights W that minimise |A W - D|^2 + ridge |W|^2.

scipy is imported on first use, because processes that only predict never solve.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from spanfit.learning.problem import Matrix, TrainingError
from spanfit.learning.summaries import smallest

Solver = Callable[[Matrix], Matrix]

# The sine of the angle between a column and those before it, below which single precision is too
# rough. Several angles a little wider than this can defeat it too.
LEAST_SINE = 0.01


def with_bias(features: Matrix) -> Matrix:
    """The features in double precision, followed by a column of ones."""
    design = np.ones((len(features), features.shape[1] + 1))
    design[:, :-1] = features
    return design


def factor_gram(gram: Matrix, ridge: float) -> Solver:
    """Solves (gram + ridge I) X = B for any B, by Cholesky's method. Overwrites `gram`.

    It works in the precision of `gram`, and refuses if that is plainly too little.
    """
    potrf, trtrs = _cholesky_in(gram.dtype)
    if ridge:
        gram.flat[:: len(gram) + 1] += ridge
    lengths = np.sqrt(gram.diagonal())
    # The transpose is the same matrix, in the order that LAPACK takes without a copy.
    factor, failure = potrf(gram.T, lower=True, clean=False, overwrite_a=True)
    single = gram.dtype == np.float32
    if failure or (single and not smallest(factor.diagonal() / lengths) > LEAST_SINE):
        raise TrainingError("The output layer cannot be solved: scale the inputs, and try again.")
    # For one right-hand side, two triangular solves are quicker than potrs.
    return lambda right: trtrs(factor, trtrs(factor, right, lower=True)[0], lower=True, trans=1)[0]


@cache
def _cholesky_in(precision: np.dtype[Any]) -> Any:
    from scipy.linalg import get_lapack_funcs

    return get_lapack_funcs(("potrf", "trtrs"), dtype=precision)


def ridge_solver(design: Matrix, ridge: float) -> Solver:
    """W = (A'A + ridge I)^-1 A'D for any D, or A'(AA' + ridge I)^-1 D when that is less work."""
    rows, columns = design.shape
    if rows < columns:
        by_rows = factor_gram(design.dot(design.T), ridge)
        return lambda goals: design.T.dot(by_rows(goals))
    by_columns = factor_gram(design.T.dot(design), ridge)
    return lambda goals: by_columns(design.T.dot(goals))


def solve_ridge(design: Matrix, goals: Matrix, ridge: float) -> Matrix:
    return ridge_solver(design, ridge)(goals)


def choose_ridge(design: Matrix, goals: Matrix) -> tuple[float, Matrix]:
    """The ridge with the least leave-one-out error, and each row's outputs when left out.

    One eigendecomposition A'A = V S V' serves every candidate: with U = A V, the fit is
    U (S + ridge)^-1 U'D, and leaving a row out divides its residual by 1 - leverage.
    """
    spectrum, basis = np.linalg.eigh(design.T @ design)
    rotated = design @ basis
    projected = rotated.T @ goals
    ridges = np.geomspace(1e-8, 10, 19) * spectrum.mean()
    shrinkages = 1 / (np.maximum(spectrum, 0) + ridges[:, None])
    leverages = shrinkages @ np.square(rotated).T

    def residuals(candidate: int) -> Matrix:
        fitted = rotated @ (shrinkages[candidate, :, None] * projected)
        left_out: Matrix = (goals - fitted) / (1 - leverages[candidate, :, None])
        return left_out

    best = min(range(len(ridges)), key=lambda candidate: np.square(residuals(candidate)).sum())
    return float(ridges[best]), goals - residuals(best)
