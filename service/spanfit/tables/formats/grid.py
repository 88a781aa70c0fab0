"""A table as its format gives it: named columns of cells that have no type yet."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any
from unicodedata import normalize

import polars as pl

from spanfit import limits
from spanfit.errors import InvalidError, TooLargeError, UnparsableError, excerpt, near_miss
from spanfit.memory import budget
from spanfit.tables.parsing.mixed import mixed
from spanfit.tables.parsing.numbers import EXACT, NO_HINTS, DecimalHints
from spanfit.tables.parsing.words import CellError, as_number, fold, spell
from spanfit.tables.table import by_row

Rows = Sequence[Sequence[Any]]
Part = pl.DataFrame | Rows

_CELLS_PER_PART, _LEAST_ROWS_PER_PART = 500_000, 160
_BYTES_PER_CELL, _READING_BYTES = 80, 280 * limits.MEGABYTE
_BYTES_PER_COLUMN = 8_000
USE_BINARY = "With curl, send a file with -T or --data-binary: -d drops its line ends."


@dataclass(slots=True)
class Grid:
    names: list[str]
    # Can be called again. Small parts are Python rows, which cost no frame.
    parts: Callable[[], Iterable[Part]]
    place: Callable[[int], str] = by_row  # where a row is, in the terms of its format
    hints: DecimalHints = NO_HINTS
    warnings: list[str] = field(default_factory=list)
    quoted: Collection[int] = ()  # columns of strings, in a format that also has numbers
    unnamed: Collection[int] = ()  # columns whose header cell is empty
    too_short: InvalidError | None = None  # raised if unnamed rows lack a required column
    height: int = 0  # at least as many as it has rows, if those may be many

    def locate(self, wanted: Sequence[str], optional: Collection[str] = ()) -> dict[str, int]:
        """The position of each wanted column. Only optional ones may be absent."""
        found = match_names(self.names, wanted)
        if absent := [name for name in wanted if name not in found and name not in optional]:
            raise self.too_short or _absent(absent, self.spare(found))
        return found

    def spare(self, found: Mapping[str, int]) -> list[str]:
        taken = set(found.values())
        return [name for position, name in enumerate(self.names) if position not in taken]


def match_names(names: Sequence[str], wanted: Sequence[str]) -> dict[str, int]:
    """Where each wanted name is: as it is spelt, or else in another case."""
    exact = {name: position for position, name in enumerate(names)}
    found = {name: exact.pop(name) for name in wanted if name in exact}
    if len(found) < len(wanted):
        folded = {fold(name): position for name, position in reversed(exact.items())}
        for name in wanted:
            if name not in found and fold(name) in folded:
                found[name] = folded.pop(fold(name))
    return found


def is_unnested(name: str, expected: Sequence[str]) -> bool:
    """Whether a record's fields are columns such as user.age. Known columns settle that."""
    prefix = f"{fold(name)}."
    return not expected or any(fold(other).startswith(prefix) for other in expected)


def misspelling(spare: Sequence[str], absent: Sequence[str]) -> str:
    """A hint, if a name that nobody asked for is close to one that is absent."""
    for name in spare[:50]:
        if hint := near_miss(name, absent):
            return f" Is {excerpt(name)} misspelt?{hint}"
    return ""


def _absent(names: list[str], spare: list[str]) -> InvalidError:
    listed = ", ".join(map(repr, names[:10])) + (
        f" and {len(names) - 10} more" if names[10:] else ""
    )
    unused = f" Their unused columns are {excerpt(spare)}." if spare else ""
    hint = misspelling(spare, names) or unused
    noun = "columns" if names[1:] else "column"
    return InvalidError(
        "missing_column",
        f"The rows lack the {noun} {listed}.{hint} Send every column, with null or an empty cell "
        "where the value is unknown.",
    )


