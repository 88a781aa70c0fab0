"""Bytes to a typed table, for an upload or an append."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import polars as pl

from spanfit.errors import InvalidError, excerpt, near_miss
from spanfit.tables.formats.detection import read_grid
from spanfit.tables.formats.grid import Grid, check_size, column_of, no_rows, refusal
from spanfit.tables.options import NO_OPTIONS, ReadOptions
from spanfit.tables.parsing.dates import day_first
from spanfit.tables.parsing.inference import TypedColumn, TypeInference
from spanfit.tables.parsing.mixed import spelling_of
from spanfit.tables.parsing.numbers import EXACT, are_whole, compacted, first_identifier
from spanfit.tables.parsing.typed_columns import overridden, parse
from spanfit.tables.parsing.words import CellError
from spanfit.tables.table import Column, ColumnType, Table
from spanfit.temporary import Data

_PANDAS_INDEX = "Unnamed: 0"  # once read back from CSV


def read_table(
    body: Data,
    options: ReadOptions = NO_OPTIONS,
    known: Sequence[Column] = (),
    optional: Collection[str] = (),
) -> Table:
    """With `known` columns, this is an append: the result has those first, then any new ones.

    It lacks those of the `optional` ones that the body lacks.
    """
    names = [column.name for column in known]
    grid = read_grid(body, options, names)
    # Rows without names cannot tell which columns they lack.
    found = grid.locate(names, () if grid.too_short else optional)
    old = {found[column.name]: column for column in known if column.name in found}
    _check_named_columns(options, [*names, *grid.names], known)
    cells = _gather(grid, _may_be_numbers(grid, options, old))
    new = [p for p in cells if p not in old and not _is_empty_or_index(grid, p, cells[p])]
    check_size(0, len(old) + len(new))
    typed = _type_columns(grid, options, cells, old | dict.fromkeys(new))
    if not typed:
        raise no_rows()
    if options.date_format and not any(column.date_format for column, _ in typed):
        raise InvalidError(
            "invalid_date_format", f"No column is written as ?date_format={options.date_format}."
        )
    if known and new:
        added = excerpt([grid.names[position] for position in new])
        grid.warnings.append(f"New columns, which are empty in earlier rows: {added}.")
    frame = pl.DataFrame({column.name: values for column, values in typed})
    warnings = list(dict.fromkeys(grid.warnings))
    return Table(frame, tuple(column for column, _ in typed), warnings, grid.place)


def _check_named_columns(
    options: ReadOptions, names: Sequence[str], known: Sequence[Column]
) -> None:
    for option, type_ in (("text", ColumnType.TEXT), ("dates", ColumnType.DATETIME)):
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


def _may_be_numbers(grid: Grid, options: ReadOptions, old: Mapping[int, Column]) -> set[int]:
    """The columns in which plain digits can mean nothing but that number."""
    positions = set()
    for position, name in enumerate(grid.names):
        column = old.get(position) or Column(name, ColumnType.NUMBER, empty=True)
        if column.empty:
            is_open = column.name not in options.text + options.dates and not options.date_format
            is_number = is_open and position not in grid.quoted
        else:
            is_number = column.type is ColumnType.NUMBER
        if is_number and grid.hints.sure_for(column) == ".":
            positions.add(position)
    return positions


def _gather(grid: Grid, numbers: Collection[int]) -> dict[int, pl.Series]:
    """Whole columns. Those of `numbers` are parsed part by part, to save memory."""
    pieces: dict[int, list[pl.Series]] = {position: [] for position in range(len(grid.names))}
    plain, height = set(numbers), 0
    for part in grid.parts():
        check_size(height := height + len(part), len(pieces))
        for position, column in pieces.items():
            cells = column_of(part, position)
            if position in plain and isinstance(part, pl.DataFrame) and cells.dtype == pl.String:
                cells = compacted(cells)
                if cells.dtype == pl.String:
                    plain.remove(position)
            column.append(cells)
    if not height:
        raise no_rows()
    # Where a word turned up late, the earlier cells are needed as they were written.
    late = [p for p, column in pieces.items() if column[-1].dtype == pl.String != column[0].dtype]
    if late:
        again = [[column_of(part, position) for position in late] for part in grid.parts()]
        pieces.update(zip(late, map(list, zip(*again, strict=True)), strict=True))
    return {position: _joined(column) for position, column in pieces.items()}


def _joined(pieces: list[pl.Series]) -> pl.Series:
    if any(piece.dtype != pieces[0].dtype for piece in pieces):
        pieces = [piece.cast(pl.Float64) for piece in pieces]
    return pl.concat(pieces)


def _is_empty_or_index(grid: Grid, position: int, cells: pl.Series) -> bool:
    """Whether this is an unnamed column that is empty, or that only numbers the rows."""
    cells, is_unnamed = spelling_of(cells), position in grid.unnamed
    if is_unnamed and not cells.cast(pl.String).str.contains(r"\S").any():
        return True
    if not (is_unnamed and position == 0) and grid.names[position] != _PANDAS_INDEX:
        return False
    numbers = cells.cast(pl.Float64, strict=False)
    # The numbering of joined frames starts again with each.
    counts = numbers.n_unique() == len(cells) or (numbers.diff() == 1).sum() * 2 >= len(cells)
    is_index = counts and numbers.count() == len(cells) and are_whole(numbers)
    if is_index:
        grid.warnings.append(f"Left out column {position + 1}, which only numbers the rows.")
    return is_index


def _type_columns(
    grid: Grid,
    options: ReadOptions,
    cells: dict[int, pl.Series],
    columns: Mapping[int, Column | None],
) -> list[TypedColumn]:
    inference = TypeInference(options, grid.hints, warnings=grid.warnings)
    typed: dict[int, TypedColumn] = {}
    queue = list(columns)
    for turn, position in enumerate(queue):
        column = columns[position]
        name = column.name if column else grid.names[position]
        try:
            if column and not column.empty:
                column, values = _extend(column, cells[position], options, grid)
            else:
                markers = (column.missing_markers if column else ()) + options.missing
                inference.options = replace(options, missing=tuple(dict.fromkeys(markers)))
                column, values = inference.infer(name, cells[position], position in grid.quoted)
        except CellError as error:
            if error.code != "ambiguous_date" or turn >= len(columns):
                raise refusal(error, name, grid.place) from None
            queue.append(position)  # a later column may show which comes first, day or month
            continue
        typed[position] = column, values.cast(column.dtype)
        del cells[position]
        if column.date_format:
            orders = {day_first(other.date_format) for other, _ in typed.values()} - {None}
            inference.day_first = orders.pop() if len(orders) == 1 else None
    return [typed[position] for position in columns]


def _extend(column: Column, cells: pl.Series, options: ReadOptions, grid: Grid) -> TypedColumn:
    """More cells for a column whose type is settled."""
    read_as = overridden(column, options)
    values = parse(cells, read_as, grid.hints)
    if read_as is not column:
        column = replace(column, missing_markers=read_as.missing_markers)
    if not column.whole:
        return column, values
    cells = spelling_of(cells)
    if (row := first_identifier(cells, values)) is not None:
        fix = f"To keep it, upload the whole table again with ?text={column.name}."
        if abs(values[row]) >= EXACT:
            raise CellError(row, cells[row], f"has more digits than a number column holds. {fix}")
        grid.warnings.append(f"In {column.name!r}, {cells[row]!r} lost its leading zero. {fix}")
    return column if are_whole(values) else replace(column, whole=False, quoted=False), values
