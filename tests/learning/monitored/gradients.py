"""Finite differences, and an error function written apart from the trainers'."""

import numpy as np

from spanfit.learning.problem import Targets, Task

ROWS = 12
_rng = np.random.default_rng(0)
INPUTS = _rng.normal(size=(ROWS, 3)).astype(np.float32)
TARGETS = {
    "two classes": Targets(Task.CLASSIFICATION, np.arange(ROWS) % 2, 2),
    "three classes": Targets(Task.CLASSIFICATION, np.arange(ROWS) % 3, 3),
    "binary vector": Targets(Task.MULTILABEL, _rng.integers(0, 2, (ROWS, 2)), 2),
    "numbers": Targets(Task.REGRESSION, _rng.normal(size=(ROWS, 2)), 2),
}


def numeric_gradient(function, point, step=1e-6):
    point = point.astype(np.float64)
    nudges = step * np.eye(point.size).reshape(-1, *point.shape)
    slopes = [(function(point + nudge) - function(point - nudge)) / (2 * step) for nudge in nudges]
    return np.reshape(slopes, point.shape)


def half_squared_error(net, units):
    outputs = net if units.linear else 1 / (1 + np.exp(-net))
    return np.square(outputs - units.desired.T).sum() / 2
