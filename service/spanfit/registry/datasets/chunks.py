"""A dataset's rows as Parquet chunks. An upload begins a generation, and appends lengthen it.

Revisions name row positions, not chunks, so chunks can be merged and cut without changing one.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import msgspec
import numpy as np
import polars as pl
import sqlalchemy as sa
from sqlalchemy.orm import Session

from spanfit.errors import ConflictError, DamagedError
from spanfit.limits import MEGABYTE
from spanfit.memory import budget
from spanfit.registry.datasets import tombstones
from spanfit.registry.datasets.revisions import damaged
from spanfit.registry.datasets.tombstones import NO_POSITIONS, Positions, Span
from spanfit.registry.db import blobs
from spanfit.registry.db.schema import Blob, Chunk, Revision, new_token
from spanfit.tables.chunks import conformed, decode_chunks, encode_chunk
from spanfit.tables.table import Column, Table, memory_of

_CHUNK_BYTES = 8 * MEGABYTE
_MOST_MERGED_BYTES = 4 * _CHUNK_BYTES  # once decoded, for long text can take no room when stored
_LEAST_COLUMN_BYTES = 3_300  # so that the widest chunk may still be merged
_MERGED_AT_ONCE = 8
# Every write runs these, and building a statement costs more than running it.
_START = sa.bindparam("start", type_=sa.BigInteger)
_OF_REVISION = (
    sa.select(Chunk.start, Chunk.stop, Chunk.size, Chunk.token)
    .filter_by(dataset_id=sa.bindparam("dataset_id"), generation=sa.bindparam("generation"))
    .where(Chunk.stop > _START, Chunk.start < sa.bindparam("stop"))
)
_EXTENTS = _OF_REVISION.order_by(Chunk.stop)
_CONTENTS = _EXTENTS.with_only_columns(Chunk.start, Chunk.size, Blob.data, Blob.crc32).join_from(
    Chunk, Blob
)
_UNCUT_SIZE = Chunk.size * (Chunk.stop - _START) // (Chunk.stop - Chunk.start)
_SIZE = _OF_REVISION.with_only_columns(
    sa.func.sum(sa.case((Chunk.start < _START, _UNCUT_SIZE), else_=Chunk.size))
)


def columns_of(revision: Revision) -> list[Column]:
    return msgspec.convert(revision.column_set.columns, list[Column])


def _chunk_bytes(width: int) -> int:
    """A wide table's are larger, since each column of a chunk has a cost of its own."""
    return max(_CHUNK_BYTES, width * _LEAST_COLUMN_BYTES)


