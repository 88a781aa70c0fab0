"""What a write would change: the rows to store, and the positions to give up. Nothing is stored."""

from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import chain

import numpy as np
import polars as pl

from spanfit.errors import DamagedError, InvalidError, TooLargeError
from spanfit.limits import MEGABYTE
from spanfit.memory import budget
from spanfit.modeling.features.hashing import Hashes, number_duplicates
from spanfit.registry.datasets import chunks, ids, index
from spanfit.registry.datasets.incoming import Rows, Tally, joined
from spanfit.registry.datasets.index import Base, Layout
from spanfit.registry.datasets.tombstones import NO_POSITIONS, Positions
from spanfit.registry.db.schema import Revision
from spanfit.tables.table import Column, Table, memory_of

_SEARCHED_FOR_REPEATS = 32 * MEGABYTE  # of the newest rows: a warning must not make an append dear
_UPDATED_COPIES, _SORTED_ROW_BYTES = 4, 40
_NOT_COMPARED = (
    "This node has too little memory to compare so many rows with the earlier ones, so all of them "
    "were stored afresh and count as added."
)
_HARMLESS_GAPS = 1000


@dataclass(frozen=True, slots=True)
class Edit:
    columns: tuple[Column, ...]
    id: tuple[str, ...]
    stored: Iterable[pl.DataFrame] = ()
    added: int = 0
    updated: int = 0
    # The base's rows that stay as they are. None for an append, to which they make no difference.
    kept: Tally | None = None
    removed: Positions = field(default_factory=NO_POSITIONS.copy)
    begins_generation: bool = False  # then `stored` has the kept rows too
    copies_base: bool = False  # and they were read from the base
    warnings: Sequence[str] = ()
    unique_column: str | None = None


def tally_of(revision: Revision) -> Tally:
    columns = zip(revision.column_set.columns, revision.missing, strict=True)
    return Tally(revision.rows, Counter({c["name"]: revision.rows - gone for c, gone in columns}))


def replacement(base: Base | None, rows: Rows, id: tuple[str, ...]) -> Edit:
    """`rows` in place of all others. Only those that differ count, and mostly only they are stored.

    Without an id the rows read back in the order given, so a change amid them stores them all.
    """
    keys = ids.keys(rows, id) if id else None
    if base and (keep := base.revision.dataset.keep_rows) and rows.count > keep:
        rows = rows.where(np.arange(rows.count) >= rows.count - keep)
        keys = None if keys is None else keys[-keep:]
    whole = Edit(rows.columns, id, rows.parts(), rows.count, kept=Tally(), begins_generation=True)
    whole = replace(whole, warnings=rows.warnings)
    whole = replace(whole, unique_column=None if id else ids.unique_column(rows))
    if base is None or not (compared := _comparable(base.revision, rows.columns)):
        return whole
    try:
        positions, is_same = _match(base, rows, keys, Layout(compared, id))
        removed = _others(base, positions[is_same])
    except DamagedError:  # uploading again is the cure
        return whole
    except TooLargeError:
        return replace(whole, warnings=[*whole.warnings, _NOT_COMPARED])
    added, kept = int(np.count_nonzero(positions < 0)), Tally.of(rows.where(is_same).parts())
    whole = replace(whole, added=added, updated=rows.count - kept.rows - added, kept=kept)
    in_order = (
        is_same[: kept.rows].all() and (positions[1:] > positions[:-1])[: kept.rows - 1].all()
    )
    can_continue = kept.rows and (id or in_order) and _extends(base.revision, rows.columns)
    if not can_continue or _is_mostly_gaps(base.revision, len(removed), rows.count):
        return whole
    stored = rows.where(~is_same).parts()
    return replace(whole, stored=stored, removed=removed, begins_generation=False)


