"""Finding stored rows by their id, and telling whether they differ, without decoding them.

A chunk never changes, so each process hashes it once and keeps the result. Nothing here may be
stored: Polars keeps its hashes stable only within one of its versions.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cached_property, partial
from sys import getsizeof
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray
from sqlalchemy.orm import Session

from spanfit import limits
from spanfit.cache import Cache
from spanfit.memory.budget import need
from spanfit.modeling.features.hashing import Hashes
from spanfit.registry.datasets import chunks, tombstones
from spanfit.registry.datasets.incoming import Tally
from spanfit.registry.datasets.tombstones import NO_POSITIONS, Positions, Span
from spanfit.registry.db.schema import Revision
from spanfit.tables.table import Column, detached

Transactions = Callable[[], AbstractContextManager[Session]]

NO_HASHES: Hashes = np.empty(0, np.uint64)
LISTING_BYTES, _MATCHING_BYTES = 24, 50  # for each row
_ENTRY_BYTES = 2000  # the most that an index costs beside its arrays and names


@dataclass(frozen=True, slots=True)
class Base:
    """The revision that a write starts from. Each look at it is a short transaction."""

    revision: Revision
    read: Transactions

    def span(self) -> Span:
        if not self.revision.gaps:
            return Span(self.revision.start, self.revision.stop, NO_POSITIONS)
        with self.read() as session:
            return tombstones.span_of(session, self.revision)

    def extents(self) -> list[chunks.Extent]:
        with self.read() as session:
            return chunks.extents(session, self.revision)

    def stored(self, start: int, stop: int, columns: Sequence[Column]) -> pl.DataFrame:
        """A row for each position, gaps too."""
        with self.read() as session:
            stored = chunks.fetch(session, self.revision, start, stop, columns=columns)
        return stored.decode().frame

    def rows_at(self, positions: Positions, columns: Sequence[Column]) -> Iterator[pl.DataFrame]:
        """`positions` are in order. Only the chunks that hold them are read."""
        for start, stop, *_ in self.extents():
            if len(here := positions[slice(*positions.searchsorted([start, stop]))]):
                frame = self.stored(start, stop, columns)
                yield detached(frame[here - start], frame)


@dataclass(frozen=True)
class Layout:
    """What is hashed. Hashes of two layouts cannot be compared."""

    columns: tuple[Column, ...]
    id: tuple[str, ...]

    @cached_property
    def digest(self) -> int:
        """Stands for it in the cache's keys, which would otherwise grow with the columns."""
        return hash((self.id, *((c.name, c.type, c.whole) for c in self.columns)))


def keys_of(frame: pl.DataFrame, names: Sequence[str]) -> Hashes:
    """A whole number is its own key, so that rising ids come sorted."""
    columns = [frame.get_column(name) for name in names]
    if len(columns) > 1 or (values := columns[0]).dtype != pl.Int64:
        return contents_of(pl.DataFrame(columns))
    if values.has_nulls():
        values = values.alias("").fill_null(np.iinfo(np.int64).min)
    return values.to_numpy().view(np.uint64)


def contents_of(frame: pl.DataFrame) -> Hashes:
    return frame.hash_rows().to_numpy()


def hashes_of(parts: Iterable[Hashes], count: int) -> Hashes:
    """As `np.concatenate`, without holding the parts."""
    hashes, start = np.empty(count, np.uint64), 0
    for part in parts:
        hashes[start : (start := start + len(part))] = part
    return hashes


def need_memory(rows: int, row_bytes: int = _MATCHING_BYTES) -> None:
    """For the hashes and positions by which so many rows are listed, or matched with others."""
    need(rows * row_bytes, "Telling these rows apart")


