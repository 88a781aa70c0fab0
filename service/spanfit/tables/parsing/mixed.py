"""A column in which the format itself says that some cells are numbers or times.

Those must not be read by the rules for text, where 1.250 may mean 1250. So each cell has a
spelling, for a column of text, and beside it the value that it came as, if any.
"""

from typing import Literal

import polars as pl

Kind = Literal["number", "time", "percent"]


def mixed(spelt: pl.Series, numbers: pl.Series, *others: pl.Series) -> pl.Series:
    """Another is named "time", or "percent": 45 for the number 0.45 that is shown as 45%."""
    fields = [spelt.alias("spelt"), numbers.alias("number"), *others]
    return pl.DataFrame(fields).to_struct(spelt.name)


def is_mixed(cells: pl.Series) -> bool:
    return isinstance(cells.dtype, pl.Struct)


def spelling_of(cells: pl.Series) -> pl.Series:
    """A mixed column as strings, and any other as it is."""
    return cells.struct.field("spelt") if is_mixed(cells) else cells


def typed(cells: pl.Series, kind: Kind) -> pl.Series | None:
    """The values of that kind in a mixed column, with null for its other cells."""
    return cells.struct.field(kind) if is_mixed(cells) and kind in cells.struct.fields else None


def except_for(strings: pl.Series, values: pl.Series | None) -> pl.Series:
    """The strings that are left to read, where `values` has none."""
    return strings if values is None else strings.set(values.is_not_null(), None)
