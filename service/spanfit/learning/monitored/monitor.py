"""Teng and Wah's monitor: solve for the output layer instead of training it.

`design` is their I_real, everything that feeds the output layer, with a bias column last.
`goals` is their D_0: the net input that each output unit should receive.
"""

from contextlib import suppress

import numpy as np

from spanfit.learning.problem import Matrix, TrainingError
from spanfit.learning.reductions import smallest
from spanfit.learning.solvers.ridge import Solver, ridge_solver

RELAXED_PASSES = 40
MOMENTUM = 0.95
OVERSHOOT = 3.5  # heavy-ball steps are stable below 2 (1 + MOMENTUM)


def goals_of(desired: Matrix, rho: float = 1.0) -> Matrix:
    """Equation 2, for binary outputs: +rho for a one and -rho for a zero."""
    return 2 * rho * desired - rho


def solve_paper(design: Matrix, goals: Matrix) -> Matrix:
    """Equation 3, by least squares."""
    _, solve = _factorised(design)
    return solve(goals)


def solve_relaxed(design: Matrix, goals: Matrix, enough: float) -> Matrix:
    """Weights that take every pattern `enough` of the way to its +-rho, or else the paper's.

    The paper's solve spends weights on pulling back patterns that are already beyond their goal.
    Here each further solve fits only what the others still lack (Ho and Kashyap's procedure, with
    momentum). That lack tends to zero whenever a plane separates the patterns, and one
    factorisation serves every pass and every output.
    """
    design, solve = _factorised(design)
    weights = paper = solve(goals)
    step: Matrix | float = 0.0
    for _ in range(RELAXED_PASSES):
        reach = design.dot(weights) / goals
        if smallest(reach) > enough:
            return weights
        step = MOMENTUM * step + OVERSHOOT * solve(np.maximum(1 - reach, 0) * goals)
        weights = weights + step
    return paper


def _factorised(design: Matrix) -> tuple[Matrix, Solver]:
    """The design in the precision that it is solved in, and its solver.

    Single precision is kept unless it plainly fails, so its weights are only fit to be checked.
    Double precision has just enough ridge for dependent columns: more would keep XOR from its one
    epoch.
    """
    if design.dtype == np.float32:
        with suppress(TrainingError):
            return design, ridge_solver(design, 0)
    design = design.astype(np.float64, copy=False)
    sizes = np.abs(design).max(axis=0, initial=1)  # or one large raw input sets the ridge for all
    scaled = design / sizes
    solve = ridge_solver(scaled, 1e-12 * float(np.linalg.norm(scaled)) ** 2)
    return design, lambda goals: solve(goals) / sizes[:, None]
