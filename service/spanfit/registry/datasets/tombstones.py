"""The positions of a generation whose rows were replaced or removed, and by which revision."""

import zlib
from dataclasses import dataclass

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray
from sqlalchemy.orm import Session

from spanfit.registry.datasets.revisions import damaged
from spanfit.registry.db.schema import Revision, Tombstones

Positions = NDArray[np.int64]

NO_POSITIONS: Positions = np.empty(0, np.int64)
_MERGED_AT_ONCE = 8
_STORED = np.dtype("<i8")


@dataclass(frozen=True, slots=True)
class Span:
    """A revision's positions."""

    start: int
    stop: int
    gaps: Positions  # those that hold none of its rows, in order

    @property
    def rows(self) -> int:
        return self.stop - self.start - len(self.gaps)

    def position_of(self, row: int) -> int:
        """Where the revision's row of that index is, or `stop` if it has no such row."""
        rows_before_gap = self.gaps - self.start - np.arange(len(self.gaps))
        return min(self.start + row + int(rows_before_gap.searchsorted(row, "right")), self.stop)

    def gaps_between(self, start: int, stop: int) -> Positions:
        return self.gaps[self.gaps.searchsorted(start) : self.gaps.searchsorted(stop)]

    def holds(self, positions: Positions) -> NDArray[np.bool_]:
        inside = (positions >= self.start) & (positions < self.stop)
        if len(self.gaps):
            inside &= self.gaps.take(self.gaps.searchsorted(positions), mode="clip") != positions
        return inside

    def positions(self) -> Positions:
        return np.delete(np.arange(self.start, self.stop), self.gaps - self.start)


def span_of(session: Session, revision: Revision) -> Span:
    """It does not trust `revision.gaps`, which an erasure may have raised since it was read."""
    start, stop = revision.start, revision.stop
    positions, numbers = of_generation(session, revision).T
    gaps = np.sort(
        positions[(numbers <= revision.number) & (positions >= start) & (positions < stop)]
    )
    return Span(start, stop, gaps[np.diff(gaps, prepend=-1) > 0])  # an erased row may have two


def of_generation(session: Session, revision: Revision) -> NDArray[np.int64]:
    """Pairs of a position and the first revision that lacks its row."""
    return _read(session, revision, _in_generation(revision))


def add(session: Session, revision: Revision, positions: Positions, since: int) -> None:
    """Records are merged as chunks are, so that their count stays logarithmic."""
    pairs = np.column_stack([positions, np.full(len(positions), since)])
    newest = sa.select(Tombstones.id, Tombstones.size).where(_in_generation(revision))
    older = session.execute(newest.order_by(Tombstones.id.desc())).all()
    sizes, merged = [len(pairs), *(record.size for record in older)], 0
    while len(tail := sizes[:_MERGED_AT_ONCE]) == _MERGED_AT_ONCE and 3 * tail[-1] <= sum(tail):
        sizes[:_MERGED_AT_ONCE] = [sum(tail)]
        merged += _MERGED_AT_ONCE - 1
    if merged:
        absorbed = Tombstones.id.in_([record.id for record in older[:merged]])
        pairs = np.concatenate([_read(session, revision, absorbed), pairs])
        session.connection().execute(sa.delete(Tombstones).where(absorbed))
    record = {
        "dataset_id": revision.dataset_id,
        "generation": revision.generation,
        "size": len(pairs),
        "stop": int(pairs[:, 0].max()) + 1,
        "data": zlib.compress(pairs.astype(_STORED).tobytes(), 1),
    }
    session.execute(sa.insert(Tombstones), record)


def drop_before(session: Session, revision: Revision, position: int) -> None:
    gone = sa.delete(Tombstones).where(_in_generation(revision), Tombstones.stop <= position)
    session.connection().execute(gone)


def _read(session: Session, revision: Revision, which: sa.ColumnElement[bool]) -> NDArray[np.int64]:
    records = session.scalars(sa.select(Tombstones.data).where(which))
    try:
        return np.frombuffer(b"".join(map(zlib.decompress, records)), _STORED).reshape(-1, 2)
    except (zlib.error, TypeError):
        raise damaged(revision) from None


def _in_generation(revision: Revision) -> sa.ColumnElement[bool]:
    ours = Tombstones.dataset_id == revision.dataset_id
    return ours & (Tombstones.generation == revision.generation)
