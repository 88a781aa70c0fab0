"""A model's retraining schedule."""

from typing import Any

from marshmallow import Schema, ValidationError, fields, validate, validates_schema

from spanfit.api.http.context import db
from spanfit.api.http.routing import Blueprint
from spanfit.api.http.schemas import A_JOB, A_TIME, like
from spanfit.modeling.spec import RetrainSchema
from spanfit.registry.db.database import Document
from spanfit.registry.jobs import schedules
from spanfit.schema_fields import whole

routes = Blueprint(
    "schedules",
    __name__,
    url_prefix="/v1/models/<name:name>/schedule",
    description="Retraining that needs no further call.",
)


def _when(description: str, default: str | None = None) -> fields.String:
    return fields.String(
        load_default=default,
        validate=validate.Length(max=200),
        metadata={"description": description},
    )


class CadenceSchema(Schema):
    every = _when("An interval: `30s`, `15m`, `6h` or `1d`.")
    cron = _when(
        "Instead of `every`: minute, hour, day, month and weekday, or a name such as `@daily`. "
        "Of six fields, the first is the second."
    )
    timezone = _when("The IANA time zone of `cron`.", "UTC")

    @validates_schema
    def _check_cadence(self, plan: dict[str, Any], **_: Any) -> None:
        if (plan["every"] is None) == (plan["cron"] is None):
            raise ValidationError('Give either `every`, as in {"every": "15m"}, or `cron`.')


class PlanSchema(RetrainSchema, CadenceSchema):
    min_new_rows = whole("Skip a tick with fewer new labelled rows.", 1, load_default=1)
    paused = fields.Boolean(load_default=False)


class RunSchema(Schema):
    at = like(A_TIME)
    outcome = like("succeeded", "`skipped`, or the state of the job.")
    job = like(A_JOB, null=True)
    reason = like("No labelled rows have arrived since the last run.", "Of a skip.", null=True)


class ScheduleSchema(RetrainSchema):
    """`mode`, `window` and `promote` are there too, if they were set."""

    model = like("churn")
    every = like("15m", null=True)
    cron = like("30 2 * * *", null=True)
    timezone = like("UTC")
    min_new_rows = like(1)
    paused = like(False)
    next_run_at = like(A_TIME, "Null while paused.", null=True)
    last_run = like(RunSchema, "The last tick.", null=True)
    last_job = like(A_JOB, "Of the last tick that made one.", null=True)


@routes.operation(
    "PUT", "", body=PlanSchema, example={"every": "15m"}, returns={200: ScheduleSchema}
)
def set_schedule(name: str, body: dict[str, Any]) -> Document:
    """Set a model's schedule"""
    return schedules.put(db(), name, body)


@routes.operation("GET", "", returns={200: ScheduleSchema})
def describe_schedule(name: str) -> Document:
    """Describe a model's schedule"""
    return schedules.describe(db(), name)


@routes.operation("DELETE", "", returns={204: None})
def delete_schedule(name: str) -> None:
    """Delete a model's schedule"""
    schedules.delete(db(), name)
