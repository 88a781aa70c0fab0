"""Erasing the captured requests and outcomes that belong to a dataset's erased rows."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime

import polars as pl
import sqlalchemy as sa
from sqlalchemy.orm import Session

from spanfit.registry.db.live_schema import Capture, CaptureChunk
from spanfit.registry.db.schema import Version
from spanfit.registry.live import chunks, mutex, reading
from spanfit.registry.live.chunks import ChunkInfo
from spanfit.registry.live.values import as_ids, converted
from spanfit.tables.parsing.words import fold, spell
from spanfit.tables.table import Column, ColumnType


@dataclass(slots=True)
class ErasedTraffic:
    rows: int = 0  # predictions, and outcomes that had none
    learnt: set[str] = field(default_factory=set)  # ids whose rows had joined a dataset


def captures_of(session: Session, dataset: str) -> Sequence[Capture]:
    """Of the models that have a version which was trained on a dataset of that name."""
    trained = sa.select(Version.model_id).filter_by(dataset=dataset)
    query = sa.select(Capture).where(Capture.model_id.in_(trained)).order_by(Capture.id)
    return session.scalars(query).all()


def erase(
    session: Session,
    captures: Sequence[Capture],
    column: Column,
    values: Sequence[object],
    dataset_rows: Sequence[pl.DataFrame],
    asked_at: datetime,
) -> ErasedTraffic:
    """Under their mutex. An id goes, with all its predictions, if one of them has one of `values`
    in `column`, or if one of the rows that left the dataset has that id."""
    erased, wanted = ErasedTraffic(), pl.Series(list(map(spell, values)), dtype=pl.String)
    for capture in captures:
        mutex.count_write(session, capture)
        capture.erased_at = asked_at
        stored = _all_chunks(session, capture)
        found = [
            as_ids(cells)
            for frame in dataset_rows
            for cells in frame
            if fold(cells.name) == fold(capture.id_column)
        ]
        found += (_ids_with(session, capture, chunk, column, wanted) for chunk in stored)
        ids = pl.concat([as_ids(wanted).clear(), *found]).drop_nulls().unique().implode()
        for chunk in stored if len(ids[0]) else ():
            if (is_erased := chunks.ids_of(session, chunk.id).is_in(ids)).any():
                rows = chunks.load_whole(session, chunk)
                erased.rows += int(is_erased.sum())
                was_learnt = is_erased & rows.outcomes["learnt_at"].is_not_null()
                erased.learnt.update(rows.answers["id"].filter(was_learnt))
                chunks.remove(session, [chunk.id])
                rest = rows.where(~is_erased).new_chunks(is_new=chunk.is_new)
                chunks.insert(session, capture.id, list(rest))
    return erased


def _all_chunks(session: Session, capture: Capture) -> list[ChunkInfo]:
    """Expired ones are deleted now, since their bytes must go too."""
    stored = chunks.listing(session, capture)
    every = session.scalars(sa.select(CaptureChunk.id).filter_by(capture_id=capture.id))
    chunks.remove(session, list(set(every) - {chunk.id for chunk in stored}))
    return stored


def _ids_with(
    session: Session, capture: Capture, chunk: ChunkInfo, column: Column, values: pl.Series
) -> pl.Series:
    cells: pl.Series | None
    if fold(column.name) == fold(capture.id_column):
        ids = cells = chunks.ids_of(session, chunk.id)
    else:
        rows = chunks.load_whole(session, chunk)
        ids = rows.answers["id"]
        cells = reading.cells_of(rows, capture.id_column, [column.name]).get(column.name)
    if cells is None:
        return ids.clear()
    # As the dataset reads them, and as text, since a request may hold what the dataset cannot.
    matches = converted(cells, column).is_in(converted(values, column).drop_nulls().implode())
    if cells.dtype == pl.String or column.type is ColumnType.TEXT:
        matches = matches.fill_null(False) | as_ids(cells).is_in(as_ids(values).implode())
    return ids.filter(matches)
