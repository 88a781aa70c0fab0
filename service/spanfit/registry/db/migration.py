"""Checking that a database suits Spanfit, and bringing it up to date, one process at a time."""

import fcntl
import logging
import sqlite3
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
from spanfit.registry.db.database import Database, translated_errors
from spanfit.registry.db.lookups import cause_of

log = logging.getLogger(__name__)

_ADVISORY_LOCK = int.from_bytes(b"spanfit")
_OLDEST_SQLITE = (3, 35)  # for RETURNING
_OLDEST_POSTGRES = (13,)  # for the engine's gen_random_uuid()
_IS_NEW = sa.text("SELECT to_regclass('reigns') IS NULL")
# The catalog, unlike information_schema, also shows the tables of other roles.
_OTHER_INSTALLATION = sa.text("""
    SELECT min(relnamespace::regnamespace::text) FROM pg_class
    WHERE relname = 'reigns' AND NOT pg_table_is_visible(oid) AND relnamespace IN (
        SELECT relnamespace FROM pg_class WHERE relname = 'alembic_version'
    )
""")
_NEEDS = {  # by SQLSTATE
    "42501": "The role must own the database, or both the schema dbos and one on its search_path",
    "3F000": "The search_path must name a schema that exists and that the role may use",
}


def migrate(db: Database) -> None:
    # The engine warns if it may not connect to the database "postgres", which it does not need.
    logging.getLogger("dbos").setLevel(logging.ERROR)
    try:
        with _sqlite_lock(db, db.file) if db.file else _postgres_lock(db):
            with db.write() as session:
                command.upgrade(alembic_config(session.connection()), "head")
            url = db.engine.url
            if not db.file:  # given no name, the engine would create a database called "None"
                url = url.set(database=db.select(sa.select(sa.func.current_database())).scalar())
            with translated_errors():
                DBOS.migrate(url.render_as_string(hide_password=False))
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


def alembic_config(connection: sa.Connection) -> Config:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", "spanfit.migrations:")
    return config


@contextmanager
def _sqlite_lock(db: Database, file: Path) -> Iterator[None]:
    _check_version("SQLite", sqlite3.sqlite_version_info, _OLDEST_SQLITE, "this Python")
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
        with db.autocommit() as connection:
            # Both last in the file. The first makes deletes shrink it, and must precede any table.
            connection.exec_driver_sql("PRAGMA auto_vacuum = FULL")
            connection.exec_driver_sql("PRAGMA journal_mode = WAL")
        yield


@contextmanager
def _postgres_lock(db: Database) -> Iterator[None]:
    with db.autocommit() as connection:
        # Waiting inside Postgres would deadlock with the engine's CREATE INDEX CONCURRENTLY.
        while not connection.scalar(sa.select(sa.func.pg_try_advisory_lock(_ADVISORY_LOCK))):
            time.sleep(0.05)
        try:
            _check_postgres(db, connection)
            yield
        finally:
            connection.execute(sa.select(sa.func.pg_advisory_unlock(_ADVISORY_LOCK)))


def _check_postgres(db: Database, connection: sa.Connection) -> None:
    number = int(connection.scalar(sa.text("SHOW server_version_num")))
    _check_version("Postgres", divmod(number, 10_000), _OLDEST_POSTGRES, db)
    # Earlier releases ran without these two checks, and what they stored must still open.
    is_new = connection.scalar(_IS_NEW)
    if is_new and (encoding := connection.scalar(sa.text("SHOW server_encoding"))) != "UTF8":
        raise ConflictError(
            "database_unsuitable",
            f"Spanfit needs a UTF8 database, and {db} is {encoding}. "
            "Make one with `createdb --encoding UTF8 --template template0`.",
        )
    # The engine's queue is in the schema dbos whatever the search_path, so two would share it.
    if schema := connection.scalar(_OTHER_INSTALLATION):
        shared = f"Another Spanfit is in the schema {schema} of {db}"
        if is_new:
            raise ConflictError(
                "database_shared",
                f"{shared}, and the two would take each other's jobs. "
                "Give each its own database, or put that schema on the search_path.",
            )
        log.warning(
            "%s, and the two delay each other's jobs. Move it to a database of its own with "
            "`pg_dump --schema %s`.",
            shared,
            schema,
        )


def _check_version(name: str, found: tuple[int, ...], oldest: tuple[int, ...], of: object) -> None:
    if found < oldest:
        needed, present = (".".join(map(str, version)) for version in (oldest, found))
        raise ConflictError(
            "database_unsuitable",
            f"Spanfit needs {name} {needed} or newer, and {of} has {present}.",
        )
