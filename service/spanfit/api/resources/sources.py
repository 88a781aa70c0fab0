"""A dataset's source: a query on another database, which is pulled on a schedule."""

from typing import Any

from flask import Response
from marshmallow import Schema, ValidationError, fields, validate

from spanfit.api.http.context import db, service
from spanfit.api.http.routing import Blueprint
from spanfit.api.http.schemas import A_JOB, A_TIME, like
from spanfit.api.resources import jobs
from spanfit.api.resources.schedules import CadenceSchema
from spanfit.jobs import submitting
from spanfit.registry.access.keys import Scope
from spanfit.registry.db.database import Document
from spanfit.registry.jobs import sources
from spanfit.schema_fields import choice, real

routes = Blueprint(
    "sources",
    __name__,
    url_prefix="/v1/datasets/<name:name>",
    description="Rows that Spanfit pulls from a database.",
)
_QUERY = "select * from customers"


def _check_text(text: str) -> None:
    if not text.strip() or "\0" in text:
        raise ValidationError("Must not be blank, or hold a NUL.")


def _text(description: str, **options: Any) -> fields.String:
    return fields.String(validate=_check_text, metadata={"description": description}, **options)


class SourceRequestSchema(CadenceSchema):
    connection = _text("A name in `SPANFIT_SOURCES`.", required=True)
    query = _text("One SELECT.", required=True)
    id = fields.List(
        fields.String(validate=_check_text),
        validate=validate.Length(min=1),
        pre_load=lambda names: [names] if isinstance(names, str) else names,
        load_default=None,
        metadata={"description": "The columns that identify a row. One may be given as a string."},
    )
    cursor = _text("A column that grows when a row changes.", load_default=None)
    time_limit = real(
        "Seconds that a pull may take.",
        validate.Range(0, 86_400, min_inclusive=False),
        load_default=600.0,
    )


class PullSchema(Schema):
    at = like(A_TIME)
    outcome = like("succeeded", "`succeeded`, `failed` or `cancelled`.")
    job = like(A_JOB)
    reason = like("The query gave no rows.", "Of a failure.", null=True)
    changes = like(jobs.A_CHANGE, "Of a success.", null=True)


class DatasetSourceSchema(Schema):
    dataset = like("churn")
    connection = like("shop")
    query = like(_QUERY)
    every = like("15m", null=True)
    cron = like("30 2 * * *", null=True)
    timezone = like("UTC")
    id = like(["customer"], null=True)
    cursor = like("updated_at", null=True)
    time_limit = like(600.0)
    next_run_at = like(A_TIME)
    last_run = like(PullSchema, "The last pull that has ended.", null=True)


class SyncQuery(jobs.WaitQuery):
    require = choice(
        "Any other outcome by the end of `wait` is a 409.", ["succeeded"], load_default=None
    )
    reshape = fields.Boolean(
        load_default=False,
        metadata={"description": "Pull all rows, and take whatever columns the query now has."},
    )


@routes.operation(
    "PUT",
    "/source",
    scope=Scope.ADMIN,
    body=SourceRequestSchema,
    example={"connection": "shop", "query": _QUERY, "every": "15m"},
    returns={200: DatasetSourceSchema},
)
def set_source(name: str, body: dict[str, Any]) -> Document:
    """Set a dataset's source

    Creates the dataset if need be. The first pull is at the first tick, or on `sync`.
    """
    sources.url_of(service().settings.sources, body["connection"])
    return sources.put(db(), name, body)


@routes.operation("GET", "/source", returns={200: DatasetSourceSchema})
def describe_source(name: str) -> Document:
    """Describe a dataset's source"""
    return sources.describe(db(), name)


@routes.operation("DELETE", "/source", scope=Scope.ADMIN, returns={204: None})
def delete_source(name: str) -> None:
    """Delete a dataset's source, and keep its rows"""
    sources.delete(db(), name)


@routes.operation("POST", "/sync", query=SyncQuery, returns=jobs.PULL_SUBMITTED, errors=[429])
def sync_dataset(name: str, wait: float, require: str | None, reshape: bool) -> Response:
    """Pull from the source now

    Answers with the job: 200 if it ended within `wait`, and otherwise 202.
    """
    return jobs.submitted(submitting.pull(service().queue, name, reshape), wait, require)
