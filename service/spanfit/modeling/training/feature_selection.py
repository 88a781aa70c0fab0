"""Which columns a version takes as inputs, and why it leaves out the others."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from spanfit.errors import InvalidError
from spanfit.learning.problem import Index, Matrix
from spanfit.modeling.artifact.summary import Exclusion, IgnoredColumn
from spanfit.modeling.artifact.version import TrainedVersion
from spanfit.modeling.features.selected_rows import SelectedRows
from spanfit.modeling.spec import Spec
from spanfit.tables.table import Column, ColumnType

GLANCE_ROWS = 32  # enough to clear most columns of suspicion without reading them
DISTINCT_SHARE = 0.9  # of an identifier's values
FEWEST_IDENTIFIED_ROWS = 10
TREND_CORRELATION = 0.5

REASONS = {
    Exclusion.CONSTANT: "constant: it has the same value in every row",
    Exclusion.IDENTIFIER: "identifier: nearly every row has a value of its own",
    Exclusion.ROW_NUMBER: "identifier: it numbers the rows",
    Exclusion.KEY: "identifier: it is the spec's `key`",
    Exclusion.IGNORED: "named in `ignore`",
    Exclusion.NEW_COLUMN: (
        "new since the model was trained: its callers do not send it, so only `train` adds it"
    ),
}

_IDENTIFIER_NAME = re.compile(
    r"(?i:(^|[\W_])(id|uuid|guid)$|^id[\W_]|^(index|idx|key|no\.?|row(names?)?|unnamed.*)$)"
    r"|[a-z]I[Dd]$"
)


@dataclass(frozen=True, slots=True)
class FeatureSelection:
    columns: list[Column]  # the optional ones last
    ignored: list[IgnoredColumn]
    optional: list[str]  # callers need not send these
    idle: list[str]  # accepted from callers, but constant so far

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @property
    def used(self) -> list[str]:
        return [name for name in self.names if name not in self.idle]


def select_features(
    data: SelectedRows, rows: Index, spec: Spec, parent: TrainedVersion | None, trend: Matrix | None
) -> FeatureSelection:
    """Judged by these rows. `trend` holds their targets, if those are quantities.

    A retraining keeps the inputs of its `parent`, and their reading, so that callers keep working.
    """
    kept = {column.name: column for column in parent.predictor.columns} if parent else {}
    _check_still_there(data, list(kept.values()))
    if spec.features is not None:  # a memoriser has a weight for every input, as in the paper
        constants = _constants(data, spec.features, rows)
        idle = [] if spec.learner.memorises or constants == spec.features else constants
        return FeatureSelection(
            [kept.get(n) or data.columns[n] for n in spec.features], [], [], idle
        )
    reasons = _barred(data, spec, parent)
    names = [name for name in data.columns if name not in reasons and name not in spec.targets]
    constants = _constants(data, names, rows)
    settled = {*kept, *constants}
    judged = {name: _identifier(data, name, rows, trend) for name in names if name not in settled}
    joining = [name for name, reason in judged.items() if reason is None]
    if not joining and not kept:  # with nothing else to go on, a counter is the x of a curve
        joining = [name for name, reason in judged.items() if reason is Exclusion.ROW_NUMBER]
    reasons |= dict.fromkeys(constants, Exclusion.CONSTANT)
    reasons |= {name: reason for name, reason in judged.items() if reason}
    features = kept | {name: data.columns[name] for name in joining}
    if features.keys() <= set(constants):
        listed = "; ".join(f"{name!r} ({REASONS[why]})" for name, why in list(reasons.items())[:5])
        raise InvalidError(
            "no_features",
            f"No column is left to learn from: {listed}. To use such a column all the same, name "
            "it in `features`.",
        )
    return FeatureSelection(
        list(features.values()),
        [IgnoredColumn(n, why, REASONS[why]) for n, why in reasons.items() if n not in features],
        optional=[*parent.predictor.optional, *joining] if parent else [],
        idle=[name for name in constants if name in features],
    )


def _barred(data: SelectedRows, spec: Spec, parent: TrainedVersion | None) -> dict[str, Exclusion]:
    """The columns that are left out whatever they hold."""
    reasons: dict[str, Exclusion] = {}
    if parent is not None:
        known = {*spec.targets, *parent.summary.features}
        before = {column.name: column.code for column in parent.summary.ignored}
        for name in (name for name in data.columns if name not in known):
            reason = before.get(name, Exclusion.NEW_COLUMN)
            if reason in (Exclusion.NEW_COLUMN, Exclusion.ROW_NUMBER):
                reasons[name] = reason
    if spec.key is not None:
        reasons[spec.key] = Exclusion.KEY
    return reasons | dict.fromkeys(spec.ignore or (), Exclusion.IGNORED)


def _check_still_there(data: SelectedRows, features: Sequence[Column]) -> None:
    for feature in features:
        now = data.columns.get(feature.name)
        if now is None:
            change = "is no longer in the dataset"
        elif data.has(feature) or data.is_empty(now.name):
            continue
        else:
            change = f"was of type {feature.type} and is now of type {now.type}"
        raise InvalidError(
            "feature_changed",
            f"The champion's feature {feature.name!r} {change}. Repair the data, or call `train` "
            "to start afresh from the columns as they are now.",
        )


def _constants(data: SelectedRows, names: Sequence[str], rows: Index) -> list[str]:
    """A column with one value and gaps is not constant: the gaps may tell something."""

    def same(values: Any) -> bool:
        return bool((values == values[0] if values[0] == values[0] else values != values).all())

    glance = rows[:: max(len(rows) // GLANCE_ROWS, 1)]
    return [name for name in names if all(same(data.values(name)[at]) for at in (glance, rows))]


def _identifier(data: SelectedRows, name: str, rows: Index, trend: Any) -> Exclusion | None:
    values, kind = data.values(name), data.columns[name].type
    if len(rows) < FEWEST_IDENTIFIED_ROWS:
        return None
    if kind is ColumnType.TEXT:
        many = len(data.levels(name)) >= DISTINCT_SHARE * FEWEST_IDENTIFIED_ROWS
        return Exclusion.IDENTIFIER if many and _is_unique_text(values[rows]) else None
    if kind is not ColumnType.NUMBER:
        return None
    if _IDENTIFIER_NAME.search(name) and _is_unique_whole(values[rows]):
        return Exclusion.ROW_NUMBER
    counts = _is_counter(values[:FEWEST_IDENTIFIED_ROWS], 0) and _is_counter(values, DISTINCT_SHARE)
    return Exclusion.ROW_NUMBER if counts and not _follows(trend, values[rows]) else None


def _is_unique_text(codes: Any) -> bool:
    counts = np.bincount(codes + 1)[1:]
    return bool(np.count_nonzero(counts) >= DISTINCT_SHARE * max(counts.sum(), len(codes) / 2))


def _is_unique_whole(values: Any) -> bool:
    values = values[~np.isnan(values)]
    whole = bool((values == values.round()).all())
    return whole and len(np.unique(values)) >= DISTINCT_SHARE * len(values)


def _is_counter(values: Any, share_of_ones: float) -> bool:
    steps = np.diff(values)
    return bool(values[0] % 1 == 0 and (steps >= 1).all() and np.mean(steps == 1) >= share_of_ones)


def _follows(targets: Any, counter: Any) -> bool:
    """Whether a target rises or falls with the counter, which is then a year or a step."""
    if targets is None:
        return False
    counter, targets = counter - counter.mean(), targets - targets.mean(axis=0)
    bound = TREND_CORRELATION * np.linalg.norm(counter) * np.linalg.norm(targets, axis=0)
    return bool((np.abs(counter @ targets) > bound).any())
