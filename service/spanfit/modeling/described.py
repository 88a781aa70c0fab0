"""Schema fields with their bounds, and the description that the API's documentation shows."""

from collections.abc import Sequence
from typing import Any

from marshmallow import fields, validate

from spanfit.limits import LARGEST_COUNT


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
