"""Storing an edit as one revision, or not at all."""

from collections.abc import Callable
from contextlib import nullcontext, suppress
from dataclasses import asdict, dataclass, field
from typing import NamedTuple

import msgspec
import sqlalchemy as sa
from sqlalchemy.orm import Session

from spanfit import limits
from spanfit.errors import ConflictError, NotFoundError, TooLargeError
from spanfit.registry.datasets import chunks, index, retention, revisions, tombstones
from spanfit.registry.datasets.edits import Edit, tally_of
from spanfit.registry.datasets.incoming import Tally, encoded
from spanfit.registry.datasets.index import Base, Layout, Transactions
from spanfit.registry.db import blobs, entities
from spanfit.registry.db.database import Database, Document
from spanfit.registry.db.idempotency import Idempotency
from spanfit.registry.db.schema import Chunk, ColumnSet, Dataset, Revision, new_token, utcnow

_STORED_WITH_REVISION = 256_000  # bytes that are not worth a transaction of their own


@dataclass(frozen=True, slots=True)
class Changes:
    added: int = 0
    updated: int = 0
    removed: int = 0  # with those that `keep_rows` let go


OnCommit = Callable[[Session, Revision, Changes], None]


def answer(revision: Revision, changes: Changes) -> Document:
    return revisions.describe(revision) | {"changes": asdict(changes)}


class _StagedChunk(NamedTuple):
    rows: int
    size: int
    token: int
    blob: int | bytes  # its id once it is stored


class _OvertakenError(Exception):
    """Since the edit was planned, another request changed what it rests on."""


@dataclass(slots=True)
class Write:
    """Plans and stores rows without a lock, which it takes only to add the revision.

    If another write came between, it does it all again under the lock, so none can starve.
    """

    db: Database
    name: str
    plan: Callable[[Base], Edit]
    plan_first: Callable[[], Edit] | None = None  # if the dataset may be created
    idempotency: Idempotency | None = None
    on_commit: OnCommit | None = None
    skips_unchanged: bool = False  # whether an edit that changes no row makes no revision
    _loose_blobs: list[int] = field(default_factory=list)

    def run(self) -> Document:
        try:
            with suppress(_OvertakenError):
                return self._attempt(self.db.read, self.db.write)
            with self.db.write() as session:
                self._lock(session)
                return self._attempt(lambda: nullcontext(session), lambda: nullcontext(session))
        finally:
            blobs.discard(self.db, self._loose_blobs)

    def _attempt(self, read: Transactions, write: Transactions) -> Document:
        with read() as session:
            base = self._newest(session)
            # Before the rows are read, since they may no longer fit the columns.
            if base and (document := self._recall(session, base.dataset_id)):
                return document
        loose = len(self._loose_blobs)
        try:
            if base:
                edit = self.plan(Base(base, read))
            else:
                assert self.plan_first
                edit = self.plan_first()
            staged, stored = self._stage(edit, write)
        except ConflictError as error:  # the base was deleted while it was read
            raise _OvertakenError from error
        with write() as session:
            dataset = self._lock(session)
            if document := self._recall(session, dataset.id):
                return document
            previous = revisions.newest(session, self.name) if dataset.revision else None
            if _is_overtaken(edit, base, previous):
                raise _OvertakenError
            document, unused = self._commit(session, dataset, previous, edit, staged, stored)
        self._loose_blobs[loose:] = unused
        return document

    def _newest(self, session: Session) -> Revision | None:
        try:
            return revisions.newest(session, self.name)
        except NotFoundError:
            if self.plan_first:
                return None
            raise

    def _lock(self, session: Session) -> Dataset:
        if self.plan_first:
            return entities.lock_or_create(session, Dataset, self.name)
        return entities.find(session, Dataset, self.name, lock=True)

    def _recall(self, session: Session, dataset_id: int) -> Document | None:
        document = self.idempotency and self.idempotency.recall(session, dataset_id)
        return dict(document) if document else None

    def _stage(self, edit: Edit, write: Transactions) -> tuple[list[_StagedChunk], Tally]:
        """Stores the chunks, each in a short transaction."""
        staged, stored = list[_StagedChunk](), Tally()
        for rows, data, frame in encoded(edit.stored, stored):
            blob: int | bytes = data
            if staged or len(data) > _STORED_WITH_REVISION:
                with write() as session:
                    self._loose_blobs.append(blob := blobs.add(session, data))
            staged.append(_StagedChunk(rows, len(data), token := new_token(), blob))
            if edit.id:
                index.of_chunk(token, Layout(edit.columns, edit.id), frame)
            elif (name := edit.unique_column) and isinstance(blob, bytes):
                only = tuple(column for column in edit.columns if column.name == name)
                index.of_chunk(token, Layout(only, (name,)), frame()[name].to_frame)
        return staged, stored

    def _commit(
        self,
        session: Session,
        dataset: Dataset,
        previous: Revision | None,
        edit: Edit,
        staged: list[_StagedChunk],
        stored: Tally,
    ) -> tuple[Document, list[int]]:
        """The answer, and the blobs to discard."""
        dataset.id_columns, dataset.unique_column = list(edit.id), edit.unique_column
        if previous and self.skips_unchanged and _changes_nothing(edit, previous):
            revision, changes = previous, Changes()
            unused = [chunk.blob for chunk in staged if isinstance(chunk.blob, int)]
        else:
            _count_arrivals(dataset, edit, stored)
            revision = _add_revision(session, dataset, previous, edit, staged, stored)
            removed = (previous.rows if previous else 0) + edit.added - revision.rows
            changes = Changes(edit.added, edit.updated, max(removed, 0))
            if staged and not edit.begins_generation:
                chunks.merge_tail(session, revision)
            unused = retention.apply_to_dataset(session, revision)
        document = answer(revision, changes)
        if self.idempotency:
            self.idempotency.remember(session, dataset.id, document)
        if self.on_commit:
            self.on_commit(session, revision, changes)
        return document, unused


