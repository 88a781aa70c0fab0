"""A typed table, and what its cells mean."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, time, timedelta
from enum import StrEnum
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from spanfit.errors import InvalidError, near_miss
from spanfit.memory import budget
from spanfit.tables.cells import Cells

UTC_TIME = pl.Datetime("us", "UTC")
EPOCH = datetime(1970, 1, 1)
LAST_SECOND = 253_402_300_799.0  # as a float, the end of 9999 rounds up to a year too far


class ColumnType(StrEnum):
    NUMBER = "number"
    TEXT = "text"
    BOOLEAN = "boolean"
    DATETIME = "datetime"


@dataclass(frozen=True, slots=True)
class Column:
    """A column's type, and what later rows need in order to be read as the first ones were.

    Datasets and versions store it as JSON, so fields may be added but never renamed.
    """

    name: str
    type: ColumnType
    empty: bool = False  # no value seen yet, so the type is still open
    missing_markers: tuple[str, ...] = ()  # beyond those that the type implies
    whole: bool = False
    quoted: bool = False  # whole numbers that came as JSON or Parquet strings
    decimal: str = "."
    thousands: bool = False  # whether digits were grouped, as in 1,234
    unit: str = ""  # a currency or %, written beside the numbers; or the notation of durations
    credit: int = 0  # the sign of an amount that is marked CR, if any was marked CR or DR
    spelling: tuple[str, ...] = ()  # false and true; empty for JSON's own
    other_spellings: tuple[str, ...] = ()  # of those, in another case
    date_format: str = ""
    years_ahead: int | None = None  # how far past the present a two-digit year may be, or to 2069
    zones: tuple[str, ...] = ()  # what the caller said that names mean, as in IST=Asia/Kolkata
    unwraps: bool = False  # whether the text ="0123" is 0123, which it was not in 0.1.0

    @property
    def dtype(self) -> pl.DataType:
        if self.type is ColumnType.NUMBER:
            return pl.Int64() if self.whole else pl.Float64()
        return {"text": pl.String(), "boolean": pl.Boolean(), "datetime": UTC_TIME}[self.type]

    def render(self, values: Iterable[Any]) -> list[Any]:
        """Floats as `Cells` holds them, or strings for text, as the JSON that was uploaded."""
        if isinstance(values, np.ndarray):
            values = values.tolist()
        if self.type is ColumnType.TEXT:
            return list(values)
        return [None if v is None or v != v else self._render(float(v)) for v in values]

    def _render(self, value: float) -> Any:
        if self.type is ColumnType.BOOLEAN:
            return self.spelling[bool(value)] if self.spelling else bool(value)
        if self.type is ColumnType.DATETIME:
            return self.render_time(EPOCH + timedelta(seconds=min(value, LAST_SECOND)))
        if self.whole and value.is_integer():
            return str(int(value)) if self.quoted else int(value)
        return value

    def render_time(self, moment: datetime) -> str:
        is_day = moment.time() == time() and "%M" not in self.date_format
        return moment.date().isoformat() if is_day else f"{moment.isoformat()}Z"


def schema_of(columns: Iterable[Column]) -> dict[str, pl.DataType]:
    return {column.name: column.dtype for column in columns}


def by_row(row: int) -> str:
    return f"Row {row + 1}"


@dataclass(frozen=True, slots=True)
class Table:
    """`frame` holds Int64 or Float64, String, Boolean and UTC Datetime columns; missing is null."""

    frame: pl.DataFrame
    columns: tuple[Column, ...]
    warnings: list[str] = field(default_factory=list)
    place: Callable[[int], str] = field(default=by_row, compare=False)  # where a row was written
    id: tuple[str, ...] = ()  # the columns that identify a row

    def __len__(self) -> int:
        return self.frame.height

    def column(self, name: str) -> Column:
        for column in self.columns:
            if column.name == name:
                return column
        hint = near_miss(name, (column.name for column in self.columns))
        raise InvalidError("unknown_column", f"The table has no column {name!r}.{hint}")

    def values(self, name: str) -> pl.Series:
        """Unnamed, because Polars' Series methods take a name like ^a$ for a pattern."""
        return self.frame.get_column(name).alias("")

    def cells(self, names: Sequence[str]) -> Cells:
        """The named columns. A text column's levels are those that occur, in no set order."""
        types = {column.name: column.type for column in self.columns}
        texts: list[pl.Series] = []
        others: list[pl.Series] = []
        for name in names:
            is_text = (types.get(name) or self.column(name).type) is ColumnType.TEXT
            (texts if is_text else others).append(self.values(name))
        numbers = np.empty((len(self), len(others)), order="F")
        for position, series in enumerate(others):
            numbers[:, position] = as_floats(series)
        codes = np.empty((len(self), len(texts)), np.int32, order="F")
        levels = []
        for position, series in enumerate(texts):
            categories = pl.Categories.random()
            coded = series.cast(pl.Categorical(categories))
            indices = coded.to_physical().to_numpy()
            codes[:, position] = np.nan_to_num(indices, nan=-1) if series.has_nulls() else indices
            levels.append(categories.to_series().to_list())
        return Cells(numbers, codes, levels)


def concatenated(tables: Iterable[Table], purpose: str, times: int = 1) -> Table:
    """In the last one's types, for work that takes so many `times` their memory."""
    frames, size = [], 0
    for table in tables:
        budget.need(size := size + times * memory_of(table.frame), purpose)
        frames.append(table.frame)
    if len(frames) == 1:
        return table
    return replace(table, frame=pl.concat(frames, how="vertical_relaxed"))


def detached(rows: pl.DataFrame, source: pl.DataFrame) -> pl.DataFrame:
    """A few rows that were picked from `source` would otherwise keep all of its text in memory."""
    if 2 * rows.height > source.height or pl.String not in rows.dtypes:
        return rows
    return pl.DataFrame([cells + "" if cells.dtype == pl.String else cells for cells in rows])


def frame_of(columns: Iterable[tuple[str, pl.Series]]) -> pl.DataFrame:
    """Polars takes five times as long for each column of a dictionary."""
    return pl.DataFrame([cells.alias(name) for name, cells in columns])


def nulls(length: int, dtype: pl.DataType | type[pl.DataType] = pl.Null) -> pl.Series:
    """`Series.clear` takes ten times as long, which shows in a wide table with few values."""
    return pl.Series([None], dtype=dtype).new_from_index(0, length)


def memory_of(frame: pl.DataFrame) -> int:
    """Polars leaves out the 16 bytes that point to a string, and a smaller cell soon takes 8."""
    strings = sum(isinstance(dtype, pl.String) for dtype in frame.dtypes)
    size = int(frame.estimated_size()) + 16 * strings * frame.height
    return max(size, 8 * frame.width * frame.height)


def as_floats(series: pl.Series) -> NDArray[np.float64]:
    """A non-text column as `Cells` holds it."""
    dtype = series.dtype
    floats = (series if isinstance(dtype, pl.Float64) else series.cast(pl.Float64)).to_numpy()
    return floats / 1e6 if dtype.is_temporal() else floats
