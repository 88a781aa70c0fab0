"""Telling workers that there is work, sooner than they would look for it."""

import sqlite3
import time
from collections.abc import Iterator
from typing import Any

import psycopg
import sqlalchemy as sa
from sqlalchemy.orm import Session

from spanfit.errors import UnavailableError
from spanfit.registry.db.database import Database

_CHANNEL = "spanfit_work"
_SQLITE_POLL_SECONDS = 0.005


def announce(db: Database, session: Session) -> None:
    """Heard when the transaction commits. On SQLite the commit itself is the signal."""
    if not db.file:
        session.execute(sa.select(sa.func.pg_notify(_CHANNEL, "")))


def listen(db: Database) -> Iterator[object]:
    """Yields whenever there may be work, until the connection fails."""
    with db.peek() as pooled:
        connection = pooled.connection.driver_connection
        assert connection is not None
        try:
            yield from _commits(connection) if db.file else _notifications(connection)
        finally:
            pooled.invalidate()  # it must not go back to the pool still listening


def _commits(connection: sqlite3.Connection) -> Iterator[object]:
    seen = None
    while True:
        if (current := connection.execute("PRAGMA data_version").fetchone()) != seen:
            yield (seen := current)
        time.sleep(_SQLITE_POLL_SECONDS)


def _notifications(connection: psycopg.Connection[Any]) -> Iterator[object]:
    try:
        connection.execute(f"LISTEN {_CHANNEL}")
        yield None  # for whatever was announced while nobody listened
        yield from connection.notifies()
    except psycopg.OperationalError as error:
        raise UnavailableError("database_unavailable", str(error)) from error
