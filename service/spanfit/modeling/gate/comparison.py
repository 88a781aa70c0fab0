"""The evidence that the gate weighs: losses, row by row, on rows that a version has not learnt."""

from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import Self

import numpy as np

from spanfit.learning.networks.base import Outputs
from spanfit.learning.problem import Index, Mask, Matrix, Task
from spanfit.modeling.artifact.version import TrainedVersion
from spanfit.modeling.evaluation.metrics import constant_outputs, losses, mistakes
from spanfit.modeling.evaluation.paired import PairedLosses
from spanfit.modeling.evaluation.version_on_data import VersionOnData
from spanfit.modeling.features.labels import Labels, Truth
from spanfit.modeling.features.selected_rows import subsample
from spanfit.modeling.gate.cross_validation import cross_validate
from spanfit.modeling.training.candidate import Candidate

FEWEST_ROWS = 20  # to compare anything on
MOST_NEW_ROWS = 1_000  # that the champion is tried on; more would tell nothing more


@dataclass(frozen=True)
class Comparison:
    challenger: VersionOnData
    champion: VersionOnData | None  # None if it cannot read these rows
    metric: str
    rows: Index  # on which the challenger has honest outputs
    outputs: Outputs
    cross_validated: bool
    labels: Labels  # with the constant guess of the challenger's training rows

    @classmethod
    def of(cls, candidate: Candidate, champion: TrainedVersion, *, thorough: bool) -> Self | None:
        """None if the candidate has no holdout, and cross-validation was not wanted."""
        data, metric = candidate.training.data, _metric(candidate.version, champion)
        own, rival = VersionOnData(candidate.version, data), VersionOnData(champion, data)
        labels = candidate.version.holdout_model.labels
        other = None if rival.unreadable() else rival
        if len(candidate.training.holdout) >= FEWEST_ROWS:
            return cls(own, other, metric, candidate.scored, candidate.outputs, False, labels)
        return (
            cls(own, other, metric, *cross_validate(candidate), True, labels) if thorough else None
        )

    @property
    def ordered(self) -> bool:
        return self.challenger.version.spec.order_by is not None and not self.cross_validated

    @cached_property
    def truth(self) -> Truth:
        return self.challenger.truth(self.rows)

    @cached_property
    def against_constant(self) -> PairedLosses:
        return PairedLosses(
            self._losses(self.rows, self.outputs, self.truth), self._constant_losses(self.rows)
        )

    def errs_less_than_constant(self) -> bool:
        """On a few dozen rows, a network may have real skill and still a poor log loss."""
        labels, truth = self.labels, self.truth
        if not self.cross_validated or labels.task is Task.REGRESSION:
            return False
        constant = mistakes(labels.task, constant_outputs(labels, len(truth)), truth)
        return PairedLosses(mistakes(labels.task, self.outputs, truth), constant).t_statistic > 1

    @cached_property
    def shared(self) -> Mask:
        """Which of the rows the champion has not learnt from either."""
        if self.champion is None:
            return np.zeros(len(self.rows), bool)
        return self.champion.unseen(self.rows)

    @cached_property
    def against_champion(self) -> PairedLosses | None:
        rows = self.rows[self.shared]
        if self.champion is None or len(rows) < FEWEST_ROWS:
            return None
        other = self._losses(rows, self.champion.outputs(rows), self.champion.truth(rows))
        return PairedLosses(self.against_constant.own[self.shared], other)

    @cached_property
    def new_rows(self) -> Index:
        """The labelled rows that arrived since the champion was trained, held out or not."""
        rows = self.challenger.labelled
        return rows if self.champion is None else rows[self.champion.new[rows]]

    def champion_on_new_rows(self) -> tuple[PairedLosses, PairedLosses] | None:
        """Against the constant guess, and against itself with those rows' labels shuffled."""
        if self.champion is None:
            return None
        rows, labels = self.new_rows, self.champion.version.predictor.labels
        if labels.task is Task.CLASSIFICATION:  # missing a new class says nothing about the labels
            rows = rows[self.champion.truth(rows) < labels.outputs]
        if len(rows := subsample(rows, MOST_NEW_ROWS)) < FEWEST_ROWS:
            return None
        outputs, truth = self.champion.outputs(rows), self.champion.truth(rows)
        association = self.against_shuffled(rows, outputs, truth)
        constant = self._constant_losses(rows)
        return PairedLosses(association.own, constant), association

    def challenger_on_new_rows(self) -> PairedLosses:
        """Against the constant guess."""
        return self.against_constant.take(np.isin(self.rows, self.new_rows))

    def stuck_features(self) -> list[str]:
        """Those that now hold one value, or none, which was unusual in the champion's rows."""
        if self.champion is None:
            return []
        now = self.challenger.version.fingerprint.profile.counts
        names = self.challenger.version.predictor.schema.block_names
        constant = set(compress(names, now.max(axis=1) == now.sum(axis=1)))
        if not constant:
            return []
        schema, profile = (
            self.champion.version.predictor.schema,
            self.champion.version.fingerprint.profile,
        )
        bins = profile.count(self.champion.cells(self.rows[:1]))
        unusual = 2 * (bins * profile.counts).sum(axis=1) < profile.counts.sum(axis=1)
        return [name for name in compress(schema.block_names, unusual) if name in constant]

    def against_shuffled(self, rows: Index, outputs: Outputs, truth: Truth) -> PairedLosses:
        """Outputs that are correlated with the labels win here, even at a wrong level."""
        shuffled = np.random.default_rng(0).permutation(truth)
        return PairedLosses(
            self._losses(rows, outputs, truth), self._losses(rows, outputs, shuffled)
        )

    def score(self, row_losses: Matrix) -> float:
        mean = float(row_losses.mean())
        return float(mean**0.5) if self.metric.endswith("rmse") else mean

    def _constant_losses(self, rows: Index) -> Matrix:
        constant = constant_outputs(self.labels, len(rows))
        return self._losses(rows, constant, self.challenger.truth(rows))

    def _losses(self, rows: Index, outputs: Outputs, truth: Truth) -> Matrix:
        """By the challenger's weights, for both versions."""
        labels, weights = self.labels, 1.0 if self._weights is None else self._weights[rows]
        if self.metric == "error_rate":
            return weights * mistakes(labels.task, outputs, truth)
        units = labels.spread[0] ** 2 if self.metric == "rmse" else 1.0
        scaled: Matrix = weights * units * losses(labels, outputs, truth, None)
        return scaled

    @cached_property
    def _weights(self) -> Matrix | None:
        """For every row, with a mean of 1 over those that are scored."""
        weights = self.challenger.weights(np.arange(len(self.challenger.data)))
        return None if weights is None else weights / weights[self.rows].mean()


def _metric(challenger: TrainedVersion, champion: TrainedVersion) -> str:
    if challenger.predictor.task is Task.REGRESSION:
        return "rmse" if len(challenger.spec.targets) == 1 else "scaled_rmse"
    abstains = challenger.spec.learner.abstains or champion.spec.learner.abstains
    return "error_rate" if abstains else "log_loss"
