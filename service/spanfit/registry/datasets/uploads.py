"""Making revisions: an upload begins a generation of rows, and an append lengthens it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import NamedTuple

import msgspec
import polars as pl
import sqlalchemy as sa
from sqlalchemy.orm import Session

from spanfit import limits
from spanfit.errors import ConflictError, DamagedError, NotFoundError, TooLargeError
from spanfit.registry.datasets import chunks, retention, revisions, store
from spanfit.registry.db import blobs, entities
from spanfit.registry.db.database import Database, Document
from spanfit.registry.db.idempotency import Idempotency
from spanfit.registry.db.schema import Chunk, ColumnSet, Dataset, Revision, utcnow
from spanfit.tables.chunks import encode_chunk
from spanfit.tables.table import Column, Table

_HASH_MODULUS = 2**64  # at which Polars' sums wrap


class _StagedChunk(NamedTuple):
    rows: int
    blob_id: int
    size: int


class _OvertakenError(Exception):
    """While these rows were read, another request changed the columns or used the same key."""


def replace(db: Database, name: str, table: Table) -> Document:
    repeated = _revision_with_same_rows(db, name, table)
    with _staged(db, table) as staged, db.write() as session:
        dataset = entities.lock_or_create(session, Dataset, name)
        if repeated != (dataset.id, dataset.revision):
            _count_arrivals(dataset, table)
        revision = _add_revision(session, dataset, None, table, staged)
        unused = retention.apply_to_dataset(session, revision)
    blobs.discard(db, unused)
    return revisions.describe(revision)


def append(
    db: Database,
    name: str,
    read: Callable[[Sequence[Column]], Table],
    idempotency: Idempotency | None = None,
) -> Document:
    """`read` turns the request into a table, given the columns that the dataset has."""
    while True:
        with db.read() as session:
            base = revisions.by_name(session, name)
            # Before the rows are read, since they may no longer fit the columns.
            if idempotency and (document := idempotency.recall(session, base.dataset_id)):
                return dict(document)
        with suppress(_OvertakenError):
            return _append(db, base, read(chunks.columns_of(base)), idempotency)


def _append(
    db: Database, base: Revision, table: Table, idempotency: Idempotency | None
) -> Document:
    with _staged(db, table) as staged, db.write() as session:
        dataset = entities.find(session, Dataset, base.dataset.name, lock=True)
        previous = revisions.find(session, dataset)
        is_repeat = idempotency and idempotency.recall(session, dataset.id)
        if is_repeat or previous.column_set.columns != base.column_set.columns:
            raise _OvertakenError
        _count_arrivals(dataset, table)
        revision = _add_revision(session, dataset, previous, table, staged)
        chunks.merge_tail(session, revision)
        unused = retention.apply_to_dataset(session, revision)
        document = revisions.describe(revision)
        if idempotency:
            idempotency.remember(session, dataset.id, document)
    blobs.discard(db, unused)
    return document


def set_retention(db: Database, name: str, **keep: int | None) -> Document:
    """Sets `keep_revisions` or `keep_rows`, and applies them at once."""
    with db.write() as session:
        dataset = entities.find(session, Dataset, name, lock=True)
        for setting, value in keep.items():
            setattr(dataset, setting, value)
        revision = revisions.find(session, dataset)
        if dataset.keep_rows and revision.rows > dataset.keep_rows:
            no_rows = chunks.fetch(session, revision, 0, 0).decode()
            revision = _add_revision(session, dataset, revision, no_rows, [])
        unused = retention.apply_to_dataset(session, revision)
    blobs.discard(db, unused)
    return revisions.describe(revision)


@contextmanager
def _staged(db: Database, table: Table) -> Iterator[list[_StagedChunk]]:
    """Stores the chunks, each in a short transaction, and removes them if the block raises."""
    staged: list[_StagedChunk] = []
    try:
        for part in chunks.split(table.frame):
            data = encode_chunk(part)
            with db.write() as session:
                staged.append(_StagedChunk(part.height, blobs.add(session, data), len(data)))
        yield staged
    except BaseException:
        blobs.discard(db, [chunk.blob_id for chunk in staged])
        raise


def _revision_with_same_rows(db: Database, name: str, table: Table) -> tuple[int, int] | None:
    """The dataset's id and newest revision, if that holds just what would be kept of `table`."""
    with suppress(NotFoundError, ConflictError, DamagedError):
        newest = store.revision_of(db, name)
        kept = table.frame.tail(newest.dataset.keep_rows or len(table))
        names = (column.name for column in chunks.columns_of(newest))
        missing = {values.name: values.null_count() for values in kept}
        if kept.height == newest.rows and missing == dict(zip(names, newest.missing, strict=True)):
            stored = (batch.frame for batch in store.batches(db, name, newest.number, None))
            if _content_hash(stored) == _content_hash(chunks.split(kept)):
                return newest.dataset_id, newest.number
    return None


def _content_hash(parts: Iterable[pl.DataFrame]) -> int:
    """The same for any order of rows or columns, and for 3 as for 3.0.

    It must not be stored: Polars keeps `hash_rows` stable only within one of its versions.
    """
    total = 0
    for part in parts:
        columns = sorted(part, key=lambda values: values.name)
        alike = [c.cast(pl.Float64) if c.dtype.is_integer() else c for c in columns]
        total += int(pl.DataFrame(alike).hash_rows().sum())
    return total % _HASH_MODULUS


def _count_arrivals(dataset: Dataset, table: Table) -> None:
    dataset.updated_at = utcnow()
    dataset.arrived = dataset.arrived | {
        values.name: dataset.arrived.get(values.name, 0) + values.count() for values in table.frame
    }


def _add_revision(
    session: Session,
    dataset: Dataset,
    previous: Revision | None,
    table: Table,
    staged: list[_StagedChunk],
) -> Revision:
    """The revision that has `table` after the rows of `previous`."""
    dataset.revision += 1
    columns = msgspec.to_builtins(list(table.columns))
    missing = [values.null_count() for values in table.frame]
    column_set = ColumnSet(dataset_id=dataset.id, columns=columns)
    generation, start, stop = dataset.revision, 0, 0
    if previous:
        generation, start, stop = previous.generation, previous.start, previous.stop
        if chunks.columns_of(previous) == [*table.columns]:
            column_set = previous.column_set
        # New columns come last, and are missing in every earlier row.
        before = previous.missing + [previous.rows] * (len(columns) - len(previous.missing))
        missing = [old + new for old, new in zip(before, missing, strict=True)]
    where = {"dataset_id": dataset.id, "generation": generation}
    for rows, blob_id, size in staged:
        chunk = {"start": stop, "stop": stop + rows, "size": size, "blob_id": blob_id}
        session.execute(sa.insert(Chunk), where | chunk)
        stop += rows
    revision = Revision(**where, start=start, stop=stop, missing=missing, warnings=table.warnings)
    revision.number, revision.dataset, revision.column_set = dataset.revision, dataset, column_set
    retention.trim_rows(session, revision)
    if revision.rows > limits.ROWS:
        raise TooLargeError(
            "too_many_rows",
            f"Dataset {dataset.name!r} would have {revision.rows:,} rows, and the limit is "
            f"{limits.ROWS:,}. PATCH it with keep_rows to let the oldest go.",
        )
    revision.size = chunks.stored_size(session, revision)
    session.add(revision)
    session.flush()
    return revision
