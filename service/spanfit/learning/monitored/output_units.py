"""The papers' output layer: a sigmoid unit for each binary output, a linear one for a number.

Trainers hold signals as units x rows, and weights as (inputs + 1) x units with the bias last.
"""

import numpy as np

from spanfit.learning.networks.layers import Layer, sigmoid
from spanfit.learning.problem import Matrix, Targets, Task
from spanfit.learning.reductions import largest

TOLERANCE = 0.4  # the 40-20-40 criterion: above 0.6 is a one, and below 0.4 a zero
FLAT_SPOT = 0.1  # Fahlman adds it to the sigmoid's slope, so that a saturated unit still learns
EITHER_CLASS = np.array([[-0.5, 0.5]], np.float32)  # their softmax is the one unit's sigmoid


class OutputUnits:
    def __init__(self, targets: Targets, flat_spot: float = FLAT_SPOT) -> None:
        self.linear = targets.task is Task.REGRESSION
        self._loss, self._flat_spot = targets.loss, flat_spot
        self._two_classes = targets.task is Task.CLASSIFICATION and targets.outputs == 2
        desired = targets.values[None] if self._two_classes else targets.desired().T
        self.desired: Matrix = desired.astype(np.float32, order="C")  # two classes share one unit

    def __len__(self) -> int:
        return len(self.desired)

    def respond(self, weights: Matrix, features: Matrix) -> Matrix:
        net: Matrix = weights.T.dot(features)
        return net if self.linear else sigmoid(net)

    def deltas(self, outputs: Matrix, errors: Matrix) -> Matrix:
        """The slope of half the squared error along each unit's net input."""
        if self.linear:
            return errors
        return errors * (outputs - outputs * outputs + self._flat_spot)

    def layer(self, weights: Matrix) -> Layer:
        """These weights as a served network holds them, with a probability for every class."""
        if self._two_classes:
            weights = weights.dot(EITHER_CLASS)
        return Layer.from_matrix(weights, self._loss)


def meets_criterion(errors: Matrix) -> bool:
    return largest(np.abs(errors)) < TOLERANCE


def signals_of(inputs: Matrix) -> Matrix:
    """(inputs + 1) x rows, with ones last. Stored row by row, to be cheap to sample."""
    signals = np.empty((len(inputs), inputs.shape[1] + 1), np.float32)
    signals[:, :-1], signals[:, -1] = inputs, 1
    return signals.T