def split(frame: pl.DataFrame) -> list[pl.DataFrame]:
    count = 1 + memory_of(frame) // _chunk_bytes(frame.width)
    return list(frame.iter_slices(max(1, -(-frame.height // count))))


def regrouped(frames: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """The same rows in frames of about a chunk. A later frame may have more or wider columns."""
    waiting, size = list[pl.DataFrame](), 0.0
    for frame in frames:
        if frame.height:
            waiting.append(frame)
            size += memory_of(frame)
        if size >= _chunk_bytes(frame.width) / 2:
            yield from split(_stacked(waiting))
            waiting, size = [], 0
    if waiting:
        yield _stacked(waiting)


def _stacked(frames: list[pl.DataFrame]) -> pl.DataFrame:
    *earlier, last = frames
    return pl.concat([*(conformed(f, last.schema) for f in earlier), last]) if earlier else last


class Extent(NamedTuple):
    start: int
    stop: int
    size: int
    token: int


@dataclass(frozen=True, slots=True)
class StoredRows:
    """Rows as fetched, so that a long decoding need not hold a transaction open."""

    chunks: list[tuple[int, bytes]]  # each after its first position
    columns: Sequence[Column]
    wanted: Span
    names: list[str] | None = None  # of `columns`, if the chunks have others too

    def decode(self) -> Table:
        frames, size = list[pl.DataFrame](), 0
        for chunk in self.chunks:
            if frames:  # one is of a bounded size, however well it was compressed
                budget.need(size := size + memory_of(frames[-1]), "Decoding these rows")
            frames.append(self._wanted_rows(*chunk))
        if not frames:
            return decode_chunks([], self.columns)
        return Table(pl.concat(frames), tuple(self.columns))

    def _wanted_rows(self, first: int, data: bytes) -> pl.DataFrame:
        start = max(self.wanted.start, first)
        frame = decode_chunks([data], self.columns, self.names).frame
        frame = frame.slice(start - first, self.wanted.stop - start)
        if not len(gaps := self.wanted.gaps_between(start, start + frame.height)):
            return frame
        is_live = np.ones(frame.height, bool)
        is_live[gaps - start] = False
        return frame.filter(is_live)


def fetch(
    session: Session,
    revision: Revision,
    start: int,
    stop: int,
    gaps: Positions = NO_POSITIONS,
    columns: Sequence[Column] | None = None,
) -> StoredRows:
    """Positions `start` to `stop` of the revision's generation, less `gaps`."""
    bounds = _bounds(revision) | {"start": start, "stop": stop}
    found = session.connection().execute(_CONTENTS, bounds).all() if start < stop else []
    if start < stop and (not found or start < found[0].start):  # the oldest rows go first
        raise _deleted(revision)
    if not all(blobs.is_sound(c.data, c.crc32) and len(c.data) == c.size for c in found):
        raise damaged(revision)
    stored = [(chunk.start, chunk.data) for chunk in found]
    columns = columns or columns_of(revision)
    is_part = len(columns) < len(revision.column_set.columns)
    names = [column.name for column in columns] if is_part else None
    return StoredRows(stored, columns, Span(start, stop, gaps), names)


def fetch_newest(session: Session, revision: Revision, count: int | None) -> StoredRows:
    """The revision's last `count` rows, or all of them."""
    span = tombstones.span_of(session, revision)
    start = span.position_of(0 if count is None else max(span.rows - count, 0))
    return fetch(session, revision, start, span.stop, span.gaps)


def extents(session: Session, revision: Revision) -> list[Extent]:
    """The chunks that hold the revision's rows, in order."""
    found = [Extent(*row) for row in session.connection().execute(_EXTENTS, _bounds(revision))]
    if revision.rows and (not found or revision.start < found[0].start):
        raise _deleted(revision)
    return found


def _deleted(revision: Revision) -> ConflictError:
    return ConflictError(
        "revision_deleted", f"Revision {revision.number} was deleted while it was read."
    )


def spans(session: Session, revision: Revision, start: int, stop: int) -> Iterator[tuple[int, int]]:
    """`start` to `stop` in pieces that each lie in one chunk."""
    stops = session.scalars(_overlapping(revision, start, stop).with_only_columns(Chunk.stop)).all()
    return pairwise([start, *stops[:-1], stop])


def merge_tail(session: Session, revision: Revision) -> None:
    """Keeps the count of chunks logarithmic in the count of appends.

    The last chunks become one whenever the oldest of them is not much longer than the rest, as
    digits carry in a counter. So each row is rewritten only a few times.
    """
    last = sa.select(Chunk).where(_in_generation(revision))
    last = last.order_by(Chunk.stop.desc()).limit(_MERGED_AT_ONCE)
    width = len(revision.column_set.columns)
    while len(tail := session.scalars(last).all()) == _MERGED_AT_ONCE:
        oldest = tail[-1]
        outweighs_rest = 2 * (oldest.stop - oldest.start) > revision.stop - oldest.stop
        decoded = 8 * width * (revision.stop - oldest.start)  # far more than stored, at times
        if outweighs_rest or max(decoded, sum(c.size for c in tail)) > _chunk_bytes(width):
            return
        try:
            frame = fetch(session, revision, oldest.start, tail[0].stop).decode().frame
        except DamagedError:  # no reason to refuse the new rows; whoever reads the old is told
            return
        if memory_of(frame) > _MOST_MERGED_BYTES:
            return
        _rewrite(session, tail, frame)


def drop_before(session: Session, revision: Revision, position: int) -> list[int]:
    """Removes the generation's rows before `position`, and returns the blobs to discard."""
    gone = sa.delete(Chunk).where(_in_generation(revision), Chunk.stop <= position)
    blob_ids = list(session.scalars(gone.returning(Chunk.blob_id)))
    first = session.scalar(_overlapping(revision, position, revision.stop).limit(1))
    # Cutting a chunk only once half of it is dead keeps the cost of an append constant.
    if first and position - first.start >= first.stop - position:
        with suppress(DamagedError):
            _rewrite(
                session, [first], fetch(session, revision, position, first.stop).decode().frame
            )
    return blob_ids


def _rewrite(session: Session, old: Sequence[Chunk], frame: pl.DataFrame) -> None:
    """Replaces `old`, newest first, by one chunk of their last rows, which are `frame`."""
    kept, blob_ids = old[0], [chunk.blob_id for chunk in old]
    data, start = encode_chunk(frame), kept.stop - frame.height
    for chunk in old[1:]:
        session.delete(chunk)
    kept.start, kept.size, kept.blob_id = start, len(data), blobs.add(session, data)
    kept.token = new_token()
    session.execute(sa.delete(Blob).where(Blob.id.in_(blob_ids)))


def stored_size(session: Session, revision: Revision) -> int:
    """The bytes of the chunks that hold the revision's rows, less the part that it cut off."""
    return int(session.scalar(_SIZE, _bounds(revision)) or 0)


def _bounds(revision: Revision) -> dict[str, int]:
    return {name: getattr(revision, name) for name in ("dataset_id", "generation", "start", "stop")}


def _in_generation(revision: Revision) -> sa.ColumnElement[bool]:
    return (Chunk.dataset_id == revision.dataset_id) & (Chunk.generation == revision.generation)


def _overlapping(revision: Revision, start: int, stop: int) -> sa.Select[Chunk]:
    overlaps = _in_generation(revision), Chunk.stop > start, Chunk.start < stop
    return sa.select(Chunk).where(*overlaps).order_by(Chunk.stop)
