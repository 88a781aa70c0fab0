"""From a table and a spec to the rows that a network learns from, and those it is scored on."""

from dataclasses import dataclass, replace

import numpy as np
from msgspec import UNSET, structs

from spanfit.errors import InvalidError
from spanfit.learning.problem import Index, Matrix, Task
from spanfit.modeling.artifact.fingerprint import Identity
from spanfit.modeling.artifact.summary import IgnoredColumn
from spanfit.modeling.artifact.version import TrainedVersion
from spanfit.modeling.features.hashing import RowHashes
from spanfit.modeling.features.labels import Labels, Truth, check_varies
from spanfit.modeling.features.schema import FeatureSchema
from spanfit.modeling.features.selected_rows import SelectedRows
from spanfit.modeling.features.spellings import spelling_warnings
from spanfit.modeling.features.tasks import infer_task
from spanfit.modeling.spec import DEFAULT_HOLDOUT, Request, Spec
from spanfit.modeling.training import holdout
from spanfit.modeling.training.feature_selection import select_features
from spanfit.modeling.training.usable_rows import with_weight, without_wild_targets
from spanfit.tables.cells import Cells
from spanfit.tables.table import Table

FEW_CLASSES = 20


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
    no_refresh: str | None = None  # why these rows will not do for a refresh

    @property
    def labelled(self) -> Index:
        return np.concatenate([self.train, self.holdout])

    @property
    def learns_holdout(self) -> bool:
        """Whether the served network learns the holdout too, once another was scored on it."""
        return len(self.holdout) > 0 and (self.spec.order_by is not None or self.spec.learner.wide)

    def cells(self, rows: Index) -> Cells:
        return self.data.cells(self.schema.columns, rows)

    def truth(self, rows: Index, labels: Labels) -> Truth:
        return labels.truth(self.data.cells(labels.columns, rows))

    def weights(self, rows: Index) -> Matrix | None:
        return self.data.weights(self.labels.weight, rows)


def prepare(
    table: Table, request: Request, champion: TrainedVersion | None, *, retrain: bool
) -> TrainingSet:
    spec = Spec.of(request)
    spec.check(table.columns, len(table))
    data = SelectedRows(table, spec.order_by, spec.window)
    labelled = data.labelled([data.columns[name] for name in spec.targets])
    rows, labels, truth, warnings = _label(data, labelled, spec, champion, retrain=retrain)
    if unlabelled := len(data) - len(labelled):
        warnings.insert(
            0, f"{unlabelled:,} of {len(data):,} rows have no target, and were left out."
        )
    schema, ignored = select_features(
        data, rows, labels.targets(truth), spec, champion, retrain=retrain
    )

    inherited = champion.fingerprint.hashed if champion else []
    hashed, spare = _identifying(data, rows, inherited, schema.names, spec)
    complete = labels.task is not Task.REGRESSION and _is_truth_table(
        data, schema.used, rows, truth
    )
    share = spec.holdout
    if share is None:
        share = DEFAULT_HOLDOUT if spare and not (complete or spec.learner.memorises) else 0.0
    identity = holdout.identity(data, spec, share, champion)
    hashes = data.row_hashes(hashed, spec.targets, spec.key, identity.columns)
    classes = truth if labels.classes else None
    held = holdout.choose(hashes.groups[rows], share, spec, classes, identity)
    share = share if held.any() else 0.0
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
        identity=identity,
    )


def _label(
    data: SelectedRows, rows: Index, spec: Spec, champion: TrainedVersion | None, *, retrain: bool
) -> tuple[Index, Labels, Truth, list[str]]:
    """The rows that are fit to learn from, what their targets are, and what was odd about them."""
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
    warnings = [doubt] if doubt else []
    if task is Task.REGRESSION:
        kept, wild = without_wild_targets(data, rows, cells.numbers, spec)
        rows, cells, warnings = rows[kept], cells.take(np.flatnonzero(kept)), warnings + wild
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
        labels = replace(labels.with_log_link(truth), weight=weight)
    return rows, labels, truth, warnings


def _identifying(
    data: SelectedRows, rows: Index, inherited: list[str], own: list[str], spec: Spec
) -> tuple[list[str], bool]:
    """The columns that tell rows apart, and whether enough rows differ to spare some.

    They are the champion's where that works, so that the holdout stays put.
    """
    usable = inherited and all(n in data.columns and n not in spec.targets for n in inherited)
    if usable and holdout.can_spare_rows(data.hashes(inherited)[rows]):
        return inherited, True
    return own, holdout.can_spare_rows(data.hashes(own)[rows])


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
