"""How a version fares: on a caller's table, on newer rows, and feature by feature."""

from typing import Any

from marshmallow import Schema, fields, validate

from spanfit.api.http import context, schemas
from spanfit.api.http.context import db
from spanfit.api.http.routing import Blueprint
from spanfit.api.http.schemas import METRICS, like
from spanfit.api.resources.traffic import bring_up_to_date
from spanfit.modeling.artifact.summary import Metrics
from spanfit.modeling.drift.report import Drift
from spanfit.modeling.evaluation.importance import FeatureImportance
from spanfit.monitoring import live_drift
from spanfit.monitoring.drift import drift_report
from spanfit.monitoring.evaluation import evaluation, importance_report
from spanfit.registry.access.keys import Scope
from spanfit.registry.db.database import Document
from spanfit.registry.models.aliases import CHAMPION
from spanfit.schema_fields import choice, real
from spanfit.tables.options import ReadOptions
from spanfit.tables.options_schema import ReadOptionsSchema

routes = Blueprint(
    "monitoring", __name__, url_prefix="/v1/models/<name:name>", description="How versions fare."
)


class VersionQuery(Schema):
    version = schemas.name_field("A number, an alias or `latest`.", load_default=CHAMPION)


class ThresholdSchema(Schema):
    threshold = real(
        "The probability from which the second of two classes is chosen. By default the version's.",
        validate.Range(0, 1),
    )


class EvaluationQuery(VersionQuery, ThresholdSchema, ReadOptionsSchema):
    pass


class DriftQuery(VersionQuery):
    on = choice(
        "Which rows to judge. By default the captured ones, if capture is on and has new rows.",
        ["captured", "dataset"],
        load_default=None,
    )


class _OfVersion(Schema):
    model = like("churn")
    version = like(3)


class EvaluationSchema(_OfVersion):
    metrics = schemas.record_field(Metrics, METRICS, "On the rows that have a target.")
    warnings = like(["Column 'contract' has categories that the version never saw."])


_SHIFT = {"name": "tenure", "shift": 0.31, "p_value": 0.001, "drifted": True}
_DRIFT = {
    "rows": 1200,
    "drifted": True,
    "reason": "On 1,200 new rows, the values of 'tenure' have shifted.",
    "degraded": False,
    "gradual": False,
    "metrics": METRICS,
    "features": [_SHIFT | {"missing": {"before": 0.01, "now": 0.2}}],
}


class DriftReportSchema(_OfVersion):
    class Meta:
        include = schemas.fields_of(Drift, _DRIFT)

    on = like("dataset", "Or `captured`.")
    revision = like(9, "Of the dataset, if that is what was judged.", null=True)


class ImportanceSchema(_OfVersion):
    features = fields.List(
        schemas.record_field(FeatureImportance, {"name": "contract", "importance": 0.42}, ""),
        required=True,
    )


@routes.operation(
    "POST",
    "/evaluate",
    scope=Scope.READ,
    query=EvaluationQuery,
    returns={200: EvaluationSchema},
    requestBody=schemas.TABLE_BODY,
)
def evaluate_version(
    name: str, version: str, threshold: float | None = None, **options: Any
) -> Document:
    """Score a version on a labelled table"""
    body, charset = context.uploaded_file()
    return evaluation(
        db(), name, version, body, ReadOptions.from_query(options, charset), threshold
    )


@routes.operation("GET", "/drift", query=DriftQuery, returns={200: DriftReportSchema}, errors=[409])
def measure_drift(name: str, version: str, on: str | None) -> Document:
    """Measure drift on the rows that arrived since a version trained"""
    if on != "dataset":
        bring_up_to_date(name)
        if report := live_drift.report(db(), name, version, required=on == "captured"):
            return report
    return drift_report(db(), name, version) | {"on": "dataset"}


@routes.operation(
    "GET", "/versions/<name:ref>/importance", returns={200: ImportanceSchema}, errors=[409]
)
def measure_importance(name: str, ref: str) -> Document:
    """Measure which features matter to a version"""
    return importance_report(db(), name, ref)
