"""Captured rows in chunks. Each has three tables of equal length, of which only one is rewritten.

`answers` has the id, the time, and what was served. `features` has the request's other columns.
`outcomes` has the targets, when they became known, and when the row joined the dataset.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl
import sqlalchemy as sa
from sqlalchemy.orm import InstrumentedAttribute, Session

from spanfit.errors import DamagedError
from spanfit.limits import MEGABYTE
from spanfit.modeling.evaluation.sums import Answers, Sums
from spanfit.modeling.features.labels import Labels
from spanfit.registry.db.live_schema import Capture, CaptureChunk, CapturedRequests
from spanfit.registry.db.schema import new_token
from spanfit.registry.live.captures import WAITING, unexpired
from spanfit.registry.live.values import dtype_of, nulls
from spanfit.tables.chunks import encode_chunk
from spanfit.tables.table import Table

# One outcome reads and rewrites a part of its chunk, and `performance` reads a line of each.
MOST_ROWS, MOST_BYTES = 32_768, 4 * MEGABYTE
DAY = 86_400_000_000  # microseconds
_ALL = slice(None)
_OF_CHUNK = CapturedRequests.chunk_id == sa.bindparam("chunk_id")
_ANSWERED = (
    sa.select(CapturedRequests.labels, CapturedRequests.answers, CaptureChunk.outcomes)
    .join(CaptureChunk)
    .where(_OF_CHUNK)
)


class ChunkInfo(NamedTuple):
    """A chunk's row in its table, less the bytes."""

    id: int
    version: int
    day: int
    rows: int
    size: int
    first_at: int
    last_at: int
    last_outcome_at: int
    is_new: bool


class NewChunk(NamedTuple):
    info: ChunkInfo
    labels: dict[str, Any]
    sums: bytes
    outcomes: bytes
    answers: bytes
    features: bytes


class NewOutcomes(NamedTuple):
    """For a chunk that exists."""

    chunk_id: int
    last_outcome_at: int
    sums: bytes
    outcomes: bytes


def target_names(labels: Labels) -> list[str]:
    """As `outcomes` calls them, since a user's names could be any."""
    return [f"target {at}" for at in range(len(labels.columns))]


def no_outcomes(labels: Labels, rows: int) -> pl.DataFrame:
    targets = dict(zip(target_names(labels), map(dtype_of, labels.columns), strict=True))
    dtypes = targets | {"known_at": pl.Int64(), "learnt_at": pl.Int64()}
    return pl.DataFrame({name: nulls(rows, dtype) for name, dtype in dtypes.items()})


@dataclass(frozen=True, slots=True)
class CapturedRows:
    """Of one version. Its `labels` are stored with them, so that they outlive it."""

    version: int
    labels: Labels
    answers: pl.DataFrame
    outcomes: pl.DataFrame
    features: pl.DataFrame | None = None  # unless they were not read, or there are none

    def __len__(self) -> int:
        return self.answers.height

    def take(self, rows: Any) -> Self:
        """`rows` is a slice, or an array of positions."""
        features = None if self.features is None else self.features[rows]
        answers, outcomes = self.answers[rows], self.outcomes[rows]
        return replace(self, answers=answers, outcomes=outcomes, features=features)

    def where(self, wanted: pl.Series) -> Self:
        return self if wanted.all(ignore_nulls=False) else self.take(wanted.arg_true())

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        answers, outcomes = (
            pl.concat(getattr(p, n) for p in parts) for n in ("answers", "outcomes")
        )
        sent = [part.features for part in parts if part.features is not None]
        features = pl.concat(sent, how="diagonal") if sent else None
        return replace(parts[0], answers=answers, outcomes=outcomes, features=features)

    def targets(self) -> pl.DataFrame:
        """Under their own names."""
        stored = zip(self.labels.columns, target_names(self.labels), strict=True)
        return pl.DataFrame({column.name: self.outcomes[name] for column, name in stored})

    def sums(self) -> bytes:
        if self.version == WAITING or not self.outcomes["known_at"].count():
            return b""
        known, labels = self.where(self.outcomes["known_at"].is_not_null()), self.labels
        cells = Table(known.targets(), labels.columns).cells([c.name for c in labels.columns])
        served = Answers(known.answers["values"].to_numpy(), known.answers["choices"].to_numpy())
        return Sums.of(labels, served, labels.truth(cells)).dump()

    def new_outcomes(self, chunk_id: int) -> NewOutcomes:
        last = self.outcomes["known_at"].max()
        data = encode_chunk(self.outcomes) if last else b""
        return NewOutcomes(chunk_id, last if isinstance(last, int) else 0, self.sums(), data)

    def new_chunks(self, *, is_new: bool = False) -> Iterator[NewChunk]:
        frames = [f for f in (self.answers, self.features) if f is not None]
        size, days = (
            sum(frame.estimated_size() for frame in frames),
            self.answers["at"].to_numpy() // DAY,
        )
        most_rows = min(max(int(MOST_BYTES * len(self) / max(size, 1)), 1), MOST_ROWS)
        for day in np.unique(days).tolist():
            rows = self if (days == day).all() else self.take(np.flatnonzero(days == day))
            for start in range(0, len(rows), most_rows):
                yield rows.take(slice(start, start + most_rows))._encoded(day, is_new)

    def _encoded(self, day: int, is_new: bool) -> NewChunk:
        new, times = self.new_outcomes(new_token()), self.answers["at"].to_numpy()
        answers = encode_chunk(self.answers)
        features = b"" if self.features is None else encode_chunk(self.features)
        counts = len(self), len(answers) + len(features), int(np.min(times)), int(np.max(times))
        info = ChunkInfo(new.chunk_id, self.version, day, *counts, new.last_outcome_at, is_new)
        return NewChunk(info, self.labels.to_dict(), new.sums, new.outcomes, answers, features)


