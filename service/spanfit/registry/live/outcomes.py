"""Reading outcomes, and storing them with the rows that they add to a dataset, or not at all."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import polars as pl
import sqlalchemy as sa
from sqlalchemy.orm import Session

from spanfit.errors import (
    DamagedError,
    InvalidError,
    NotFoundError,
    TooLargeError,
    excerpt,
)
from spanfit.learning.problem import Task
from spanfit.memory import budget
from spanfit.modeling.features.labels import Labels, check_numbers
from spanfit.registry.db.database import Database
from spanfit.registry.db.live_schema import Capture, CaptureChunk
from spanfit.registry.db.schema import Model, utcnow
from spanfit.registry.live import chunks, joining, learning, mutex
from spanfit.registry.live.captures import WAITING, microseconds
from spanfit.registry.live.chunks import CapturedRows, NewOutcomes
from spanfit.registry.live.joining import Join
from spanfit.registry.live.values import as_ids, frame_of
from spanfit.registry.models import aliases
from spanfit.tables.options import ReadOptions
from spanfit.tables.parsing.words import fold
from spanfit.tables.prediction_input.batches import CellReader
from spanfit.tables.table import Column, ColumnType, memory_of
from spanfit.temporary import Data

_OUTCOME_BYTES, _COPIES = 200, 3  # of memory while it is joined, and of its cells
_IS_WAITING = CaptureChunk.version == WAITING
_NO_IDS = pl.Series(dtype=pl.String)


@dataclass(slots=True)
class Recorded:
    matched: pl.Series = field(default_factory=_NO_IDS.clone)  # ids
    learnt: int = 0
    warnings: list[str] = field(default_factory=list)


def read(
    body: Data, options: ReadOptions, id_column: str, labels: Labels
) -> tuple[CapturedRows, list[str]]:
    """The rows that have a target, and warnings. Other columns are ignored."""
    columns = [Column(id_column, ColumnType.TEXT), *labels.columns]
    frames, warnings, count, size = [], list[str](), 0, 0
    for batch in CellReader(columns).slices(body, options):
        frames.append(frame_of(batch.cells, columns))
        count, size = count + len(batch.cells), size + memory_of(frames[-1])
        budget.need(count * _OUTCOME_BYTES + _COPIES * size, "Joining these outcomes")
        warnings += batch.warnings
    ids, *targets = (cells.alias("") for cells in pl.concat(frames))
    is_known = pl.Series(np.all([cells.is_not_null().to_numpy() for cells in targets], axis=0))
    if len(nameless := (is_known & ids.is_null()).arg_true()):
        raise InvalidError(
            "missing_id", f"Row {nameless[0] + 1:,} has no {id_column!r}. Every outcome needs one."
        )
    if unknown := count - int(is_known.sum()):
        warnings.append(f"{unknown:,} rows have no target, and were left out.")
    targets = [cells.filter(is_known) for cells in targets]
    if labels.task is Task.CLASSIFICATION:
        targets = [_as_classes(targets[0], labels, warnings)]
    else:
        numbers = np.column_stack([cells.cast(pl.Float64).to_numpy() for cells in targets])
        check_numbers(labels.columns, numbers, labels.task)
    return _arrived(as_ids(ids.filter(is_known)), targets, labels), warnings


def _as_classes(cells: pl.Series, labels: Labels, warnings: list[str]) -> pl.Series:
    """In the spelling that the version has, so that another is no correction."""
    if cells.dtype == pl.String:
        usual = {fold(value): value for value in labels.values}
        cells = cells.replace({cell: usual.get(fold(cell), cell) for cell in cells.unique()})
    known = pl.Series(labels.values).cast(cells.dtype)
    if len(new := cells.filter(~cells.is_in(known.implode()))):
        warnings.append(
            f"{len(new):,} outcomes, such as {excerpt(labels.columns[0].render([new[0]])[0])}, are "
            f"none of the classes {excerpt(labels.classes)}. They count as wrong answers."
        )
    return cells


def _arrived(ids: pl.Series, targets: list[pl.Series], labels: Labels) -> CapturedRows:
    now = pl.repeat(microseconds(utcnow()), len(ids), dtype=pl.Int64, eager=True)
    named = dict(zip(chunks.target_names(labels), targets, strict=False))
    outcomes = chunks.no_outcomes(labels, len(ids)).with_columns(**named, known_at=now)
    return CapturedRows(WAITING, labels, pl.DataFrame({"id": ids, "at": now}), outcomes)


def record(db: Database, capture_id: int, given: CapturedRows | None = None) -> Recorded:
    """Joins `given`, and the waiting outcomes whose predictions have been stored since."""
    with mutex.held(db, [capture_id]):
        with db.read() as session:
            if (capture := session.get(Capture, capture_id)) is None:
                raise NotFoundError("capture_not_found", "The capture was deleted a moment ago.")
            if given is None and (given := _none_given(session, capture)) is None:
                return Recorded()
            join = joining.plan(session, capture, given)
            recorded, new = Recorded(join.outcomes.answers["id"].filter(join.are_matched())), None
            champion = aliases.holder(session, session.get_one(Model, capture.model_id))
            if capture.learn and champion and join.matches:
                with _unless_refused(recorded):
                    new = learning.gather(session, capture, champion, join)
        store = partial(_store, capture, join)
        recorded.warnings += new.warnings if new else []
        if new and len(new.table):
            with _unless_refused(recorded):
                learning.write(db, new, lambda session, *_: store(new.marks, session))
                recorded.learnt = len(new.table)
        if not recorded.learnt and (join.updated or join.added or join.removed or join.met):
            with db.write() as session:
                store({}, session)
    return recorded


def _none_given(session: Session, capture: Capture) -> CapturedRows | None:
    """In the form of those that wait, if any do."""
    stored = chunks.listing(session, capture, _IS_WAITING | CaptureChunk.is_new)
    if not stored:
        return None
    newest = max(stored, key=lambda chunk: (chunk.version == WAITING, chunk.last_at))
    return _arrived(_NO_IDS, [], chunks.labels_of(session, newest.id))


@contextmanager
def _unless_refused(recorded: Recorded) -> Iterator[None]:
    """Outcomes are stored even if the dataset is gone, or no longer takes such rows."""
    try:
        yield
    except (DamagedError, InvalidError, NotFoundError, TooLargeError) as error:
        recorded.warnings.append(
            f"The rows were not learnt. {error.detail} Then send these outcomes again."
        )


def _store(capture: Capture, join: Join, marks: dict[int, NewOutcomes], session: Session) -> None:
    mutex.count_write(session, capture)
    chunks.update(session, list((join.updated | marks).values()))
    chunks.remove(session, join.removed)
    chunks.insert(session, capture.id, join.added)
    chunks.mark_met(session, join.met)
    if changed := int(join.are_matched(changed=True).sum()):
        ours = sa.update(Capture).filter_by(id=capture.id)
        session.connection().execute(ours.values(unjudged=Capture.unjudged + changed))


def catch_up(db: Database, capture_id: int, *, only_if_awaited: bool = False) -> None:
    """Joins the chunks that were stored since the last join."""
    with db.read() as session:
        capture = session.get(Capture, capture_id)
        is_due = capture and chunks.listing(session, capture, CaptureChunk.is_new.is_(True))
        if capture and is_due and only_if_awaited:
            is_due = chunks.listing(session, capture, _IS_WAITING)
    if is_due:
        record(db, capture_id)
