"""Checking the columns that identify rows, and noticing one that could."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from spanfit.errors import InvalidError, excerpt, near_miss
from spanfit.modeling.features.hashing import Hashes
from spanfit.registry.datasets.incoming import Rows
from spanfit.registry.datasets.index import LISTING_BYTES, hashes_of, keys_of, need_memory
from spanfit.tables.table import Column, ColumnType

_NAMED = 5  # lines in one message
_TELLING_ROWS = 30  # fewer differ by chance
_SAMPLED_ROWS = 1000
_BLOCK_ROWS = 100_000
MOST_SEARCHED_ROWS = 5_000_000  # for an id that nobody declared, which only serves a warning
_ID_LIKE = re.compile(r"(?i:(\b|_)(id|key|uuid)$)|[a-z](Id|ID)$")


def columns_named(columns: Sequence[Column], names: Sequence[str]) -> tuple[Column, ...]:
    by_name = {column.name: column for column in columns}
    for name in names:
        if name not in by_name:
            hint = near_miss(name, by_name)
            raise InvalidError(
                "unknown_column", f"The id names {name!r}, which is no column of these rows.{hint}"
            )
    return tuple(by_name[name] for name in names)


def keys(rows: Rows, names: Sequence[str], *, may_repeat: bool = False) -> Hashes:
    """A key for each row, once it is sure that each has an id of its own."""
    rows = rows.as_columns(columns_named(rows.columns, list(dict.fromkeys(names))))
    need_memory(rows.count, LISTING_BYTES)
    found, lacks_id, start = np.empty(rows.count, np.uint64), np.zeros(rows.count, bool), 0
    for part in rows.parts():
        here = slice(start, start := start + part.height)
        for values in map(part.get_column, names):
            if values.has_nulls():
                lacks_id[here] |= values.alias("").is_null().to_numpy()
        found[here] = keys_of(part, names)
    if lacks_id.any():
        where = lines(rows, np.flatnonzero(lacks_id))
        raise InvalidError(
            "missing_id", f"{where}: the id ({_listed(names)}) is missing. Every row needs one."
        )
    if not may_repeat and len(repeated := _repeated(found)):
        same = found == _first_among(found, repeated)
        row = next(iter(rows.where(same).parts())).row(0, named=True)
        value = ", ".join(excerpt(row[name]) for name in names)
        others = f" In all, {len(repeated):,} ids are." if len(repeated) > 1 else ""
        raise InvalidError(
            "repeated_id",
            f"{lines(rows, np.flatnonzero(same))}: the id ({_listed(names)}) {value} is repeated."
            f"{others} Keep one row for each, or add a column to the id.",
        )
    return found


def lines(rows: Rows, indexes: NDArray[np.intp]) -> str:
    """Such as 'Line 3, line 7 and 2 more'."""
    first, *rest = (rows.place(index) for index in indexes[:_NAMED].tolist())
    more = f" and {len(indexes) - _NAMED:,} more" if len(indexes) > _NAMED else ""
    return ", ".join([first, *(place[0].lower() + place[1:] for place in rest)]) + more


def unique_column(rows: Rows) -> str | None:
    """The column that is likeliest to be an id, if no two of its values are the same."""
    if rows.count > MOST_SEARCHED_ROWS:
        return None
    head = next(iter(rows.parts()), pl.DataFrame()).head(_SAMPLED_ROWS)
    names = [c.name for c in rows.columns if c.whole or c.type is ColumnType.TEXT]
    named_so = [name for name in names if _ID_LIKE.search(name)]
    for name in named_so + (names if rows.count >= _TELLING_ROWS else []):
        if head.height > 1 and head[name].count() == head[name].n_unique() == head.height:
            need_memory(rows.count, LISTING_BYTES)
            parts = rows.as_columns(columns_named(rows.columns, [name])).parts()
            found = hashes_of((keys_of(part, [name]) for part in parts), rows.count)
            return None if len(_repeated(found)) else name
    return None


def _repeated(found: Hashes) -> Hashes:
    """Each once, in order."""
    ordered = np.sort(found)
    is_again = ordered[1:] == ordered[:-1]
    is_again[1:] &= ~is_again[:-1]
    repeated: Hashes = ordered[1:][is_again]
    return repeated


def _first_among(found: Hashes, ordered: Hashes) -> np.uint64:
    """A block at a time, since `np.isin` takes several times the memory of both."""
    blocks = np.split(found, range(_BLOCK_ROWS, len(found), _BLOCK_ROWS))
    hits = (each[ordered.take(ordered.searchsorted(each), mode="clip") == each] for each in blocks)
    return np.uint64(next(filter(len, hits))[0])


def _listed(names: Sequence[str]) -> str:
    return ", ".join(map(repr, names))
