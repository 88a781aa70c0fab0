"""Backing up a SQLite database that is in use, and moving one to Postgres."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Session

from spanfit.errors import ConflictError, InvalidError, NotFoundError, UnavailableError
from spanfit.registry.db.database import Database
from spanfit.registry.db.live_schema import Base
from spanfit.registry.db.migration import migrate
from spanfit.registry.db.schema import Node
from spanfit.registry.jobs import attempts

# Nodes belong to the old deployment. The engine's tables stay too: workers enqueue any stray job.
_TABLES = [table for table in Base.metadata.sorted_tables if table is not Node.__table__]
_ROWS_AT_ONCE = 500
_BYTES_AT_ONCE = 16 * 2**20


def back_up(db: Database, destination: Path) -> None:
    """One snapshot, while writers carry on. `destination` appears whole or not at all."""
    source = _existing_file(db, otherwise="Back up Postgres with pg_dump.")
    if destination.exists():
        raise ConflictError("file_exists", f"{destination} exists already. Name a new file.")
    try:
        with TemporaryDirectory(dir=destination.parent, prefix=f".{destination.name}.") as folder:
            draft = Path(folder, destination.name)
            draft.touch(mode=0o600)
            with (
                closing(sqlite3.connect(source, timeout=30)) as reader,
                closing(sqlite3.connect(draft)) as writer,
            ):
                reader.backup(writer)
                writer.execute("PRAGMA journal_mode = DELETE")  # so that it stays one file
            # A rename overwrites, so take the name first. Many file systems have no hard links.
            destination.touch(mode=0o600, exist_ok=False)
            draft.replace(destination)
    except (OSError, sqlite3.Error) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise UnavailableError(
            "backup_failed", f"Cannot back up {source} to {destination}: {cause}."
        ) from error


def copy(source: Database, target: Database) -> dict[str, int]:
    """One snapshot, in one transaction. Returns the count of rows by table."""
    _existing_file(source, otherwise="Move a Postgres database with pg_dump.")
    if target.file:
        raise InvalidError(
            "not_postgres", "The target must be a postgresql:// URL. For a file, use `backup`."
        )
    migrate(source)
    migrate(target)
    with source.read() as reader, target.write() as writer:
        writer.execute(sa.text("SET LOCAL idle_in_transaction_session_timeout = 0"))
        writer.execute(sa.text(f"LOCK {', '.join(table.name for table in _TABLES)}"))
        for table in _TABLES:
            if writer.scalar(sa.select(sa.exists().select_from(table))):
                raise ConflictError(
                    "target_not_empty",
                    f"{target} already has rows in {table.name}. Copy into a new database.",
                )
        counts = {table.name: _copy_table(table, reader, writer) for table in _TABLES}
        attempts.requeue(writer, sa.true(), refund=True)
        writer.execute(sa.text("ANALYZE"))
    return counts


def _existing_file(db: Database, otherwise: str) -> Path:
    if db.file is None:
        raise InvalidError("not_sqlite", f"{db} is not a SQLite database. {otherwise}")
    if not db.file.is_file():
        raise NotFoundError("database_not_found", f"There is no {db.file}. Check --database.")
    return db.file


def _copy_table(table: sa.Table, reader: Session, writer: Session) -> int:
    count = 0
    for rows in _batches(table, reader):
        writer.execute(table.insert(), rows)
        count += len(rows)
    column = table.autoincrement_column
    if column is not None and (last := _last_id(column, reader)):
        sequence = sa.func.pg_get_serial_sequence(table.name, column.name)
        writer.execute(sa.select(sa.func.setval(sequence, last)))
    return count


def _batches(table: sa.Table, reader: Session) -> Iterator[list[dict[str, Any]]]:
    rows, size = [], 0
    for row in reader.connection().execute(table.select()):
        rows.append(row._asdict())
        size += sum(len(value) for value in row if isinstance(value, bytes))
        if len(rows) == _ROWS_AT_ONCE or size > _BYTES_AT_ONCE:
            yield rows
            rows, size = [], 0
    if rows:
        yield rows


def _last_id(column: sa.Column[int], reader: Session) -> int:
    """A deleted row's too, where ids must never be used again."""
    ever = sa.text("SELECT seq FROM sqlite_sequence WHERE name = :name")
    last = reader.scalar(ever, {"name": column.table.name}) or reader.scalar(sa.func.max(column))
    return int(last or 0)
