"""Whether each feature's values are spread as they were."""

from math import erfc

import numpy as np

from spanfit.modeling.artifact.profile import Counts
from spanfit.modeling.artifact.summary import Record
from spanfit.modeling.artifact.version import TrainedVersion
from spanfit.tables.table import ColumnType

FEWEST_ROWS = 30
FALSE_ALARMS = 0.004  # the chance of one, over all features together
LARGE_SHIFT = 0.2  # the population stability index that is usually acted upon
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


def shifts(version: TrainedVersion, before: Counts, now: Counts) -> list[FeatureShift]:
    """A shift counts only if it is both large and beyond chance for so many rows."""
    if not (rows := now[0].sum()):
        return []
    schema, features = version.predictor.schema, []
    times = [column.name for column in schema.columns if column.type is ColumnType.DATETIME]
    for name, pair in zip(schema.block_names, np.stack([before, now], axis=1), strict=True):
        missing = MissingShares(*(pair[:, 0] / pair.sum(axis=1)).tolist())
        if name in times or name == version.spec.order_by:  # time always moves on
            pair = np.column_stack([pair[:, 0], pair[:, 1:].sum(axis=1)])
        shift, chance = _compare(pair)
        beyond_chance = rows >= FEWEST_ROWS and chance * len(now) < FALSE_ALARMS
        drifted = bool(beyond_chance and shift >= LARGE_SHIFT)
        features.append(FeatureShift(name, shift, chance, missing, drifted))
    return features


def _compare(counts: Counts) -> tuple[float, float]:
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
