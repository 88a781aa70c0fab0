"""Schema fields with their bounds, and the description that the API's documentation shows."""

from collections.abc import Sequence
from functools import cache
from typing import Any, get_type_hints

import msgspec
from marshmallow import Schema, fields, validate

from spanfit.limits import LARGEST_COUNT

COMPONENTS = "#/components/schemas/"


def whole(
    description: str, least: int, most: int = LARGEST_COUNT, *, strict: bool = True, **settings: Any
) -> fields.Integer:
    bounds, metadata = validate.Range(least, most), {"description": description}
    return fields.Integer(strict=strict, validate=bounds, metadata=metadata, **settings)


def real(description: str, bounds: validate.Range, **settings: Any) -> fields.Float:
    return fields.Float(validate=bounds, metadata={"description": description}, **settings)


def choice(description: str, choices: Sequence[str], **settings: Any) -> fields.String:
    metadata = {"description": description}
    return fields.String(validate=validate.OneOf(choices), metadata=metadata, **settings)


@cache
def schema_of(record: type) -> type[Schema]:
    """From a record whose fields are `Annotated` with marshmallow's. It fills in no defaults."""
    hints = get_type_hints(record, include_extras=True)
    declared = {name: hint.__metadata__[0] for name, hint in hints.items()}
    for field in msgspec.structs.fields(record):
        declared[field.name].required = field.required
        if isinstance(field.default, str | int | float | tuple):
            as_json = msgspec.json.decode(msgspec.json.encode(field.default))  # YAML has no tuples
            declared[field.name].metadata["default"] = as_json
    return type(f"{record.__name__}Schema", (Schema,), declared)
