"""The cells from which each column's type is decided: all of them, if they fit in memory.

Of a larger table they are rows from all over it, which show what is common, and the unusual cells
of each column, since one word, fraction or leading zero among millions can change its type.
"""

import re
from collections import Counter
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from spanfit.tables import spooling
from spanfit.tables.gathering import GatheredCells
from spanfit.tables.parsing.mixed import is_mixed, mixed, spelling_of

_UNUSUAL_IN_ALL = 200_000
_LEAST_UNUSUAL, _MOST_UNUSUAL = 16, 1_000  # in one column
_OF_EACH_SHAPE = 16
_LONGEST_VALUE = 64  # bytes; a longer cell is text, whatever it holds
_MOST_PIECES = 50_000  # of columns, each of which costs memory however short it is
_DIGITS = dict.fromkeys("123456789", "0")

Rows = NDArray[np.int64]


class Sample(NamedTuple):
    cells: pl.Series
    rows: Rows | range  # where they are in the table

    def then(self, other: "Sample") -> "Sample":
        return Sample(pl.concat([self.cells, other.cells]), np.concatenate([self.rows, other.rows]))

    def at(self, positions: Rows) -> "Sample":
        return Sample(self.cells[positions], np.asarray(self.rows)[positions])


def sample(gathered: GatheredCells) -> list[Sample]:
    """One for each column."""
    if gathered.frames.is_in_memory:
        return [Sample(cells, range(gathered.height)) for cells in pl.concat(gathered.parts())]
    share = spooling.IN_MEMORY_BYTES / 2 / gathered.frames.size
    most = int(np.clip(_UNUSUAL_IN_ALL // len(gathered.dtypes), _LEAST_UNUSUAL, _MOST_UNUSUAL))
    finders = [_Shapes(most) if _is_text(dtype) else _Extremes(dtype) for dtype in gathered.dtypes]
    runs, run_rows, start = list[pl.DataFrame](), list[Rows](), 0
    for part in gathered.parts():
        rows = np.arange(start, stop := start + part.height)
        for finder, cells in zip(finders, part, strict=True):
            finder.add(Sample(cells, rows))
        # A run of rows, not a scattering, so that their order still shows.
        run = np.arange(int(stop * share) - int(start * share))
        runs.append(pl.DataFrame(list(map(_copied, part[run]))))
        run_rows.append(rows[run])
        if len(runs) * part.width > _MOST_PIECES:
            runs = [pl.concat(runs, rechunk=True)]
        start = stop
    rows = np.concatenate(run_rows)
    both = (Sample(c, rows).then(f.found()) for c, f in zip(pl.concat(runs), finders, strict=True))
    return [each.at(np.unique(each.rows, return_index=True)[1]) for each in both]


def _is_text(dtype: pl.DataType) -> bool:
    return dtype == pl.String or isinstance(dtype, pl.Struct)


class _Extremes:
    """Of typed values: the least, the greatest, and one with a fraction or a time of day."""

    def __init__(self, dtype: pl.DataType) -> None:
        self._dtype = dtype
        self._found: dict[str, tuple[Any, int]] = {}  # each as a number, and its row

    def add(self, part: Sample) -> None:
        values = part.cells.to_physical() if self._dtype.is_temporal() else part.cells
        self._physical = values.dtype
        if (least := values.min()) is None or least != least:
            return
        places = {"fraction": None if "fraction" in self._found else self._fraction_in(values)}
        # Finding where a value is takes far longer than finding that it is no record.
        if "least" not in self._found or least < self._found["least"][0]:
            places["least"] = values.arg_min()
        if "greatest" not in self._found or values.max() > self._found["greatest"][0]:
            places["greatest"] = values.arg_max()
        for kind, at in places.items():
            if at is not None:
                self._found[kind] = values.item(at), int(part.rows[at])

    def _fraction_in(self, values: pl.Series) -> int | None:
        if isinstance(self._dtype, pl.Datetime):
            a_day = 86_400 * 1000 ** ("s", "ms", "us", "ns").index(self._dtype.time_unit)
            is_fraction = (values % a_day > 0).fill_null(False).to_numpy()
        elif self._dtype.is_float():
            is_fraction = (numbers := values.to_numpy()) > np.floor(numbers)
        else:
            return None
        return int(is_fraction.argmax()) if is_fraction.any() else None

    def found(self) -> Sample:
        cells = pl.Series([value for value, _ in self._found.values()], dtype=self._physical)
        rows = np.array([row for _, row in self._found.values()], np.int64)
        return Sample(cells.cast(self._dtype), rows)


class _Shapes:
    """Of text: the first and the last in order, the longest, and a few cells of each shape."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._found: list[Sample] = []  # those that were chosen, and then later parts' candidates
        self._repeated = pl.Series(dtype=pl.String).implode()
        self._common: str | None = None  # a pattern for the first part's common shapes

    def add(self, part: Sample) -> None:
        cells = spelling_of(part.cells)
        if self._common:  # as for most columns of numbers, dates and codes
            others = (~cells.str.contains(self._common)).arg_true().to_numpy()
            part = part.at(np.union1d(others, _extremes(cells)))
        elif self._found and cells.is_in(self._repeated).all():
            return  # as for most columns of categories
        self._found.append(Sample(_copied(part.cells), part.rows) if self._common else part)
        if not self._common or sum(len(each.rows) for each in self._found[1:]) > self._most:
            chosen = spelling_of(self.found().cells)
            self._repeated = chosen.filter(chosen.is_duplicated()).implode()
            if self._common is None:
                self._common = _pattern_of_common_shapes(chosen)

    def found(self) -> Sample:
        """The candidates compete with those that were chosen before."""
        both = reduce(Sample.then, self._found)
        cells = spelling_of(both.cells)
        chosen = both.at(np.union1d(_extremes(cells), _of_each_shape(cells, self._most)))
        self._found = [Sample(_copied(chosen.cells), chosen.rows)]
        return self._found[0]


def _extremes(cells: pl.Series) -> Rows:
    places = {cells.arg_min(), cells.arg_max(), cells.str.len_bytes().arg_max()} - {None}
    return np.array([*places], np.int64)


def _pattern_of_common_shapes(cells: pl.Series) -> str:
    """Matching it takes a tenth of the time of working out each cell's shape."""
    short = cells.filter(cells.str.len_bytes() <= _LONGEST_VALUE)
    patterns = Counter(
        re.sub(r"\d", _digit_pattern, pl.escape_regex(cell), flags=re.ASCII) for cell in short
    )
    common = [pattern for pattern, count in patterns.items() if count >= _OF_EACH_SHAPE]
    return f"^(?:{'|'.join(common)})$" if common else ""


def _digit_pattern(digit: re.Match[str]) -> str:
    return "[0-9]" if digit.start() else "0" if digit[0] == "0" else "[1-9]"


def _of_each_shape(cells: pl.Series, most: int) -> Rows:
    """Cells have one shape if they differ only in their digits, and not in a leading zero.

    A cell that is repeated is taken twice, since a single stray word counts for less than two.
    """
    cell = pl.col("cell")
    shape = cell.str.replace_many(_DIGITS).hash() + cell.str.starts_with("0")
    chosen = (
        pl.LazyFrame({"cell": cells})
        .with_row_index()
        .filter(cell.str.len_bytes() <= _LONGEST_VALUE)
        .filter(cell.is_first_distinct() | cell.is_last_distinct())
        .with_columns(shape=shape)
        .with_columns(rank=pl.int_range(pl.len()).over("shape"))
        .filter(pl.col("rank") < _OF_EACH_SHAPE)
        .bottom_k(most, by=["rank", cell.str.len_bytes(), "index"])
    )
    return chosen.collect(engine="in-memory")["index"].cast(pl.Int64).to_numpy()


def _copied(cells: pl.Series) -> pl.Series:
    """Strings that were picked from a part would otherwise keep all of its text in memory."""
    if is_mixed(cells):
        spelt, *values = cells.struct.unnest()
        return mixed(_copied(spelt), *values).alias(cells.name)
    return cells + "" if cells.dtype == pl.String else cells
