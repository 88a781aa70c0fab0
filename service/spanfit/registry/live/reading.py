"""The newest captured rows, in the columns of a version or a dataset."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import polars as pl
from sqlalchemy.orm import Session

from spanfit.memory import budget
from spanfit.registry.db.live_schema import Capture, CaptureChunk
from spanfit.registry.live import chunks
from spanfit.registry.live.captures import WAITING
from spanfit.registry.live.chunks import CapturedRows
from spanfit.registry.live.values import converted
from spanfit.tables.parsing.words import fold
from spanfit.tables.table import Column, ColumnType, Table, memory_of, nulls

Filter = Callable[[CapturedRows], pl.Series]

_COPIES = 6  # that a comparison or a report makes of the rows


def newest(
    session: Session,
    capture: Capture,
    count: int,
    *,
    labelled: bool = False,
    since: int = 0,
    wanted: Filter | None = None,
) -> list[CapturedRows]:
    """The last `count` that were predicted after `since`, or if `labelled` got their outcome."""
    last = CaptureChunk.last_outcome_at if labelled else CaptureChunk.last_at
    stored = chunks.listing(session, capture, CaptureChunk.version != WAITING, last > since)
    stored.sort(key=lambda chunk: getattr(chunk, last.key))
    found, best = [], pl.DataFrame(schema={"time": pl.Int64, "at": pl.Int64})
    for chunk in reversed(stored):
        if best.height == count and getattr(chunk, last.key) <= best["time"][0]:
            break
        rows = chunks.load(session, chunk)
        times = rows.outcomes["known_at"] if labelled else rows.answers["at"]
        places = pl.DataFrame({"time": times, "at": rows.answers["at"]}).with_row_index("offset")
        places = places.filter(times > since, *([wanted(rows)] if wanted else []))
        found.append((chunk, places := places.top_k(count, by=["time", "at"])))
        best = pl.concat([best, places.drop("offset")]).sort("time", "at").tail(count)
    if best.is_empty():
        return []
    (time, at), time_is = best.row(0), pl.col("time")
    is_late_enough = (time_is > time) | ((time_is == time) & (pl.col("at") >= at))
    parts, size = [], 0
    for chunk, places in found:
        if len(offsets := places.filter(is_late_enough)["offset"]):
            rows = chunks.load_whole(session, chunk)
            size += sum(memory_of(f) for f in (rows.answers, rows.features) if f is not None)
            budget.need(_COPIES * size, "Reading these captured rows")
            parts.append(rows.take(offsets.sort()))
    return parts


def cells_of(rows: CapturedRows, id_column: str, names: Sequence[str]) -> dict[str, pl.Series]:
    """Those of the named columns that were captured, as they were."""
    id = fold(id_column)
    captured = {name: rows.answers["id"] for name in names if fold(name) == id}
    captured |= {} if rows.features is None else rows.features.to_dict()
    captured |= rows.targets().to_dict()
    return {name: captured[name] for name in names if name in captured}


def frame_of(rows: CapturedRows, id_column: str, columns: Sequence[Column]) -> pl.DataFrame:
    """A column that was not captured is empty. All numbers are floats."""
    captured = cells_of(rows, id_column, [column.name for column in columns if not column.empty])
    nothing = nulls(len(rows))
    return pl.DataFrame({c.name: converted(captured.get(c.name, nothing), c) for c in columns})


def one_for_each_id(parts: Sequence[CapturedRows]) -> pl.Series:
    """Positions in `parts`, oldest first: each id's last prediction, with an outcome if any has."""
    rows = pl.concat(
        part.answers.select("id", "at", known=part.outcomes["known_at"].is_not_null())
        for part in parts
    )
    rows = rows.with_row_index().sort("known", "at").filter(pl.col("id").is_last_distinct())
    return rows.sort("at")["index"]


def table_of(parts: Sequence[CapturedRows], id_column: str, columns: Sequence[Column]) -> Table:
    if not parts:
        return Table(pl.DataFrame(schema={c.name: c.dtype for c in columns}), tuple(columns))
    frame = pl.concat(frame_of(part, id_column, columns) for part in parts)
    return as_table(frame[one_for_each_id(parts)], columns)


def as_table(frame: pl.DataFrame, columns: Sequence[Column]) -> Table:
    """Whole numbers are integers again, in the columns that had no others."""
    cells, fitted = frame.to_dict(), []
    for column in columns:
        if column.type is ColumnType.NUMBER and column.whole:
            numbers = cells[column.name].alias("").drop_nulls().to_numpy()
            if (numbers % 1).any() or (np.abs(numbers) >= 2**63).any():
                column = replace(column, whole=False, quoted=False)
        cells[column.name] = cells[column.name].alias("").cast(column.dtype)
        fitted.append(column)
    return Table(pl.DataFrame(cells), tuple(fitted))
