"""Adding captured rows to a dataset, with their outcomes.

An id joins once, with the features of its last prediction before the outcome. Later predictions
could show the outcome itself, so a corrected outcome changes only that row's target.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import polars as pl
from sqlalchemy.orm import Session

from spanfit.memory import budget
from spanfit.registry.datasets import chunks as dataset_chunks
from spanfit.registry.datasets import edits, ids, index, revisions
from spanfit.registry.datasets.edits import Edit
from spanfit.registry.datasets.incoming import Rows
from spanfit.registry.datasets.index import Base, Layout
from spanfit.registry.datasets.writing import OnCommit, Write
from spanfit.registry.db.database import Database
from spanfit.registry.db.live_schema import Capture
from spanfit.registry.db.schema import Revision, Version, utcnow
from spanfit.registry.live import chunks, reading
from spanfit.registry.live.captures import microseconds
from spanfit.registry.live.chunks import NewOutcomes
from spanfit.registry.live.joining import Join, scattered
from spanfit.registry.live.values import converted, dtype_of
from spanfit.tables.chunks import encode_chunk
from spanfit.tables.table import UTC_TIME, Column, ColumnType, Table

_USUAL_ROWS = 1000  # the dataset's newest, which show a usual weight
_CELL_BYTES = 32  # over the copies that are made


@dataclass(frozen=True, slots=True)
class NewRows:
    dataset: str
    table: Table
    corrected: pl.DataFrame  # the rows that some of those replace, in the columns that tell them
    features: Sequence[str]
    marks: dict[int, NewOutcomes]  # chunks, with these rows noted as learnt
    warnings: list[str]


def gather(session: Session, capture: Capture, champion: Version, join: Join) -> NewRows | None:
    """What the champion's dataset lacks of the joined outcomes."""
    matched = _with_times_learnt(join)
    chosen = matched.filter(pl.col("at") <= pl.col("learnt")).sort("at")
    chosen = chosen.filter(pl.col("row").is_last_distinct(), pl.col("is_new") | pl.col("changed"))
    if chosen.is_empty():
        return None
    revision = revisions.newest(session, champion.dataset)
    columns, id = dataset_chunks.columns_of(revision), revision.dataset.id_columns
    budget.need(chosen.height * len(columns) * _CELL_BYTES, "Learning from these outcomes")
    before = _captured(session, capture, join, chosen, columns)
    outcomes = join.outcomes.take(chosen["row"]).targets()
    cells = before.to_dict()
    for column in ids.columns_named(columns, outcomes.columns):
        cells[column.name] = converted(outcomes.get_column(column.name), column)
    filled = _fill(session, revision, champion, cells, chosen["at"])
    frame, warnings = pl.DataFrame(cells), []
    if id:
        has_id = np.all([cells[name].alias("").is_not_null().to_numpy() for name in id], axis=0)
        if lacking := np.count_nonzero(~has_id):
            warnings.append(
                f"{lacking:,} rows were not learnt: their requests had no usable "
                f"{', '.join(map(repr, id))}, which is the id of dataset {champion.dataset!r}."
            )
        matched = matched.join(chosen.filter(~has_id), on="row", how="anti")
        frame, chosen, before = frame.filter(has_id), chosen.filter(has_id), before.filter(has_id)
        keys = pl.Series(index.keys_of(frame, id))
        frame = frame.filter(keys.is_last_distinct())
    told_by = [cells for cells in before.filter(~chosen["is_new"]) if cells.name not in filled]
    return NewRows(
        champion.dataset,
        reading.as_table(frame, columns),
        pl.DataFrame(told_by),
        champion.summary["features"],
        _marks(session, join, matched),
        warnings,
    )


def _with_times_learnt(join: Join) -> pl.DataFrame:
    """The matched predictions. `learnt` is when each one's id joined the dataset, or joins it."""
    matched = pl.concat(
        match.rows.with_row_index("place").with_columns(chunk=pl.lit(at))
        for at, match in enumerate(join.matches)
    )
    earlier = pl.col("learnt_at").min().over("row")
    # Another node's clock may be ahead.
    now = pl.col("at").max().over("row").clip(lower_bound=microseconds(utcnow()))
    return matched.with_columns(learnt=earlier.fill_null(now), is_new=earlier.is_null())


