"""Whether the rows that have lately arrived still look like those that a version learnt."""

from dataclasses import dataclass, replace
from functools import cached_property
from math import log

import numpy as np

from spanfit.learning.problem import Index, Task
from spanfit.modeling.artifact.profile import Counts, Profile
from spanfit.modeling.artifact.summary import Metrics, Record
from spanfit.modeling.artifact.trend import LEVELS, LOSS, SKILL, Checks, Trend
from spanfit.modeling.artifact.version import TrainedVersion
from spanfit.modeling.drift.expectations import Outcomes, checked_outputs
from spanfit.modeling.drift.shifts import FEWEST_ROWS, FeatureShift, shifts
from spanfit.modeling.evaluation.version_on_data import VersionOnData
from spanfit.modeling.evaluation.wording import distinct_figures, listed
from spanfit.modeling.features.selected_rows import subsample
from spanfit.tables.cells import Cells
from spanfit.tables.table import Table

MOST_ROWS = 20_000  # that are looked at; more would tell nothing more
CLEARLY = 2.75  # standard errors
LEANING = 2.0
RECENT_SHARE = 0.25  # of a version's rows, at most, are recent
FEWEST_RECENT = 500
MOST_EARLIER = 8  # times a version's rows; beyond that, a change that has ended is forgotten


class Drift(Record, frozen=True):
    """`rows` arrived since a version trained. It is `degraded` if their labels surprise it.

    `gradual` says that it shows only together with the rows that retrainings have lately learnt.
    """

    rows: int
    drifted: bool
    reason: str
    degraded: bool
    gradual: bool
    metrics: Metrics | None
    features: list[FeatureShift]


def drift(version: TrainedVersion, table: Table, *, all_new: bool = False) -> Drift:
    """Unless the caller knows that the rows are `all_new`, the version picks out those that are."""
    new = NewRows(VersionOnData.bind(version, table, all_new=all_new))
    outcomes, profile, trend = new.outcomes, version.fingerprint.profile, version.fingerprint.trend
    found = _Findings.of(version, profile.counts, new.counts(profile), new.checks)
    gradual = False
    if trend and not found:
        counts, checks = trend.recent + new.counts(trend.earlier), _sum(trend.checks, new.checks)
        if lately := _Findings.of(version, trend.earlier.counts, counts, checks):
            found, gradual = lately, True
    rows = int(new.bound.new.sum())
    return Drift(
        rows,
        drifted=bool(found),
        reason=_reason(found, len(new.rows), rows - len(new.rows), gradual),
        degraded=bool(found.surprises),
        gradual=gradual,
        metrics=outcomes.metrics if outcomes else None,
        features=sorted(found.features, key=lambda feature: -feature.shift),
    )


def is_drifting(version: TrainedVersion) -> bool:
    """Whether the rows that it has lately learnt show drift already."""
    trend = version.fingerprint.trend
    return bool(trend and _Findings.of(version, trend.earlier.counts, trend.recent, trend.checks))


@dataclass(frozen=True)
class NewRows:
    """Those that arrived since a version trained. Corrections are no fair sample, so not those."""

    bound: VersionOnData

    @cached_property
    def rows(self) -> Index:
        return np.flatnonzero(self.bound.new & ~self.bound.corrected)

    @cached_property
    def labelled(self) -> Index:
        return np.intersect1d(self.rows, self.bound.labelled, assume_unique=True)

    @cached_property
    def outcomes(self) -> Outcomes | None:
        return Outcomes.of(self.bound, self.labelled) if len(self.labelled) else None

    @cached_property
    def checks(self) -> Checks | None:
        version = self.bound.version
        promises = version.fingerprint.score or not version.spec.learner.memorises
        return self.outcomes.checks(version) if self.outcomes and promises else None

    def counts(self, profile: Profile) -> Counts:
        return profile.count(self._cells) if len(self.rows) else np.zeros_like(profile.counts)

    def trend(self, suspicion: float) -> Trend:
        """For a version that has learnt them. A sudden change is reported once, and then normal."""
        version = self.bound.version
        trend = version.fingerprint.trend or _first_trend(version)
        counts, earlier, recent = self.counts(trend.earlier), trend.earlier.counts, trend.recent
        has_restarted = version.fingerprint.trend and not recent.any()
        last = recent if recent[0].sum() >= FEWEST_ROWS else earlier
        found = _Findings.of(version, last, counts, self.checks)
        was_leaning = trend.checks and np.abs(trend.checks.z_scores).max() > LEANING
        if found and not (has_restarted or was_leaning or is_drifting(version)):
            schema = version.predictor.schema
            normal = Profile.of(self._cells, schema) if found.shifted else trend.earlier
            return Trend(normal, np.zeros_like(counts), None, suspicion)
        # Halving now and then, and not a decay at each step, leaves most stored bytes unchanged.
        rows, checks = version.fingerprint.rows, trend.checks
        most = max(RECENT_SHARE * min(rows, MOST_ROWS), FEWEST_RECENT)
        while recent.any() and recent[0].sum() + counts[0].sum() > most:
            earlier, recent = earlier + recent - recent // 2, recent // 2
        if earlier[0].sum() > MOST_EARLIER * max(rows, most):
            earlier = earlier // 2
        if checks and self.checks:
            checks = checks.times(np.clip((most - self.checks.rows) / checks.rows, 0, 1))
        earlier_profile = replace(trend.earlier, counts=earlier)
        return Trend(earlier_profile, recent + counts, _sum(checks, self.checks), suspicion)

    @cached_property
    def _cells(self) -> Cells:
        return self.bound.cells(subsample(self.rows, MOST_ROWS))


