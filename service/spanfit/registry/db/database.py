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
from spanfit.registry.db.lookups import Lookups, Rows, cause_of, code_of, is_outage

Document = dict[str, Any]  # what the registry hands out: JSON, with datetimes

# Writers wait for locks while they hold a connection, so they may take only a part of the pool.
WRITERS = 6
_WRITER_WAIT_SECONDS = 30
_BUSY = "The database is busy with other writes. Try again shortly."
_DELETED_MEANWHILE = (
    "Something that this needs was deleted at the same moment, so nothing was stored. Try again."
)
_PING = sa.select(1)
# Postgres's SQLSTATEs and SQLite's extended result codes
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
        self._autocommit = self.engine.execution_options(isolation_level="AUTOCOMMIT")
        self._snapshot = self.engine
        if not self.file:
            self._snapshot = self.engine.execution_options(isolation_level="REPEATABLE READ")

    def __str__(self) -> str:
        return urls.describe(self.url)

    def look_up(self, query: sa.Executable, **values: object) -> Rows:
        """For a small read that requests wait for. It is unavailable only in an outage."""
        with translated_errors():
            return self._lookups.run(query, values)

    def is_away(self) -> bool:
        """Whether the last lookup failed."""
        return self._lookups.is_away

    @contextmanager
    def autocommit(self) -> Iterator[sa.Connection]:
        """A connection on which each statement is its own transaction."""
        with translated_errors(), self._autocommit.connect() as connection:
            yield connection

    def select(self, query: sa.Executable, **values: object) -> sa.Result[*tuple[Any, ...]]:
        """The whole result of one query."""
        with self.autocommit() as connection:
            return connection.execute(query, values).freeze()()

    @contextmanager
    def read(self) -> Iterator[Session]:
        """Every statement sees the same snapshot."""
        with translated_errors(), Session(self._snapshot) as session:
            if self.file:
                session.connection().exec_driver_sql("BEGIN")
            yield session

    @contextmanager
    def write(self) -> Iterator[Session]:
        """One transaction, on disk when the block ends."""
        if not self._writers.acquire(timeout=_WRITER_WAIT_SECONDS):
            raise UnavailableError("database_busy", _BUSY)
        try:
            with translated_errors(), Session(self.engine, expire_on_commit=False) as session:
                if self.file:
                    # A plain BEGIN would fail at its first write if another writer is active.
                    session.connection().exec_driver_sql("BEGIN IMMEDIATE")
                yield session
                session.commit()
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
            with self.autocommit() as connection:
                connection.exec_driver_sql("PRAGMA wal_checkpoint(PASSIVE)")


@contextmanager
def translated_errors() -> Iterator[None]:
    """Contention, outages and lost races with a delete become errors for users. Bugs pass."""
    try:
        yield
    except sa.exc.TimeoutError as error:
        detail = "Every database connection is in use. Try again shortly."
        raise UnavailableError("database_busy", detail) from error
    except StaleDataError as error:
        raise ConflictError("changed_meanwhile", _DELETED_MEANWHILE) from error
    except sa.exc.DBAPIError as error:
        code = code_of(error)
        if code in _BROKEN_REFERENCE:
            raise ConflictError("changed_meanwhile", _DELETED_MEANWHILE) from error
        if code in _CONTENTION:
            raise UnavailableError("database_busy", _BUSY) from error
        if not is_outage(error):
            raise
        detail = f"The database is unavailable ({cause_of(error)}). Try again once it is back."
        raise UnavailableError("database_unavailable", detail) from error
