"""Jobs: submit, follow and cancel."""

from contextlib import suppress
from typing import Any

import orjson
from flask import Response, url_for
from marshmallow import Schema, fields, validate

from spanfit import limits
from spanfit.api.http import context, replies, schemas
from spanfit.api.http.context import db, service
from spanfit.api.http.routing import Blueprint, Returns, json_response, keeps_to_prefix
from spanfit.api.http.schemas import A_JOB, A_TIME, METRICS, PageQuery, ProblemSchema, like
from spanfit.errors import ConflictError, UnavailableError
from spanfit.jobs import submitting
from spanfit.modeling.artifact.summary import Metrics
from spanfit.modeling.spec import RetrainSchema, SpecRequestSchema
from spanfit.registry.db.database import Document
from spanfit.registry.db.idempotency import Idempotency
from spanfit.registry.db.paging import Page
from spanfit.registry.db.schema import JobState
from spanfit.registry.jobs import records
from spanfit.schema_fields import COMPONENTS, real

routes = Blueprint("training", __name__, url_prefix="/v1", description="Training jobs.")
A_CHANGE = {"added": 12, "updated": 3, "removed": 0}


class JobErrorSchema(Schema):
    code = like("time_limit")
    detail = like("The job ran past its time_limit of 600 s.")


class JobResultSchema(Schema):
    version = like(3)
    promoted = like(True)
    reason = like("The model had no champion.", "The gate's.")
    metrics = schemas.record_field(
        Metrics, METRICS, "The version's. Null if release 0.1.0 ran the job.", null=True
    )
    warnings = like(["12 rows have no target, and were left out."], "Likewise.", null=True)


class PullResultSchema(Schema):
    revision = like(7, "The dataset's newest, which is a new one only if rows changed.")
    rows = like(7043, "Of that revision.")
    changes = like(A_CHANGE)


class JobSchema(Schema):
    id = like(A_JOB)
    model = like("churn", "Null for a pull.", null=True)
    dataset = like("churn", "Null unless it is a pull.", null=True)
    kind = like("train", "`train`, `retrain` or `pull`.")
    state = like("succeeded", "`queued`, `running`, `succeeded`, `failed` or `cancelled`.")
    trigger = like("request", "`request`, `schedule` or `erasure`.")
    progress = like(1.0, "From 0 to 1.")
    attempts = like(1)
    created_at = like(A_TIME)
    started_at = like(A_TIME, null=True)
    finished_at = like(A_TIME, null=True)
    error = like(JobErrorSchema, "Of a job that failed.", null=True)
    result = fields.Raw(
        required=True,
        metadata={
            "description": "Of a job that succeeded.",
            "example": {"version": 3, "promoted": True, "reason": "The model had no champion."}
            | {"metrics": METRICS, "warnings": []},
            "anyOf": [
                *({"$ref": COMPONENTS + name} for name in ("JobResult", "PullResult")),
                {"type": "null"},
            ],
        },
    )


class TrainingJobSchema(JobSchema):
    result = like(JobResultSchema, "Of a job that succeeded.", null=True)


class PullJobSchema(JobSchema):
    result = like(PullResultSchema, "Of a job that succeeded.", null=True)


class JobProblemSchema(ProblemSchema):
    job = fields.Nested(JobSchema, metadata={"description": "If it is not as `require` asks."})


class WaitQuery(Schema):
    wait = real(
        f"Seconds to wait for the end, capped at {limits.WAIT_SECONDS}.",
        validate.Range(min=0),
        load_default=0,
        post_load=lambda seconds: min(seconds, limits.WAIT_SECONDS),
    )
    require = fields.String(
        load_default=None,
        validate=validate.OneOf(["succeeded", "promoted"]),
        metadata={"description": "Any other outcome by the end of `wait` is a 409."},
    )


class JobsQuery(PageQuery):
    model = schemas.name_field("Only this model's jobs.", load_default=None)
    state = fields.String(load_default=None, validate=validate.OneOf([s.value for s in JobState]))


