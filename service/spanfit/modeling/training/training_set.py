"""From a table and a spec to the rows that a network learns from, and those it is scored on."""

from dataclasses import dataclass

import numpy as np
from msgspec import UNSET, structs

from spanfit.learning.problem import Index, Task
from spanfit.modeling.artifact.version import TrainedVersion
from spanfit.modeling.features.hashing import RowHashes
from spanfit.modeling.features.labels import Labels, Truth, check_varies
from spanfit.modeling.features.selected_rows import SelectedRows
from spanfit.modeling.features.tasks import infer_task
from spanfit.modeling.spec import DEFAULT_HOLDOUT, Request, Spec
from spanfit.modeling.training import holdout
from spanfit.modeling.training.feature_selection import FeatureSelection, select_features
from spanfit.tables.cells import Cells
from spanfit.tables.table import Table


@dataclass(frozen=True, slots=True)
class TrainingSet:
    request: Request
    spec: Spec  # with everything settled
    data: SelectedRows
    hashes: RowHashes
    features: FeatureSelection
    labels: Labels
    train: Index
    holdout: Index
    truth_table: bool  # the training rows list every possible input, each with one answer
    warnings: list[str]

    @property
    def labelled(self) -> Index:
        return np.concatenate([self.train, self.holdout])

    @property
    def learns_holdout(self) -> bool:
        """The newest rows are too valuable to waste: once scored, they are learnt as well."""
        return len(self.holdout) > 0 and self.spec.order_by is not None

    def cells(self, rows: Index) -> Cells:
        return self.data.cells(self.features.columns, rows)

    def truth(self, rows: Index, labels: Labels) -> Truth:
        return labels.truth(self.data.cells(labels.columns, rows))


def prepare(
    table: Table, request: Request, champion: TrainedVersion | None, *, retrain: bool
) -> TrainingSet:
    spec = Spec.of(request)
    spec.check(table.columns, len(table))
    data = SelectedRows(table, spec.order_by, spec.window)
    targets = [data.columns[name] for name in spec.targets]
    rows = data.labelled(targets)
    cells = data.cells(targets, rows)
    check_varies(targets, cells)

    known = (
        champion.predictor.labels if champion and champion.spec.targets == spec.targets else None
    )
    task, doubt = spec.settled_task(targets), None
    if task is None:
        task, doubt = infer_task(cells.numbers, known.task if known else None)
    # A retraining has it from the champion, and must not fail when a third class arrives.
    positive = None if retrain or spec.positive is UNSET else spec.positive
    labels = Labels.learn(targets, cells, task, positive, known)
    truth, numeric = labels.truth(cells), task is Task.REGRESSION
    features = select_features(
        data, rows, spec, champion if retrain else None, truth if numeric else None
    )

    inherited = champion.fingerprint.hashed if champion else []
    hashed, spare = _identifying(data, rows, inherited, features.names, spec)
    hashes = data.row_hashes(hashed, spec.targets, spec.key)
    complete = not numeric and _is_truth_table(data, features.used, rows, truth)
    share = spec.holdout
    if share is None:
        share = DEFAULT_HOLDOUT if spare and not (complete or spec.learner.memorises) else 0.0
    classes = truth if task is Task.CLASSIFICATION else None
    held = holdout.choose(hashes.groups[rows], share, spec, classes)

    warnings = [doubt] if doubt else []
    if unlabelled := len(data) - len(rows):
        warnings.insert(
            0, f"{unlabelled:,} of {len(data):,} rows have no target, and were left out."
        )
    share = share if held.any() else 0.0
    spec = structs.replace(spec, task=task, features=features.names, ignore=UNSET, holdout=share)
    return TrainingSet(
        request,
        spec,
        data,
        hashes,
        features,
        labels,
        rows[~held],
        rows[held],
        complete and not share,
        warnings,
    )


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
