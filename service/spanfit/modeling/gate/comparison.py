"""The evidence that the gate weighs: losses, row by row, on rows that a version has not learnt."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from operator import attrgetter
from typing import NamedTuple, Self

import numpy as np

from spanfit.errors import InvalidError
from spanfit.learning.networks.base import Outputs
from spanfit.learning.problem import Index, Mask, Matrix
from spanfit.modeling.artifact.version import TrainedVersion
from spanfit.modeling.drift.expectations import Outcomes
from spanfit.modeling.evaluation import criteria
from spanfit.modeling.evaluation.metrics import constant_outputs, for_constant_guess
from spanfit.modeling.evaluation.paired import PairedLosses
from spanfit.modeling.evaluation.version_on_data import VersionOnData
from spanfit.modeling.features.labels import Labels, Truth
from spanfit.modeling.gate.cross_validation import ENOUGH_ROWS, cross_validate
from spanfit.modeling.spec import Retrain
from spanfit.modeling.training.candidate import Candidate, train_in_full
from spanfit.modeling.training.training_set import prepare

FEWEST_ROWS = 20  # to compare anything on
# With the features, these decide how a version learns. The others say from which rows.
_LEARNING = attrgetter("algorithm", "options", "types", "weight", "costs")
_SPLIT = attrgetter("order_by", "key")
_ROWS = {"dataset", "revision", "window", "holdout", "order_by", "key"}


class Rival(NamedTuple):
    """What the challenger is set against, on those of its rows that are `shared`."""

    shared: Mask
    labels: Labels
    outputs: Outputs
    truth: Truth


@dataclass(frozen=True)
class Comparison:
    candidate: Candidate
    challenger: VersionOnData
    champion: VersionOnData | None  # None if it cannot read these rows
    metric: str
    rows: Index  # on which the challenger has honest outputs
    outputs: Outputs
    cross_validated: bool
    is_retraining: bool  # it learns as the champion did
    rival: Rival | None = None

    @classmethod
    def of(cls, candidate: Candidate, champion: TrainedVersion, *, thorough: bool) -> Self | None:
        """None if the candidate has no holdout, and cross-validation was not wanted."""
        data, metric = candidate.training.data, criteria.metric_for(candidate.version, champion)
        own, bound = VersionOnData(candidate.version, data), candidate.training.beside(champion)
        other = None if bound.unreadable() else bound
        is_held = len(candidate.training.holdout) >= FEWEST_ROWS
        if not (is_held or thorough):
            return None
        rows, outputs = _honest_outputs(candidate)
        is_retraining = _learns_alike(candidate, champion)
        rival = _champion(other, own, rows) if other else None
        if other and thorough and not (rival or is_retraining):
            rival = _stand_in(champion, candidate, rows)
        return cls(candidate, own, other, metric, rows, outputs, not is_held, is_retraining, rival)

    def by_cost(self) -> Self | None:
        """If the challenger has costs, and both mean the same class by `positive`."""
        if not (self.labels.costs and self.rival):
            return None
        positive = self.rival.labels.positive_class
        return replace(self, metric="cost") if positive == self.labels.positive_class else None

    def on_more_rows(self) -> Self:
        """A small table's holdout has too few of the new rows to show that they can be learnt."""
        if self.cross_validated or len(self.challenger.labelled) > ENOUGH_ROWS:
            return self
        rows, outputs = cross_validate(self.candidate)
        return replace(self, rows=rows, outputs=outputs, cross_validated=True, rival=None)

    @property
    def labels(self) -> Labels:
        """With the constant guess of the challenger's training rows."""
        return self.candidate.labels

    @property
    def ordered(self) -> bool:
        return self.challenger.version.spec.order_by is not None and not self.cross_validated

    @cached_property
    def truth(self) -> Truth:
        return self.challenger.truth(self.rows)

    @cached_property
    def against_constant(self) -> PairedLosses:
        labels, constant = self.labels, constant_outputs(self.labels, len(self.rows))
        return PairedLosses(
            self._losses(labels, self.rows, self.outputs, self.truth),
            self._losses(for_constant_guess(labels), self.rows, constant, self.truth),
        )

    def association(self, rows: Index) -> float:
        """How clearly the challenger follows these rows' labels, where it was scored on them."""
        if not len(places := np.flatnonzero(np.isin(self.rows, rows))):
            return 0.0
        return Outcomes(self.labels, self.outputs, self.truth, None).take(places).association

    @property
    def shared(self) -> Mask:
        """The rows that both are scored on, or without a rival all."""
        return self.rival.shared if self.rival else np.ones(len(self.rows), bool)

    @cached_property
    def against_champion(self) -> PairedLosses | None:
        if self.rival is None:
            return None
        shared, labels, outputs, truth = self.rival
        labels = labels if self.metric == "cost" else self.labels
        other = self._losses(labels, self.rows[shared], outputs, truth)
        return PairedLosses(self.against_constant.own[shared], other)

    @cached_property
    def new_rows(self) -> int:
        """How many labelled rows have arrived or changed since the champion was trained."""
        rows = self.challenger.labelled
        new = rows if self.champion is None else rows[self.champion.new[rows]]
        return self.challenger.data.count(new)

    @property
    def new_share(self) -> float:
        return self.new_rows / self.challenger.data.count(self.challenger.labelled)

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

    def score(self, row_losses: Matrix) -> float:
        mean = float(row_losses.mean())
        return float(mean**0.5) if self.metric.endswith("rmse") else mean

    def _losses(self, labels: Labels, rows: Index, outputs: Outputs, truth: Truth) -> Matrix:
        """By the challenger's weights and costs, for both versions."""
        weights = None if self._weights is None else self._weights[rows]
        return criteria.row_losses(self.metric, self.labels.costs, labels, outputs, truth, weights)

    @cached_property
    def _weights(self) -> Matrix | None:
        """For every row, with a mean of 1 over those that are scored."""
        weights = self.challenger.weights(np.arange(len(self.challenger.data)))
        return None if weights is None else weights / weights[self.rows].mean()


