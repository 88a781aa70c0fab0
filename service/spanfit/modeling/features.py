"""Which columns a version takes as inputs, and why it leaves out the others."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

import numpy as np

from spanfit.errors import InvalidError
from spanfit.modeling.algorithms import MEMORISERS
from spanfit.modeling.sheet import Index, Sheet, alike
from spanfit.modeling.spec import Spec, target_names
from spanfit.tables.table import Column, ColumnType, Table

GLANCE_ROWS = 32  # enough to clear most columns of suspicion without reading them
DISTINCT_SHARE = 0.9  # of an identifier's values
FEWEST_IDENTIFIED_ROWS = 10
TREND_CORRELATION = 0.5


class Exclusion(StrEnum):
    """Why a column is no feature. Retraining acts on these codes, so they never change."""

    CONSTANT = "constant"
    IDENTIFIER = "identifier"
    ROW_NUMBER = "row_number"
    KEY = "key"
    IGNORED = "ignored"
    NEW_COLUMN = "new_column"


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
class Choice:
    features: list[str]  # the optional ones last
    ignored: dict[str, Exclusion]
    optional: list[str] = field(default_factory=list)  # callers need not send these
    idle: list[str] = field(default_factory=list)  # accepted from callers, but constant so far


@dataclass(frozen=True, slots=True)
class Precedent:
    """What a retraining must respect, so that the champion's callers keep working."""

    features: Sequence[Column]
    optional: Sequence[str]
    ignored: Mapping[str, Exclusion]


def candidates(table: Table, spec: Spec, precedent: Precedent | None) -> list[str]:
    """The columns that may become features."""
    if precedent is not None:
        _check_still_there(table, precedent)
    if "features" in spec:
        return list(spec["features"])
    barred = {*target_names(spec), *_barred(table, spec, precedent)}
    return [column.name for column in table.columns if column.name not in barred]


def choose(
    table: Table, sheet: Sheet, rows: Index, spec: Spec, precedent: Precedent | None, trend: Any
) -> Choice:
    """Judge the candidates by these rows. `trend` holds their targets, if those are quantities."""
    names = candidates(table, spec, precedent)
    constants = _constants(sheet, names, rows)
    if "features" in spec:  # a memoriser has a weight for every input, as in the paper
        keep = spec["algorithm"] in MEMORISERS or constants == names
        return Choice(names, {}, idle=[] if keep else constants)
    kept = [column.name for column in precedent.features] if precedent else []
    settled = {*kept, *constants}
    identifiers = _identifiers(sheet, [name for name in names if name not in settled], rows, trend)
    joining = [name for name in names if name not in settled and name not in identifiers]
    if not joining and not kept:  # with nothing else to go on, a counter is the x of a curve
        joining = [name for name, reason in identifiers.items() if reason is Exclusion.ROW_NUMBER]
    features = kept + joining
    reasons = (
        _barred(table, spec, precedent) | dict.fromkeys(constants, Exclusion.CONSTANT) | identifiers
    )
    if set(features) <= set(constants):
        listed = "; ".join(f"{name!r} ({REASONS[why]})" for name, why in list(reasons.items())[:5])
        raise InvalidError(
            "no_features",
            f"No column is left to learn from: {listed}. To use such a column all the same, name "
            "it in `features`.",
        )
    used = set(features)
    return Choice(
        features,
        {name: reason for name, reason in reasons.items() if name not in used},
        optional=[*precedent.optional, *joining] if precedent else [],
        idle=[name for name in constants if name in used],
    )


def _barred(table: Table, spec: Spec, precedent: Precedent | None) -> dict[str, Exclusion]:
    """The columns that are left out whatever they hold."""
    reasons: dict[str, Exclusion] = {}
    if precedent is not None:
        known = {*target_names(spec), *(column.name for column in precedent.features)}
        for name in (column.name for column in table.columns if column.name not in known):
            reason = precedent.ignored.get(name, Exclusion.NEW_COLUMN)
            if reason in (Exclusion.NEW_COLUMN, Exclusion.ROW_NUMBER):
                reasons[name] = reason
    if spec.get("key") is not None:
        reasons[spec["key"]] = Exclusion.KEY
    return reasons | dict.fromkeys(spec.get("ignore", ()), Exclusion.IGNORED)


