"""Finding how far back a pull must go.

The highest cursor so far is not enough: a row that commits late appears below it. So each pull
lists the ids and cursors of about the last day, and goes back to the lowest that it has not seen.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from math import inf, nextafter
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from spanfit.registry.jobs.sources import Position
from spanfit.sources.reader import Reader, mixed_cursor

LATEST_COMMIT = timedelta(days=1)
_HASH = np.dtype("<u8")


@dataclass(frozen=True, slots=True)
class Scan:
    since: str | None  # a SQL literal; None for all rows
    position: Position  # to store with those rows
    seen: bytes  # likewise: sorted hashes of each listed id with its cursor


@dataclass(frozen=True, slots=True)
class _Batch:
    low: Any  # the lowest cursor that is new
    high: Any
    below: NDArray[np.uint64]
    at_high: NDArray[np.uint64]


def scan(
    reader: Reader, ids: Sequence[str], cursor: str, last: Position, seen: bytes, now: datetime
) -> Scan:
    known = np.frombuffer(seen, _HASH)
    batches = [_summary(keys, known) for keys in reader.keys(ids, cursor, last.floor)]
    batches = [batch for batch in batches if batch.high is not None]
    if not batches:
        return Scan(last.floor, last, b"")
    if len({isinstance(batch.high, str) for batch in batches}) > 1:
        raise mixed_cursor(cursor)
    high = max(batch.high for batch in batches)
    since = min((batch.low for batch in batches if batch.low is not None), default=high)
    # A row at the highest value may change again within that value, so it does not count as seen.
    hashes = [batch.below for batch in batches]
    hashes += [batch.at_high for batch in batches if batch.high != high]
    seen = np.sort(np.concatenate(hashes)).astype(_HASH, copy=False).tobytes()
    return Scan(_literal(since), _advanced(last, high, now), seen)


def _summary(keys: pl.DataFrame, known: NDArray[np.uint64]) -> _Batch:
    # Another version of Polars may hash otherwise, which costs one longer pull.
    values, hashes = keys.to_series(-1), keys.hash_rows().to_numpy()
    unseen = values
    if len(known):
        nearest = np.searchsorted(known, hashes).clip(max=len(known) - 1)
        unseen = values.filter(known[nearest] != hashes)
    is_high = values.eq_missing(values.max()).to_numpy()
    return _Batch(unseen.min(), values.max(), hashes[~is_high], hashes[is_high])


def _advanced(last: Position, high: Any, now: datetime) -> Position:
    """A value becomes the floor once a pull has looked below it for a whole LATEST_COMMIT.

    One row from the future must not hide those before it. A time is held to the clock. Of any
    other value, only a higher one shows that the cursor has really come so far.
    """
    if now.timestamp() - last.noted_at < LATEST_COMMIT.total_seconds():
        return last
    if isinstance(high, datetime):
        return Position(last.next_floor, _literal(min(high, now)), now.timestamp())
    is_passed = type(last.noted) is type(high) and high > last.noted
    floor = last.next_floor if is_passed else last.floor
    return Position(floor, _literal(high), now.timestamp(), high)


def _literal(value: object) -> str:
    match value:
        case str():  # from SQLite only
            return "'{}' COLLATE BINARY".format(value.replace("'", "''"))
        case datetime():
            return f"'{value.isoformat()}'"
        case float():  # it may be a decimal that was rounded up
            return repr(nextafter(value, -inf))
    return repr(value)
