"""A connection kept for the small reads on which every request depends: aliases, keys, readiness.

Nothing else uses it, so however busy a process is, a lookup fails only if the database does. That
makes this the one place that decides, and logs, when an outage begins and ends.
"""

import logging
import sqlite3
import threading
import time
from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

import psycopg
import sqlalchemy as sa
from psycopg.abc import PQGen

from spanfit import logs

Result = TypeVar("Result")
Rows = Sequence[sa.Row[*tuple[Any, ...]]]

CACHE_SECONDS = 0.005
SILENCE_SECONDS = 2.0
_READ_ONLY = "25006"  # a standby, as in a failover
# psycopg calls these operational too: a limit passed, and the failure of a trigger or a routine.
_FAULTY_STATEMENT_CLASSES = ("54", "27", "2F", "38", "39")
log = logging.getLogger(__name__)


def wait_for_caches() -> None:
    """Call it after committing a change to what a ref means, so that no process serves the old.

    A process may reuse a lookup for CACHE_SECONDS, counted from before it began. Only durations
    are compared, so the nodes' clocks need not agree.
    """
    time.sleep(CACHE_SECONDS)


class Lookups:
    def __init__(self, engine: sa.Engine) -> None:
        """`engine` is for lookups alone."""
        self._engine = engine.execution_options(isolation_level="AUTOCOMMIT")
        self._connection: sa.Connection | None = None
        self._lock = threading.Lock()
        self._failure: sa.exc.DBAPIError | None = None
        self._away_since = 0.0
        if engine.dialect.name == "postgresql":
            sa.event.listen(engine, "do_connect", _connect)

    @property
    def is_away(self) -> bool:
        return self._failure is not None

    def run(self, query: sa.Executable, values: Mapping[str, object]) -> Rows:
        earlier = self._failure
        with self._lock:
            # Those who waited behind a failure share it, so that their timeouts do not add up.
            if self._failure and self._failure is not earlier:
                raise self._failure
            try:
                rows = self._execute(query, values)
            except sa.exc.DBAPIError as error:
                if not is_outage(error):
                    raise
                if self._failure is None:
                    self._away_since, cause = time.monotonic(), cause_of(error)
                    log.error("The database is unavailable", extra=logs.fields(cause=cause))
                self._failure = error
                raise
            if self._failure:
                self._failure = None
                seconds = round(time.monotonic() - self._away_since, 3)
                log.info("The database is back", extra=logs.fields(seconds=seconds))
            return rows

    def close(self) -> None:
        with self._lock:
            self._disconnect()

    def _execute(self, query: sa.Executable, values: Mapping[str, object]) -> Rows:
        while True:
            is_new = self._connection is None
            self._connection = self._connection or self._engine.connect()
            try:
                return self._connection.execute(query, values).all()
            except sa.exc.DBAPIError as error:
                self._disconnect()
                # A restart or an idle timeout may have ended an old connection, so try a new one.
                if is_new or isinstance(error.orig, _SilenceError):
                    raise

    def _disconnect(self) -> None:
        if connection := self._connection:
            self._connection = None
            connection.invalidate()
            connection.close()


def code_of(error: sa.exc.DBAPIError) -> str | int:
    """Postgres's SQLSTATE, or SQLite's extended result code."""
    return getattr(error.orig, "sqlstate", None) or getattr(error.orig, "sqlite_errorcode", 0)


def is_outage(error: sa.exc.DBAPIError) -> bool:
    """Whether the same statement may succeed later, unlike one that names a missing column."""
    code = code_of(error)
    if isinstance(code, str) and code.startswith(_FAULTY_STATEMENT_CLASSES):
        return False
    is_operational = isinstance(error, sa.exc.OperationalError) and code != sqlite3.SQLITE_ERROR
    return is_operational or error.connection_invalidated or code == _READ_ONLY


def cause_of(error: sa.exc.DBAPIError) -> str:
    return str(error.orig).partition("\n")[0]


class _SilenceError(psycopg.OperationalError):
    pass


class _Connection(psycopg.Connection[Any]):
    """Gives up on a silent server.

    psycopg's own timeout runs on the wall clock, and so also expires while the answer lies waiting
    for a busy process. Here only a whole poll of the socket that finds nothing counts.
    """

    def wait(self, gen: PQGen[Result], *_: Any, **__: Any) -> Result:
        return super().wait(self._until_silence(gen), interval=SILENCE_SECONDS)

    def _until_silence(self, steps: PQGen[Result]) -> PQGen[Result]:
        try:
            awaited = next(steps)
            while ready := (yield awaited):
                awaited = steps.send(ready)
        except StopIteration as done:
            result: Result = done.value
            return result
        self.pgconn.finish()
        raise _SilenceError(f"no answer in {SILENCE_SECONDS:g} s")


def _connect(_dialect: sa.Dialect, _record: object, arguments: Any, options: Any) -> _Connection:
    connection = _Connection.connect(*arguments, **options)
    # Or each lookup that was given up behind a migration's lock would keep a server process.
    connection.execute(f"SET lock_timeout = '{2 * SILENCE_SECONDS:g}s'")
    connection.commit()
    return connection
