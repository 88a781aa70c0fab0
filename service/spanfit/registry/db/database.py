"""Connections and transactions, alike on SQLite and Postgres."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Session
from sqlalchemy.orm.exc import StaleDataError

from spanfit.errors import ConflictError, UnavailableError
from spanfit.registry.db import engines, urls
from spanfit.registry.db.lookups import Lookups, Rows, cause_of

Document = dict[str, Any]  # what the registry hands out: JSON, with datetimes

# Writers wait for locks while they hold a connection, so they may take only a part of the pool.
WRITERS = 6
_WRITER_WAIT_SECONDS = 30
_BUSY = "The database is busy with other writes. Try again shortly."
_PING = sa.select(1)
# Postgres's SQLSTATEs and SQLite's extended result codes
_READ_ONLY = "25006"
_CONTENTION = ("40001", "40P01", "55P03", sqlite3.SQLITE_BUSY)
_BROKEN_REFERENCE = ("23503", sqlite3.SQLITE_CONSTRAINT_FOREIGNKEY)


class Database:
    def __init__(self, url: str) -> None:
        self.url = urls.parse(url)
        self.file = urls.file_of(self.url)
        # For child processes. A file's path has been made absolute.
        self.secret_url = self.url.render_as_string() if self.file else url
        make_engine = engines.for_sqlite if self.file else engines.for_postgres
        self.engine = make_engine(self.url)
        self._writers = threading.BoundedSemaphore(WRITERS)
        self._lookups = Lookups(make_engine(self.url))
        sa.event.listen(self.engine, "engine_disposed", lambda _: self._lookups.close())
        self._single = self.engine.execution_options(isolation_level="AUTOCOMMIT")
        self._snapshot = self.engine
        if not self.file:
            self._snapshot = self.engine.execution_options(isolation_level="REPEATABLE READ")

    def __str__(self) -> str:
        return urls.describe(self.url)

    def look_up(self, query: sa.Executable, **values: object) -> Rows:
        """For a small read that requests wait for. It is unavailable only in an outage."""
        with outages_as_errors():
            return self._lookups.run(query, values)

    def is_away(self) -> bool:
        """Whether the last lookup failed."""
        return self._lookups.is_away

    @contextmanager
    def peek(self) -> Iterator[sa.Connection]:
        """For a single statement, which needs no transaction."""
        with outages_as_errors(), self._single.connect() as connection:
            yield connection

    @contextmanager
    def read(self) -> Iterator[Session]:
        """Every statement sees the same snapshot."""
        with outages_as_errors(), Session(self._snapshot) as session:
            if self.file:
                session.connection().exec_driver_sql("BEGIN")
            yield session

    @contextmanager
    def write(self) -> Iterator[Session]:
        """One transaction, on disk when the block ends."""
        with (
            self._as_writer(),
            outages_as_errors(),
            _races_as_conflicts(),
            Session(self.engine, expire_on_commit=False) as session,
        ):
            if self.file:
                # A reader that turns writer fails at once when it meets another; this one waits.
                session.connection().exec_driver_sql("BEGIN IMMEDIATE")
            yield session
            session.commit()

    @contextmanager
    def _as_writer(self) -> Iterator[None]:
        if not self._writers.acquire(timeout=_WRITER_WAIT_SECONDS):
            raise UnavailableError("database_busy", _BUSY)
        try:
            yield
        finally:
            self._writers.release()

    def now(self, session: Session) -> datetime:
        """The one clock that all nodes share."""
        if self.file:
            return datetime.now(UTC)
        now: datetime = session.execute(sa.select(sa.func.clock_timestamp())).scalar_one()
        return now.astimezone(UTC)

    def check(self) -> None:
        self.look_up(_PING)

    def close(self) -> None:
        """Once no other process has it open, this leaves a SQLite database whole in one file."""
        with suppress(UnavailableError):
            self.return_space()
        self.engine.dispose()

    def return_space(self) -> None:
        """SQLite's file shrinks only at a checkpoint. Postgres has autovacuum."""
        if self.file:
            with self.peek() as connection:
                connection.exec_driver_sql("PRAGMA wal_checkpoint(PASSIVE)")


@contextmanager
def outages_as_errors() -> Iterator[None]:
    try:
        yield
    except sa.exc.TimeoutError as error:
        detail = "Every database connection is in use. Try again shortly."
        raise UnavailableError("database_busy", detail) from error
    except sa.exc.DBAPIError as error:
        if _code(error) in _CONTENTION:
            raise UnavailableError("database_busy", _BUSY) from error
        is_standby = _code(error) == _READ_ONLY  # as in a failover
        is_lost = isinstance(error, sa.exc.OperationalError) or error.connection_invalidated
        if not (is_lost or is_standby):
            raise
        detail = f"The database is unavailable ({cause_of(error)}). Try again once it is back."
        raise UnavailableError("database_unavailable", detail) from error


@contextmanager
def _races_as_conflicts() -> Iterator[None]:
    """A write that loses a race with a delete is refused by the database, and is no fault."""
    try:
        yield
    except (sa.exc.IntegrityError, StaleDataError) as error:
        if isinstance(error, sa.exc.IntegrityError) and _code(error) not in _BROKEN_REFERENCE:
            raise
        raise ConflictError(
            "changed_meanwhile",
            "Something that this needs was deleted at the same moment, so nothing was stored. "
            "Try again.",
        ) from error


def _code(error: sa.exc.DBAPIError) -> object:
    return getattr(error.orig, "sqlstate", None) or getattr(error.orig, "sqlite_errorcode", None)