def _captured(
    session: Session, capture: Capture, join: Join, chosen: pl.DataFrame, columns: list[Column]
) -> pl.DataFrame:
    """The chosen rows in order, with the outcomes that they had before the join."""
    frames, places = [], []
    for (at,), part in chosen.with_row_index().group_by("chunk"):
        chunk, _, before = join.matches[at]
        rows = chunks.with_features(session, chunk, before.take(part["place"]), part["offset"])
        frames.append(reading.frame_of(rows, capture.id_column, columns))
        places.append(part["index"])
    return pl.concat(frames)[pl.concat(places).arg_sort()]


def _fill(
    session: Session,
    revision: Revision,
    champion: Version,
    cells: dict[str, pl.Series],
    at: pl.Series,
) -> list[str]:
    """Training needs a weight and a place in time. Where requests had none, the rows get the
    usual weight and come last. Returns those two columns' names."""
    weight, order_by = (champion.summary["spec"].get(field) for field in ("weight", "order_by"))
    names = [name for name in (weight, order_by) if name in cells]
    for name in (name for name in names if cells[name].has_nulls()):
        newest = dataset_chunks.fetch_newest(session, revision, _USUAL_ROWS).decode()
        column, known = newest.column(name), newest.values(name)
        if column.type is ColumnType.DATETIME:
            usual = at.cast(UTC_TIME)
        else:
            usual = pl.Series([known.mean() if name == weight else known.max()])
        cells[name] = cells[name].alias("").fill_null(usual.cast(dtype_of(column)))
    return names


def _marks(session: Session, join: Join, matched: pl.DataFrame) -> dict[int, NewOutcomes]:
    marks = {}
    for (at,), part in matched.filter(pl.col("learnt_at").is_null()).group_by("chunk"):
        chunk = join.matches[at].chunk
        new = join.updated.get(chunk.id) or chunks.load(session, chunk).new_outcomes(chunk.id)
        outcomes = chunks.decoded(new.outcomes)
        learnt = scattered(outcomes["learnt_at"], part["offset"], part["learnt"])
        marks[chunk.id] = new._replace(outcomes=encode_chunk(outcomes.with_columns(learnt)))
    return marks


def write(db: Database, new: NewRows, on_commit: OnCommit) -> None:
    Write(db, new.dataset, partial(_edit, new), on_commit=on_commit, skips_unchanged=True).run()


def _edit(new: NewRows, base: Base) -> Edit:
    if id := tuple(base.revision.dataset.id_columns):
        return edits.addition(base, Rows.of(_over_known_rows(new, base, id)), id)
    if new.corrected.is_empty():
        return edits.addition(base, Rows.of(new.table), ())
    columns = ids.columns_named(new.table.columns, new.corrected.columns)
    old = reading.as_table(new.corrected, columns)
    return edits.substitution(base, Rows.of(new.table), Rows.of(old))


def _over_known_rows(new: NewRows, base: Base, id: tuple[str, ...]) -> Table:
    """A row that the dataset has already keeps the other columns that its request left out."""
    table = new.table
    cells = table.frame.to_dict()
    gappy = [c for c in table.columns if c.name not in new.features and cells[c.name].has_nulls()]
    if not gappy:
        return table
    keys = index.keys_of(table.frame, id)
    positions = index.find(base, Layout(table.columns, id), keys, None).positions
    if not len(known := np.flatnonzero(positions >= 0)):
        return table
    known = known[positions[known].argsort()]
    for old in pl.concat(base.rows_at(positions[known], gappy)):
        own = cells[old.name].alias("")
        cells[old.name] = own.fill_null(scattered(own, pl.Series(known), old))
    return replace(table, frame=pl.DataFrame(cells))
