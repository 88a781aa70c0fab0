"""Reading a query from Postgres: COPY sends CSV, and Polars parses it by the columns' types."""

import io
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from math import ceil
from typing import Any

import polars as pl
import psycopg
import sqlalchemy as sa
from psycopg.pq import ExecStatus
from psycopg.pq.abc import PGresult

from spanfit.errors import InvalidError, excerpt
from spanfit.limits import MEGABYTE
from spanfit.registry.db import engines
from spanfit.sources.reader import column, select
from spanfit.tables.parsing.mixed import mixed
from spanfit.tables.parsing.words import first_unread

_BATCH_BYTES = 8 * MEGABYTE
_SETTINGS = """
    SET LOCAL statement_timeout = {milliseconds};
    SET LOCAL idle_in_transaction_session_timeout = {milliseconds};
    SET LOCAL standard_conforming_strings = on;
    SET LOCAL client_encoding = UTF8;
    SET LOCAL DateStyle = ISO;
    SET LOCAL extra_float_digits = 1;
"""
# Postgres 15 refuses to set transaction_read_only off, but lets set_config reset it to that.
_HAS_LEFT_READ_ONLY = """
    SELECT current_setting('transaction_read_only') = 'off'
        OR txid_current_if_assigned() IS NOT NULL
"""
_INTEGERS, _FLOATS = ("int2", "int4", "int8"), ("float4", "float8", "interval")
_DECIMALS = ("numeric", "money")
_TIMES = {
    "date": "%Y-%m-%d",
    "timestamp": "%Y-%m-%d %H:%M:%S%.f",
    "timestamptz": "%Y-%m-%d %H:%M:%S%.f",
}
# For the types whose usual spelling depends on the server's settings.
_SELECTED_AS = {
    "timestamptz": "{} AT TIME ZONE 'UTC'",
    "interval": "extract(epoch FROM {})",
    "money": "{}::numeric",
}
_TYPES = {info.oid: info.name for info in psycopg.postgres.types}


@contextmanager
def connect(url: sa.URL, query: str, seconds: float) -> Iterator["PostgresReader"]:
    with engines.for_postgres(url).connect() as pooled, ThreadPoolExecutor(1) as receiver:
        connection = pooled.connection.driver_connection
        assert connection is not None
        try:
            yield PostgresReader(connection, query, seconds, receiver)
            if connection.execute(_HAS_LEFT_READ_ONLY).fetchall() != [(False,)]:
                raise psycopg.errors.ReadOnlySqlTransaction("it may only read, and is rolled back")
        except BaseException:
            with suppress(psycopg.Error):
                connection.cancel_safe()  # which frees the receiver, if it waits for rows
            raise
        finally:
            receiver.shutdown()
            pooled.invalidate()  # closed and never committed, even in the middle of a COPY


class PostgresReader:
    def __init__(
        self,
        connection: psycopg.Connection[Any],
        query: str,
        seconds: float,
        receiver: ThreadPoolExecutor,
    ) -> None:
        self._connection, self._query, self._receiver = connection, query, receiver
        self._settings = _SETTINGS.format(milliseconds=ceil(seconds * 1000))
        connection.read_only = True
        connection.isolation_level = psycopg.IsolationLevel.REPEATABLE_READ
        found = self._describe()
        self.names = [(found.fname(i) or b"").decode() for i in range(found.nfields)]
        self._types = {name: _TYPES.get(found.ftype(i), "") for i, name in enumerate(self.names)}

    def rows(self, cursor: str | None = None, since: str | None = None) -> Iterator[pl.DataFrame]:
        for batch in self._copy(self.names, cursor, since):
            yield pl.DataFrame(dict(zip(self.names, batch, strict=True)))

    def keys(self, names: Sequence[str], cursor: str, since: str | None) -> Iterator[pl.DataFrame]:
        if self._types[cursor] not in (*_INTEGERS, "float8", "numeric", *_TIMES):
            detail = f"The cursor {excerpt(cursor)} must be a whole number, a decimal or a time."
            raise InvalidError("bad_cursor", detail)
        for *ids, values in self._copy([*names, cursor], cursor, since):
            if self._types[cursor] == "numeric":
                values = values.struct.field("number")
            yield pl.DataFrame({str(i): cells for i, cells in enumerate([*ids, values])})

    def has_rows(self) -> bool:
        return self._send(f"{select(self._query, ['1'], None, None)} LIMIT 1").ntuples > 0

    def _describe(self) -> PGresult:
        """Parses the query alone, without running it.

        What passes is one whole statement, so it cannot close the brackets that it is put in. The
        settings are made anew each time, since a query that has run may have changed them.
        """
        self._connection.execute(self._settings, prepare=False)
        _checked(self._connection.pgconn.prepare(b"", self._query.encode()))
        return _checked(self._connection.pgconn.describe_prepared(b""))

    def _send(self, statement: str) -> PGresult:
        self._describe()
        return _checked(self._connection.pgconn.exec_params(statement.encode(), None))

    def _copy(
        self, names: Sequence[str], cursor: str | None, since: str | None
    ) -> Iterator[list[pl.Series]]:
        types = [self._types[name] for name in names]
        columns = [_SELECTED_AS.get(self._types[name], "{}").format(column(name)) for name in names]
        self._send(f"COPY ({select(self._query, columns, cursor, since)}) TO STDOUT (FORMAT csv)")
        # The next batch is received while this one is stored, so that the server never waits.
        received, has_more = self._receiver.submit(self._receive), True
        while has_more:
            data, has_more = received.result()
            if has_more:
                received = self._receiver.submit(self._receive)
            if data:
                yield _parse(data, names, types)

    def _receive(self) -> tuple[bytes, bool]:
        """Whole rows, and whether more may follow. psycopg's own loop costs far more for a row."""
        pgconn, data = self._connection.pgconn, io.BytesIO()
        next_row, write, room = pgconn.get_copy_data, data.write, _BATCH_BYTES
        while room > 0:
            size, row = next_row(0)
            if size < 0:
                while result := pgconn.get_result():
                    _checked(result)
                return data.getvalue(), False
            room -= write(row)
        return data.getvalue(), True


def _checked(result: PGresult) -> PGresult:
    if result.status == ExecStatus.FATAL_ERROR:
        raise psycopg.errors.error_from_result(result)
    return result


def _parse(data: bytes, names: Sequence[str], types: Sequence[str]) -> list[pl.Series]:
    dtypes = dict.fromkeys(_INTEGERS, pl.Int64()) | dict.fromkeys(_FLOATS, pl.Float64())
    schema = {str(i): dtypes.get(kind, pl.String()) for i, kind in enumerate(types)}
    # The header keeps Polars from taking a first cell such as "x^2" for compressed data.
    frame = pl.read_csv(f"{','.join(schema)}\n".encode() + data, schema=schema)
    return list(map(_typed, frame, names, types))


def _typed(cells: pl.Series, name: str, kind: str) -> pl.Series:
    if kind == "bool":
        return cells == "t"
    if kind in _DECIMALS:  # its digits may be an identifier's
        return mixed(cells, cells.cast(pl.Float64))
    if kind not in _TIMES:
        return cells
    times = cells.str.to_datetime(_TIMES[kind], time_unit="us", strict=False, cache=False)
    if (row := first_unread(cells, times)) is not None:
        raise InvalidError(
            "invalid_cell",
            f"Column {excerpt(name)} has {cells[row]!r}, which is not a date in the years 1 to "
            "9999. Leave it out in the query, as with NULLIF.",
        )
    return times.dt.replace_time_zone("UTC")
