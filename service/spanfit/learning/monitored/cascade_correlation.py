"""Cascade-correlation (Fahlman and Lebiere): grow one frozen hidden unit at a time."""

from dataclasses import dataclass

import numpy as np

from spanfit.learning.monitored.output_units import OutputUnits, meets_criterion
from spanfit.learning.monitored.step_rules import Quickprop, diverged
from spanfit.learning.monitored.stopping import Criterion, StoppingRule, TrainerResult
from spanfit.learning.networks.cascade import CascadeNetwork
from spanfit.learning.networks.layers import Layer
from spanfit.learning.problem import Matrix, Progress
from spanfit.learning.reductions import mean_square

MAX_GROWTH = 2.0
PATIENCE = 8
PHASE_EPOCHS = 200
OUTPUT_CHANGE = 0.01  # a phase ends once PATIENCE epochs have changed its measure by less
CANDIDATE_CHANGE = 0.03
FIRST_WEIGHT = 3.0
SIGMOID_RATE = 16  # times a linear output's, since a sigmoid's slope is at most a quarter


@dataclass(slots=True)
class _Patience:
    threshold: float
    _mark: float = 0.0
    _waited: int = 0

    def exhausted(self, measure: float) -> bool:
        self._waited += 1
        if abs(measure - self._mark) > self.threshold * self._mark:
            self._mark, self._waited = measure, 0
        return self._waited >= PATIENCE


class Cascade:
    """A cascade in training. Its units are frozen, so their signals are computed once."""

    def __init__(self, inputs: Matrix, units: OutputUnits, max_hidden: int) -> None:
        rows, self._inputs = inputs.shape
        self.units = units
        self.hidden = self.epochs = self.steps = 0
        self._signals = np.empty((self._inputs + max_hidden + 1, rows), np.float32)
        self._signals[: self._inputs], self._signals[self._inputs] = inputs.T, 1
        self._incoming = np.zeros((max_hidden, len(self._signals)), np.float32)  # bias last
        self.output: Matrix = np.zeros((self._inputs + 1, len(units)), np.float32)

    def features(self) -> Matrix:
        return self._signals[: len(self.output)]

    def errors(self) -> Matrix:
        return self.units.respond(self.output, self.features()) - self.units.desired

    def network(self, output: Matrix | None = None) -> CascadeNetwork:
        incoming, inputs = self._incoming[: self.hidden], self._inputs
        direct = Layer(incoming[:, :inputs].T.copy(), incoming[:, -1].copy(), "linear")
        lateral = incoming[:, inputs : inputs + self.hidden].copy()
        return CascadeNetwork(
            self.units.layer(self.output if output is None else output), direct, lateral
        )

    def train_outputs(self, rate: float | None, *, until_criterion: bool) -> None:
        features, units = self.features(), self.units
        rate = rate or (1 if units.linear else SIGMOID_RATE) / _power(features)
        step, patience = Quickprop(rate, MAX_GROWTH), _Patience(OUTPUT_CHANGE)
        for _ in range(PHASE_EPOCHS):
            self.epochs += 1
            outputs = units.respond(self.output, features)
            errors = outputs - units.desired
            if patience.exhausted(mean_square(errors)) or (
                until_criterion and meets_criterion(errors)
            ):
                break
            gradient = np.dot(features, units.deltas(outputs, errors).T)
            step.update(self.output, gradient, features.shape[1])
            self.steps += 1

    def add_unit(self, candidates: int, rng: np.random.Generator) -> None:
        """Train a pool of candidates to covary with the remaining error, and freeze the best."""
        features, residual = self.features(), self._residual()
        power = _power(features)
        reach = (3 / power) ** 0.5  # for net inputs of variance 1
        pool = rng.uniform(-reach, reach, (candidates, len(features))).astype(np.float32)
        step, patience = Quickprop(1 / power, MAX_GROWTH, decay=0), _Patience(CANDIDATE_CHANGE)
        for remaining in reversed(range(PHASE_EPOCHS)):
            self.epochs += 1
            values, covariances, ascent = score_candidates(pool, features, residual)
            scores = np.abs(covariances).sum(axis=1)
            if not remaining or patience.exhausted(float(scores.max())):
                break
            step.update(pool, -ascent, 1)
            self.steps += 1
        best = scores.argmax()
        self._install(pool[best], values[best], covariances[best])

    def _residual(self) -> Matrix:
        """Centred, and divided by its own sum of squares so that scores keep their size."""
        outputs = self.units.respond(self.output, self.features())
        deltas = self.units.deltas(outputs, outputs - self.units.desired)
        centred: Matrix = deltas - deltas.mean(axis=1, keepdims=True)
        return centred / (float(np.vdot(deltas, deltas)) or 1)

    def _install(self, weights: Matrix, values: Matrix, covariances: Matrix) -> None:
        place = len(weights) - 1  # where the bias was; it moves along to stay last
        self._signals[place], self._signals[place + 1] = values, 1
        self._incoming[self.hidden, :place], self._incoming[self.hidden, -1] = (
            weights[:-1],
            weights[-1],
        )
        # Fahlman's first guess, bounded, since the score grows without limit as the error vanishes.
        # For a linear output any guess could undo a fit that is already close.
        first = 0 if self.units.linear else -covariances.clip(-FIRST_WEIGHT, FIRST_WEIGHT)
        self.output = np.insert(self.output, place, first, axis=0)
        self.hidden += 1


def _power(features: Matrix) -> float:
    """A row's mean squared length. Curvature grows with it, so rates must shrink with it."""
    return mean_square(features) * len(features)


def score_candidates(
    pool: Matrix, features: Matrix, residual: Matrix
) -> tuple[Matrix, Matrix, Matrix]:
    """The candidates' values, their covariance with each centred residual, and the gradient of S.

    S, a candidate's score, is the sum over outputs of the size of that covariance.
    """
    values = np.tanh(np.dot(pool, features))
    covariances = np.dot(values, residual.T)
    deltas = np.dot(np.sign(covariances), residual)
    deltas *= 1 - np.square(values)
    return values, covariances, np.dot(deltas, features.T)


@np.errstate(over="ignore", invalid="ignore")  # a run that overflows is caught below
def train_cascade(
    cascade: Cascade,
    rule: StoppingRule,
    rng: np.random.Generator,
    progress: Progress,
    *,
    max_hidden: int,
    candidates: int,
    rate: float | None,
) -> TrainerResult:
    """Hidden signals are frozen in an output phase, so the monitor solves once, at its start."""
    while True:
        if rule.monitor != "off" and rule.review(cascade, cascade.epochs + 1, solve=True):
            cascade.epochs += 1
            break
        cascade.train_outputs(rate, until_criterion=isinstance(rule, Criterion))
        if diverged(cascade.output):
            return rule.salvage()
        if rule.review(cascade, cascade.epochs, solve=False) or cascade.hidden == max_hidden:
            break
        cascade.add_unit(candidates, rng)
        progress(cascade.hidden / max_hidden)
    return rule.conclude(cascade, "max_hidden")
