"""When training stops, and with which output layer: the trainer's own or the monitor's."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Literal, Protocol

import numpy as np
from numpy.typing import DTypeLike

from spanfit.learning.monitored.monitor import goals_of, solve_paper, solve_relaxed
from spanfit.learning.monitored.output_units import TOLERANCE, OutputUnits, meets_criterion
from spanfit.learning.networks.base import SolvableNetwork
from spanfit.learning.problem import Check, Matrix, StoppedBy, TrainingError
from spanfit.learning.reductions import mean_square

MonitorMode = Literal["off", "paper", "relaxed"]

LEAST_NET_INPUT = float(np.log((1 - TOLERANCE) / TOLERANCE))  # where the sigmoid reaches 0.6
ROWS_PER_WEIGHT = 4  # a solve fits two rows of any labels per weight (Cover), and more of real ones
MISTAKES_PER_WEIGHT = 0.25  # what a solve can mend of the trainer's mistakes
LATE_EPOCH = 64  # by now solves are a small part of the time, and the trainer may be stuck


class Learner(Protocol):
    """A network in training, as a stopping rule sees it."""

    units: OutputUnits

    def features(self) -> Matrix:
        """(features + 1) x training rows: what feeds the output layer."""

    def errors(self) -> Matrix:
        """Outputs x training rows."""

    def network(self, output: Matrix | None = None) -> SolvableNetwork:
        """A copy of the network as it is now, or with other output weights."""


@dataclass(frozen=True, slots=True)
class TrainerResult:
    network: SolvableNetwork
    stopped_by: StoppedBy
    warnings: list[str]


class StoppingRule(ABC):
    def __init__(self, monitor: MonitorMode) -> None:
        self.monitor = monitor
        self.history: list[Check] = []

    def is_due(self, learner: Learner, epoch: int) -> bool:
        """The monitor's own timetable: epochs 1, 2, 4, 8 and so on."""
        return self.monitor != "off" and epoch.bit_count() == 1

    def decay(self, epoch: int) -> float:
        """The weight decay to train this epoch with."""
        return 0.0

    @abstractmethod
    def review(self, learner: Learner, epoch: int, *, solve: bool) -> bool:
        """Whether to stop, given the trainer's weights and, if `solve`, the monitor's."""

    @abstractmethod
    def solve_once(self, learner: Learner) -> TrainerResult:
        """The paper's section 2: with no hidden layer, one solve is all there is to do."""

    @abstractmethod
    def conclude(self, learner: Learner, budget: str) -> TrainerResult:
        """The result. `budget` names the option that would have let training go on."""

    def salvage(self) -> TrainerResult:
        """The result of a run that diverged."""
        raise TrainingError(
            "Training diverged: the weights grew without bound. Lower `learning_rate`, and leave "
            "`scale` on."
        )


class Criterion(StoppingRule):
    """The paper's rule: stop once every training output meets the 40-20-40 criterion."""

    def __init__(self, monitor: MonitorMode, rho: float) -> None:
        super().__init__(monitor)
        self._rho = rho
        self._outcome: TrainerResult | None = None

    def is_due(self, learner: Learner, epoch: int) -> bool:
        """A solve costs many epochs, so an early one needs a fair chance of passing."""
        if not super().is_due(learner, epoch):
            return False
        columns, rows = learner.features().shape
        if epoch >= LATE_EPOCH or rows <= ROWS_PER_WEIGHT * columns or learner.units.linear:
            return True
        wrong = np.count_nonzero(np.abs(learner.errors()) > 0.5) / len(learner.units)
        return bool(wrong <= MISTAKES_PER_WEIGHT * columns)

    def review(self, learner: Learner, epoch: int, *, solve: bool) -> bool:
        solve = solve and self.monitor != "off"
        trainer_loss = monitor_loss = None
        if epoch > 1 or not solve:  # an output layer that was never trained is no rival to a solve
            trainer_loss = self._consider(learner, None, learner.errors())
        if solve and not self._outcome:
            # Binary outputs pass or fail, so single precision can at worst miss a pass.
            precision = np.float64 if learner.units.linear else np.float32
            monitor_loss = self._consider(learner, *self._solve(learner, precision))
        self.history.append(Check(epoch, trainer_loss, monitor_loss))
        return self._outcome is not None

    def solve_once(self, learner: Learner) -> TrainerResult:
        weights, errors = self._solve(learner, np.float64)
        self.history.append(Check(0, None, mean_square(errors)))
        warnings = [] if meets_criterion(errors) else [_unmet(errors, "Add a `hidden` layer")]
        return TrainerResult(learner.network(weights), "monitor", warnings)

    def conclude(self, learner: Learner, budget: str) -> TrainerResult:
        if self._outcome:
            return self._outcome
        return TrainerResult(
            learner.network(), "budget", [_unmet(learner.errors(), f"Raise `{budget}`")]
        )

    def _consider(self, learner: Learner, solved: Matrix | None, errors: Matrix) -> float:
        if meets_criterion(errors):
            stopped_by: StoppedBy = "criterion" if solved is None else "monitor"
            self._outcome = TrainerResult(learner.network(solved), stopped_by, [])
        return mean_square(errors)

    def _solve(self, learner: Learner, precision: DTypeLike) -> tuple[Matrix, Matrix]:
        """The monitor's weights, and their errors in the precision that they will be served in."""
        features, units = learner.features(), learner.units
        design, desired = features.T.astype(precision, copy=False), units.desired.T
        if units.linear:
            weights = solve_paper(design, desired)
        elif self.monitor == "paper":
            weights = solve_paper(design, goals_of(desired, self._rho))
        else:
            enough = 1.05 * LEAST_NET_INPUT / self._rho  # with room for rounding
            weights = solve_relaxed(design, goals_of(desired, self._rho), enough)
        weights = weights.astype(features.dtype, copy=False)
        return weights, units.respond(weights, features) - units.desired


def _unmet(errors: Matrix, remedy: str) -> str:
    missed = int((np.abs(errors) >= TOLERANCE).any(axis=0).sum())
    return (
        f"The 40-20-40 criterion was not met: {missed:,} of {errors.shape[1]:,} training rows miss "
        f"it. {remedy}, or use `stop: validation`, which suits noisy data."
    )
