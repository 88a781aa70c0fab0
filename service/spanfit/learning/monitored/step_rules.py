"""Rules that turn a gradient, summed over rows, into a change of weights."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from spanfit.learning.problem import Matrix

RUNAWAY = 1e6  # no sound network has weights of this length


class StepRule(Protocol):
    def update(self, weights: Matrix, gradient: Matrix, rows: int) -> None:
        """Changes `weights` in place."""


@dataclass(slots=True)
class Momentum:
    """Backprop's rule (Rumelhart, Hinton and Williams): downhill, plus part of the last step."""

    rate: float
    momentum: float
    _step: Matrix | float = 0.0

    def update(self, weights: Matrix, gradient: Matrix, rows: int) -> None:
        self._step *= self.momentum
        self._step -= self.rate / rows * gradient
        weights += self._step


@dataclass(slots=True)
class Quickprop:
    """Fahlman's rule: each weight jumps to the bottom of the parabola through its last two slopes.

    With slopes p then g, and last step d, the jump is d g / (p - g), and at most `max_growth`
    times d. A plain gradient step is added unless the last step overshot.
    """

    rate: float
    max_growth: float
    decay: float = 1e-4
    _step: Matrix | float = 0.0
    _slope: Matrix | float = 0.0

    def update(self, weights: Matrix, gradient: Matrix, rows: int) -> None:
        slope = gradient + self.decay * weights
        along = slope * self._step  # negative while the last step still leads downhill
        flattening = along - self._slope * self._step
        # Where the slope has hardly flattened, or not at all, the floor caps the growth.
        floor = np.abs(along) / self.max_growth + np.finfo(weights.dtype).tiny
        step = along / np.maximum(flattening, floor)
        step *= self._step
        step += (along <= 0) * slope * (self.rate / rows)
        weights -= step
        self._step, self._slope = -step, slope


def diverged(weights: Matrix) -> bool:
    return not np.vdot(weights, weights) < RUNAWAY**2  # true of NaN as well
