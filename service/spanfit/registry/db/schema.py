"""The tables. A change here needs a migration, and a test fails without one."""

from datetime import UTC, datetime
from enum import StrEnum
from secrets import randbits
from typing import Annotated, Any, ClassVar

import sqlalchemy as sa
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column, relationship

from spanfit.registry.db.column_types import DeflatedJson, UtcDateTime, Watermark, WatermarkJson


def utcnow() -> datetime:
    return datetime.now(UTC)


def new_token() -> int:
    return randbits(63)


def _refers_to(column: str, on_delete: str | None = None, **options: Any) -> Mapped[Any]:
    return mapped_column(sa.ForeignKey(column, ondelete=on_delete), **options)


Id = Annotated[int, mapped_column(primary_key=True)]
Created = Annotated[datetime, mapped_column(default=utcnow)]
Json = Annotated[Any, mapped_column(sa.JSON(none_as_null=True), nullable=False)]
OptionalJson = Annotated[Any, mapped_column(sa.JSON(none_as_null=True), nullable=True)]
_IDS_NEVER_REUSED = {"sqlite_autoincrement": True}


class Base(DeclarativeBase):
    metadata = sa.MetaData(
        naming_convention={
            "pk": "pk_%(table_name)s",
            "fk": "fk_%(table_name)s_%(column_0_N_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        }
    )
    type_annotation_map: ClassVar = {
        int: sa.BigInteger().with_variant(sa.Integer(), "sqlite"),
        str: sa.Text(),
        datetime: UtcDateTime(),
        Watermark: WatermarkJson(),
    }


class Blob(Base):
    """A large value, in a table of its own so that other transactions stay short."""

    __tablename__ = "blobs"
    __table_args__ = _IDS_NEVER_REUSED

    id: Mapped[Id]
    created_at: Mapped[Created]
    data: Mapped[bytes]
    crc32: Mapped[int | None]  # release 0.1.0 stored none


class Patch(Base):
    """Says that a blob holds only its difference from another: see patches.py."""

    __tablename__ = "patches"

    blob_id: Mapped[int] = _refers_to("blobs.id", "CASCADE", primary_key=True)
    base_id: Mapped[int] = _refers_to("blobs.id", index=True)
    step: Mapped[int]


class Purge(Base):
    """A reminder that erased bytes may still be in the database's files."""

    __tablename__ = "purges"
    __table_args__ = _IDS_NEVER_REUSED

    id: Mapped[Id]


class Dataset(Base):
    __tablename__ = "datasets"
    __table_args__ = _IDS_NEVER_REUSED

    id: Mapped[Id]
    name: Mapped[str] = mapped_column(unique=True)
    revision: Mapped[int] = mapped_column(default=0)  # the newest
    keep_revisions: Mapped[int | None]
    keep_rows: Mapped[int | None]
    updated_at: Mapped[Created]
    # Per column, how many values ever arrived. It only grows, so a schedule sees what is new.
    arrived: Mapped[Json] = mapped_column(default=dict)
    id_columns: Mapped[Json] = mapped_column(default=list, server_default="[]")
    erasures: Mapped[int] = mapped_column(default=0, server_default="0")  # so far
    unique_column: Mapped[str | None]  # without an id, a column that has looked like one so far


class ColumnSet(Base):
    """The columns, stored once for all the revisions that have them."""

    __tablename__ = "layouts"

    id: Mapped[Id]
    dataset_id: Mapped[int] = _refers_to("datasets.id", "CASCADE", index=True)
    columns: Mapped[Json]


class Revision(Base):
    """Positions `start` to `stop` of a generation, less those that have a tombstone by then."""

    __tablename__ = "revisions"
    __table_args__ = (sa.UniqueConstraint("dataset_id", "number"), _IDS_NEVER_REUSED)

    id: Mapped[Id]
    dataset_id: Mapped[int] = _refers_to("datasets.id", "CASCADE")
    column_set_id: Mapped[int] = _refers_to("layouts.id", "CASCADE", name="layout_id", index=True)
    number: Mapped[int]
    generation: Mapped[int] = mapped_column("series")  # the number of the revision that began it
    start: Mapped[int]
    stop: Mapped[int]
    gaps: Mapped[int] = mapped_column(server_default="0")  # how many those are
    size: Mapped[int]
    created_at: Mapped[Created]
    missing: Mapped[Json]  # a count per column
    warnings: Mapped[Json]

    dataset: Mapped[Dataset] = relationship(lazy="joined", innerjoin=True)
    column_set: Mapped[ColumnSet] = relationship(lazy="joined", innerjoin=True)

    @property
    def rows(self) -> int:
        return self.stop - self.start - self.gaps


class Chunk(Base):
    """Rows `start` to `stop` of a generation, as Parquet."""

    __tablename__ = "chunks"

    dataset_id: Mapped[int] = _refers_to("datasets.id", "CASCADE", primary_key=True)
    generation: Mapped[int] = mapped_column("series", primary_key=True)
    stop: Mapped[int] = mapped_column(primary_key=True)
    start: Mapped[int]
    size: Mapped[int]
    blob_id: Mapped[int] = _refers_to("blobs.id", index=True)
    # Names these bytes in caches. A blob's id would not do: a restored database gives it out again.
    token: Mapped[int] = mapped_column(server_default="0")


class Tombstones(Base):
    """Pairs of a position in a generation, and the first revision that lacks its row."""

    __tablename__ = "tombstones"
    __table_args__ = (sa.Index(None, "dataset_id", "generation"),)

    id: Mapped[Id]
    dataset_id: Mapped[int] = _refers_to("datasets.id", "CASCADE")
    generation: Mapped[int]
    size: Mapped[int]  # in pairs
    stop: Mapped[int]  # past the last position
    data: Mapped[bytes]


class Model(Base):
    __tablename__ = "models"
    __table_args__ = _IDS_NEVER_REUSED

    id: Mapped[Id]
    name: Mapped[str] = mapped_column(unique=True)
    description: Mapped[str] = mapped_column(default="")
    tags: Mapped[Json] = mapped_column(default=dict)
    keep_versions: Mapped[int | None]
    last_number: Mapped[int] = mapped_column(default=0)
    size: Mapped[int] = mapped_column(default=0)  # of the blobs that its versions need
    watermark: Mapped[Watermark | None]
    created_at: Mapped[Created]


class Taint(StrEnum):
    """What becomes of a version that has learnt rows which were erased since."""

    KEPT = "kept"
    TO_DELETE = "to_delete"


class Version(Base):
    __tablename__ = "versions"
    __table_args__ = (sa.UniqueConstraint("model_id", "number"), _IDS_NEVER_REUSED)

    id: Mapped[Id]
    model_id: Mapped[int] = _refers_to("models.id", "CASCADE")
    number: Mapped[int]
    job: Mapped[str] = _refers_to("jobs.key", unique=True)
    parent: Mapped[int | None]
    # The dataset goes by name, because a version outlives it.
    dataset: Mapped[str]
    revision: Mapped[int]
    watermark: Mapped[Watermark]
    weights_id: Mapped[int] = _refers_to("blobs.id", index=True)
    fingerprint_id: Mapped[int] = _refers_to("blobs.id", name="memory_id", index=True)
    size: Mapped[int]
    sha256: Mapped[str]
    created_at: Mapped[Created]
    description: Mapped[str] = mapped_column(default="")
    tags: Mapped[Json]
    gate: Mapped[Json]
    summary: Mapped[Json] = mapped_column(sa.JSON().with_variant(DeflatedJson(), "sqlite"))
    taint: Mapped[str | None] = mapped_column(index=True)


class Alias(Base):
    __tablename__ = "aliases"

    model_id: Mapped[int] = _refers_to("models.id", "CASCADE", primary_key=True)
    name: Mapped[str] = mapped_column(primary_key=True)
    version_id: Mapped[int] = _refers_to("versions.id", index=True)


class ChampionStackEntry(Base):
    """One of a model's past or present champions. A promotion pushes, and a rollback pops."""

    __tablename__ = "reigns"
    __table_args__ = (sa.Index(None, "model_id", "id"),)

    id: Mapped[Id]
    model_id: Mapped[int] = _refers_to("models.id", "CASCADE")
    version_id: Mapped[int] = _refers_to("versions.id", "CASCADE", index=True)


class HistoryEntry(Base):
    __tablename__ = "history"
    __table_args__ = (sa.Index(None, "model_id", "id"),)

    id: Mapped[Id]
    model_id: Mapped[int] = _refers_to("models.id", "CASCADE")
    at: Mapped[Created]
    action: Mapped[str]
    alias: Mapped[str]
    version: Mapped[int | None]
    previous: Mapped[int | None]
    actor: Mapped[str]
    reason: Mapped[str]


class JobState(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    CANCELLED = "cancelled"


UNFINISHED = (JobState.QUEUED, JobState.RUNNING)


class Job(Base):
    __tablename__ = "jobs"
    __table_args__ = (
        sa.Index(None, "model", "id"),
        sa.Index(None, "state", "id"),
        sa.Index(None, "model", "state", "id"),
    )

    id: Mapped[Id]
    key: Mapped[str] = mapped_column(unique=True)  # the id that users and the engine see
    model: Mapped[str]  # by name, because a job's record outlives its model
    kind: Mapped[str]
    trigger: Mapped[str] = mapped_column(default="request")
    request: Mapped[Json]
    time_limit: Mapped[float] = mapped_column(sa.Double)
    watermark: Mapped[Watermark]
    # Cleared when the job ends. Until then it keeps the rows from being deleted.
    revision_id: Mapped[int | None] = _refers_to("revisions.id", index=True)
    state: Mapped[str] = mapped_column(default=JobState.QUEUED)
    progress: Mapped[float] = mapped_column(sa.Double, default=0.0)
    attempts: Mapped[int] = mapped_column(default=0)
    node: Mapped[str | None]
    token: Mapped[str | None]  # of the one attempt that may finish the job
    created_at: Mapped[Created]
    started_at: Mapped[datetime | None]
    finished_at: Mapped[datetime | None]
    error: Mapped[OptionalJson]
    result: Mapped[OptionalJson]


class PrunedJobs(Base):
    """The succeeded jobs that retention has removed, by duration, so that no counter goes down."""

    __tablename__ = "pruned_jobs"

    bucket: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    jobs: Mapped[int]
    seconds: Mapped[float] = mapped_column(sa.Double)


class Schedule(Base):
    __tablename__ = "schedules"

    model_id: Mapped[int] = _refers_to("models.id", "CASCADE", primary_key=True)
    plan: Mapped[Json]
    next_run_at: Mapped[datetime | None] = mapped_column(index=True)  # None while paused
    last_tick_at: Mapped[datetime | None]
    last_skip: Mapped[str | None]  # why the last tick made no job
    last_job: Mapped[str | None] = _refers_to("jobs.key")


class Source(Base):
    """A query on another database, from which a dataset's rows are pulled."""

    __tablename__ = "sources"

    dataset_id: Mapped[int] = _refers_to("datasets.id", "CASCADE", primary_key=True)
    plan: Mapped[Json]
    created_at: Mapped[Created]
    next_run_at: Mapped[datetime] = mapped_column(index=True)
    last_pull: Mapped[str | None]  # the job that last succeeded
    position: Mapped[OptionalJson]  # of its cursor; None until this query has been pulled
    seen: Mapped[bytes] = mapped_column(default=b"", deferred=True)  # see sources/cursors.py


class Node(Base):
    """A worker node, and when it last showed that it is alive."""

    __tablename__ = "nodes"

    id: Mapped[str] = mapped_column(primary_key=True)
    trainers: Mapped[int]
    seen_at: Mapped[datetime]


class Webhook(Base):
    __tablename__ = "webhooks"
    __table_args__ = _IDS_NEVER_REUSED

    id: Mapped[Id]
    url: Mapped[str]
    events: Mapped[Json]
    model: Mapped[str | None]
    prefix: Mapped[str] = mapped_column(server_default="")  # of the key that made it
    secret: Mapped[str]
    created_at: Mapped[Created]
    paused_at: Mapped[datetime | None]
    paused_until: Mapped[datetime | None]
    disabled_at: Mapped[datetime | None]


class Delivery(Base):
    __tablename__ = "deliveries"
    __table_args__ = (sa.Index(None, "webhook_id", "id"),)

    id: Mapped[Id]
    webhook_id: Mapped[int] = _refers_to("webhooks.id", "CASCADE")
    key: Mapped[str]
    event: Mapped[str]
    body: Mapped[str]
    state: Mapped[str] = mapped_column(default="pending")
    attempts: Mapped[int] = mapped_column(default=0)
    last_status: Mapped[int | None]
    last_error: Mapped[str | None]
    created_at: Mapped[Created] = mapped_column(index=True)
    next_attempt_at: Mapped[datetime | None] = mapped_column(index=True)


class IdempotencyRecord(Base):
    __tablename__ = "idempotency"

    key: Mapped[str] = mapped_column(primary_key=True)
    request_hash: Mapped[str]
    created_at: Mapped[Created] = mapped_column(index=True)
    outcome: Mapped[Json]


class ApiKey(Base):
    __tablename__ = "api_keys"

    id: Mapped[Id]
    name: Mapped[str] = mapped_column(unique=True)
    scope: Mapped[str]
    prefix: Mapped[str] = mapped_column(server_default="")
    digest: Mapped[str] = mapped_column(unique=True)
    created_at: Mapped[Created]
    revoked_at: Mapped[datetime | None]


class SignIn(Base):
    """A session of the dashboard."""

    __tablename__ = "sign_ins"

    digest: Mapped[str] = mapped_column(primary_key=True)  # of the cookie's token
    key_id: Mapped[int | None] = _refers_to("api_keys.id", "CASCADE")  # None for SPANFIT_API_KEY
    seal: Mapped[str]  # with the token, it tells whether SPANFIT_API_KEY is still the same
    expires_at: Mapped[datetime]
