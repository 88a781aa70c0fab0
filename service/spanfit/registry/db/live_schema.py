"""The tables of live traffic. As in schema.py, a change here needs a migration."""

from datetime import datetime

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, mapped_column

from spanfit.registry.db.schema import Base, Created, Id, Json

__all__ = ["Base", "Canary", "Capture", "CaptureChunk", "CapturedRequests"]  # Base with all tables


class Canary(Base):
    """A version that answers a share of an alias's requests. It goes when the alias moves."""

    __tablename__ = "canaries"
    __table_args__ = (
        sa.ForeignKeyConstraint(
            ["model_id", "alias"], ["aliases.model_id", "aliases.name"], ondelete="CASCADE"
        ),
    )

    model_id: Mapped[int] = mapped_column(primary_key=True)
    alias: Mapped[str] = mapped_column(primary_key=True)
    version_id: Mapped[int] = mapped_column(sa.ForeignKey("versions.id"), index=True)
    share: Mapped[float] = mapped_column(sa.Double)


class Capture(Base):
    """A model has one for each id that it was ever given, so that ids of two kinds never meet."""

    __tablename__ = "captures"
    __table_args__ = (sa.UniqueConstraint("model_id", "id_column"), {"sqlite_autoincrement": True})

    id: Mapped[Id]
    model_id: Mapped[int] = mapped_column(sa.ForeignKey("models.id", ondelete="CASCADE"))
    id_column: Mapped[str]
    is_on: Mapped[bool]
    set_at: Mapped[Created]
    keep: Mapped[str]
    sample: Mapped[float] = mapped_column(sa.Double)
    learn: Mapped[bool]
    writes: Mapped[int] = mapped_column(default=0)  # so that one who lost the mutex stores nothing
    erased_at: Mapped[datetime | None]  # rows from before it may no longer be stored
    unjudged: Mapped[int] = mapped_column(default=0)  # outcomes since the last look for degradation
    # While the model is degraded: how many outcomes in a row have looked sound.
    recovered: Mapped[int | None]


class CaptureChunk(Base):
    """Rows that one version answered on one day, or outcomes that wait for their prediction."""

    __tablename__ = "capture_chunks"
    __table_args__ = (sa.Index(None, "capture_id", "day", "version"),)

    # Random, and new whenever the rows change, so that it can name them in caches.
    id: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    capture_id: Mapped[int] = mapped_column(sa.ForeignKey("captures.id", ondelete="CASCADE"))
    version: Mapped[int]  # by number, because captured rows outlive it; 0 for waiting outcomes
    day: Mapped[int]  # since 1970, in UTC
    rows: Mapped[int]
    size: Mapped[int]
    # In microseconds since 1970.
    first_at: Mapped[int]
    last_at: Mapped[int]
    last_outcome_at: Mapped[int]  # 0 if it has none
    is_new: Mapped[bool]  # the waiting outcomes have not met its rows yet
    sums: Mapped[bytes] = mapped_column(deferred=True)  # see modeling/evaluation/sums.py
    outcomes: Mapped[bytes] = mapped_column(deferred=True)


class CapturedRequests(Base):
    """The part of a chunk that never changes, apart so that an outcome does not rewrite it."""

    __tablename__ = "captured_requests"

    chunk_id: Mapped[int] = mapped_column(
        sa.ForeignKey("capture_chunks.id", ondelete="CASCADE"), primary_key=True
    )
    labels: Mapped[Json]
    answers: Mapped[bytes]
    features: Mapped[bytes]
