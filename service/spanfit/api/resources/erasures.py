"""Erasing rows from a dataset's revisions, and from the models that learnt them."""

from contextlib import suppress
from typing import Any

import orjson
from flask import Response
from marshmallow import Schema, ValidationError, fields, validate

from spanfit.api.http import context, replies, schemas
from spanfit.api.http.context import db, service
from spanfit.api.http.routing import Blueprint, json_response
from spanfit.api.http.schemas import like
from spanfit.api.resources.datasets import WrittenSchema
from spanfit.api.resources.jobs import JobSchema, WaitQuery
from spanfit.errors import UnavailableError
from spanfit.jobs import erasing
from spanfit.registry.db.database import Document

routes = Blueprint(
    "erasure", __name__, url_prefix="/v1/datasets", description="Forgetting rows for good."
)


def _check_cell(value: object) -> None:
    if not isinstance(value, str | int | float):
        raise ValidationError("Must be a string, a number or a boolean.")


class ErasureSchema(Schema):
    column = fields.String(required=True, metadata={"description": "It need not be the id."})
    values = fields.List(
        fields.Raw(validate=_check_cell),
        required=True,
        validate=validate.Length(min=1),
        metadata={"description": "The rows that have one of these in that column are erased."},
    )
    delete_versions = fields.Boolean(
        load_default=False,
        metadata={"description": "Also delete the versions that hold them, once replaced."},
    )


class HolderSchema(Schema):
    model = like("churn")
    version = like(3)


class ErasedSchema(WrittenSchema):
    erased = like(2, "Stored rows. One that was updated counts once for each of its states.")
    erased_captured = like(1, "Captured predictions, and outcomes that waited for one.")
    jobs = like([JobSchema], "One for each model whose champion is being replaced.")
    versions = like([HolderSchema], "Those that still hold rows erased from this dataset.")


class ErasureQuery(WaitQuery):
    class Meta:
        exclude = ("require",)


@routes.operation(
    "POST",
    "/<name:name>/erase",
    query=ErasureQuery,
    body=ErasureSchema,
    example={"column": "customer", "values": ["7590-VHVEG"]},
    returns={200: ErasedSchema, 202: ErasedSchema},
    errors=[429],
    parameters=[schemas.IDEMPOTENCY_KEY],
)
def erase_rows(name: str, wait: float, body: dict[str, Any]) -> Response:
    """Erase rows from every revision

    Retrains each model whose champion learnt them. Answers 202 while such a job is unfinished.
    """
    database, once = db(), context.idempotency(orjson.dumps(body, option=orjson.OPT_SORT_KEYS))
    asked, settle = erasing.Erasure(**body), service().versions.captured.settle
    done = erasing.erase(service().queue, name, asked, context.actor(), once, settle)
    before = erasing.progress(database, done)

    def answer_afresh() -> Response:
        with suppress(UnavailableError):
            return _answer(erasing.progress(database, done))
        return _answer(before)

    if not (wait and done["jobs"]):
        return _answer(before)
    return replies.Deferred(service().watcher.watch_all(done["jobs"], wait), answer_afresh)


def _answer(document: Document) -> Response:
    is_over = all(job["finished_at"] for job in document["jobs"])
    return json_response(document, 200 if is_over else 202)
