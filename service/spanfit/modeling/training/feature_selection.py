"""Which columns a version takes as inputs, and why it leaves out the others."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from spanfit.errors import InvalidError
from spanfit.learning.problem import Index, Targets, Task
from spanfit.modeling.artifact.summary import Exclusion, IgnoredColumn
from spanfit.modeling.artifact.version import TrainedVersion
from spanfit.modeling.features.inputs import Kind
from spanfit.modeling.features.schema import USUAL_KINDS, FeatureSchema
from spanfit.modeling.features.selected_rows import SelectedRows
from spanfit.modeling.spec import Spec
from spanfit.modeling.training.kinds import check_readable, infer_kind, words_tell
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
    Exclusion.ID: "identifier: it is the dataset's `id`. To learn from it, name it in `types`",
    Exclusion.WEIGHT: "it is the spec's `weight`",
    Exclusion.IGNORED: "named in `ignore`",
    Exclusion.NEW_COLUMN: (
        "new since the model was trained: its callers do not send it, so only `train` adds it"
    ),
}

_IDENTIFIER_NAME = re.compile(
    r"(?i:(^|[\W_])(id|uuid|guid)$|^id[\W_]|^(index|idx|key|no\.?|row(names?)?|unnamed.*)$)"
    r"|[a-z]I[Dd]$"
)


class FeatureSelection(NamedTuple):
    schema: FeatureSchema  # which has learnt nothing yet; its optional columns are last
    ignored: list[IgnoredColumn]


def select_features(
    data: SelectedRows,
    rows: Index,
    targets: Targets,
    spec: Spec,
    champion: TrainedVersion | None,
    *,
    retrain: bool,
) -> FeatureSelection:
    """Judged by these rows.

    A retraining keeps the champion's inputs, and their reading, so that callers keep working.
    """
    parent = champion if retrain else None
    kept = {column.name: column for column in parent.predictor.columns} if parent else {}
    _check_still_there(data, list(kept.values()))
    reasons = _barred(data, spec, parent)
    if not spec.features:  # an id that was declared since: callers may go on sending it
        kept = {name: kept[name] for name in kept if reasons.get(name) is not Exclusion.ID}
    names = spec.features or [n for n in data.columns if n not in reasons and n not in spec.targets]
    constants, kinds = _constants(data, names, rows), _kinds(data, names, rows, spec)
    declared = tuple(spec.types or ())
    if spec.features:  # a memoriser has a weight for every input, as in the paper
        columns = tuple(kept.get(name) or data.columns[name] for name in names)
        idle = () if spec.learner.memorises or constants == names else tuple(constants)
        return FeatureSelection(
            FeatureSchema(columns, (), idle, kinds=kinds, declared=declared), []
        )

    settled = {*kept, *constants}
    judged = {
        name: None if name in declared else _identifier(data, name, rows, targets)
        for name in names
        if name not in settled
    }
    alone = not kept and all(judged.values())
    # What the champion left out as an identifier stays out, since its callers do not send it.
    left_out = [column.name for column in champion.summary.ignored] if champion else []
    for name in (name for name in kinds if judged.get(name) and (alone or name not in left_out)):
        is_phrase = kinds[name] is Kind.TEXT and not alone
        if not is_phrase or words_tell(data.text(name, rows), targets.desired()):
            judged[name] = None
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
    schema = FeatureSchema(
        tuple(features.values()),
        optional=(*(n for n in parent.predictor.optional if n in kept), *joining) if parent else (),
        idle=tuple(name for name in constants if name in features),
        kinds={name: kind for name, kind in kinds.items() if name in features},
        declared=declared,
    )
    ignored = [
        IgnoredColumn(n, why, REASONS[why]) for n, why in reasons.items() if n not in features
    ]
    return FeatureSelection(schema, ignored)


def telling_columns(data: SelectedRows, spec: Spec) -> list[str]:
    """The likely features, as far as can be told without the targets."""
    barred, rows = {*_barred(data, spec, None), *spec.targets}, np.arange(len(data))
    names = spec.features or [name for name in data.columns if name not in barred]
    varying = [name for name in names if not _constants(data, [name], rows)]
    kinds, nothing = _kinds(data, varying, rows, spec), Targets(Task.CLASSIFICATION, 0 * rows, 1)
    given = {*(spec.features or ()), *(spec.types or ()), *kinds}
    likely = [n for n in varying if n in given or not _identifier(data, n, rows, nothing)]
    return likely or names


def likely_uses(data: SelectedRows) -> dict[str, Kind | Exclusion]:
    """How a default training will take each column, as far as can be told without the targets."""
    spec, rows, names = Spec(dataset="", target=[]), np.arange(len(data)), list(data.columns)
    kinds, nothing = _kinds(data, names, rows, spec), Targets(Task.CLASSIFICATION, 0 * rows, 1)
    constants = dict.fromkeys(_constants(data, names, rows), Exclusion.CONSTANT)
    left_out = constants | _barred(data, spec, None)
    return {
        name: left_out.get(name)
        or kinds.get(name)
        or _identifier(data, name, rows, nothing)
        or USUAL_KINDS[column.type]
        for name, column in data.columns.items()
    }


def _kinds(data: SelectedRows, names: list[str], rows: Index, spec: Spec) -> dict[str, Kind]:
    """Where they are not the usual for the columns' types."""
    kinds, declared = {}, spec.types or {}
    for name in names:
        column, kind = data.columns[name], declared.get(name)
        if column.type is ColumnType.TEXT:
            text = data.text(name, rows)
            if kind:
                check_readable(name, text, kind)
            filled = max(int(np.count_nonzero(text.rows >= 0)), len(text.strings))
            distinct = data.distinct_share(len(text.strings), filled)
            kind = kind or infer_kind(text, distinct, reads_text=spec.learner.wide)
        if kind and kind is not USUAL_KINDS[column.type] and column.type is not ColumnType.BOOLEAN:
            kinds[name] = kind
    return kinds


