"""Datasets: upload, change rows, describe, read back, retain and delete."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, TypeVar

from flask import Response
from marshmallow import Schema, fields, validate

from spanfit.api.http import context, schemas
from spanfit.api.http.context import db
from spanfit.api.http.routing import Blueprint, json_response, keeps_to_prefix
from spanfit.api.http.schemas import A_TIME, PageQuery, like
from spanfit.registry.datasets import store, uploads
from spanfit.registry.db.database import Document
from spanfit.registry.db.idempotency import Idempotency
from spanfit.registry.db.paging import Page
from spanfit.tables.options import ReadOptions
from spanfit.tables.options_schema import ReadOptionsSchema
from spanfit.tables.reading import read_table, read_tables
from spanfit.tables.table import Table, concatenated
from spanfit.tables.writing import to_csv, to_json, to_parquet

Read = TypeVar("Read")

routes = Blueprint(
    "datasets", __name__, url_prefix="/v1/datasets", description="Tables, in immutable revisions."
)


class ColumnSchema(Schema):
    name = like("tenure")
    type = like("number", "`number`, `text`, `boolean` or `datetime`.")
    missing = like(0, "How many of its cells are missing.")


class DatasetSchema(Schema):
    name = like("churn")
    revision = like(2)
    rows = like(7043)
    bytes = like(312_004, "As stored.")
    id = like(["customer"], "The columns that identify a row.", null=True)
    columns = like([ColumnSchema])
    warnings = like(["Column 'region' is new, and missing in the earlier rows."])
    keep_revisions = like(10, null=True)
    keep_rows = like(100_000, null=True)
    created_at = like(A_TIME, "Of this revision.")


class ChangesSchema(Schema):
    added = like(120)
    updated = like(3, "Rows that had the same id and other values.")
    removed = like(0, "With those that `keep_rows` let go.")


class WrittenSchema(DatasetSchema):
    changes = like(ChangesSchema)


class RowsSchema(Schema):
    rows = like([{"tenure": 3, "contract": "monthly", "Churn": "Yes"}])


class UploadQuery(ReadOptionsSchema):
    id = fields.String(
        load_default=None,
        metadata={
            "description": "The columns that identify a row, separated by commas. By default the "
            "dataset keeps the id that it has, and an empty value removes it.",
            "example": "customer",
        },
    )


class SettingsSchema(Schema):
    id = fields.List(
        fields.String(),
        allow_none=True,
        metadata={"description": "The columns that identify a row. Null removes the id."},
    )
    keep_revisions = schemas.keep_field("revisions")
    keep_rows = schemas.keep_field("rows")


class RevisionQuery(Schema):
    revision = schemas.count_field("By default the newest.", load_default=None)


class RowsQuery(RevisionQuery):
    limit = schemas.count_field("Only this many of the first rows.", load_default=None)
    format = fields.String(load_default="json", validate=validate.OneOf(["json", "csv", "parquet"]))


@routes.operation("GET", "", query=PageQuery, returns={200: schemas.page_of(DatasetSchema)})
@keeps_to_prefix
def list_datasets(limit: int, cursor: int | None) -> Document:
    """List datasets"""
    return store.listing(db(), Page(limit, cursor))


@routes.operation(
    "PUT",
    "/<name:name>",
    query=UploadQuery,
    returns={201: WrittenSchema, 200: WrittenSchema},
    requestBody=schemas.TABLE_BODY,
    parameters=[schemas.IDEMPOTENCY_KEY],
)
def upload_dataset(name: str, id: str | None, **options: Any) -> Response:
    """Create a dataset, or replace its rows

    Only the rows that differ from the newest revision's count as new.
    """
    body, charset = context.uploaded_file()
    table = read_tables(body, ReadOptions.from_query(options, charset))
    names = None if id is None else _distinct(filter(None, map(str.strip, id.split(","))))
    dataset = uploads.replace(db(), name, table, names, context.idempotency(body))
    return json_response(dataset, 201 if dataset["revision"] == 1 else 200)


@routes.operation("GET", "/<name:name>", query=RevisionQuery, returns={200: DatasetSchema})
def describe_dataset(name: str, revision: int | None) -> Document:
    """Describe a dataset"""
    return store.describe(db(), name, revision)


@routes.operation(
    "PATCH",
    "/<name:name>",
    body=SettingsSchema,
    example={"keep_revisions": 10},
    returns={200: WrittenSchema},
)
def set_dataset_retention(name: str, body: dict[str, Any]) -> Document:
    """Set a dataset's id, or how much of it to keep"""
    if "id" in body:
        uploads.set_id(db(), name, _distinct(body.pop("id") or ()))
    return uploads.set_retention(db(), name, **body)


@routes.operation("DELETE", "/<name:name>", returns={204: None}, errors=[409])
def delete_dataset(name: str) -> None:
    """Delete a dataset

    The versions that were trained on it keep predicting.
    """
    store.delete(db(), name)


_writes_rows = partial(
    routes.operation,
    query=ReadOptionsSchema,
    returns={200: WrittenSchema},
    requestBody=schemas.TABLE_BODY,
    parameters=[schemas.IDEMPOTENCY_KEY],
)


@_writes_rows("POST", "/<name:name>/rows")
def append_rows(name: str, **options: Any) -> Document:
    """Add rows

    All of them or none. Columns match by name: a new one is accepted, an absent one refused. If
    the dataset has an id, a row replaces the one that has the same.
    """
    return uploads.append(db(), name, *_sent_rows(read_tables, options))


@_writes_rows("PATCH", "/<name:name>/rows")
def update_rows(name: str, **options: Any) -> Document:
    """Set some columns of rows

    The table has the id and the columns to set, such as labels that came late.
    """
    return uploads.update_rows(db(), name, *_sent_rows(read_table, options))


@_writes_rows("POST", "/<name:name>/rows/delete")
def delete_rows(name: str, **options: Any) -> Document:
    """Delete rows

    The table has their ids. Earlier revisions keep the rows.
    """
    return uploads.delete_rows(db(), name, *_sent_rows(read_table, options))


def _sent_rows(
    reader: Callable[..., Read], options: dict[str, Any]
) -> tuple[Callable[..., Read], Idempotency | None]:
    body, charset = context.uploaded_file()
    read = partial(reader, body, ReadOptions.from_query(options, charset))
    return read, context.idempotency(body)


@routes.operation(
    "GET",
    "/<name:name>/rows",
    query=RowsQuery,
    returns={200: schemas.json_content(RowsSchema) | schemas.CSV_CONTENT | schemas.FILE_CONTENT},
    errors=[409],
)
def read_rows(name: str, revision: int | None, limit: int | None, format: str) -> Response:
    """Read rows back"""
    batches = store.batches(db(), name, revision, limit)
    if format == "parquet":
        whole = concatenated(batches, "Writing these rows as one Parquet file", times=3)
        return Response(to_parquet(whole), mimetype="application/octet-stream")
    if format == "csv":
        pieces = (to_csv(table, header=index == 0) for index, table in enumerate(batches))
        return Response(pieces, mimetype="text/csv")
    return Response(_as_json(batches), mimetype="application/json")


def _distinct(names: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(names))


def _as_json(batches: Iterable[Table]) -> Iterator[bytes]:
    yield b'{"rows":['
    for index, table in enumerate(filter(len, batches)):
        yield (b"," if index else b"") + to_json(table)[1:-1]
    yield b"]}\n"
