"""From a caller's table to a request's body, and from an answer back to the caller's kind."""

import json
import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import date, time, timedelta
from importlib.util import find_spec
from io import BytesIO
from os import PathLike
from pathlib import Path
from typing import Any

import narwhals as nw
from narwhals.dependencies import get_pandas, get_polars, is_pandas_dataframe, is_polars_dataframe
from narwhals.typing import IntoDataFrame

Row = Mapping[str, Any]
Rows = Sequence[Row] | str | PathLike[str]
Table = IntoDataFrame | Row | Rows

_NO_PARQUET = (ImportError, TypeError, ValueError, NotImplementedError)  # as for mixed types
_NUMERAL = r"^-?[0-9]+(?:\.[0-9]+)?$"


def _plain(value: Any) -> Any:
    """A cell of a type that JSON lacks."""
    if (pandas := get_pandas()) and pandas.isna(value) is True:
        return None
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, timedelta):
        return value.total_seconds()
    return value.tolist() if hasattr(value, "tolist") else str(value)


_encoder = json.JSONEncoder(separators=(",", ":"), default=_plain)


def as_json(document: object) -> bytes:
    return _encoder.encode(document).encode()


def body_of(table: Any, most_json_cells: int = 0) -> bytes | Path:
    """Parquet has every type exactly, and JSON is quicker for a few cells."""
    if is_pandas_dataframe(table):
        table = _with_named_index(table)
    elif isinstance(table, str | PathLike):
        return Path(table)
    elif isinstance(table, Mapping | list | tuple):
        return as_json({"rows": [dict(table)] if isinstance(table, Mapping) else table})
    elif not is_polars_dataframe(table):
        raise TypeError(f"Pass a pandas or Polars DataFrame, rows or a path, not {type(table)}.")
    if math.prod(table.shape) > most_json_cells or _has_short_floats(table):
        with suppress(*_NO_PARQUET):
            return _as_parquet(nw.from_native(table, eager_only=True))
    # pandas' own iteration over one row takes longer than its prediction.
    rows = table.to_numpy(object).tolist() if is_pandas_dataframe(table) else table.rows()
    return as_json({"columns": [*map(str, table.columns)], "rows": rows})


def _with_named_index(frame: Any) -> Any:
    """A named index holds data."""
    is_named = all(name and name not in frame.columns for name in frame.index.names)
    return frame.reset_index() if is_named else frame


def _has_short_floats(frame: Any) -> bool:
    """JSON would spell their 0.1 as 0.10000000149, which is another value."""
    return any(str(dtype).lower().startswith(("float16", "float32")) for dtype in {*frame.dtypes})


def _as_parquet(frame: nw.DataFrame[Any]) -> bytes:
    if frame.implementation.is_pandas() and not find_spec("pyarrow"):
        import polars

        frame = nw.from_native(polars.DataFrame([*map(_for_polars, frame.iter_columns())]))
    frame.write_parquet(file := BytesIO())
    return file.getvalue()


def _for_polars(column: nw.Series[Any]) -> Any:
    """Polars' own conversion from pandas needs pyarrow."""
    import numpy
    import polars

    cells = column.to_native()
    if isinstance(cells.dtype, numpy.dtype) and cells.dtype.kind in "biuf":
        return polars.Series(str(column.name), cells.to_numpy())
    codes, distinct = cells.factorize()  # the code of a missing cell is -1
    return polars.Series(str(column.name), [*distinct.tolist(), None]).gather(codes)


def numerals(table: Any) -> list[str]:
    """The columns of text that look like numbers, and that the service would read as such."""
    if is_pandas_dataframe(table):
        table = _with_named_index(table)
    elif not is_polars_dataframe(table):
        return []
    frame = nw.from_native(table, eager_only=True)
    texts = (nw.String, nw.Categorical, nw.Enum)
    columns = (column.drop_nulls() for column in frame.iter_columns() if column.dtype in texts)
    return [
        str(column.name)
        for column in columns
        if len(column) and isinstance(column[0], str) and "," not in str(column.name)
        if all(part.cast(nw.String).str.contains(_NUMERAL).all() for part in (column[:9], column))
    ]


def like(table: Any, columns: dict[str, list[Any]], *, top: bool) -> Any:
    """The columns as a frame, a row or a list of rows: whichever the table is."""
    if is_pandas_dataframe(table):
        return get_pandas().DataFrame(columns, table.index[columns["row"]] if top else table.index)
    if is_polars_dataframe(table):
        return get_polars().DataFrame(columns, strict=False)  # a reason's value has any type
    rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    return rows[0] if isinstance(table, Mapping) else rows
