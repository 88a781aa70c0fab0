"""What Spanfit needs of a database, checked before anything is written to it."""

import sqlite3

import sqlalchemy as sa

from spanfit.errors import ConflictError
from spanfit.registry.db.database import Database

_OLDEST_SQLITE = (3, 35)  # for RETURNING
_OLDEST_POSTGRES = (13,)  # for the engine's gen_random_uuid()
# The catalog, unlike information_schema, also shows the tables of other roles.
_OTHER_INSTALLATION = sa.text("""
    SELECT min(relnamespace::regnamespace::text) FROM pg_class
    WHERE relname = 'reigns' AND NOT pg_table_is_visible(oid) AND relnamespace IN (
        SELECT relnamespace FROM pg_class WHERE relname = 'alembic_version'
    )
""")


def check_sqlite() -> None:
    _check_version("SQLite", sqlite3.sqlite_version_info, _OLDEST_SQLITE, "this Python")


def check_postgres(db: Database, connection: sa.Connection) -> None:
    number = int(connection.scalar(sa.text("SHOW server_version_num")))
    _check_version("Postgres", divmod(number, 10_000), _OLDEST_POSTGRES, db)
    if (encoding := connection.scalar(sa.text("SHOW server_encoding"))) != "UTF8":
        raise ConflictError(
            "database_unsuitable",
            f"Spanfit needs a UTF8 database, and {db} is {encoding}. "
            "Make one with `createdb --encoding UTF8 --template template0`.",
        )
    # The engine's queue is in the schema dbos whatever the search_path, so two would share it.
    if schema := connection.scalar(_OTHER_INSTALLATION):
        raise ConflictError(
            "database_shared",
            f"Another Spanfit is in the schema {schema} of {db}, and the two would take each "
            "other's jobs. Give each its own database, or put that schema on the search_path.",
        )


def _check_version(name: str, found: tuple[int, ...], oldest: tuple[int, ...], of: object) -> None:
    if found < oldest:
        needed, present = (".".join(map(str, version)) for version in (oldest, found))
        raise ConflictError(
            "database_unsuitable",
            f"Spanfit needs {name} {needed} or newer, and {of} has {present}.",
        )
