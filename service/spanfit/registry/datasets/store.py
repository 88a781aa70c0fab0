"""Reading, listing and deleting datasets."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import sqlalchemy as sa

from spanfit import prefixes
from spanfit.errors import ConflictError
from spanfit.limits import MEGABYTE
from spanfit.memory import budget
from spanfit.registry.datasets import chunks, revisions, tombstones
from spanfit.registry.db import blobs, entities
from spanfit.registry.db.database import Database, Document
from spanfit.registry.db.paging import Page
from spanfit.registry.db.schema import (
    Alias,
    Chunk,
    Dataset,
    Job,
    Model,
    Revision,
    Schedule,
    Version,
)
from spanfit.registry.models.aliases import IS_CHAMPION
from spanfit.tables.table import Table, memory_of

_FETCHED_AT_ONCE = 16 * MEGABYTE
_TIMES_CHUNK = 10  # of memory, until its rows have been sent as text


def revision_of(db: Database, name: str, number: int | None = None) -> Revision:
    with db.read() as session:
        return revisions.by_name(session, name, number)


def describe(db: Database, name: str, revision: int | None = None) -> Document:
    return revisions.describe(revision_of(db, name, revision))


def listing(db: Database, page: Page) -> Document:
    newest = sa.and_(Revision.dataset_id == Dataset.id, Revision.number == Dataset.revision)
    query = sa.select(Revision).join(Dataset, newest).where(entities.reachable(Dataset.name))
    with db.read() as session:
        rows, cursor = page.fetch(session, query, Dataset.id)
        return {"items": [revisions.describe(row.Revision) for row in rows], "next": cursor}


def newest_rows(db: Database, revision: Revision, count: int | None = None) -> Table:
    with db.read() as session:
        stored = chunks.fetch_newest(session, revision, count)
    table, id = stored.decode(), revision.dataset.id_columns
    return replace(table, id=tuple(id)) if set(id) <= set(table.frame.columns) else table


def batches(db: Database, name: str, number: int | None, count: int | None) -> Iterator[Table]:
    """A revision's first `count` rows, a chunk at a time, with no transaction held in between."""
    with db.read() as session:
        revision = revisions.by_name(session, name, number)
        whole = tombstones.span_of(session, revision)
        stop = whole.position_of(count or whole.rows)
        spans = chunks.spans(session, revision, revision.start, stop)
        # Under keep_rows the next append may remove some. Otherwise only a delete or an upload can.
        if revision.dataset.keep_rows or revision.size <= _FETCHED_AT_ONCE:
            budget.need(
                revision.size * (stop - whole.start) // max(whole.stop - whole.start, 1),
                "Holding the stored rows",
            )
            fetched = [chunks.fetch(session, revision, *span, whole.gaps) for span in spans]
            return map(_decoded, fetched)
    return (_read(db, revision, *span, whole.gaps) for span in spans)


def _read(
    db: Database, revision: Revision, start: int, stop: int, gaps: tombstones.Positions
) -> Table:
    with db.read() as session:
        gaps = np.union1d(gaps, tombstones.span_of(session, revision).gaps)  # after an erasure
        stored = chunks.fetch(session, revision, start, stop, gaps)
    return _decoded(stored)


def _decoded(stored: chunks.StoredRows) -> Table:
    table = stored.decode()
    budget.need(_TIMES_CHUNK * memory_of(table.frame), "Reading these rows back")
    return table


def delete(db: Database, name: str) -> None:
    with db.write() as session:
        dataset = entities.find(session, Dataset, name, lock=True)
        job = session.scalar(sa.select(Job.key).join(Revision).where(Revision.dataset == dataset))
        if job:
            raise ConflictError(
                "dataset_in_use", f"Job {job} needs dataset {name!r}. Wait for it, or cancel it."
            )
        scheduled = sa.select(Model.name).join(Schedule).join(Alias, IS_CHAMPION)
        scheduled = scheduled.join(Version, Alias.version_id == Version.id)
        if model := session.scalar(scheduled.where(Version.dataset == name)):
            detail = f"The schedule of another team's model retrains on dataset {name!r}."
            if prefixes.reaches(model):
                detail = (
                    f"The schedule of model {model!r} retrains on dataset {name!r}. "
                    f"DELETE /v1/models/{model}/schedule first."
                )
            raise ConflictError("dataset_in_use", detail)
        blob_ids = session.scalars(sa.select(Chunk.blob_id).filter_by(dataset_id=dataset.id)).all()
        session.delete(dataset)
    blobs.discard(db, blob_ids)