def _check_still_there(table: Table, precedent: Precedent) -> None:
    columns = {column.name: column for column in table.columns}
    for feature in precedent.features:
        now = columns.get(feature.name)
        if now is None:
            change = "is no longer in the dataset"
        elif table.values(now.name).null_count() == table.frame.height or alike(feature, now):
            continue
        else:
            change = f"was of type {feature.type} and is now of type {now.type}"
        raise InvalidError(
            "feature_changed",
            f"The champion's feature {feature.name!r} {change}. Repair the data, or call `train` "
            "to start afresh from the columns as they are now.",
        )


def _constants(sheet: Sheet, names: Sequence[str], rows: Index) -> list[str]:
    """A column with one value and gaps is not constant: the gaps may tell something."""

    def same(block: Any) -> Any:
        return ((block == block[0]) | ((block != block) & (block[0] != block[0]))).all(axis=0)

    glance = sheet.cells.take(rows[:: max(len(rows) // GLANCE_ROWS, 1)])
    constants = set()
    for places, sample, block in (
        (sheet.number_at, glance.numbers, sheet.cells.numbers),
        (sheet.text_at, glance.codes, sheet.cells.codes),
    ):
        suspect = same(sample).tolist()
        constants |= {n for n, at in places.items() if suspect[at] and same(block[:, at][rows])}
    return [name for name in names if name in constants]


def _identifiers(
    sheet: Sheet, names: Sequence[str], rows: Index, trend: Any
) -> dict[str, Exclusion]:
    if len(rows) < FEWEST_IDENTIFIED_ROWS:
        return {}
    numbers, reasons = sheet.cells.numbers, {}
    steps = np.diff(numbers[rows[:FEWEST_IDENTIFIED_ROWS]], axis=0)
    rising = np.logical_and.reduce(steps >= 1).tolist()
    for name in names:
        if name in sheet.text_at:
            at = sheet.text_at[name]
            many = len(sheet.cells.levels[at]) >= DISTINCT_SHARE * FEWEST_IDENTIFIED_ROWS
            if many and _is_unique_text(sheet.cells.codes[:, at][rows]):
                reasons[name] = Exclusion.IDENTIFIER
        elif sheet.columns[name].type is ColumnType.NUMBER:
            at = sheet.number_at[name]
            if (_IDENTIFIER_NAME.search(name) and _is_unique_whole(numbers[:, at][rows])) or (
                rising[at]
                and _is_counter(numbers[:, at])
                and not _follows(trend, numbers[rows, at])
            ):
                reasons[name] = Exclusion.ROW_NUMBER
    return reasons


def _is_unique_text(codes: Any) -> bool:
    counts = np.bincount(codes + 1)[1:]
    return bool(np.count_nonzero(counts) >= DISTINCT_SHARE * max(counts.sum(), len(codes) / 2))


def _is_unique_whole(values: Any) -> bool:
    values = values[~np.isnan(values)]
    whole = bool((values == values.round()).all())
    return whole and len(np.unique(values)) >= DISTINCT_SHARE * len(values)


def _is_counter(values: Any) -> bool:
    steps = np.diff(values)
    return bool(values[0] % 1 == 0 and (steps >= 1).all() and np.mean(steps == 1) >= DISTINCT_SHARE)


def _follows(targets: Any, counter: Any) -> bool:
    """Whether a target rises or falls with the counter, which is then a year or a step."""
    if targets is None:
        return False
    counter, targets = counter - counter.mean(), targets - targets.mean(axis=0)
    bound = TREND_CORRELATION * np.linalg.norm(counter) * np.linalg.norm(targets, axis=0)
    return bool((np.abs(counter @ targets) > bound).any())