def _honest_outputs(candidate: Candidate) -> tuple[Index, Outputs]:
    if len(candidate.training.holdout) >= FEWEST_ROWS:
        return candidate.scored, candidate.outputs
    return cross_validate(candidate)


def _champion(champion: VersionOnData, challenger: VersionOnData, rows: Index) -> Rival | None:
    """On the rows that it has not learnt from either, if those are enough."""
    shared = champion.unseen(rows)
    if _SPLIT(champion.version.spec) != _SPLIT(challenger.version.spec):
        shared &= champion.new[rows]  # it may have learnt the neighbours of its own holdout
    if len(rows := rows[shared]) < FEWEST_ROWS:
        return None
    labels = champion.version.predictor.labels
    return Rival(shared, labels, champion.outputs(rows), champion.truth(rows))


def _stand_in(champion: TrainedVersion, candidate: Candidate, rows: Index) -> Rival | None:
    """The champion's spec, trained on the challenger's rows and scored as the challenger was."""
    own, spec = candidate.training, champion.summary.repeated_on_same_features(Retrain())
    request = {name: value for name, value in spec.items() if name not in _ROWS}
    request |= {name: value for name, value in own.request.items() if name in _ROWS}
    try:
        training = prepare(own.source, request, champion, retrain=False)
        stand_in = train_in_full(training, "", lambda _: None, 0)
        scored, outputs = _honest_outputs(stand_in)
    except InvalidError:  # it does not suit these rows
        return None
    places, wanted = training.data.places[scored], own.data.places[rows]
    if np.count_nonzero(shared := np.isin(wanted, places)) < FEWEST_ROWS:
        return None
    order = places.argsort()
    at = order[places.searchsorted(wanted[shared], sorter=order)]
    labels = stand_in.labels
    return Rival(shared, labels, outputs.take(at), training.truth(scored[at], labels))


def _learns_alike(candidate: Candidate, champion: TrainedVersion) -> bool:
    """The same request may come to other features on other rows, and another to the same."""
    own, other = candidate.version.summary, champion.summary
    columns = {column.name for column in candidate.training.source.columns}
    asked = [
        (request.get("features"), set(request.get("ignore", ())) & columns)
        for request in (own.requested_spec, other.requested_spec)
    ]
    has_same_features = asked[0] == asked[1] or set(own.features) == set(other.features)
    return has_same_features and _LEARNING(own.spec) == _LEARNING(other.spec)
