"""Values that a column converts on the way in and out."""

import zlib
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

import msgspec
import orjson
import sqlalchemy as sa


class UtcDateTime(sa.TypeDecorator[datetime]):
    """SQLite forgets time zones, and Postgres answers in the session's."""

    impl = sa.DateTime(timezone=True)
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.astimezone(UTC)

    def process_result_value(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and (value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC))


class DeflatedJson(sa.types.UserDefinedType[Any]):
    """For SQLite, which unlike Postgres compresses nothing. Release 0.1.0 stored plain text."""

    cache_ok = True

    def get_col_spec(self, **_: Any) -> str:
        return "JSON"

    def bind_processor(self, dialect: sa.Dialect) -> Callable[[Any], bytes]:
        return lambda value: zlib.compress(orjson.dumps(value))

    def result_processor(self, dialect: sa.Dialect, coltype: object) -> Callable[[Any], Any]:
        def read(stored: bytes | str | None) -> Any:
            text = zlib.decompress(stored) if isinstance(stored, bytes) else stored
            return None if text is None else orjson.loads(text)

        return read


class Watermark(msgspec.Struct, frozen=True):
    """How far into a dataset a job, a version or a model has read."""

    dataset_id: int
    targets: list[str]
    labelled: int  # rows with a target that had ever arrived
    generation: int = msgspec.field(name="series")
    stop: int
    gaps: int = 0


class WatermarkJson(sa.TypeDecorator[Watermark]):
    impl = sa.JSON(none_as_null=True)
    cache_ok = True

    def process_bind_param(self, value: Watermark | None, dialect: sa.Dialect) -> Any:
        return msgspec.to_builtins(value)

    def process_result_value(self, value: Any, dialect: sa.Dialect) -> Watermark | None:
        return None if value is None else msgspec.convert(value, Watermark)