def _is_overtaken(edit: Edit, base: Revision | None, newest: Revision | None) -> bool:
    if base is None or newest is None:
        return base is not newest
    if base.dataset.id_columns != newest.dataset.id_columns:
        return True
    if edit.kept is None:
        return base.column_set_id != newest.column_set_id or base.dataset_id != newest.dataset_id
    return base.id != newest.id and (edit.copies_base or not edit.begins_generation)


def _changes_nothing(edit: Edit, previous: Revision) -> bool:
    keeps_all = edit.kept is None or edit.kept.rows == previous.rows
    return keeps_all and not edit.added and chunks.columns_of(previous) == [*edit.columns]


def _count_arrivals(dataset: Dataset, edit: Edit, stored: Tally) -> None:
    new = (
        stored.values - edit.kept.values if edit.kept and edit.begins_generation else stored.values
    )
    dataset.updated_at = utcnow()
    dataset.arrived = dataset.arrived | {
        column.name: dataset.arrived.get(column.name, 0) + new[column.name]
        for column in edit.columns
    }


def repeat_revision(session: Session, previous: Revision) -> Revision:
    """A new revision with the same rows, less those past `keep_rows`."""
    edit = Edit(tuple(chunks.columns_of(previous)), ())
    return _add_revision(session, previous.dataset, previous, edit, [], Tally())


def _add_revision(
    session: Session,
    dataset: Dataset,
    previous: Revision | None,
    edit: Edit,
    staged: list[_StagedChunk],
    stored: Tally,
) -> Revision:
    dataset.revision += 1
    column_set = ColumnSet(dataset_id=dataset.id, columns=msgspec.to_builtins(list(edit.columns)))
    generation, start, stop, gaps, kept = dataset.revision, 0, 0, 0, Tally()
    if previous and not edit.begins_generation:
        generation, start, stop = previous.generation, previous.start, previous.stop
        gaps, kept = previous.gaps + len(edit.removed), edit.kept or tally_of(previous)
        if chunks.columns_of(previous) == [*edit.columns]:
            column_set = previous.column_set
    where = {"dataset_id": dataset.id, "generation": generation}
    for rows, size, token, blob in staged:
        blob_id = blob if isinstance(blob, int) else blobs.add(session, blob)
        chunk = {"start": stop, "stop": stop + rows, "size": size, "token": token}
        session.execute(sa.insert(Chunk), where | chunk | {"blob_id": blob_id})
        stop += rows
    revision = Revision(**where, start=start, stop=stop, gaps=gaps, warnings=list(edit.warnings))
    values = kept.values + stored.values
    revision.missing = [revision.rows - values[column.name] for column in edit.columns]
    revision.number, revision.dataset, revision.column_set = dataset.revision, dataset, column_set
    if len(edit.removed):
        tombstones.add(session, revision, edit.removed, revision.number)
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
