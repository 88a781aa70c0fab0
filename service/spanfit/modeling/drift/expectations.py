"""Labels beside what a version's own predictions lead one to expect of them.

With labels y, predictions p and the constant guess c, two sums tell most of what can go wrong:

- The skill, sum d (y - c), where d rises with p and has a mean of 0. Sound labels give about
  sum d (p - c). Labels that are shuffled or stuck give 0, however rare a class is.
- The level, sum y, of which sum p is expected.

Both need only the rows themselves, so they are as sharp for a version with a small holdout.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from spanfit.learning.networks.base import Outputs
from spanfit.learning.problem import Index, Matrix, Task
from spanfit.modeling.artifact.summary import Metrics
from spanfit.modeling.artifact.trend import Calibration, Checks
from spanfit.modeling.artifact.version import TrainedVersion, scored_rows
from spanfit.modeling.evaluation.metrics import constant_outputs, losses, measure
from spanfit.modeling.evaluation.paired import PairedLosses
from spanfit.modeling.evaluation.version_on_data import VersionOnData
from spanfit.modeling.features.labels import Labels, Truth

# Each of these is the slack of a check. It takes about three times as much to fail it.
SKILL_SLACK = 0.035  # of the expected skill
LOSS_SLACK = 0.08  # of the holdout's loss
LEVEL_SLACK = 0.1  # standard deviations of the predictions or of their errors, whichever is less
CHANCE_BIAS = 2.0  # standard errors


class Skill(NamedTuple):
    actual: float
    expected: float
    variance: float  # if the predictions hold
    variance_without: float  # if they say nothing


@dataclass(frozen=True)
class Outcomes:
    """Some rows' predictions and labels."""

    labels: Labels
    outputs: Outputs
    truth: Truth
    weights: Matrix | None

    @classmethod
    def of(cls, bound: VersionOnData, rows: Index) -> Self:
        predictor = bound.version.predictor
        rows = scored_rows(predictor, rows)
        return cls(predictor.labels, bound.outputs(rows), bound.truth(rows), bound.weights(rows))

    def __len__(self) -> int:
        return len(self.truth)

    def take(self, rows: Index) -> "Outcomes":
        weights = None if self.weights is None else self.weights[rows]
        return Outcomes(self.labels, self.outputs.take(rows), self.truth[rows], weights)

    @cached_property
    def losses(self) -> Matrix:
        return losses(self.labels, self.outputs, self.truth, self.weights)

    @property
    def metrics(self) -> Metrics:
        return measure(self.labels, self.outputs, self.truth, self.weights)

    @property
    def against_constant(self) -> PairedLosses:
        constant = constant_outputs(self.labels, len(self))
        return PairedLosses(self.losses, losses(self.labels, constant, self.truth, self.weights))

    @property
    def association(self) -> float:
        """In standard errors, how clearly labels rise with the predictions, at whatever level."""
        labels, contrast = (each - each.mean(axis=0) for each in (self._actual, self._contrast))
        spread = float((contrast**2).sum(axis=0) @ (labels**2).mean(axis=0)) ** 0.5
        return float((contrast * labels).sum()) / spread if spread > 1e-9 else 0.0

    def skill(self, noise: float | None) -> Skill:
        """`noise` is the squared error to expect of a number, in the labels' spreads."""
        contrast, squares = self._contrast, self._contrast**2
        seen = ((contrast * (self._actual - self._predicted)).sum(axis=1) ** 2).sum()
        constant = self._variances(self._constant, 1.0)
        return Skill(
            float((contrast * (self._actual - self._constant)).sum()),
            float((contrast * (self._predicted - self._constant)).sum()),
            float(max(seen, (squares * self._variances(self._predicted, noise)).sum())),
            float((squares * constant).sum()),
        )

    def calibration(self) -> Calibration:
        """From a holdout: its slope, weighed against the prior, and its bias beyond chance."""
        prior, skill = Calibration(), self.skill(float(self.losses.mean()))
        variance = skill.variance + 1e-12
        precision = skill.expected**2 / variance + prior.slope_error**-2
        slope = (skill.actual * skill.expected / variance + prior.slope_error**-2) / precision
        errors = self._weights * (self._actual - self._predicted)
        bias = (errors.mean(axis=0) ** 2).sum() / max((errors**2).mean(axis=0).sum(), 1e-12)
        beyond_chance = max(float(bias) - CHANCE_BIAS**2 / len(self), 0) ** 0.5
        return Calibration(slope, precision**-0.5, beyond_chance)

    def checks(self, version: TrainedVersion) -> Checks:
        known, score, rows = version.fingerprint.calibration, version.fingerprint.score, len(self)
        noise = score.mean if score else None
        skill, loss = self.skill(noise), np.zeros(4)
        slack = skill.expected * np.hypot(known.slope_error, SKILL_SLACK)
        if score:
            # A small holdout that happened to have no bad row understates its own error.
            spread, held = self.losses.std(), version.summary.metrics.rows
            error = np.hypot(max(score.error, spread / held**0.5), LOSS_SLACK * score.mean)
            loss = rows * np.array([self.losses.mean(), score.mean, spread**2, error])
        of_skill = [skill.actual, min(known.slope, 1) * skill.expected, skill.variance, slack]
        return Checks(rows, *np.column_stack([of_skill, loss, self._levels(version, noise)]))

    def _levels(self, version: TrainedVersion, noise: float | None) -> Matrix:
        weights, errors = self._weights, self._actual - self._predicted
        expected = (weights**2 * self._variances(self._predicted, noise)).mean(axis=0)
        variance = np.maximum(expected, (weights * errors).var(axis=0))
        explained = ((self._predicted - self._constant) ** 2).mean(axis=0)
        bias = version.fingerprint.calibration.bias**2 + 1 / version.summary.training.rows
        slack = np.sqrt(bias * variance + LEVEL_SLACK**2 * np.minimum(explained, variance))
        means = [(weights * each).mean(axis=0) for each in (self._actual, self._predicted)]
        sums: Matrix = len(self) * np.array([*means, variance, slack])
        return sums

    def _variances(self, predicted: Matrix, noise: float | None) -> Matrix:
        if self.labels.task is Task.REGRESSION:
            return np.full_like(predicted, noise or 0)
        return predicted * (1 - predicted)

    @cached_property
    def _contrast(self) -> Matrix:
        """A root, or a few extreme predictions would decide. One row is set against c."""
        distance = self._predicted - self._constant
        roots: Matrix = np.copysign(np.sqrt(np.abs(distance)), distance)
        centre: Matrix = (self._weights * roots).sum(axis=0) / (self._weights.sum() + 1)
        return self._weights * (roots - centre)

    @cached_property
    def _actual(self) -> Matrix:
        if self.labels.task is Task.CLASSIFICATION:
            return self._scaled(self.truth[:, None] == np.arange(self.labels.outputs))
        return self._scaled(self.truth)

    @cached_property
    def _predicted(self) -> Matrix:
        return self._scaled(self.outputs.values)

    @cached_property
    def _constant(self) -> Matrix:
        return self._scaled(self.labels.constant[None])

    @cached_property
    def _weights(self) -> Matrix:
        return np.ones((len(self), 1)) if self.weights is None else self.weights[:, None]

    def _scaled(self, values: Matrix) -> Matrix:
        """A column for each of `checked_outputs`, numbers in units of their spread."""
        values = values[:, checked_outputs(self.labels)].astype(float)
        return values / self.labels.spread if self.labels.task is Task.REGRESSION else values


def checked_outputs(labels: Labels) -> slice:
    """Of two classes, one tells all."""
    at = labels.positive
    return slice(None) if at is None else slice(at, at + 1)
