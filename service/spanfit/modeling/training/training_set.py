"""From a table and a spec to the rows that a network learns from, and those it is scored on."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from msgspec import UNSET, structs

from spanfit.errors import InvalidError
from spanfit.learning.problem import Index, Matrix, Task
from spanfit.modeling.artifact.fingerprint import Identity
from spanfit.modeling.artifact.summary import IgnoredColumn
from spanfit.modeling.artifact.version import TrainedVersion
from spanfit.modeling.evaluation.version_on_data import VersionOnData
from spanfit.modeling.features.hashing import RowHashes
from spanfit.modeling.features.labels import Labels, Truth, check_varies
from spanfit.modeling.features.row_source import RowSource, TableSource
from spanfit.modeling.features.schema import FeatureSchema
from spanfit.modeling.features.selected_rows import SelectedRows, subsample
from spanfit.modeling.features.spellings import spelling_warnings
from spanfit.modeling.features.tasks import infer_task
from spanfit.modeling.spec import DEFAULT_HOLDOUT, Request, Spec
from spanfit.modeling.training import holdout
from spanfit.modeling.training.feature_selection import select_features
from spanfit.modeling.training.sampling.reading import needed_columns, select
from spanfit.modeling.training.sampling.sides import Side
from spanfit.modeling.training.sampling.survey import Survey
from spanfit.modeling.training.usable_rows import TargetRange, with_weight, without_wild_targets
from spanfit.tables.cells import Cells
from spanfit.tables.table import Table

FEW_CLASSES = 20
NEW_SHARE = 0.02  # of a sample's scored rows may be extra new ones; more would skew the metrics


@dataclass(frozen=True, slots=True)
class TrainingSet:
    request: Request
    spec: Spec  # with everything settled
    data: SelectedRows
    hashes: RowHashes
    schema: FeatureSchema
    ignored: list[IgnoredColumn]
    labels: Labels
    train: Index
    holdout: Index
    unlabelled: int
    truth_table: bool  # the training rows list every possible input, each with one answer
    warnings: list[str]
    identity: Identity
    source: RowSource
    known: VersionOnData | None  # the champion, beside `data`
    survey: Survey | None  # if `data` is a sample
    target_range: TargetRange | None  # of a sample with numbers as targets
    no_refresh: str | None  # why these rows will not do for a refresh

    @property
    def champion(self) -> TrainedVersion | None:
        return self.known.version if self.known else None

    def beside(self, version: TrainedVersion) -> VersionOnData:
        """For the champion always the same, so that nothing about it is worked out twice."""
        if self.known and self.known.version is version:
            return self.known
        return VersionOnData(version, self.data)

    @property
    def is_partial(self) -> bool:
        return self.survey is not None and self.survey.is_partial

    def has_columns_of(self, version: TrainedVersion) -> bool:
        """Whether all were read that the table has, and that a comparison with it needs."""
        return needed_columns(self.source, self.spec, version) <= self.data.columns.keys()

    def for_full_training(self) -> "TrainingSet":
        if not self.is_partial:
            return self
        return _prepare(self.source, self.request, self.champion, retrain=True, may_refresh=False)

    @property
    def scorable(self) -> Index:
        """The holdout, or else the training rows; of a sample, with the new ones thinned out."""
        rows = self.holdout if len(self.holdout) else self.train
        if len(even := self.data.evenly(rows)) == len(rows):
            return rows
        new = self.data.stored_last((self.champion and self.champion.later_rows) or 0)
        return np.union1d(even, subsample(rows[new[rows]], int(NEW_SHARE * len(even))))

    @property
    def labelled(self) -> Index:
        return np.concatenate([self.train, self.holdout])

    @property
    def learns_holdout(self) -> bool:
        """Whether the served network learns the holdout too, once another was scored on it."""
        return len(self.holdout) > 0 and (self.spec.order_by is not None or self.spec.learner.wide)

    def typical(self, most: int) -> Index:
        """Labelled rows at random."""
        return subsample(self.data.evenly(self.labelled), most)

    def cells(self, rows: Index) -> Cells:
        return self.data.cells(self.schema.columns, rows)

    def truth(self, rows: Index, labels: Labels) -> Truth:
        return labels.truth(self.data.cells(labels.columns, rows))

    def weights(self, rows: Index) -> Matrix | None:
        return self.data.weights(self.labels.weight, rows)


class _Labelled(NamedTuple):
    rows: Index  # that are fit to learn from
    labels: Labels
    truth: Truth
    warnings: list[str]
    target_range: TargetRange | None


def prepare(
    table: RowSource | Table, request: Request, champion: TrainedVersion | None, *, retrain: bool
) -> TrainingSet:
    source = TableSource(table) if isinstance(table, Table) else table
    return _prepare(source, request, champion, retrain=retrain, may_refresh=retrain)


def _prepare(
    source: RowSource,
    request: Request,
    champion: TrainedVersion | None,
    *,
    retrain: bool,
    may_refresh: bool,
) -> TrainingSet:
    spec = Spec.of(request)
    spec.check(source.columns, len(source))
    data, survey, no_refresh = select(source, spec, champion, may_refresh=may_refresh)
    labelled = data.labelled([data.columns[name] for name in spec.targets])
    rows, labels, truth, warnings, target_range = _label(
        data, labelled, spec, champion, retrain=retrain
    )
    if unlabelled := data.total - data.count(labelled):
        warnings.insert(
            0, f"{unlabelled:,} of {data.total:,} rows have no target, and were left out."
        )
    schema, ignored = select_features(
        data, rows, labels.targets(truth), spec, champion, retrain=retrain
    )
    schema = replace(schema, table=tuple(column.name for column in source.columns))

    complete = (
        labels.task is not Task.REGRESSION
        and not survey
        and _is_truth_table(data, schema.used, rows, truth)
    )
    split = survey.split if survey else _split(data, rows, schema.names, spec, champion, complete)
    hashes = data.row_hashes(split.hashed, spec.targets, spec.key, split.identity.columns)
    if survey:
        held = survey.sides[data.places[rows]] == Side.HOLDOUT
    else:
        held = holdout.choose(hashes.groups[rows], split, spec)
    has_every_class = labels.classes and not (survey and survey.is_partial)
    held = holdout.checked(held, split.share, truth if has_every_class else None)
    share = split.share if held.any() else 0.0
    return TrainingSet(
        request,
        structs.replace(spec, task=labels.task, features=schema.names, ignore=UNSET, holdout=share),
        data,
        hashes,
        schema,
        ignored,
        labels,
        train=rows[~held],
        holdout=rows[held],
        unlabelled=unlabelled,
        truth_table=complete and not share,
        warnings=warnings,
        identity=split.identity,
        source=source,
        known=VersionOnData(champion, data) if champion else None,
        survey=survey,
        target_range=target_range,
        no_refresh=no_refresh,
    )


def _split(
    data: SelectedRows,
    rows: Index,
    features: list[str],
    spec: Spec,
    champion: TrainedVersion | None,
    is_truth_table: bool,
) -> holdout.Split:
    hashed, spare = holdout.identifying(data, rows, champion, features, spec)
    share = spec.holdout
    if share is None:
        share = DEFAULT_HOLDOUT if spare and not (is_truth_table or spec.learner.memorises) else 0.0
    return holdout.Split(hashed, holdout.identity(data, spec, share, champion), share)


def _label(
    data: SelectedRows, rows: Index, spec: Spec, champion: TrainedVersion | None, *, retrain: bool
) -> _Labelled:
    targets = [data.columns[name] for name in spec.targets]
    if spec.weight and len(rows):
        rows = with_weight(data, rows, spec.weight)
    cells = data.cells(targets, rows)
    check_varies(targets, cells)
    known = (
        champion.predictor.labels if champion and champion.spec.targets == spec.targets else None
    )
    task, doubt = spec.settled_task(targets), None
    if task is None:
        task, doubt = infer_task(cells.numbers, known.task if known else None, targets[0].quoted)
    warnings, target_range = [doubt] if doubt else [], None
    if task is Task.REGRESSION:
        kept, wild = without_wild_targets(data, rows, cells.numbers, spec)
        rows, cells, warnings = rows[kept], cells.take(np.flatnonzero(kept)), warnings + wild
        target_range = TargetRange.of(cells.numbers, bool(wild)) if data.is_sample else None
    if data.stands_for is not None:  # the extremes have had their say, and would mislead
        usual = np.flatnonzero(data.stands_for[rows])
        rows, cells = rows[usual], cells.take(usual)
    # A retraining has it from the champion, and must not fail when a third class arrives.
    positive = None if retrain or spec.positive is UNSET else spec.positive
    labels = Labels.learn(targets, cells, task, positive, known)
    if labels.values:
        warnings += spelling_warnings(targets[0], cells, labels.values)
    if spec.costs and len(labels.values) != 2:
        detail = f"`costs` is about two classes, and the target has {len(labels.values):,}."
        if not retrain:
            raise InvalidError("invalid_costs", detail)
        warnings.append(f"{detail} This version chooses the likeliest.")
    if len(labels.values) > max(len(rows) / 2, FEW_CLASSES) and not spec.learner.memorises:
        warnings.append(
            f"The target has {len(labels.values):,} classes in {len(rows):,} rows, too many to "
            "learn. If it is a quantity, write it as plain numbers, without words beside them."
        )
    truth = labels.truth(cells)
    if spec.learner.wide:
        weight = data.columns[spec.weight] if spec.weight else None
        if target_range is None or (target_range.ends >= 0).all():
            labels = labels.with_log_link(truth)
        labels = replace(labels, weight=weight)
    return _Labelled(rows, labels, truth, warnings, target_range)


def _is_truth_table(data: SelectedRows, names: list[str], rows: Index, truth: Truth) -> bool:
    """Whether the inputs are bits, and each of their combinations occurs, with a single answer."""
    if len(rows) < 2 ** len(names):
        return False
    corners = np.zeros(len(rows), np.intp)
    for name in names:
        values = data.values(name)[rows]
        bits = values != values[0]
        if not bits.any() or (values[bits] != values[bits.argmax()]).any():
            return False
        corners = 2 * corners + bits
    _, first, corner = np.unique(corners, return_index=True, return_inverse=True)
    return len(first) == 2 ** len(names) and bool((truth == truth[first][corner]).all())
