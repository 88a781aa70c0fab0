"""Jobs: submit, follow and cancel."""

from typing import Any

import orjson
from flask import Response, url_for
from marshmallow import Schema, fields, validate

from spanfit import limits
from spanfit.api import context, shapes
from spanfit.api.context import db, service
from spanfit.api.routing import Blueprint, json_response
from spanfit.api.shapes import A_JOB, A_TIME, PageQuery, like
from spanfit.jobs import submitting
from spanfit.modeling.described import real
from spanfit.modeling.spec import RetrainSchema, SpecSchema
from spanfit.registry import jobs
from spanfit.registry.database import Document
from spanfit.registry.idempotency import Idempotency
from spanfit.registry.paging import Page
from spanfit.registry.schema import JobState

routes = Blueprint("training", __name__, url_prefix="/v1", description="Training jobs.")


class JobErrorSchema(Schema):
    code = like("time_limit")
    detail = like("The job ran past its time_limit of 600 s.")


class JobResultSchema(Schema):
    version = like(3)
    promoted = like(True)
    reason = like("The model had no champion.", "The gate's.")


class JobSchema(Schema):
    id = like(A_JOB)
    model = like("churn")
    kind = like("train", "`train` or `retrain`.")
    state = like("succeeded", "`queued`, `running`, `succeeded`, `failed` or `cancelled`.")
    trigger = like("request", "`request` or `schedule`.")
    progress = like(1.0, "From 0 to 1.")
    attempts = like(1)
    created_at = like(A_TIME)
    started_at = like(A_TIME, null=True)
    finished_at = like(A_TIME, null=True)
    error = like(JobErrorSchema, "Of a job that failed.", null=True)
    result = like(JobResultSchema, "Of a job that succeeded.", null=True)


class WaitQuery(Schema):
    wait = real(
        f"Seconds to wait for the end, capped at {limits.WAIT_SECONDS}.",
        validate.Range(min=0),
        load_default=0,
        post_load=lambda seconds: min(seconds, limits.WAIT_SECONDS),
    )


class JobsQuery(PageQuery):
    model = shapes.name_field("Only this model's jobs.", load_default=None)
    state = fields.String(load_default=None, validate=validate.OneOf([s.value for s in JobState]))


_SUBMISSION: dict[str, Any] = {
    "query": WaitQuery,
    "returns": {202: JobSchema, 200: JobSchema},
    "errors": [409, 429],
    "parameters": [shapes.IDEMPOTENCY_KEY],
}


@routes.operation(
    "POST",
    "/models/<name:name>/train",
    body=SpecSchema,
    example={"dataset": "churn", "target": "Churn"},
    **_SUBMISSION,
)
def train_model(name: str, query: dict[str, Any], body: dict[str, Any]) -> Response:
    """Train a version

    Creates the model if need be. Answers 200 if the job ended within `wait`, and otherwise 202.
    """
    return _submitted(submitting.train(service().queue, name, body, _idempotency(body)), **query)


@routes.operation(
    "POST",
    "/models/<name:name>/retrain",
    body=RetrainSchema,
    example={"window": 4000},
    **_SUBMISSION,
)
def retrain_model(name: str, query: dict[str, Any], body: dict[str, Any]) -> Response:
    """Repeat the champion's spec on the newest rows"""
    return _submitted(submitting.retrain(service().queue, name, body, _idempotency(body)), **query)


@routes.operation("GET", "/jobs", query=JobsQuery, returns={200: shapes.page_of(JobSchema)})
def list_jobs(query: dict[str, Any]) -> Document:
    """List jobs"""
    page = Page(query["limit"], query["cursor"])
    return jobs.listing(db(), page, query["model"], query["state"])


@routes.operation("GET", "/jobs/<name:job>", query=WaitQuery, returns={200: JobSchema})
def describe_job(job: str, query: dict[str, Any]) -> Document:
    """Describe a job, or wait for its end"""
    return jobs.describe(db(), job, query["wait"], unless=service().draining)


@routes.operation("POST", "/jobs/<name:job>/cancel", returns={200: JobSchema}, errors=[409])
def cancel_job(job: str) -> Document:
    """Cancel a job"""
    return jobs.cancel(db(), job)


def _idempotency(body: dict[str, Any]) -> Idempotency | None:
    return context.idempotency(orjson.dumps(body, option=orjson.OPT_SORT_KEYS))


def _submitted(job: str, wait: float) -> Response:
    document = jobs.describe(db(), job, wait, unless=service().draining)
    location = {"Location": url_for(".describe_job", job=job)}
    return json_response(document, 200 if document["finished_at"] else 202, location)
