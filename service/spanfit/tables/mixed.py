"""A column in which the format itself says that some cells are numbers.

Those must not be read by the rules for text, where 1.250 may mean 1250. So each cell has two
fields: how it is spelt, for a column of text, and its value if it came as a number.
"""

import polars as pl


def mixed(spelt: pl.Series, numbers: pl.Series) -> pl.Series:
    return pl.DataFrame({"spelt": spelt, "number": numbers}).to_struct(spelt.name)


def is_mixed(cells: pl.Series) -> bool:
    return isinstance(cells.dtype, pl.Struct)


def spelling_of(cells: pl.Series) -> pl.Series:
    """A mixed column as strings, and any other as it is."""
    return cells.struct.field("spelt") if is_mixed(cells) else cells


def split(cells: pl.Series) -> tuple[pl.Series, pl.Series]:
    """The strings and the numbers of a mixed column, each null where the other is not."""
    numbers = cells.struct.field("number")
    return spelling_of(cells).set(numbers.is_not_null(), None), numbers
