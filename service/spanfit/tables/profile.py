"""A short summary of each column, for people."""

from typing import Any

import numpy as np
import polars as pl

from spanfit.tables.table import Column, ColumnType, Table, as_floats

BINS = 12
TOP_LEVELS = 5


def profile(table: Table) -> list[dict[str, Any]]:
    """Per column: `name`, `type` and the counts `missing` and `distinct`.

    Numbers and dates add `min`, `median`, `max` and `histogram` (counts in equal bins). Text and
    booleans add `top`, a list of `value` and `count`. A column with no value adds nothing.
    """
    return [_profile(table.values(column.name), column) for column in table.columns]


def _profile(series: pl.Series, column: Column) -> dict[str, Any]:
    present = series.drop_nulls()
    summary = {
        "name": column.name,
        "type": column.type.value,
        "missing": series.null_count(),
        "distinct": present.n_unique(),
    }
    if present.is_empty():
        return summary
    if column.type in (ColumnType.TEXT, ColumnType.BOOLEAN):
        return summary | {"top": _top(present, column)}
    values = as_floats(present)
    low, middle, high = np.quantile(values, [0, 0.5, 1], method="lower")
    if column.type is ColumnType.NUMBER:  # between two days there may be no day
        middle = middle / 2 + np.quantile(values, 0.5, method="higher") / 2
    # Halved, so that the range of any two floats is a float.
    shares = (values / 2 - low / 2) / ((high / 2 - low / 2) or 1)
    histogram, _ = np.histogram(shares, BINS, (0, 1))
    spread = zip(("min", "median", "max"), column.render([low, middle, high]), strict=True)
    return summary | dict(spread) | {"histogram": histogram.tolist()}


def _top(present: pl.Series, column: Column) -> list[dict[str, Any]]:
    counts = present.rename("value").value_counts()
    top = counts.sort("count", "value", descending=[True, False]).head(TOP_LEVELS)
    pairs = zip(column.render(top["value"]), top["count"], strict=True)
    return [{"value": value, "count": count} for value, count in pairs]
