"""A dataset's `keep_rows` and `keep_revisions`. Nothing that an unfinished job needs is removed."""

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray
from sqlalchemy.orm import Session

from spanfit.registry.datasets import chunks
from spanfit.registry.db.schema import Chunk, Job, Layout, Revision


def trim_rows(session: Session, revision: Revision) -> None:
    """Makes a revision that is not stored yet begin at the oldest row to keep."""
    keep = revision.dataset.keep_rows
    if keep is None or revision.rows <= keep:
        return
    cut = revision.stop - keep
    if keep < cut - revision.start:  # read whichever side is shorter
        missing = _count_missing(session, revision, cut, revision.stop)
    else:
        missing = revision.missing - _count_missing(session, revision, revision.start, cut)
    revision.start, revision.missing = cut, missing.tolist()


def _count_missing(
    session: Session, revision: Revision, start: int, stop: int
) -> NDArray[np.int64]:
    counts = [
        chunks.fetch(session, revision, *span).decode().frame.null_count().row(0)
        for span in chunks.spans(session, revision, start, stop)
    ]
    return np.asarray(np.sum(counts, axis=0))


def apply_to_dataset(session: Session, newest: Revision) -> list[int]:
    """Removes the revisions and rows past the dataset's retention; returns the blobs to discard.

    Every append runs this, so revisions are found by their numbers, which have an index.
    """
    dataset, connection = newest.dataset, session.connection()
    ours = Revision.dataset_id == dataset.id
    series = sa.select(Revision).where(ours, Revision.number >= newest.series)
    series = series.order_by(Revision.number).limit(1)
    expired = []
    if dataset.keep_revisions:
        expired.append(Revision.number <= newest.number - dataset.keep_revisions)
    if dataset.keep_rows:
        trimmed = series.with_only_columns(Revision.number).where(Revision.start == newest.start)
        expired.append(Revision.number.between(newest.series, session.scalars(trimmed).one() - 1))
    if not expired:
        return []
    needed = sa.exists().where(Job.revision_id == Revision.id)
    for numbers in expired:
        connection.execute(sa.delete(Revision).where(ours, numbers, ~needed))
    in_use = sa.exists().where(Revision.layout_id == Layout.id)
    connection.execute(sa.delete(Layout).where(Layout.dataset_id == dataset.id, ~in_use))

    # A series ends where the next begins, so the first revision from its start on tells.
    following = sa.select(Revision.series).where(ours, Revision.number >= Chunk.series)
    unlisted = Chunk.series != following.order_by(Revision.number).limit(1).scalar_subquery()
    gone = sa.delete(Chunk).where(Chunk.dataset_id == dataset.id, unlisted)
    blob_ids = list(connection.scalars(gone.returning(Chunk.blob_id)))
    first_row = session.scalars(series.with_only_columns(Revision.start)).one()
    return blob_ids + chunks.drop_before(session, newest, first_row)
