"""The ways to change a dataset. Each answers with the dataset and its `changes`."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache

from spanfit.registry.datasets import chunks, edits, ids, incoming, retention, revisions, writing
from spanfit.registry.datasets.edits import Edit
from spanfit.registry.datasets.incoming import Tables
from spanfit.registry.datasets.index import Base
from spanfit.registry.datasets.writing import Changes, OnCommit, Write
from spanfit.registry.db import blobs, entities
from spanfit.registry.db.database import Database, Document
from spanfit.registry.db.idempotency import Idempotency
from spanfit.registry.db.schema import Dataset
from spanfit.tables.table import Column, Table

# Turns a request into a table, given the columns that the dataset has.
Reader = Callable[[Sequence[Column]], Table]


def replace(
    db: Database,
    name: str,
    table: Tables,
    id: Sequence[str] | None = None,
    idempotency: Idempotency | None = None,
    on_commit: OnCommit | None = None,
) -> Document:
    """Creates the dataset if need be. Without `id` it keeps the one that it has."""
    rows = incoming.spooled(table)
    return Write(
        db,
        name,
        lambda base: edits.replacement(base, rows, _id(base, id)),
        lambda: edits.replacement(None, rows, tuple(id or ())),
        idempotency,
        on_commit,
    ).run()


def append(
    db: Database,
    name: str,
    read: Callable[[Sequence[Column]], Tables],
    idempotency: Idempotency | None = None,
) -> Document:
    """If the dataset has an id, a row replaces the one that has the same."""
    read_once = cache(lambda columns: incoming.spooled(read(columns)))

    def plan(base: Base) -> Edit:
        rows = read_once(tuple(chunks.columns_of(base.revision)))
        return edits.addition(base, rows, _id(base, None))

    return Write(db, name, plan, idempotency=idempotency).run()


def write_batches(
    db: Database,
    name: str,
    batches: Iterable[Table],
    *,
    replaces: bool,
    id: Sequence[str] | None = None,
    on_commit: OnCommit | None = None,
) -> Document:
    """Any number of batches as one revision or none: as `replace` does, or else as `append`.

    `batches` is read once, to its end, before anything is stored and with no transaction open. If
    it raises, the dataset stays as it was. Memory holds a chunk, and some 50 bytes for each row.
    Columns match by name. A later batch may add a column, fill an empty one or bring fractions.

    The dataset is created if need be, and `id` becomes its id. If no row changes, no revision is
    made. Either way `on_commit` runs once, in the last transaction and under the dataset's lock,
    with the newest revision. What it writes commits with the rows, and if it raises neither does.
    """
    rows = incoming.spooled(batches)
    plan = edits.replacement if replaces else edits.addition
    return Write(
        db,
        name,
        lambda base: plan(base, rows, _id(base, id)),
        lambda: edits.replacement(None, rows, tuple(id or ())),
        on_commit=on_commit,
        skips_unchanged=True,
    ).run()


def update_rows(
    db: Database,
    name: str,
    read: Callable[[Sequence[Column], Sequence[str]], Table],
    idempotency: Idempotency | None = None,
) -> Document:
    """Sets some columns of known rows. `read` is also told which columns may be absent."""

    def plan(base: Base) -> Edit:
        id, columns = edits.required_id(base.revision), chunks.columns_of(base.revision)
        return edits.update(base, read(columns, [c.name for c in columns if c.name not in id]))

    return Write(db, name, plan, idempotency=idempotency).run()


def delete_rows(
    db: Database, name: str, read: Reader, idempotency: Idempotency | None = None
) -> Document:
    """Earlier revisions keep them."""

    def plan(base: Base) -> Edit:
        id, columns = edits.required_id(base.revision), chunks.columns_of(base.revision)
        return edits.removal(base, read(ids.columns_named(columns, id)))

    return Write(db, name, plan, idempotency=idempotency).run()


def set_id(db: Database, name: str, id: Sequence[str]) -> Document:
    """An empty `id` removes it."""
    return Write(db, name, lambda base: edits.new_id(base, tuple(id)), skips_unchanged=True).run()


def set_retention(db: Database, name: str, **keep: int | None) -> Document:
    """Sets `keep_revisions` or `keep_rows`, and applies them at once."""
    with db.write() as session:
        dataset = entities.find(session, Dataset, name, lock=True)
        for setting, value in keep.items():
            setattr(dataset, setting, value)
        revision = previous = revisions.find(session, dataset)
        if dataset.keep_rows and revision.rows > dataset.keep_rows:
            revision = writing.repeat_revision(session, previous)
        unused = retention.apply_to_dataset(session, revision)
    blobs.discard(db, unused)
    return writing.answer(revision, Changes(removed=previous.rows - revision.rows))


def _id(base: Base, given: Sequence[str] | None) -> tuple[str, ...]:
    return tuple(base.revision.dataset.id_columns if given is None else given)
