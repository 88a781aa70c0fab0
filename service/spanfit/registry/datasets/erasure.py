"""Removing rows from every revision: the one act that changes old ones.

Each leaves an empty row in its chunk, and a tombstone older than any revision. So no other moves.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np
import orjson
import polars as pl
import sqlalchemy as sa
from sqlalchemy.orm import Session

from spanfit.errors import InvalidError, near_miss
from spanfit.memory import budget
from spanfit.registry.datasets import chunks, tombstones
from spanfit.registry.datasets.tombstones import Positions
from spanfit.registry.db import blobs, paging
from spanfit.registry.db.schema import Blob, Chunk, Dataset, Revision, new_token
from spanfit.tables.chunks import decode_chunks, encode_chunk
from spanfit.tables.reading import read_table
from spanfit.tables.table import Column, detached, memory_of

_BEFORE_ANY_REVISION = 0
_PARQUET = b"PAR1"
_COPIES, _ROW_BYTES, _CELL_BYTES = 4, 100, 200  # of memory; a distinct cell becomes a Python string


@dataclass(slots=True)
class Erased:
    rows: int = 0  # as stored, so a row that was updated once counts twice
    cells: set[str] = field(default_factory=set)  # of those rows, as a message would quote them
    clean: set[int] = field(default_factory=set)  # the stored revisions that never had any
    frames: list[pl.DataFrame] = field(default_factory=list)  # the rows
    size: int = 0  # the memory that those take
    column: Column | None = None  # as it was last


def erase(
    session: Session,
    dataset: Dataset,
    name: str,
    values: Sequence[object],
    *,
    may_lack: bool = False,
) -> Erased:
    """The rows of a locked dataset that have one of `values` in the column `name`."""
    ours = Revision.dataset_id == dataset.id
    # A generation's newest columns can hold all of its rows.
    last = sa.select(sa.func.max(Revision.number)).where(ours).group_by(Revision.generation)
    query = sa.select(Revision).where(ours, Revision.number.in_(last)).order_by(Revision.number)
    generations = session.scalars(query).all()
    columns = [{c.name: c for c in chunks.columns_of(newest)} for newest in generations]
    wanted = _typed({known[name] for known in columns if name in known}, values)
    if not (wanted or may_lack):
        hint = near_miss(name, columns[-1])
        raise InvalidError("unknown_column", f"No revision has a column {name!r}.{hint}")
    erased = Erased(cells=set(map(str, values)))
    erased.clean.update(session.scalars(sa.select(Revision.number).where(ours)))
    for newest, known in zip(generations, columns, strict=True):
        if column := known.get(name):
            erased.column = column
            _erase_generation(session, newest, column, wanted[column], erased)
    _delete_strays(session, wanted)
    return erased


def _typed(columns: set[Column], values: Sequence[object]) -> dict[Column, pl.Series]:
    """The values as each form of the column reads them. Every value must suit one of those."""

    def read(column: Column, some: Sequence[object]) -> pl.Series:
        body = orjson.dumps([{column.name: value} for value in some])
        return read_table(body, known=[column]).values(column.name)

    typed: dict[Column, pl.Series] = {}
    refusals: dict[int, list[InvalidError]] = {}
    for column in columns:
        try:
            parts = [read(column, values)]
        except InvalidError:
            parts = []
            for at, value in enumerate(values):
                try:
                    parts.append(read(column, [value]))
                except InvalidError as error:
                    refusals.setdefault(at, []).append(error)
                    if len(refusals[at]) == len(columns):
                        raise error from None
        cast = [_without_loss(part, column) for part in parts]
        typed[column] = pl.concat([pl.Series(dtype=column.dtype), *cast]).drop_nulls()
    return typed


def _without_loss(values: pl.Series, column: Column) -> pl.Series:
    """In the column's type, in which 7.5 must not become 7."""
    if column.empty:
        return pl.Series(dtype=column.dtype)
    if column.whole and values.dtype.is_float():
        values = values.filter(values == values.floor())
    return values.cast(column.dtype, strict=False)


def _erase_generation(
    session: Session, newest: Revision, column: Column, values: pl.Series, erased: Erased
) -> None:
    found, frames = [], []
    ours = sa.select(Chunk).filter_by(dataset_id=newest.dataset_id, generation=newest.generation)
    for chunk in session.scalars(ours).all():
        stored = chunks.fetch(session, newest, chunk.start, chunk.stop)
        if not (matches := _matches(stored.chunks[0][1], column, values)).any():
            continue
        frame = stored.decode().frame
        frames.append(detached(frame.filter(matches), frame))
        for cells in frames[-1].get_columns():
            erased.cells.update(map(str, cells.alias("").drop_nulls().unique()))
        erased.rows += frames[-1].height
        erased.size += _COPIES * memory_of(frames[-1]) + _ROW_BYTES * frames[-1].height
        needed = erased.size + _CELL_BYTES * len(erased.cells) + _COPIES * memory_of(frame)
        budget.need(needed, "Erasing so many rows at once")
        found.append(chunk.start + np.flatnonzero(matches.to_numpy()))
        others = pl.int_range(frame.height, eager=True).set(matches, None)
        data = encode_chunk(pl.DataFrame([cells.gather(others) for cells in frame.get_columns()]))
        old = chunk.blob_id
        chunk.blob_id, chunk.size, chunk.token = blobs.add(session, data), len(data), new_token()
        session.flush()
        blobs.remove(session, [old])
    if not found:
        return
    rows, positions = pl.concat(frames), np.concatenate(found)
    erased.frames.append(rows)
    erased.clean -= _recount(session, newest, positions, rows)
    tombstones.add(session, newest, positions, _BEFORE_ANY_REVISION)


def _matches(chunk: bytes, column: Column, values: pl.Series) -> pl.Series:
    cells = decode_chunks([chunk], [column], [column.name]).values(column.name)
    return cells.is_in(values.implode()).fill_null(False)


def _recount(
    session: Session, newest: Revision, positions: Positions, rows: pl.DataFrame
) -> set[int]:
    """Takes the rows out of each revision's counts, and tells which revisions had any."""
    buried = tombstones.of_generation(session, newest)
    since = dict(buried[np.isin(buried[:, 0], positions)].tolist())
    gone_since = np.array([since.get(at, newest.number + 1) for at in positions.tolist()])
    nulls = {cells.name: cells.alias("").is_null().to_numpy() for cells in rows.get_columns()}
    affected = set()
    numbers = Revision.number.between(newest.generation, newest.number)
    query = sa.select(Revision).filter_by(dataset_id=newest.dataset_id).where(numbers)
    for revision in paging.walk(session, query.where(Revision.stop > int(positions.min()))):
        had = (positions >= revision.start) & (positions < revision.stop)
        had &= gone_since > revision.number
        if had.any():
            affected.add(revision.number)
            revision.gaps += int(had.sum())
            counts = zip(revision.column_set.columns, revision.missing, strict=True)
            revision.missing = [n - int(nulls[c["name"]][had].sum()) for c, n in counts]
    return affected


def _delete_strays(session: Session, wanted: dict[Column, pl.Series]) -> None:
    """Chunks that a killed write left behind would otherwise wait an hour for the sweep."""
    for blob_id in session.scalars(sa.select(Blob.id).where(blobs.UNUSED)).all():
        if (data := blobs.read(session, blob_id)) and data.startswith(_PARQUET):
            with suppress(pl.exceptions.PolarsError):  # another dataset's, in another type
                if any(_matches(data, *pair).any() for pair in wanted.items()):
                    blobs.remove(session, [blob_id])