@dataclass(frozen=True, slots=True)
class _ChunkIndex:
    keys: Hashes  # in order
    offsets: NDArray[np.int32]  # of each key's row
    contents: Hashes  # by offset
    sparse: list[str]  # the columns that lack some values
    nulls: NDArray[np.uint8]  # by offset, a bit for each of those

    @classmethod
    def of(cls, frame: pl.DataFrame, names: Sequence[str]) -> Self:
        keys = keys_of(frame, names)
        order = keys.argsort()
        sparse = [values for values in frame.get_columns() if values.has_nulls()]
        nulls = np.empty((frame.height, len(sparse)), bool)
        for at, values in enumerate(sparse):
            nulls[:, at] = values.alias("").is_null().to_numpy()
        offsets, bits = order.astype(np.int32), np.packbits(nulls, axis=1)
        contents = contents_of(frame).copy()  # a view would keep Polars' memory too
        return cls(keys[order], offsets, contents, [values.name for values in sparse], bits)

    def size(self) -> int:
        arrays = self.keys, self.offsets, self.contents, self.nulls
        names = getsizeof(self.sparse) + sum(map(getsizeof, self.sparse))
        return _ENTRY_BYTES + names + sum(array.nbytes for array in arrays)

    def missing(self, offsets: NDArray[np.int32]) -> dict[str, int]:
        counts = np.unpackbits(self.nulls[offsets], axis=1, count=len(self.sparse)).sum(axis=0)
        return dict(zip(self.sparse, counts.tolist(), strict=True))


_indexes = Cache[tuple[int, int], _ChunkIndex](limits.INDEX_BYTES)


def of_chunk(token: int, layout: Layout, rows: Callable[[], pl.DataFrame]) -> _ChunkIndex:
    """`rows` is called only if this process has no index of that chunk."""

    def build(_key: tuple[int, int]) -> tuple[_ChunkIndex, int]:
        index = _ChunkIndex.of(rows(), layout.id)
        return index, index.size()

    return _indexes.get((token, layout.digest), build)


class Found(NamedTuple):
    positions: Positions  # for each key, or -1
    is_same: NDArray[np.bool_]  # whether that row has the contents that were given
    differing: Tally  # the rows that were found and do not


def find(
    base: Base, layout: Layout, keys: Hashes, contents: Hashes | None, budget: int | None = None
) -> Found:
    """`budget` limits the search to the newest chunks, up to so many stored bytes."""
    need_memory(len(keys))
    order = keys.argsort()
    ordered = keys[order]
    positions, is_same = np.full(len(keys), -1), np.zeros(len(keys), bool)
    span, count, missing = None, 0, Counter[str]()
    for start, stop, size, token in reversed(base.extents()):
        if budget is not None and (budget := budget - size) < 0:
            break
        index = of_chunk(token, layout, partial(base.stored, start, stop, layout.columns))
        ours, theirs = equal_pairs(ordered, index.keys)
        if not len(ours):
            continue
        span = span or base.span()
        offsets = index.offsets[theirs]
        live = span.holds(offsets.astype(np.int64) + start)
        rows, offsets = order[ours[live]], offsets[live]
        same = np.zeros(len(rows), bool)
        if contents is not None:
            same = index.contents[offsets] == contents[rows]
        positions[rows], is_same[rows] = offsets.astype(np.int64) + start, same
        count += len(rows) - int(same.sum())
        missing.update(index.missing(offsets[~same]))
    values = Counter({column.name: count - missing[column.name] for column in layout.columns})
    return Found(positions, is_same, Tally(count, values))


def equal_pairs(left: NDArray[Any], right: NDArray[Any]) -> tuple[Positions, Positions]:
    """Every i and j for which left[i] == right[j]. Both are in order."""
    if not len(left) or not len(right) or left[0] > right[-1] or right[0] > left[-1]:
        return NO_POSITIONS, NO_POSITIONS
    if len(left) > len(right):
        return equal_pairs(right, left)[::-1]
    first = right.searchsorted(left)
    hits = np.flatnonzero(right.take(first, mode="clip") == left)
    if not len(hits):
        return NO_POSITIONS, NO_POSITIONS
    counts = right.searchsorted(left[hits], "right") - first[hits]
    ends = counts.cumsum()
    return hits.repeat(counts), (first[hits] + counts - ends).repeat(counts) + np.arange(ends[-1])
