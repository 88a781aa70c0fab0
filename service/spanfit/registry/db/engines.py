"""SQLAlchemy engines, with timeouts that soon detect a dead server or a dead node."""

import os
import selectors
import sqlite3
import time
from contextlib import suppress
from typing import Any

import orjson
import psycopg
import sqlalchemy as sa

_SQLITE_PRAGMAS = """
    PRAGMA foreign_keys = ON;
    PRAGMA synchronous = FULL;
    PRAGMA journal_size_limit = 8388608;
"""
_ANSWER_SECONDS = 3
# Without these, a server that vanishes holds its callers for a quarter of an hour.
_POSTGRES_TIMEOUTS = {
    "connect_timeout": os.environ.get("PGCONNECT_TIMEOUT", str(_ANSWER_SECONDS)),
    "tcp_user_timeout": "10000",
    "keepalives_idle": "5",
    "keepalives_interval": "2",
}
# And without these, a node that freezes or vanishes keeps its locks for hours.
_POSTGRES_SETTINGS = """
    SET idle_in_transaction_session_timeout = '10s';
    SET tcp_keepalives_idle = 10;
    SET tcp_keepalives_interval = 2;
"""
_RECONNECT_SECONDS = 0.5


def for_sqlite(url: sa.URL) -> sa.Engine:
    engine = _engine(url, connect_args={"timeout": 30}, max_overflow=-1)

    @sa.event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _record: object) -> None:
        connection.executescript(_SQLITE_PRAGMAS)

    return engine


def for_postgres(url: sa.URL, max_overflow: int = 5) -> sa.Engine:
    options = {**_POSTGRES_TIMEOUTS, **url.query, "client_encoding": "UTF8"}
    engine = _engine(url.set(query=options), max_overflow=max_overflow)

    @sa.event.listens_for(engine, "connect")
    def configure(connection: psycopg.Connection[Any], _record: object) -> None:
        connection.execute(_POSTGRES_SETTINGS)
        connection.commit()

    @sa.event.listens_for(engine, "checkout")
    def check(connection: psycopg.Connection[Any], _record: object, _proxy: object) -> None:
        if not _answers(connection.pgconn):
            raise sa.exc.InvalidatePoolError

    return engine


def for_postgres_with_retries(url: sa.URL) -> sa.Engine:
    """A Postgres engine that waits for the server, however long, in place of failing to connect."""
    engine = for_postgres(url, max_overflow=-1)

    @sa.event.listens_for(engine, "do_connect")
    def connect(dialect: sa.Dialect, _record: object, arguments: Any, options: Any) -> Any:
        while True:
            with suppress(psycopg.OperationalError):
                return dialect.connect(*arguments, **options)
            time.sleep(_RECONNECT_SECONDS)

    return engine


def _engine(url: sa.URL, **options: Any) -> sa.Engine:
    return sa.create_engine(
        url,
        json_serializer=lambda value: orjson.dumps(value, option=orjson.OPT_UTC_Z).decode(),
        json_deserializer=orjson.loads,
        hide_parameters=True,  # they hold users' rows
        pool_use_lifo=True,
        **options,
    )


def _answers(connection: psycopg.pq.abc.PGconn) -> bool:
    """A ping with a deadline. SQLAlchemy's has none, and a frozen server passes TCP keepalives."""
    with suppress(psycopg.OperationalError), selectors.PollSelector() as selector:
        connection.send_query(b"")
        selector.register(connection.socket, selectors.EVENT_READ)
        is_well = True
        while True:
            while connection.is_busy():
                if not selector.select(_ANSWER_SECONDS):
                    return False
                connection.consume_input()
            if (result := connection.get_result()) is None:
                return is_well
            is_well &= result.status == psycopg.pq.ExecStatus.EMPTY_QUERY
    return False
