"""From a table and a spec to what a network learns from, and what it is then tried on."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from spanfit.errors import InvalidError
from spanfit.learning.problem import Task
from spanfit.modeling import features, holdout
from spanfit.modeling.features import Choice, Exclusion, Precedent
from spanfit.modeling.hashing import Hashes, hash_rows
from spanfit.modeling.labels import Labels, Truth, check_varies, labelled
from spanfit.modeling.memory import Identity
from spanfit.modeling.sheet import Index, Mask, Sheet
from spanfit.modeling.spec import Spec, target_names, with_defaults
from spanfit.modeling.tasks import infer_task, settled_task
from spanfit.modeling.trained import Trained
from spanfit.tables.cells import Cells
from spanfit.tables.table import Column, Table


@dataclass(frozen=True, slots=True)
class Examples:
    """The labelled rows: first the `trained` that a network learns from, then the holdout."""

    requested: Spec
    spec: dict[str, Any]  # with everything settled
    choice: Choice
    columns: list[Column]
    labels: Labels
    features: Cells
    targets: Cells
    truth: Truth
    trained: int
    identity: Identity  # of every row in the window, labelled or not
    places: Index  # of the examples among those
    truth_table: bool  # the training rows list every possible input, each with one answer
    warnings: list[str]

    @property
    def held(self) -> int:
        return len(self.truth) - self.trained

    @property
    def learns_holdout(self) -> bool:
        """The newest rows are too valuable to waste: once scored, they are learnt as well."""
        return self.held > 0 and self.spec["order_by"] is not None


def prepare(table: Table, requested: Spec, champion: Trained | None, *, retrain: bool) -> Examples:
    spec, targets = with_defaults(requested), target_names(requested)
    precedent = _precedent(champion) if champion and retrain else None
    hashed = champion.memory.hashed if champion else []
    wanted = [*features.candidates(table, spec, precedent), *targets, *hashed, spec["key"]]
    sheet = Sheet.read(table, wanted, spec["order_by"], spec["window"])

    target_cells = sheet.pick(targets, np.arange(len(sheet)))
    rows = labelled(target_cells)
    if len(rows) < len(sheet):
        target_cells = target_cells.take(rows)
    labels, warnings = _labels(sheet, target_cells, spec, champion, retrain=retrain)
    if len(rows) < len(sheet):
        unlabelled = f"{len(sheet) - len(rows):,} of {len(sheet):,} rows"
        warnings.insert(0, f"{unlabelled} have no target, and were left out.")
    truth = labels.truth(target_cells)
    trend = truth if labels.task is Task.REGRESSION else None
    choice = features.choose(table, sheet, rows, spec, precedent, trend)

    identity, spare = _identify(sheet, rows, hashed, choice.features, spec)
    used = [name for name in choice.features if name not in choice.idle]
    complete = labels.task is not Task.REGRESSION and _is_truth_table(sheet, used, rows, truth)
    share = spec["holdout"] if (spare and not complete) or "holdout" in requested else 0.0
    held = _hold_out(identity.groups[rows], share, spec, labels, truth)
    order = np.concatenate([np.flatnonzero(~held), np.flatnonzero(held)])
    trained = len(rows) - int(np.count_nonzero(held))

    spec.pop("ignore", None)
    spec |= {"task": labels.task.value, "features": choice.features}
    spec["holdout"] = share if trained < len(rows) else 0.0
    # A retraining keeps the champion's reading of each column, as its callers expect.
    kept = {column.name: column for column in precedent.features} if precedent else {}
    columns = [kept.get(name) or sheet.columns[name] for name in choice.features]
    return Examples(
        requested,
        spec,
        choice,
        columns,
        labels,
        sheet.pick_as(columns, rows[order]),
        target_cells.take(order),
        truth[order],
        trained,
        identity,
        rows[order],
        complete and trained == len(rows),
        warnings,
    )


def _labels(
    sheet: Sheet, cells: Cells, spec: Spec, champion: Trained | None, *, retrain: bool
) -> tuple[Labels, list[str]]:
    names = target_names(spec)
    columns = [sheet.columns[name] for name in names]
    check_varies(columns, cells)
    known = champion.predictor.labels if champion and champion.targets == names else None
    task, doubt = settled_task(columns, spec), None
    if task is None:
        task, doubt = infer_task(cells.numbers, known.task if known else None)
    # A retraining has it from the champion, and must not fail when a third class arrives.
    positive = None if retrain else spec.get("positive")
    return Labels.learn(columns, cells, task, positive, known), [doubt] if doubt else []


def _is_truth_table(sheet: Sheet, names: list[str], rows: Index, truth: Truth) -> bool:
    """Whether the inputs are bits, and each of their combinations occurs, with a single answer."""
    if len(rows) < 2 ** len(names):
        return False
    corners = np.zeros(len(rows), np.intp)
    for name in names:
        cells = sheet.pick([name], rows)
        values = (cells.codes if cells.levels else cells.numbers)[:, 0]
        bits = values != values[0]
        if not bits.any() or (values[bits] != values[bits.argmax()]).any():
            return False
        corners = 2 * corners + bits
    _, first, corner = np.unique(corners, return_index=True, return_inverse=True)
    return len(first) == 2 ** len(names) and bool((truth == truth[first][corner]).all())


def _precedent(champion: Trained) -> Precedent:
    ignored = {entry["name"]: Exclusion(entry["code"]) for entry in champion.summary["ignored"]}
    return Precedent(champion.predictor.columns, champion.predictor.optional, ignored)


def _identify(
    sheet: Sheet, rows: Index, inherited: list[str], own: list[str], spec: Spec
) -> tuple[Identity, bool]:
    """Tell rows apart by the champion's columns where that works, so that the holdout stays put.

    Also says whether there are enough distinct rows to spare some.
    """
    targets = target_names(spec)
    usable = all(name in sheet.columns and name not in targets for name in inherited)
    for hashed in [inherited, own] if inherited and usable and inherited != own else [own]:
        hashes = hash_rows(sheet, hashed)
        if spare := holdout.can_spare_rows(hashes[rows]):
            break
    return Identity.of(sheet, hashed, hashes, targets, spec["key"]), spare


def _hold_out(groups: Hashes, share: float, spec: Spec, labels: Labels, truth: Truth) -> Mask:
    if not share:
        return np.zeros(len(groups), bool)
    if spec["order_by"] is None:
        held = holdout.by_hash(groups, share)
    else:
        held = holdout.newest(len(groups), share, None if spec["key"] is None else groups)
    if labels.task is Task.CLASSIFICATION:
        held = holdout.keep_every_class(held, truth)
    if np.count_nonzero(~held) < 2:
        raise InvalidError(
            "too_few_rows",
            f"A holdout of {share:g} leaves too few of these {len(held):,} rows to train on. "
            "Lower `holdout`, or add rows.",
        )
    return held
