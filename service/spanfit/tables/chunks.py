"""The stored form of rows: Parquet."""

import io
from collections.abc import Collection, Mapping, Sequence

import polars as pl

from spanfit.tables.table import Column, Table, nulls, schema_of

_SMALL_BYTES = 200_000  # reading all of so little is quicker than choosing columns


def encode_chunk(frame: pl.DataFrame) -> bytes:
    buffer = io.BytesIO()
    frame.write_parquet(buffer, compression="lz4", statistics=False)
    return buffer.getvalue()


def decode_chunks(
    chunks: Sequence[bytes], columns: Sequence[Column], names: Collection[str] | None = None
) -> Table:
    """The chunks' rows in order. One may lack a column, or hold it in an older or newer type."""
    wanted = tuple(column for column in columns if names is None or column.name in names)
    schema = schema_of(wanted)
    frames = [conformed(_decode(chunk, names), schema) for chunk in chunks]
    return Table(pl.concat(frames) if frames else pl.DataFrame(schema=schema), wanted)


def _decode(chunk: bytes, names: Collection[str] | None) -> pl.DataFrame:
    if names is None or len(chunk) < _SMALL_BYTES:
        return pl.read_parquet(chunk)
    # By position, since Polars takes a name like ^a$ for a pattern.
    positions = [i for i, name in enumerate(pl.read_parquet_schema(chunk)) if name in names]
    return pl.read_parquet(chunk, columns=positions or [0])


def conformed(frame: pl.DataFrame, schema: Mapping[str, pl.DataType]) -> pl.DataFrame:
    if frame.columns == list(schema) and frame.dtypes == list(schema.values()):
        return frame
    absent = nulls(frame.height)
    columns = {}
    for name, dtype in schema.items():
        stored = frame.get_column(name, default=absent)
        columns[name] = (stored if stored.count() else absent).cast(dtype, strict=False)
    return pl.DataFrame(columns, height=frame.height)
