"""A dataset's `keep_rows` and `keep_revisions`. Nothing that an unfinished job needs is removed."""

import sqlalchemy as sa
from sqlalchemy.orm import Session

from spanfit.registry.datasets import chunks, tombstones
from spanfit.registry.db.schema import Chunk, ColumnSet, Job, Revision, Tombstones


def trim_rows(session: Session, revision: Revision) -> None:
    """Makes a revision that is not stored yet begin at the oldest row to keep."""
    keep = revision.dataset.keep_rows
    if keep is None or revision.rows <= keep:
        return
    span = tombstones.span_of(session, revision)
    cut = span.position_of(revision.rows - keep)
    if revision.stop - cut < cut - revision.start:  # read whichever side is shorter
        missing = _count_missing(session, revision, cut, revision.stop, span.gaps)
    else:
        lost = _count_missing(session, revision, revision.start, cut, span.gaps)
        missing = [had - gone for had, gone in zip(revision.missing, lost, strict=True)]
    revision.start, revision.missing = cut, missing
    revision.gaps = len(span.gaps_between(cut, revision.stop))


def _count_missing(
    session: Session, revision: Revision, start: int, stop: int, gaps: tombstones.Positions
) -> list[int]:
    counts = (
        chunks.fetch(session, revision, *span, gaps).decode().frame.null_count().row(0)
        for span in chunks.spans(session, revision, start, stop)
    )
    return [sum(column) for column in zip(*counts, strict=True)]


def apply_to_dataset(session: Session, newest: Revision) -> list[int]:
    """Removes the revisions and rows past the dataset's retention; returns the blobs to discard.

    Every append runs this, so revisions are found by their numbers, which have an index.
    """
    dataset, connection = newest.dataset, session.connection()
    ours = Revision.dataset_id == dataset.id
    oldest = sa.select(Revision).where(ours, Revision.number >= newest.generation)
    oldest = oldest.order_by(Revision.number).limit(1)
    expired = []
    if dataset.keep_revisions:
        expired.append(Revision.number <= newest.number - dataset.keep_revisions)
    if dataset.keep_rows:
        trimmed = oldest.with_only_columns(Revision.number).where(Revision.start == newest.start)
        first_kept = session.scalars(trimmed).one()
        expired.append(Revision.number.between(newest.generation, first_kept - 1))
    if not expired:
        return []
    needed = sa.exists().where(Job.revision_id == Revision.id)
    for numbers in expired:
        connection.execute(sa.delete(Revision).where(ours, numbers, ~needed))
    in_use = sa.exists().where(Revision.column_set_id == ColumnSet.id)
    connection.execute(sa.delete(ColumnSet).where(ColumnSet.dataset_id == dataset.id, ~in_use))

    # A generation ends where the next begins, so the first revision from its start on
    # belongs to it, unless none of its revisions is left.
    following = sa.select(Revision.generation).where(ours, Revision.number >= Chunk.generation)
    unlisted = Chunk.generation != following.order_by(Revision.number).limit(1).scalar_subquery()
    gone = sa.delete(Chunk).where(Chunk.dataset_id == dataset.id, unlisted)
    blob_ids = list(connection.scalars(gone.returning(Chunk.blob_id)))
    if blob_ids:
        left = sa.select(Chunk.generation).where(Chunk.dataset_id == dataset.id)
        stale = sa.delete(Tombstones).filter_by(dataset_id=dataset.id)
        connection.execute(stale.where(Tombstones.generation.not_in(left)))
    first_row = session.scalars(oldest.with_only_columns(Revision.start)).one()
    if first_row and dataset.id_columns:
        tombstones.drop_before(session, newest, first_row)
    return blob_ids + chunks.drop_before(session, newest, first_row)
