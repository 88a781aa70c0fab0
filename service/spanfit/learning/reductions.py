"""One number from an array. On short arrays, numpy's own reductions are mostly overhead."""

import numpy as np

from spanfit.learning.problem import Matrix


def smallest(values: Matrix) -> float:
    return values.item(values.argmin())


def largest(values: Matrix) -> float:
    return values.item(values.argmax())


def mean_square(values: Matrix) -> float:
    return float(np.vdot(values, values)) / values.size
