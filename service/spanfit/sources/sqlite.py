"""Reading a query from a SQLite file, in which each value has a type of its own."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from sys import getsizeof
from typing import Any

import polars as pl
import sqlalchemy as sa

from spanfit.limits import MEGABYTE
from spanfit.sources.reader import column, mixed_cursor, select
from spanfit.tables.parsing.words import spell
from spanfit.tables.table import UTC_TIME

_BATCH_BYTES = 16 * MEGABYTE  # as Python objects
_FIRST_ROWS = 100  # which show how wide rows are
_DTYPES: dict[frozenset[type], pl.DataType] = {
    frozenset({int}): pl.Int64(),
    frozenset({float}): pl.Float64(),
    frozenset({int, float}): pl.Float64(),
    frozenset({bool}): pl.Boolean(),
    frozenset({datetime}): UTC_TIME,
    frozenset({str}): pl.String(),
}


def _time(stored: bytes) -> datetime | float | str:
    text = stored.decode(errors="replace")
    with suppress(ValueError):
        return float(text)  # seconds or days, since nobody knows when
    with suppress(ValueError, OverflowError):
        time = datetime.fromisoformat(text)
        return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    return text


def _boolean(stored: bytes) -> bool | str:
    return stored == b"1" if stored in (b"0", b"1") else stored.decode(errors="replace")


# Only a column's declaration tells of these. Only connections with `detect_types` use converters.
for _declared in ("date", "datetime", "timestamp"):
    sqlite3.register_converter(_declared, _time)
sqlite3.register_converter("boolean", _boolean)


@contextmanager
def connect(file: Path, query: str) -> Iterator["SqliteReader"]:
    url = sa.URL.create("sqlite", database=file.as_uri(), query={"mode": "ro", "uri": "true"})
    options = {"detect_types": sqlite3.PARSE_DECLTYPES, "timeout": 30}
    with sa.create_engine(url, connect_args=options, poolclass=sa.NullPool).connect() as pooled:
        connection = pooled.connection.driver_connection
        assert connection is not None
        connection.execute("BEGIN")
        yield SqliteReader(connection, query)


class SqliteReader:
    def __init__(self, connection: sqlite3.Connection, query: str) -> None:
        self._connection, self._query = connection, query
        found = connection.execute(f"{select(query, ['*'], None, None)} LIMIT 0")
        self.names: list[str] = [name for name, *_ in found.description]

    def rows(self, cursor: str | None = None, since: str | None = None) -> Iterator[pl.DataFrame]:
        for columns in self._fetch(select(self._query, ["*"], cursor, since)):
            yield pl.DataFrame(dict(zip(self.names, map(_series, columns), strict=True)))

    def keys(self, names: Sequence[str], cursor: str, since: str | None) -> Iterator[pl.DataFrame]:
        # The + hides the declaration, so that a time comes as the text that SQLite compares.
        selected = [f"+{column(name)}" for name in (*names, cursor)]
        for columns in self._fetch(select(self._query, selected, cursor, since)):
            if any(columns[-1]) and _dtype(columns[-1]) is None:
                raise mixed_cursor(cursor)
            yield pl.DataFrame({str(i): _series(values) for i, values in enumerate(columns)})

    def has_rows(self) -> bool:
        statement = f"{select(self._query, ['1'], None, None)} LIMIT 1"
        return self._connection.execute(statement).fetchone() is not None

    def _fetch(self, statement: str) -> Iterator[list[tuple[Any, ...]]]:
        """Batches, as columns."""
        result, count = self._connection.execute(statement), _FIRST_ROWS
        while rows := result.fetchmany(count):
            sample = rows[:: 1 + len(rows) // _FIRST_ROWS]
            size = sum(getsizeof(value) for row in sample for value in row)
            count = 1 + _BATCH_BYTES * len(sample) // size
            yield list(zip(*rows, strict=True))


def _dtype(values: Sequence[Any]) -> pl.DataType | None:
    return _DTYPES.get(frozenset(map(type, values)) - {type(None)})


def _series(values: Sequence[Any]) -> pl.Series:
    if dtype := _dtype(values):
        return pl.Series(values, dtype=dtype)
    return pl.Series([spell(value) for value in values], dtype=pl.String)