def _barred(data: SelectedRows, spec: Spec, parent: TrainedVersion | None) -> dict[str, Exclusion]:
    """The columns that are left out whatever they hold."""
    reasons: dict[str, Exclusion] = {}
    if parent is not None:
        known = {*spec.targets, *parent.summary.features}
        before = {column.name: column.code for column in parent.summary.ignored}
        for name in (name for name in data.columns if name not in known):
            reason = before.get(name, Exclusion.NEW_COLUMN)
            unsure = (
                data.is_sample and reason is Exclusion.IDENTIFIER
            )  # a sample may seem to repeat
            if unsure or reason in (Exclusion.NEW_COLUMN, Exclusion.ROW_NUMBER):
                reasons[name] = reason
    meant = {*spec.targets, *(spec.types or ())}
    reasons |= {name: Exclusion.ID for name in data.id if name not in meant}
    if spec.key is not None:
        reasons[spec.key] = Exclusion.KEY
    if spec.weight:
        reasons[spec.weight] = Exclusion.WEIGHT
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


def _identifier(data: SelectedRows, name: str, rows: Index, targets: Targets) -> Exclusion | None:
    values, kind = data.values(name), data.columns[name].type
    if len(rows) < FEWEST_IDENTIFIED_ROWS:
        return None
    if kind is ColumnType.TEXT:
        many = len(data.levels(name)) >= DISTINCT_SHARE * FEWEST_IDENTIFIED_ROWS
        return Exclusion.IDENTIFIER if many and _is_unique_text(data, values[rows]) else None
    if kind is not ColumnType.NUMBER:
        return None
    if _IDENTIFIER_NAME.search(name) and _is_unique_whole(data, values[rows]):
        return Exclusion.ROW_NUMBER
    return (
        Exclusion.ROW_NUMBER
        if _is_counter(data, values) and not _follows(targets, values[rows])
        else None
    )


def _is_unique_text(data: SelectedRows, codes: Any) -> bool:
    counts = np.bincount(codes + 1)[1:]
    filled = int(counts.sum())
    share = data.distinct_share(int(np.count_nonzero(counts)), filled)
    return bool(share * filled >= DISTINCT_SHARE * max(filled, len(codes) / 2))


def _is_unique_whole(data: SelectedRows, values: Any) -> bool:
    values = values[~np.isnan(values)]
    whole = bool((values == values.round()).all())
    return whole and data.distinct_share(len(np.unique(values)), len(values)) >= DISTINCT_SHARE


def _is_counter(data: SelectedRows, values: Any) -> bool:
    """It rises by 1 in nearly every row, including those that a sample skips."""
    if values[0] % 1 != 0 or not (np.diff(values[:FEWEST_IDENTIFIED_ROWS]) >= 1).all():
        return False
    steps, apart = np.diff(values), np.abs(np.diff(data.places)) if data.is_sample else 1
    return bool((steps >= 1).all() and np.mean(steps == apart) >= np.mean(DISTINCT_SHARE**apart))


def _follows(targets: Targets, counter: Any) -> bool:
    """Whether a target rises or falls with the counter, which is then a year or a step."""
    if targets.task is not Task.REGRESSION:
        return False
    counter, values = counter - counter.mean(), targets.values - targets.values.mean(axis=0)
    bound = TREND_CORRELATION * np.linalg.norm(counter) * np.linalg.norm(values, axis=0)
    return bool((np.abs(counter @ values) > bound).any())
