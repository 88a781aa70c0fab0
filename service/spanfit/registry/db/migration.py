"""Bringing a database up to date, the engine's tables too, one process at a time."""

import fcntl
import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from dbos import DBOS

from spanfit.errors import ConflictError, UnavailableError
from spanfit.registry.db import requirements
from spanfit.registry.db.database import Database, outages_as_errors
from spanfit.registry.db.lookups import cause_of

_ADVISORY_LOCK = int.from_bytes(b"spanfit")
_NEEDS = {  # by SQLSTATE
    "42501": "The role must own the database, or both the schema dbos and one on its search_path",
    "3F000": "The search_path must name a schema that exists and that the role may use",
}


def migrate(db: Database) -> None:
    # The engine warns if it may not connect to the database "postgres", which it does not need.
    logging.getLogger("dbos").setLevel(logging.ERROR)
    try:
        with _sqlite_turn(db, db.file) if db.file else _postgres_turn(db):
            with db.write() as session:
                command.upgrade(alembic_config(session.connection()), "head")
            with outages_as_errors():
                DBOS.migrate(_url_with_name(db).render_as_string(hide_password=False))
    except CommandError as error:
        raise ConflictError(
            "database_too_new",
            f"{db} belongs to a newer Spanfit, or to another program ({error}).",
        ) from error
    except sa.exc.DBAPIError as error:
        need = _NEEDS.get(
            getattr(error.orig, "sqlstate", ""), "Spanfit needs a database of its own"
        )
        raise ConflictError(
            "database_unsuitable", f"Cannot set up {db} ({cause_of(error)}). {need}."
        ) from error


def _url_with_name(db: Database) -> sa.URL:
    """Given no name, the engine would create a database called "None"."""
    if db.file:
        return db.url
    with db.peek() as connection:
        return db.engine.url.set(database=connection.scalar(sa.func.current_database()))


def alembic_config(connection: sa.Connection) -> Config:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", "spanfit.migrations:")
    return config


@contextmanager
def _sqlite_turn(db: Database, file: Path) -> Iterator[None]:
    requirements.check_sqlite()
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        lock = Path(f"{file}.migrate.lock").open("w")  # noqa: SIM115
    except OSError as error:
        detail = f"Cannot write to {file.parent}: {error.strerror}. Choose another --database."
        raise UnavailableError("database_unavailable", detail) from error
    with lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not file.exists():
            file.touch(mode=0o600)  # it holds users' rows and webhook secrets
        with db.peek() as connection:
            # Both last in the file. The first makes deletes shrink it, and must precede any table.
            connection.exec_driver_sql("PRAGMA auto_vacuum = FULL")
            connection.exec_driver_sql("PRAGMA journal_mode = WAL")
        yield


@contextmanager
def _postgres_turn(db: Database) -> Iterator[None]:
    with db.peek() as connection:
        # Waiting inside Postgres would deadlock with the engine's CREATE INDEX CONCURRENTLY.
        while not connection.scalar(sa.select(sa.func.pg_try_advisory_lock(_ADVISORY_LOCK))):
            time.sleep(0.05)
        try:
            requirements.check_postgres(db, connection)
            yield
        finally:
            connection.execute(sa.select(sa.func.pg_advisory_unlock(_ADVISORY_LOCK)))
