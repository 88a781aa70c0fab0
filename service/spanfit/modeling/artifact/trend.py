"""What a version promises of later rows, and what its line of retrainings has lately met."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from spanfit.learning.networks.base import State
from spanfit.learning.problem import Matrix
from spanfit.modeling.artifact.profile import Counts, Profile

SKILL, LOSS, LEVELS = 0, 1, slice(2, None)  # places in the arrays of `Checks`


class Calibration(NamedTuple):
    """How far a version's predictions can be taken at their word. The defaults are a prior."""

    slope: float = 1.0  # how much labels rise when predictions do
    slope_error: float = 0.15
    bias: float = 0.1  # of the mean prediction, in standard deviations of a row's error


class Checks(NamedTuple):
    """Sums over labelled rows: the skill, the loss, and the level of each output."""

    rows: float
    actual: Matrix
    expected: Matrix  # by the predictions themselves
    variance: Matrix  # of the difference, by chance
    slack: Matrix  # a difference that is no news, however many rows show it

    def plus(self, other: "Checks") -> "Checks":
        return Checks(self.rows + other.rows, *map(np.add, self[1:], other[1:]))

    def times(self, weight: float) -> "Checks":
        rows, actual, expected, variance, slack = self
        return Checks(
            weight * rows, weight * actual, weight * expected, weight**2 * variance, weight * slack
        )

    @property
    def z_scores(self) -> Matrix:
        error = np.sqrt(self.variance + self.slack**2)
        scores: Matrix = (self.actual - self.expected) / np.maximum(error, 1e-300)
        return scores


@dataclass(frozen=True, slots=True)
class Trend:
    """A retraining hands this on, so that a change too slow for one version to see adds up."""

    earlier: Profile
    recent: Counts  # of the rows that came after those, in the same bins
    checks: Checks | None  # of the recent rows, each by the version that had not yet learnt it
    suspicion: float  # the evidence, in nats, that the last labels are noise

    def state(self) -> State:
        earlier, checked = self.earlier.state(), self.checks and self.checks.rows
        config = earlier.config | {"checked": checked, "suspicion": self.suspicion}
        tensors = earlier.tensors | {"recent": self.recent}
        if self.checks:
            tensors["checks"] = np.array(self.checks[1:], np.float64)
        return State(config, tensors)

    @classmethod
    def from_state(cls, state: State) -> Self:
        config, tensors = state.config, state.tensors
        checks = Checks(config["checked"], *tensors["checks"]) if "checks" in tensors else None
        return cls(Profile.from_state(state), tensors["recent"], checks, config["suspicion"])