def _match(
    base: Base, rows: Rows, keys: Hashes | None, layout: Layout
) -> tuple[Positions, np.ndarray]:
    """For each row, the position of the stored one that it is, and whether nothing differs."""
    index.need_memory(max(rows.count, base.revision.rows))
    if keys is not None:
        alike = rows.as_columns(layout.columns)
        keys = keys if alike is rows else ids.keys(alike, layout.id)
        return index.find(base, layout, keys, _contents(alike.parts(), rows.count))[:2]
    live = base.span().positions()
    old = _contents(base.rows_at(live, layout.columns), len(live))
    new = _contents(rows.as_columns(layout.columns).parts(), rows.count)
    # Mostly the old rows come first, and only the rest need sorting.
    shorter = min(len(old), len(new))
    same = int(np.append(old[:shorter] != new[:shorter], True).argmax())
    positions = np.full(rows.count, -1)
    positions[:same] = live[:same]
    if same < shorter:
        rest = len(old) + len(new) - 2 * same
        budget.need(rest * _SORTED_ROW_BYTES, "Finding which of these rows have changed")
        new, old = number_duplicates(new[same:]), number_duplicates(old[same:])
        _, ours, theirs = np.intersect1d(new, old, assume_unique=True, return_indices=True)
        positions[same + ours] = live[same + theirs]
    return positions, positions >= 0


def addition(base: Base, rows: Rows, id: tuple[str, ...]) -> Edit:
    """`rows` after the others. With an id, each takes over from the row that has the same."""
    rows = rows.as_columns(joined(chunks.columns_of(base.revision), rows.columns))
    if not id:
        return _append(base, rows)
    if list(id) != base.revision.dataset.id_columns:
        new_id(base, id)
    index.need_memory(rows.count)
    keys, contents = ids.keys(rows, id), _contents(rows.parts(), rows.count)
    found = index.find(base, Layout(rows.columns, id), keys, contents)
    added = int(np.count_nonzero(found.positions < 0))
    edit = Edit(rows.columns, id, rows.where(~found.is_same).parts(), added, found.differing.rows)
    return _without(base, found, replace(edit, warnings=rows.warnings))


def _append(base: Base, rows: Rows) -> Edit:
    name, warnings = base.revision.dataset.unique_column, rows.warnings
    if rows.count > ids.MOST_SEARCHED_ROWS:
        name = None
    if name:
        index.need_memory(rows.count)
        layout = Layout(ids.columns_named(rows.columns, [name]), (name,))
        parts = (index.keys_of(part, [name]) for part in rows.parts())
        keys, repeats = index.hashes_of(parts, rows.count), 0
        with suppress(DamagedError):  # no reason to refuse the new rows
            repeats = index.find(base, layout, keys, None, _SEARCHED_FOR_REPEATS).differing.rows
        if repeats:
            warning = (
                f"Every row had a {name!r} of its own, and these rows repeat {repeats:,} of them. "
                "Both the old and the new rows are kept. To have new rows replace old ones, "
                f"declare an `id`: upload the table with ?id={name}."
            )
            name, warnings = None, [*warnings, warning]
    return Edit(rows.columns, (), rows.parts(), rows.count, warnings=warnings, unique_column=name)


def substitution(base: Base, rows: Rows, old: Rows) -> Edit:
    """Without an id: `rows` after the others, less a row like each of `old` in its columns."""
    rows = rows.as_columns(joined(chunks.columns_of(base.revision), rows.columns))
    positions, is_found = _match(base, old, None, Layout(old.columns, ()))
    removed = np.sort(positions[is_found])
    gone = Tally.of(base.rows_at(removed, rows.columns))
    edit = Edit(rows.columns, (), rows.parts(), rows.count - gone.rows, gone.rows)
    edit = replace(edit, unique_column=base.revision.dataset.unique_column)
    return _without(base, index.Found(removed, np.zeros(len(removed), bool), gone), edit)


def update(base: Base, table: Table) -> Edit:
    """Sets the columns that `table` has, in the rows that have its ids."""
    id, given = required_id(base.revision), Rows.of(table)
    columns = {c.name: c for c in (*chunks.columns_of(base.revision), *table.columns)}
    layout = Layout(tuple(columns.values()), id)
    positions = index.find(base, layout, ids.keys(given, id), None).positions
    if len(unknown := np.flatnonzero(positions < 0)):
        raise InvalidError(
            "unknown_id",
            f"{ids.lines(given, unknown)}: the dataset has no row with that id, so nothing was "
            "changed. Leave those out, or add them with POST.",
        )
    order, frames, size = positions.argsort(), [], memory_of(table.frame)
    for frame in base.rows_at(positions[order], layout.columns):
        size += memory_of(frame)
        budget.need(_UPDATED_COPIES * size, "Updating so many rows at once")
        frames.append(frame)
    old = pl.concat(frames)
    new = old.to_dict() | table.frame[order].to_dict()
    return addition(base, Rows.of(Table(pl.DataFrame(new), layout.columns, table.warnings)), id)