def refusal(error: CellError, name: str, place: Callable[[int], str]) -> InvalidError:
    cell = f"{place(error.row)}, column {name!r}: {excerpt(error.value)}"
    return InvalidError(error.code, f"{cell} {error.problem}")


def column_of(part: Part, position: int) -> pl.Series:
    """In the type that all its cells share, if one holds them exactly."""
    if isinstance(part, pl.DataFrame):
        return part.to_series(position)
    values = [row[position] for row in part]
    kinds = set(map(type, values)) - {type(None)}
    if kinds <= {str}:
        return pl.Series(values, dtype=pl.String)
    if kinds == {bool}:
        return pl.Series(values, dtype=pl.Boolean)
    if kinds <= {int, float}:
        largest = max((abs(value) for value in values if type(value) is int), default=0)
        if kinds == {int} and largest < 2**127:
            return pl.Series(values, dtype=pl.Int128)
        if largest < EXACT:
            return pl.Series(values, dtype=pl.Float64)
    spelt = pl.Series([spell(value) for value in values], dtype=pl.String)
    return mixed(spelt, pl.Series([as_number(value) for value in values], dtype=pl.Float64))


def unique_names(written: Sequence[str], warnings: list[str]) -> list[str]:
    """Unpadded and distinct. A column without a name is named by its position."""
    check_size(0, len(written))
    names = [normalize("NFC", name.strip()) or f"c{i}" for i, name in enumerate(written, 1)]
    taken = set(names)
    if len(taken) == len(names):
        return names
    seen: Counter[str] = Counter()
    for position, name in enumerate(names):
        seen[name] += 1
        if seen[name] > 1:
            while f"{name}_{seen[name]}" in taken:
                seen[name] += 1
            names[position] = f"{name}_{seen[name]}"
            taken.add(names[position])
    repeated = [name for name, count in seen.items() if count > 1]
    warnings.append(f"Repeated column names got _2, _3 and so on: {excerpt(repeated)}.")
    return names


def rows_per_part(width: int) -> int:
    """Each part costs some time for each column, so a wide table's parts are larger."""
    return max(_CELLS_PER_PART // max(width, 1), _LEAST_ROWS_PER_PART)


def need_memory(cells: int, width: int = 0) -> None:
    """Parts bound what a table of any length takes. Each column costs a little of its own."""
    most = _READING_BYTES + width * _BYTES_PER_COLUMN
    budget.need(min(cells * _BYTES_PER_CELL, most), "Reading this table")


def damaged(kind: str, cause: object) -> UnparsableError:
    return UnparsableError(
        "damaged_file", f"The body is not a sound {kind} file: {excerpt(str(cause))}. {USE_BINARY}"
    )


def no_rows() -> InvalidError:
    return InvalidError("empty_table", f"The table has no rows. {USE_BINARY}")


def check_size(rows: int, columns: int) -> None:
    for count, limit, noun in ((rows, limits.ROWS, "rows"), (columns, limits.COLUMNS, "columns")):
        if count > limit:
            raise TooLargeError(
                f"too_many_{noun}", f"The table has more than {limit:,} {noun}. Send fewer."
            )


def check_request_rows(rows: int, most: int | None) -> None:
    if most is not None and rows > most:
        problem = f"One request takes up to {most:,} rows."
        raise TooLargeError("too_many_rows", f"{problem} Send them in parts.")


def check_cells(rows: int, columns: int) -> None:
    """For the formats in which a few bytes can stand for any number of cells."""
    check_size(rows, columns)
    if rows * columns > limits.CELLS:
        raise TooLargeError(
            "too_many_cells",
            f"The table has {rows:,} rows of {columns:,} columns, which is more than "
            f"{limits.CELLS:,} cells. Send it in parts, and append them.",
        )


def check_unpacked(size: int) -> None:
    if size > limits.BODY_BYTES:
        raise TooLargeError(
            "unpacked_too_large",
            f"The file unpacks to more than {limits.BODY_BYTES:,} bytes. Send it in parts, and "
            "append them.",
        )