_CONFLICT = {replies.PROBLEM_JSON: {"schema": JobProblemSchema}}
PULL_SUBMITTED: Returns = {202: PullJobSchema, 200: PullJobSchema, 409: _CONFLICT}
_SUBMISSION: dict[str, Any] = {
    "query": WaitQuery,
    "returns": {202: TrainingJobSchema, 200: TrainingJobSchema, 409: _CONFLICT},
    "errors": [429],
    "parameters": [schemas.IDEMPOTENCY_KEY],
}


@routes.operation(
    "POST",
    "/models/<name:name>/train",
    body=SpecRequestSchema,
    example={"dataset": "churn", "target": "Churn"},
    **_SUBMISSION,
)
def train_model(name: str, wait: float, require: str | None, body: dict[str, Any]) -> Response:
    """Train a version

    Creates the model if need be. Answers 200 if the job ended within `wait`, and otherwise 202.
    """
    return submitted(
        submitting.train(service().queue, name, body, _idempotency(body)), wait, require
    )


@routes.operation(
    "POST",
    "/models/<name:name>/retrain",
    body=RetrainSchema,
    example={"window": 4000},
    **_SUBMISSION,
)
def retrain_model(name: str, wait: float, require: str | None, body: dict[str, Any]) -> Response:
    """Repeat the champion's spec on the newest rows"""
    return submitted(
        submitting.retrain(service().queue, name, body, _idempotency(body)), wait, require
    )


@routes.operation("GET", "/jobs", query=JobsQuery, returns={200: schemas.page_of(JobSchema)})
@keeps_to_prefix
def list_jobs(
    limit: int, cursor: int | None, model: str | None, state: JobState | None
) -> Document:
    """List jobs"""
    return records.listing(db(), Page(limit, cursor), model, state)


@routes.operation(
    "GET", "/jobs/<name:job>", query=WaitQuery, returns={200: JobSchema, 409: _CONFLICT}
)
@keeps_to_prefix
def describe_job(job: str, wait: float, require: str | None) -> Response:
    """Describe a job, or wait for its end"""
    return _awaited(job, wait, require)


@routes.operation("POST", "/jobs/<name:job>/cancel", returns={200: JobSchema}, errors=[409])
@keeps_to_prefix
def cancel_job(job: str) -> Document:
    """Cancel a job"""
    return records.cancel(db(), job)


def _idempotency(body: dict[str, Any]) -> Idempotency | None:
    return context.idempotency(orjson.dumps(body, option=orjson.OPT_SORT_KEYS))


def submitted(job: str, wait: float, require: str | None) -> Response:
    response = _awaited(job, wait, require, if_unfinished=202)
    response.headers["Location"] = url_for("training.describe_job", job=job)
    return response


def _awaited(key: str, wait: float, require: str | None, if_unfinished: int = 200) -> Response:
    database = db()
    before = records.describe(database, key)

    def answer(job: Document) -> Response:
        if require and (shortfall := _shortfall(job, require)):
            problem = replies.problem_of(shortfall)
            response = json_response(problem.document() | {"job": job}, problem.status)
            response.content_type = replies.PROBLEM_JSON
            return response
        return json_response(job, 200 if job["finished_at"] else if_unfinished)

    def answer_afresh() -> Response:
        with suppress(UnavailableError):  # an error would make the submitter submit it again
            return answer(records.describe(database, key))
        return answer(before)

    if before["finished_at"] or not wait:
        return answer(before)
    return replies.Deferred(service().watcher.watch(key, wait), answer_afresh)


def _shortfall(job: Document, require: str) -> ConflictError | None:
    match job["state"]:
        case JobState.SUCCEEDED:
            result = job["result"]
            if require == "succeeded" or job["kind"] == records.PULL or result["promoted"]:
                return None
            detail = f"Version {result['version']} was not promoted. {result['reason']}"
            return ConflictError("not_promoted", detail)
        case JobState.FAILED:
            return ConflictError("job_failed", f"The job failed. {job['error']['detail']}")
        case JobState.CANCELLED:
            return ConflictError("job_cancelled", "The job was cancelled.")
    detail = (
        f"The job is still {job['state']}, and goes on. To wait for it, call "
        f"GET /v1/jobs/{job['id']}?wait={limits.WAIT_SECONDS}&require={require}."
    )
    return ConflictError("job_unfinished", detail)