def removal(base: Base, table: Table) -> Edit:
    """Removes the rows that have the ids in `table`. One that is gone already is no error."""
    id, columns = required_id(base.revision), tuple(chunks.columns_of(base.revision))
    given = {column.name: column for column in table.columns if column.name in id}
    layout = Layout(tuple(given.get(column.name, column) for column in columns), id)
    keys = np.unique(ids.keys(Rows.of(table), id, may_repeat=True))
    return _without(base, index.find(base, layout, keys, None), Edit(columns, id))


def new_id(base: Base, id: tuple[str, ...]) -> Edit:
    """Changes no row, but checks that each has such an id."""
    revision = base.revision
    columns = tuple(chunks.columns_of(revision))
    if id:
        budget.need(8 * revision.rows, "Listing the dataset's rows")
        named, live = ids.columns_named(columns, id), base.span().positions()
        ids.keys(Rows(named, revision.rows, lambda: base.rows_at(live, named)), id)
    return Edit(columns, id, kept=tally_of(revision))


def required_id(revision: Revision) -> tuple[str, ...]:
    if not (dataset := revision.dataset).id_columns:
        raise InvalidError(
            "no_id",
            f"Dataset {dataset.name!r} has no id by which to find its rows. Declare one with "
            f'PATCH /v1/datasets/{dataset.name} and {{"id": ["a column"]}}.',
        )
    return tuple(dataset.id_columns)


def _without(base: Base, found: index.Found, edit: Edit) -> Edit:
    """`edit`, less the rows that were found to differ."""
    had, removed = tally_of(base.revision), found.positions[~found.is_same & (found.positions >= 0)]
    kept = Tally(had.rows - len(removed), had.values - found.differing.values)
    if not _is_mostly_gaps(base.revision, len(removed), kept.rows + edit.added + edit.updated):
        return replace(edit, kept=kept, removed=removed)
    index.need_memory(had.rows, index.LISTING_BYTES)
    stored = chain(base.rows_at(_others(base, removed), edit.columns), edit.stored)
    return replace(edit, stored=stored, kept=kept, begins_generation=True, copies_base=True)


def _others(base: Base, positions: Positions) -> Positions:
    """The positions of the base's rows, less these."""
    span = base.span()
    is_other = np.ones(span.stop - span.start, bool)
    is_other[span.gaps_between(span.start, span.stop) - span.start] = False
    is_other[positions - span.start] = False
    return np.flatnonzero(is_other) + span.start


def _is_mostly_gaps(revision: Revision, removed: int, rows: int) -> bool:
    """Then the rows are stored afresh. That is rare enough to add only a constant to each write."""
    return revision.gaps + removed > max(rows, _HARMLESS_GAPS)


def _comparable(revision: Revision, columns: Sequence[Column]) -> tuple[Column, ...]:
    """`columns` in types that also hold the revision's values, or none if there are no such."""
    names = {column.name for column in columns}
    shared = [column for column in chunks.columns_of(revision) if column.name in names]
    with suppress(InvalidError):
        by_name = {column.name: column for column in joined(shared, columns)}
        return tuple(by_name[column.name] for column in columns) if shared else ()
    return ()


def _extends(revision: Revision, columns: Sequence[Column]) -> bool:
    """Whether a generation can go on in `columns`: its chunks are merged in the newest."""
    with suppress(InvalidError):
        return set(joined(chunks.columns_of(revision), columns)) == set(columns)
    return False


def _contents(frames: Iterable[pl.DataFrame], count: int) -> Hashes:
    return index.hashes_of(map(index.contents_of, frames), count)
