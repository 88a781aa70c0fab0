"""Bytes to a typed table of any size, for an upload or an append."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

import polars as pl

from spanfit import limits
from spanfit.errors import InvalidError, excerpt, near_miss
from spanfit.memory import budget
from spanfit.tables.formats.detection import read_grid
from spanfit.tables.formats.grid import Grid, check_size, no_rows, refusal
from spanfit.tables.gathering import GatheredCells, Marks, gather
from spanfit.tables.options import NO_OPTIONS, ReadOptions
from spanfit.tables.parsing.date_shapes import day_first
from spanfit.tables.parsing.inference import TypedColumn, TypeInference
from spanfit.tables.parsing.mixed import spelling_of
from spanfit.tables.parsing.numbers import (
    EXACT,
    DecimalHints,
    are_whole,
    first_identifier,
)
from spanfit.tables.parsing.typed_columns import overridden, parse
from spanfit.tables.parsing.words import CellError
from spanfit.tables.sampling import Sample, sample
from spanfit.tables.table import Column, ColumnType, Table, concatenated, frame_of
from spanfit.temporary import Data

_TYPE_OPTIONS = {
    "text": ColumnType.TEXT,
    "dates": ColumnType.DATETIME,
    "numbers": ColumnType.NUMBER,
}
_PANDAS_INDEX = "Unnamed: 0"  # once read back from CSV


def read_table(
    body: Data,
    options: ReadOptions = NO_OPTIONS,
    known: Sequence[Column] = (),
    optional: Collection[str] = (),
) -> Table:
    """What `read_tables` gives, as one table in memory."""
    return concatenated(read_tables(body, options, known, optional), "Holding this table whole")


def read_tables(
    body: Data,
    options: ReadOptions = NO_OPTIONS,
    known: Sequence[Column] = (),
    optional: Collection[str] = (),
) -> Iterator[Table]:
    """The rows in parts of bounded size. Their `warnings` and `place` are the whole table's.

    With `known` columns, this is an append: the result has those first, then any new ones. It lacks
    those of the `optional` ones that the body lacks. A later part may bring a column fractions.
    """
    names = [column.name for column in known]
    grid = read_grid(body, options, names)
    # Rows without names cannot tell which columns they lack.
    found = grid.locate(names, () if grid.too_short else optional)
    old = {found[column.name]: column for column in known if column.name in found}
    _check_named_columns(options, [*names, *grid.names], known)
    gathered = gather(grid, marks := _may_be_numbers(grid, options, old))
    samples = dict(enumerate(sample(gathered)))
    new = [
        position
        for position, (cells, _) in samples.items()
        if position not in old and not _is_empty_or_index(grid, gathered, position, cells)
    ]
    check_size(0, len(old) + len(new))
    decimals = {position: marks[position] or "." for position in gathered.plain}
    typed = _type_columns(grid, options, samples, old | dict.fromkeys(new), decimals)
    if not (columns := {position: column for position, (column, _) in typed.items()}):
        raise no_rows()
    if options.date_format and not any(column.date_format for column in columns.values()):
        problem = f"No column holds likely dates that are written as {options.date_format}."
        raise InvalidError("invalid_date_format", f"{problem} If one does, name it in ?dates=.")
    if known and new:
        added = excerpt([grid.names[position] for position in new])
        grid.warnings.append(f"New columns, which are empty in earlier rows: {added}.")
    warnings = list(dict.fromkeys(grid.warnings))
    parts: Iterable[Collection[TypedColumn]] = [typed.values()]
    if not gathered.frames.is_in_memory:  # so those values were only the sample's
        settled = {position for position, column in old.items() if not column.empty}
        parts = _typed_parts(grid, options, gathered, columns, settled)
    del typed, samples
    for part in parts:
        frame = frame_of((column.name, values) for column, values in part)
        yield Table(frame, tuple(column for column, _ in part), warnings, grid.place)


def _check_named_columns(
    options: ReadOptions, names: Sequence[str], known: Sequence[Column]
) -> None:
    for option, type_ in _TYPE_OPTIONS.items():
        for name in getattr(options, option):
            if name not in names:
                problem = f"?{option}= names {name!r}, which is no column."
                raise InvalidError("unknown_column", problem + near_miss(name, names))
            for column in known:
                if column.name == name and column.type is not type_ and not column.empty:
                    raise InvalidError(
                        "type_is_fixed",
                        f"{name!r} is already a {column.type} column. To change that, upload the "
                        f"whole table again with ?{option}=.",
                    )


def _may_be_numbers(grid: Grid, options: ReadOptions, old: Mapping[int, Column]) -> Marks:
    """The columns in which plain digits can mean nothing but that number."""
    marks = {}
    for position, name in enumerate(grid.names):
        column = old.get(position) or Column(name, ColumnType.NUMBER, empty=True)
        if column.empty:
            is_open = column.name not in options.text + options.dates and not options.date_format
            is_number = is_open and position not in grid.quoted
        else:
            is_number = column.type is ColumnType.NUMBER
        if is_number:
            marks[position] = grid.hints.sure_for(column)
    return marks


def _is_empty_or_index(grid: Grid, gathered: GatheredCells, position: int, some: pl.Series) -> bool:
    """Whether this is an unnamed column that is empty, or that only numbers the rows."""
    is_unnamed = position in grid.unnamed
    if is_unnamed and not spelling_of(some).cast(pl.String).str.contains(r"\S").any():
        return True
    if not (is_unnamed and position == 0) and grid.names[position] != _PANDAS_INDEX:
        return False

    def numbers() -> Iterator[pl.Series]:
        return (spelling_of(c).cast(pl.Float64, strict=False) for c in gathered.column(position))

    steps = 0
    for part in numbers():
        if part.has_nulls() or not are_whole(part):
            return False
        steps += int((part.diff() == 1).sum())
    # The numbering of joined frames starts again with each.
    if steps * 2 < gathered.height:
        budget.need(24 * gathered.height, "Telling whether the first column numbers the rows")
        if pl.concat(numbers()).sort().n_unique() < gathered.height:
            return False
    grid.warnings.append(f"Left out column {position + 1}, which only numbers the rows.")
    return True


def _type_columns(
    grid: Grid,
    options: ReadOptions,
    samples: dict[int, Sample],
    columns: Mapping[int, Column | None],
    decimals: Mapping[int, str],
) -> dict[int, TypedColumn]:
    inference = TypeInference(options, grid.hints, warnings=grid.warnings)
    typed: dict[int, TypedColumn] = {}
    queue, faults = list(columns), list[tuple[CellError, str]]()
    for turn, position in enumerate(queue):
        column, (cells, rows) = columns[position], samples[position]
        name = column.name if column else grid.names[position]
        try:
            if column and not column.empty:
                column, values = _extend(column, cells, options, grid.hints, grid.warnings)
            else:
                markers = (column.missing_markers if column else ()) + options.missing
                inference.options = replace(options, missing=tuple(dict.fromkeys(markers)))
                is_quoted, decimal = position in grid.quoted, decimals.get(position, ".")
                column, values = inference.infer(name, cells, is_quoted, decimal)
        except CellError as error:
            if error.code == "ambiguous_date" and turn < len(columns):
                queue.append(position)  # a later column may show which comes first, day or month
            elif len(faults) < limits.NAMED_FAULTS:
                faults.append((replace(error, row=int(rows[error.row])), name))
            continue
        typed[position] = column, values.cast(column.dtype)
        del samples[position]
        if column.date_format:
            orders = {day_first(other.date_format) for other, _ in typed.values()} - {None}
            inference.day_first = orders.pop() if len(orders) == 1 else None
    if faults:
        (first, name), *others = faults
        more = ", ".join(f"{excerpt(error.value)} in {name!r}" for error, name in others)
        problem = first.problem + (more and f" Other columns are at fault too: {more}.")
        raise refusal(replace(first, problem=problem), name, grid.place)
    return {position: typed[position] for position in columns}


def _typed_parts(
    grid: Grid,
    options: ReadOptions,
    gathered: GatheredCells,
    columns: dict[int, Column],
    known: Collection[int],
) -> Iterator[list[TypedColumn]]:
    """Every part, in the types that the sample has decided. It has given the warnings too."""
    start = 0
    for part in gathered.parts():
        typed = []
        for position, column in columns.items():
            values = part.to_series(position)
            try:
                if position in known:
                    column, values = _extend(column, values, options, grid.hints, [])
                else:
                    hints = DecimalHints(column.decimal)
                    column, values = _extend(column, values, NO_OPTIONS, hints, [])
            except CellError as error:
                in_table = replace(error, row=start + error.row)
                raise refusal(in_table, column.name, grid.place) from None
            columns[position] = (
                replace(column, empty=False) if column.empty and values.count() else column
            )
            typed.append((columns[position], values.cast(column.dtype)))
        yield typed
        start += part.height


def _extend(
    column: Column, cells: pl.Series, options: ReadOptions, hints: DecimalHints, warnings: list[str]
) -> TypedColumn:
    """More cells for a column whose type is settled."""
    read_as = overridden(column, options)
    are_integers = column.whole and cells.dtype.is_integer() and not read_as.missing_markers
    if are_integers and first_identifier(cells, cells) is None:
        return column, cells
    values = parse(cells, read_as, hints)
    if read_as is not column:
        column = replace(column, missing_markers=read_as.missing_markers)
    if not column.whole:
        return column, values
    cells = spelling_of(cells)
    if (row := first_identifier(cells, values)) is not None:
        fix = f"To keep it, upload the whole table again with ?text={column.name}."
        if abs(values[row]) >= EXACT:
            raise CellError(row, cells[row], f"has more digits than a number column holds. {fix}")
        warnings.append(f"In {column.name!r}, {cells[row]!r} lost its leading zero. {fix}")
    return column if are_whole(values) else replace(column, whole=False, quoted=False), values
