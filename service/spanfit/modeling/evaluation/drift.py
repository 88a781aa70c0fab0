"""Whether the rows that arrived since a version was trained still look like those it learnt."""

from math import erfc

import numpy as np
from numpy.typing import NDArray

from spanfit.learning.problem import Index
from spanfit.modeling.artifact.summary import Metrics, Record
from spanfit.modeling.artifact.version import TrainedVersion, scored_rows
from spanfit.modeling.evaluation.metrics import losses, measure
from spanfit.modeling.evaluation.version_on_data import VersionOnData
from spanfit.modeling.features.selected_rows import subsample
from spanfit.tables.table import ColumnType, Table

FEWEST_ROWS = 30
MOST_ROWS = 20_000  # whose features are counted; more would tell nothing more
FALSE_ALARMS = 0.005  # the chance of one, over all features together
LARGE_SHIFT = 0.2  # the population stability index that is usually acted upon
WORSE = 1.25  # times the holdout's loss
CLEARLY = 3.0  # standard errors
FEWEST_EXPECTED = 2  # rows in a bin; the test is unreliable with fewer, so such bins are pooled


class MissingShares(Record, frozen=True):
    """The share of empty cells."""

    before: float
    now: float


class FeatureShift(Record, frozen=True):
    """`shift` is the population stability index, and `p_value` its chance if nothing changed."""

    name: str
    shift: float
    p_value: float
    missing: MissingShares
    drifted: bool


class Drift(Record, frozen=True):
    """Of the `rows` that arrived since a version trained. It is `degraded` if it does worse."""

    rows: int
    drifted: bool
    reason: str
    degraded: bool
    metrics: Metrics | None
    features: list[FeatureShift]


def drift(version: TrainedVersion, table: Table, *, all_new: bool = False) -> Drift:
    """A change counts only if it is both large and beyond chance for a batch of that size.

    Unless the caller knows that the rows are `all_new`, the version picks out those that are.
    """
    bound = VersionOnData.bind(version, table, all_new=all_new)
    rows = np.flatnonzero(bound.new)
    metrics, degraded = _performance(bound, bound.labelled[bound.new[bound.labelled]])
    features = _shifts(bound, subsample(rows, MOST_ROWS)) if len(rows) else []
    shifted = [feature.name for feature in features if feature.drifted]
    features.sort(key=lambda feature: -feature.shift)
    reason = _reason(len(rows), shifted, degraded)
    return Drift(len(rows), degraded or bool(shifted), reason, degraded, metrics, features)


def _performance(bound: VersionOnData, rows: Index) -> tuple[Metrics | None, bool]:
    if not len(rows):
        return None, False
    predictor, before = bound.version.predictor, bound.version.fingerprint.score
    labels, rows = predictor.labels, scored_rows(predictor, rows)
    outputs, truth = bound.outputs(rows), bound.truth(rows)
    metrics = measure(labels, outputs, truth, bound.weights(rows))
    if before is None or len(rows) < FEWEST_ROWS:
        return metrics, False
    now = losses(labels, outputs, truth, bound.weights(rows))
    # A small holdout that happened to have no bad row understates its own error.
    spread, held = now.std(), bound.version.summary.metrics.rows
    error = np.hypot(max(before.error, spread / held**0.5), spread / len(now) ** 0.5)
    return metrics, bool(now.mean() > max(WORSE * before.mean, before.mean + CLEARLY * error))


def _shifts(bound: VersionOnData, rows: Index) -> list[FeatureShift]:
    schema, profile = bound.version.predictor.schema, bound.version.fingerprint.profile
    counts = profile.count(bound.cells(rows))
    times: set[str | None] = {
        column.name for column in schema.columns if column.type is ColumnType.DATETIME
    }
    times.add(bound.version.spec.order_by)
    features = []
    names = schema.block_names
    for name, before, now in zip(names, profile.counts, counts, strict=True):
        pair = np.stack([before, now])
        if name in times:  # time always moves on, so only its gaps can drift
            pair = np.column_stack([pair[:, 0], pair[:, 1:].sum(axis=1)])
        shift, chance = _compare(pair)
        beyond_chance = len(rows) >= FEWEST_ROWS and chance * len(names) < FALSE_ALARMS
        missing = MissingShares(_share(before), _share(now))
        drifted = beyond_chance and shift >= LARGE_SHIFT
        features.append(FeatureShift(name, shift, chance, missing, drifted))
    return features


def _compare(counts: NDArray[np.int64]) -> tuple[float, float]:
    """Two rows of counts: their population stability index, and a G-test's p-value."""
    sizes = counts.sum(axis=1, keepdims=True)
    rare = counts.sum(axis=0) * sizes.min() < FEWEST_EXPECTED * sizes.sum()
    counts = np.column_stack([counts[:, ~rare], counts[:, rare].sum(axis=1)])
    counts = counts[:, counts.any(axis=0)]
    if not (freedom := counts.shape[1] - 1):
        return 0.0, 1.0
    before, now = (counts + 0.5) / (counts + 0.5).sum(axis=1, keepdims=True)
    by_chance = freedom * (1 / sizes).sum()  # what the index comes to without any shift
    shift = ((now - before) * np.log(now / before)).sum() - by_chance
    expected = sizes * counts.sum(axis=0) / sizes.sum()
    statistic = 2 * (counts * np.log(np.maximum(counts, 1) / expected)).sum()
    return max(float(shift), 0.0), _chi_squared_tail(max(float(statistic), 0.0), freedom)


def _chi_squared_tail(statistic: float, freedom: int) -> float:
    """Wilson and Hilferty's approximation, which spares web processes the import of scipy."""
    variance = 2 / (9 * freedom)
    normal = ((statistic / freedom) ** (1 / 3) - 1 + variance) / variance**0.5
    return erfc(normal / 2**0.5) / 2


def _share(counts: NDArray[np.int64]) -> float:
    return float(counts[0] / counts.sum())


def _reason(rows: int, shifted: list[str], degraded: bool) -> str:
    if not rows:
        return "No rows have arrived since this version was trained."
    if rows < FEWEST_ROWS:
        return f"It takes {FEWEST_ROWS} new rows to judge drift, and there are {rows}."
    findings = ["the version does clearly worse than on its holdout"] if degraded else []
    if shifted:
        more = f" and {len(shifted) - 3:,} more" if len(shifted) > 3 else ""
        findings.append(f"the values of {', '.join(map(repr, shifted[:3]))}{more} have shifted")
    return f"On {rows:,} new rows, {', and '.join(findings) or 'nothing has clearly changed'}."