def listing(session: Session, capture: Capture, *which: sa.ColumnElement[bool]) -> list[ChunkInfo]:
    """Oldest first."""
    query = sa.select(*(getattr(CaptureChunk, name) for name in ChunkInfo._fields))
    query = query.where(unexpired(capture), *which).order_by(CaptureChunk.last_at)
    return [ChunkInfo(*row) for row in session.connection().execute(query)]


def load(session: Session, chunk: ChunkInfo) -> CapturedRows:
    """Without the features."""
    stored = session.connection().execute(_ANSWERED, {"chunk_id": chunk.id}).one()
    labels = Labels.from_dict(stored.labels)
    outcomes = decoded(stored.outcomes) if stored.outcomes else no_outcomes(labels, chunk.rows)
    return CapturedRows(chunk.version, labels, decoded(stored.answers), outcomes)


def with_features(
    session: Session, chunk: ChunkInfo, rows: CapturedRows, offsets: pl.Series | slice = _ALL
) -> CapturedRows:
    """`rows` are the chunk's at `offsets`."""
    data = _part(session, chunk.id, CapturedRequests.features)
    return replace(rows, features=decoded(data)[offsets] if data else None)


def load_whole(session: Session, chunk: ChunkInfo) -> CapturedRows:
    return with_features(session, chunk, load(session, chunk))


def ids_of(session: Session, chunk_id: int) -> pl.Series:
    return decoded(_part(session, chunk_id, CapturedRequests.answers), ["id"]).to_series()


def labels_of(session: Session, chunk_id: int) -> Labels:
    return Labels.from_dict(_part(session, chunk_id, CapturedRequests.labels))


def _part(session: Session, chunk_id: int, column: InstrumentedAttribute[Any]) -> Any:
    query = sa.select(column).where(_OF_CHUNK)
    return session.connection().execute(query, {"chunk_id": chunk_id}).scalar_one()


def decoded(data: bytes, columns: list[str] | None = None) -> pl.DataFrame:
    try:
        return pl.read_parquet(data, columns=columns)
    except pl.exceptions.PolarsError:
        raise DamagedError(
            "capture_damaged",
            "Some captured rows are damaged. Restore a backup, or DELETE the capture with "
            "?forget=true and set it again.",
        ) from None


def insert(session: Session, capture_id: int, new: Sequence[NewChunk]) -> None:
    for info, labels, sums, outcomes, answers, features in new:
        changing = {"capture_id": capture_id, "sums": sums, "outcomes": outcomes}
        fixed = {"chunk_id": info.id, "labels": labels, "answers": answers, "features": features}
        session.connection().execute(sa.insert(CaptureChunk), info._asdict() | changing)
        session.connection().execute(sa.insert(CapturedRequests), fixed)


def update(session: Session, changed: Sequence[NewOutcomes]) -> None:
    if changed:
        query = sa.update(CaptureChunk).where(CaptureChunk.id == sa.bindparam("chunk_id"))
        session.connection().execute(query, [each._asdict() for each in changed])


def mark_met(session: Session, ids: Sequence[int]) -> None:
    if ids:
        query = sa.update(CaptureChunk).where(CaptureChunk.id == sa.bindparam("chunk_id"))
        session.connection().execute(query, [{"chunk_id": each, "is_new": False} for each in ids])


def remove(session: Session, ids: Sequence[int]) -> None:
    if ids:
        query = sa.delete(CaptureChunk).where(CaptureChunk.id == sa.bindparam("chunk_id"))
        session.connection().execute(query, [{"chunk_id": each} for each in ids])
