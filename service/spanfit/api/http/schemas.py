"""Parts of schemas that several resources share.

Requests are loaded by their schemas. Responses are the registry's documents as they are: their
schemas only describe them, and a test holds the real answers to that description.
"""

import json
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

import msgspec
from marshmallow import Schema, fields, validate

from spanfit import names
from spanfit.limits import LARGEST_COUNT
from spanfit.modeling.artifact.summary import Summary
from spanfit.modeling.drift.report import Drift
from spanfit.modeling.evaluation.importance import FeatureImportance
from spanfit.modeling.gate.rules import Verdict
from spanfit.schema_fields import COMPONENTS, whole

A_TIME = datetime(2027, 1, 4, 9, 30, tzinfo=UTC)
A_JOB = "5f0c6a1d0b7e4c39a2d8e4b6c1f37a90"
# Those of examples/churn.csv, so that the examples of requests work on the README's model.
FEATURES = {"tenure": 3, "contract": "monthly", "charge": 70.5, "support_calls": 4}
METRICS = {"on": "holdout", "rows": 704, "accuracy": 0.81, "baseline": {"accuracy": 0.73}}
# The JSON schema of each record that a response holds, and of the records within, by name.
_, RECORDS = msgspec.json.schema_components(
    [Summary, Verdict, Drift, FeatureImportance], ref_template=COMPONENTS + "{name}"
)
# A tuple has `items: false` beside its length, and apispec would take that for a schema's name.
RECORDS = json.loads(
    json.dumps(RECORDS),
    object_hook=lambda schema: {k: v for k, v in schema.items() if (k, v) != ("items", False)},
)

_FIELD_FOR: dict[type, Any] = {
    bool: fields.Boolean,
    int: fields.Integer,
    float: fields.Float,
    str: fields.String,
    datetime: fields.DateTime,
    dict: fields.Dict,
}


def text_content(media_type: str, example: str) -> dict[str, Any]:
    return {media_type: {"schema": {"type": "string"}, "example": example}}


_FILE = {"schema": {"type": "string", "format": "binary"}}
FILE_CONTENT = {"application/octet-stream": _FILE}
CSV_CONTENT = text_content("text/csv", "tenure,contract,Churn\n3,monthly,Yes\n41,yearly,No\n")
_ROW = {"$ref": f"{COMPONENTS}Row"}
# Generators need each body to be one named object, so a bare list of rows is told only in words.
TABLES = {
    "Row": {"type": "object", "additionalProperties": True, "description": "Cells by column."},
    "Table": {
        "type": "object",
        "description": "Rows as objects, or as lists. One row or a bare list of rows does too.",
        "properties": {
            "rows": {"type": "array", "items": {"anyOf": [{"type": "array", "items": {}}, _ROW]}},
            "columns": {"type": "array", "items": {"type": "string"}},
        },
        "additionalProperties": True,
    },
    "TableForm": {"type": "object", "properties": {"file": _FILE["schema"]}, "required": ["file"]},
}
TABLE_BODY = {
    "required": True,
    "description": "A table as JSON, or a file such as CSV, Parquet or xlsx, of any Content-Type.",
    "content": {
        "application/json": {
            "schema": {"$ref": f"{COMPONENTS}Table"},
            "example": {"rows": [{"customer": "C09999", **FEATURES, "Churn": "Yes"}]},
        },
        **FILE_CONTENT,
        "multipart/form-data": {"schema": {"$ref": f"{COMPONENTS}TableForm"}},
    },
}
IDEMPOTENCY_KEY = {
    "in": "header",
    "name": "Idempotency-Key",
    "description": "For 24 hours, a repeat of this request with this key gets the first answer.",
    "schema": {"type": "string"},
}


def like(example: object, description: str = "", *, null: bool = False) -> Any:
    """A response's field of the example's type, or of the shape of a schema or `[schema]`."""
    options: dict[str, Any] = {"required": True, "allow_none": null, "metadata": {}}
    if description:
        options["metadata"]["description"] = description
    if isinstance(example, type):
        return fields.Nested(example, **options)
    if isinstance(example, list):
        return fields.List(like(example[0]), **options)
    shown = f"{example:%FT%TZ}" if isinstance(example, datetime) else example
    options["metadata"]["example"] = shown
    return _FIELD_FOR[type(example)](**options)


def fields_of(record: type, example: Mapping[str, Any]) -> dict[str, Any]:
    """A record's fields, for a response that holds them. See `RECORDS`."""
    described = {}
    for name, schema in RECORDS[record.__name__]["properties"].items():
        schema = {"allOf": [schema]} if "$ref" in schema else schema
        described[name] = fields.Raw(required=True, metadata=schema | {"example": example[name]})
    return described


def record_field(record: type, example: object, description: str, *, null: bool = False) -> Any:
    """A response's field that holds a record."""
    kinds = [{"$ref": COMPONENTS + record.__name__}, *([{"type": "null"}] if null else [])]
    metadata = {"anyOf": kinds, "description": description, "example": example}
    return fields.Raw(required=True, metadata=metadata)


def json_content(schema: type[Schema]) -> dict[str, Any]:
    return {"application/json": {"schema": schema, "example": _example(fields.Nested(schema))}}


def _example(field: fields.Field[Any]) -> object:
    if isinstance(field, fields.Nested):
        shown = field.schema.fields.items()
        return {
            name: _example(inner)
            for name, inner in shown
            if inner.required or "example" in inner.metadata
        }
    if isinstance(field, fields.List) and "example" not in field.metadata:
        return [_example(field.inner)]
    return field.metadata["example"]


def page_of(item: type[Schema]) -> type[Schema]:
    cursor = like("17", "Pass it as `?cursor=` for the next page.", null=True)
    name = f"{item.__name__.removesuffix('Schema')}PageSchema"
    return type(name, (Schema,), {"items": like([item]), "next": cursor})


def name_field(description: str, **options: Any) -> fields.String:
    rule = validate.Regexp(names.NAME, error=names.RULE)
    return fields.String(validate=rule, metadata={"description": description}, **options)


def count_field(description: str, most: int = LARGEST_COUNT, **options: Any) -> fields.Integer:
    """For a query string, where a number is text."""
    return whole(description, 1, most, strict=False, **options)


def keep_field(what: str) -> fields.Integer:
    description = f"Keep only this many of the newest {what}; null, the default, keeps all."
    return whole(description, 1, allow_none=True)


def text_field(description: str) -> fields.String:
    storable = validate.Regexp(r"^[^\x00]*$", error="Must not hold a NUL character.")  # by Postgres
    checks = [validate.Length(max=10_000), storable]
    return fields.String(validate=checks, metadata={"description": description})


class PageQuery(Schema):
    limit = count_field("How many items, at most.", 1000, load_default=100)
    cursor = count_field("The `next` of the page before.", 2**63 - 1, load_default=None)


class ProblemSchema(Schema):
    status = like(404)
    title = like("Not Found")
    code = like("model_not_found", "Stable, for programs.")
    detail = like("There is no model named 'chrun'. Did you mean 'churn'?", "For people.")