def _first_trend(version: TrainedVersion) -> Trend:
    profile = version.fingerprint.profile  # of a sample, and later rows are counted in full
    counts = profile.counts * max(round(version.fingerprint.rows / profile.counts[0].sum()), 1)
    return Trend(replace(profile, counts=counts), np.zeros_like(counts), None, 0.0)


def _sum(one: Checks | None, other: Checks | None) -> Checks | None:
    return one.plus(other) if one and other else one or other


@dataclass(frozen=True, slots=True)
class _Findings:
    features: list[FeatureShift]
    surprises: list[str]

    @classmethod
    def of(
        cls, version: TrainedVersion, before: Counts, now: Counts, checks: Checks | None
    ) -> "_Findings":
        surprises = _surprises(version, checks) if checks and checks.rows >= FEWEST_ROWS else []
        return cls(shifts(version, before, now), surprises)

    @property
    def shifted(self) -> list[str]:
        return [feature.name for feature in self.features if feature.drifted]

    def __bool__(self) -> bool:
        return bool(self.surprises or self.shifted)


def _surprises(version: TrainedVersion, checks: Checks) -> list[str]:
    scores, found = checks.z_scores, []
    if scores[SKILL] < -CLEARLY:
        kept = checks.actual[SKILL] / checks.expected[SKILL]
        found.append(f"the version has {max(kept, 0):.0%} of the skill that it promises")
    levels = np.abs(scores[LEVELS])
    if levels.max() > (CLEARLY**2 + 2 * log(2 * len(levels))) ** 0.5:  # as rare for any number
        found.append(_level(version, checks, int(levels.argmax())))
    if scores[LOSS] > CLEARLY and not found:
        found.append("the version does clearly worse than on its holdout")
    return found


def _level(version: TrainedVersion, checks: Checks, at: int) -> str:
    labels = version.predictor.labels
    actual, expected = (each[LEVELS][at] / checks.rows for each in (checks.actual, checks.expected))
    name = (labels.classes or version.spec.targets)[checked_outputs(labels)][at]
    if labels.task is not Task.REGRESSION:
        return f"{actual:.1%} of the labels are {name!r} where {expected:.1%} were predicted"
    actual, expected = actual * labels.spread[at], expected * labels.spread[at]
    return f"{name!r} averages {' where '.join(distinct_figures(actual, expected))} was predicted"


def _reason(found: _Findings, rows: int, corrected: int, gradual: bool) -> str:
    findings = list(found.surprises)
    if found.shifted:
        findings.append(f"the values of {listed(found.shifted)} have shifted")
    if gradual:
        return f"Over the last retrainings, {', and '.join(findings)}."
    aside = f" Corrected rows are not judged, and there are {corrected:,}." if corrected else ""
    if not rows:
        return f"No rows have arrived since this version was trained.{aside}"
    if rows < FEWEST_ROWS:
        return f"It takes {FEWEST_ROWS} new rows to judge drift, and there are {rows}.{aside}"
    said = ", and ".join(findings) or "nothing has clearly changed"
    return f"On {rows:,} new rows, {said}.{aside}"
