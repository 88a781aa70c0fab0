"""Ridge regression: the weights W that minimise |A W - D|^2 + ridge |W|^2.

scipy is imported on first use, because processes that only predict never solve.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from spanfit.learning.problem import Matrix, TrainingError
from spanfit.learning.reductions import smallest

Solver = Callable[[Matrix], Matrix]

# The sine of the angle between a column and those before it, below which single precision is too
# rough. Several angles a little wider than this can defeat it too.
LEAST_SINE = 0.01
RIDGES = np.geomspace(1e-7, 1e2, 28)  # in units of the features' mean sum of squares
FREEDOM_COST = 2.0  # cross-validation charges this much for each degree of freedom, not just 1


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


def choose_ridge(centred: Matrix, goals: Matrix, least: float = 0) -> tuple[float, float]:
    """The best ridge for least squares by generalised cross-validation, and its squared error.

    Takes features x rows and outputs x rows. The ridge is at least `least` units, times the share
    of the goals that cannot be explained.
    """
    goals = goals - goals.mean(axis=1, keepdims=True)
    spectrum, basis = np.linalg.eigh((centred @ centred.T).astype(np.float64))
    spectrum = np.maximum(spectrum, 0)
    projected = np.square((goals @ centred.T) @ basis).sum(axis=0)
    unit = float(spectrum.sum()) / max(len(spectrum), 1) or 1.0
    ridges = RIDGES[:, None] * unit
    shrinkages = 1 / (spectrum + ridges)
    total = float(np.square(goals).sum()) + 1e-30
    explained = ((spectrum + 2 * ridges) * shrinkages**2) @ projected
    freedom = np.maximum(1 - (FREEDOM_COST * shrinkages @ spectrum + 1) / goals.shape[1], 1e-3)
    errors = np.maximum(total - explained, 1e-6 * total) / freedom**2
    best = errors.argmin()
    error = min(float(errors[best]), total)
    return max(float(ridges[best, 0]), least * unit * error / total), error / goals.size


def left_out_fit(design: Matrix, goals: Matrix, ridge: float) -> tuple[Matrix, Matrix]:
    """The weights, and each row's outputs if left out: its residual grows by 1 / (1 - leverage)."""
    influence = factor_gram(design.T @ design, ridge)(design.T)
    weights, leverages = influence @ goals, np.einsum("ij,ji->i", design, influence)
    return weights, goals - (goals - design @ weights) / (1 - leverages[:, None])
