"""From a caller's table to a request's body, and from an answer back to the caller's kind."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import date, time, timedelta
from importlib.util import find_spec
from io import BytesIO
from os import PathLike
from pathlib import Path
from typing import Any

import narwhals as nw
from narwhals.typing import IntoDataFrame

Row = Mapping[str, Any]
Rows = Sequence[Row] | str | PathLike[str]
Table = IntoDataFrame | Row | Rows
Frame = nw.DataFrame[Any]

_MOST_JSON_CELLS = 2000  # from here on, Parquet is quicker
_NUMERAL = r"^-?[0-9]+(?:\.[0-9]+)?$"


def _plain(value: Any) -> Any:
    """A cell of a type that JSON lacks."""
    if nw.dependencies.get_pandas() and nw.dependencies.get_pandas().isna(value) is True:
        return None
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, timedelta):
        return value.total_seconds()
    return value.tolist() if hasattr(value, "tolist") else str(value)


_encoder = json.JSONEncoder(separators=(",", ":"), default=_plain)


def as_json(document: object) -> bytes:
    return _encoder.encode(document).encode()


def frame_of(table: Table) -> Frame | None:
    if isinstance(table, Mapping | Sequence | PathLike):
        return None
    if not (
        nw.dependencies.is_pandas_dataframe(table) or nw.dependencies.is_polars_dataframe(table)
    ):
        raise TypeError(f"Pass a pandas or Polars DataFrame, rows or a path, not {type(table)}.")
    frame: Frame = nw.from_native(table, eager_only=True)
    return frame


def body_of(table: Table, frame: Frame | None) -> bytes | Path:
    if isinstance(table, str | PathLike):
        return Path(table)
    if frame is None:
        return as_json({"rows": [dict(table)] if isinstance(table, Mapping) else table})
    index = nw.maybe_get_index(frame)
    if index is not None and all(name and name not in frame.columns for name in index.names):
        frame = nw.from_native(frame.to_native().reset_index())  # a named index holds data
    if len(frame) * len(frame.columns) > _MOST_JSON_CELLS:
        with suppress(ImportError, TypeError, ValueError):  # no writer, or a column of mixed types
            return _as_parquet(frame)
    # pandas' own iteration over rows takes longer than the prediction.
    rows = frame.rows() if index is None else frame.to_native().to_numpy(object).tolist()
    return as_json({"columns": [*map(str, frame.columns)], "rows": rows})


def _as_parquet(frame: Frame) -> bytes:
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


def numerals(frame: Frame) -> list[str]:
    """The columns of text that look like numbers, and that the service would read as such."""
    texts = (nw.String, nw.Categorical, nw.Enum)
    columns = (column.drop_nulls() for column in frame.iter_columns() if column.dtype in texts)
    return [
        str(column.name)
        for column in columns
        if len(column) and isinstance(column[0], str) and "," not in str(column.name)
        if all(part.cast(nw.String).str.contains(_NUMERAL).all() for part in (column[:9], column))
    ]


def like(table: Table, frame: Frame | None, columns: dict[str, list[Any]], *, top: bool) -> Any:
    """The columns as a frame, a row or a list of rows: whichever the table is."""
    if frame is None:
        rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
        return rows[0] if isinstance(table, Mapping) else rows
    library = nw.get_native_namespace(frame)
    if frame.implementation.is_polars():
        return library.DataFrame(columns, strict=False)  # the values of reasons are of any type
    index = frame.to_native().index
    return library.DataFrame(columns, index[columns["row"]] if top else index)
