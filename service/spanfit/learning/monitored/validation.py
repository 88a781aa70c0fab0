"""The default stopping rule: keep the network that does best on rows that it does not train on."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from spanfit.learning.monitored.monitor import goals_of
from spanfit.learning.monitored.stopping import (
    Criterion,
    Learner,
    MonitorMode,
    StoppingRule,
    TrainerResult,
)
from spanfit.learning.networks.base import SolvableNetwork
from spanfit.learning.problem import Check, Matrix, StoppedBy, Targets, Task
from spanfit.learning.reductions import mean_square
from spanfit.learning.solvers.early_stopping import EarlyStopping
from spanfit.learning.solvers.output_layer import solve_output
from spanfit.learning.solvers.ridge import choose_ridge, left_out_fit, with_bias

MOST_ROWS = 4000
FEWEST_ROWS = 50  # a smaller table can spare none, and is judged on its training rows
FEWEST_FOR_RIDGE = 20  # cross-validation would take a smaller table, such as AND's, for noise
MODEST_RHO = 2.0  # about 88% sure
MONITOR_ROWS = 10_000  # enough to compare solves by; the last one takes every row
LEAST_GAIN = 0.005  # a gain is this share of the loss, plus NEGLIGIBLE_LOSS
NEGLIGIBLE_LOSS = 1e-4
SOUND_LOSS = 0.9  # of a constant guess's, for a network to be worth keeping from a diverged run


@dataclass(frozen=True, slots=True)
class _Checkpoint:
    network: SolvableNetwork
    solved: bool


class Validation(StoppingRule):
    """Stops once training has run twice as long as its last gain took, and `grace` reviews more.

    Train on `inputs` and `targets`, which leave the validation rows out, and hold at most
    `most_rows`. The monitor's last solve takes every row.
    """

    one_row_in = 7
    least_reviews = 0

    def __init__(
        self,
        monitor: MonitorMode,
        inputs: Matrix,
        targets: Targets,
        rng: np.random.Generator,
        grace: int,
        most_rows: int | None = None,
    ) -> None:
        super().__init__(monitor)
        self._all = inputs, targets
        held, kept = _split(targets, self.one_row_in, rng)
        self._warnings = [_sampled(most_rows)] if most_rows and len(kept) > most_rows else []
        kept = kept[:most_rows]
        self.inputs, self.targets = inputs[kept], targets.take(kept)
        self._held_inputs, self._truth = inputs[held], targets.take(held).desired()
        self._stopping = EarlyStopping[_Checkpoint](grace, 2, LEAST_GAIN, NEGLIGIBLE_LOSS)

    @property
    def _best(self) -> _Checkpoint:
        assert self._stopping.best
        return self._stopping.best

    def review(self, learner: Learner, epoch: int, *, solve: bool) -> bool:
        network, monitor_loss = learner.network(), None
        trainer_loss = self._consider(network, solved=False)
        if solve and self.monitor != "off":
            monitor_loss = self._consider(self._solve_on_sample(network), solved=True)
        self.history.append(Check(epoch, trainer_loss, monitor_loss))
        self._stopping.end_check()
        return self._settled()

    def solve_once(self, learner: Learner) -> TrainerResult:
        if len(self.inputs) < FEWEST_FOR_RIDGE:
            return replace(Criterion(self.monitor, MODEST_RHO).solve_once(learner), warnings=[])
        return TrainerResult(self._solve(learner.network(), *self._all), "monitor", [])

    def conclude(self, learner: Learner, budget: str) -> TrainerResult:
        if not self._settled():
            improving = self._stopping.last_gain > 0.9 * len(self.history)
            advice = f"The network was still improving at `{budget}`. Raise it for a better one."
            return self._outcome("budget", [advice] if improving else [])
        return self._outcome("validation", [])

    def salvage(self) -> TrainerResult:
        constant = self._loss(np.broadcast_to(self._truth.mean(axis=0), self._truth.shape))
        learned = self._stopping.best and (self._best.solved or self._stopping.last_gain > 1)
        if not learned or self._stopping.best_loss >= SOUND_LOSS * constant:
            return super().salvage()
        warning = "Training diverged; this is the best network before that. Lower `learning_rate`."
        return self._outcome("validation", [warning])

    def _consider(self, network: SolvableNetwork, *, solved: bool) -> float:
        loss = self._loss(network.predict(self._held_inputs))
        # Two series, or a lucky early solve would end a run whose hidden layers still learn.
        self._stopping.offer(loss, _Checkpoint(network, solved), series=solved)
        return loss

    def _loss(self, outputs: Matrix) -> float:
        """Mean squared error for numbers, and otherwise log loss."""
        if self.targets.task is Task.REGRESSION:
            return mean_square(outputs - self._truth)
        if self.targets.task is Task.MULTILABEL:
            likelihoods = np.where(self._truth, outputs, 1 - outputs)
        else:
            likelihoods = outputs[self._truth > 0]
        return -float(np.log(np.maximum(likelihoods, 1e-6)).mean())

    def _settled(self) -> bool:
        stopping = self._stopping
        return stopping.perfect or (stopping.exhausted and stopping.checks >= self.least_reviews)

    def _outcome(self, stopped_by: StoppedBy, warnings: list[str]) -> TrainerResult:
        """The best hidden layers get a last solve. If it wins, it is repeated on every row."""
        warnings = warnings + self._warnings
        if self.monitor != "off" and not self._best.solved:
            self._consider(self._solve_on_sample(self._best.network), solved=True)
        if not self._best.solved:
            return TrainerResult(self._best.network, stopped_by, warnings)
        network = self._solve(self._best.network, *self._all)
        return TrainerResult(network, "budget" if stopped_by == "budget" else "monitor", warnings)

    def _solve_on_sample(self, network: SolvableNetwork) -> SolvableNetwork:
        sample = slice(MONITOR_ROWS)
        return self._solve(network, self.inputs[sample], self.targets.take(sample))

    def _solve(self, network: SolvableNetwork, inputs: Matrix, targets: Targets) -> SolvableNetwork:
        solve = _solve_calibrated if self.monitor == "paper" else solve_output
        features = network.features(inputs).astype(np.float64)
        sizes = np.maximum(features.std(axis=0), 1)  # or one large raw input sets the ridge for all
        features /= sizes
        if features.shape[1] <= len(features):
            weights = solve(features, targets)
        else:  # the solution lies in the span of the rows, which is the smaller problem
            basis, coordinates = np.linalg.qr(features.T)
            weights = solve(coordinates.T, targets)
            weights = np.vstack([basis @ weights[:-1], weights[-1]])
        return network.with_output(weights / np.append(sizes, 1)[:, None])


def _sampled(rows: int) -> str:
    return (
        f"To save time, the hidden units were trained on a sample of {rows:,} rows. 'auto' and "
        "'backprop' learn from every row, and so does `monitor: off`."
    )


def _solve_calibrated(features: Matrix, targets: Targets) -> Matrix:
    """The paper's least squares with a ridge, then a map from its scores to probabilities."""
    mean, desired = features.mean(axis=0), targets.desired()
    goals = desired if targets.task is Task.REGRESSION else goals_of(desired)
    ridge, _ = choose_ridge((features - mean).T, goals.T)
    weights, left_out = left_out_fit(with_bias(features - mean), goals, ridge)
    weights[-1] -= mean @ weights[:-1]
    if targets.task is Task.REGRESSION:
        return weights
    calibration = solve_output(left_out, targets)
    calibrated: Matrix = weights @ calibration[:-1]
    calibrated[-1] += calibration[-1]
    return calibrated


def _split(
    targets: Targets, one_in: int, rng: np.random.Generator
) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Validation rows and training rows, shuffled. Each class is shared out in proportion."""
    rows = rng.permutation(len(targets.values))
    if len(rows) < FEWEST_ROWS:
        return rows, rows
    by_class = np.arange(len(rows))
    eligible = np.ones(len(rows), bool)
    if targets.task is Task.CLASSIFICATION:
        by_class = np.argsort(targets.values[rows], kind="stable")
        eligible[np.unique(targets.values[rows], return_index=True)[1]] = False
    stride = max(one_in, len(rows) // MOST_ROWS)
    held = np.zeros(len(rows), bool)
    held[by_class[1::stride]] = True
    held &= eligible  # every class keeps a training row
    return (rows[held], rows[~held]) if held.any() else (rows, rows)
