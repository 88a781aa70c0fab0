"""Versions and their weights."""

from typing import Any

from flask import Response
from marshmallow import INCLUDE, Schema, fields, validate

from spanfit.api.http import schemas
from spanfit.api.http.context import db
from spanfit.api.http.routing import Blueprint, json_response
from spanfit.api.http.schemas import A_JOB, A_TIME, PageQuery, like
from spanfit.api.resources.models import LabelsSchema
from spanfit.memory import budget
from spanfit.modeling.artifact.predictor import Predictor
from spanfit.modeling.artifact.summary import Summary
from spanfit.modeling.export.json_weights import weights_document
from spanfit.modeling.export.onnx_model import to_onnx
from spanfit.modeling.gate.rules import Verdict
from spanfit.registry.db.database import Document
from spanfit.registry.db.paging import Page
from spanfit.registry.models import refs, versions

_EXPORTED_COPIES = 5  # of the stored file, at most

routes = Blueprint(
    "versions",
    __name__,
    url_prefix="/v1/models/<name:name>/versions",
    description="Immutable trained networks. A ref is a number, an alias or `latest`.",
)
_SUMMARY = {
    "algorithm": "auto",
    "task": "classification",
    "mode": "refresh",
    "mode_reason": "The hidden layers still fit.",
    "spec": {"dataset": "churn", "target": "Churn", "holdout": 0.1},
    "requested_spec": {"dataset": "churn", "target": "Churn"},
    "targets": ["Churn"],
    "features": ["tenure", "region"],
    "optional": ["region"],
    "types": {"tenure": "number", "region": "category"},
    "set_aside": [],
    "ignored": [{"name": "id", "code": "row_number", "reason": "identifier: it numbers the rows"}],
    "classes": ["No", "Yes"],
    "positive": "Yes",
    "threshold": 0.048,
    "metrics": schemas.METRICS,
    "training": {"seconds": 0.04, "rows": 6339, "unlabelled_rows": 12, "truth_table": False}
    | {"epochs": 0, "steps": 1, "hidden_units": 55, "stopped_by": "monitor", "history": []},
    "warnings": ["12 rows have no target, and were left out."],
    "libraries": {"numpy": "2.4.6"},
}
_VERDICT = {"promoted": True, "reason": "It beats the champion.", "passed": True}


class SourceSchema(Schema):
    name = like("churn")
    revision = like(2)


class VersionSchema(Schema):
    class Meta:
        include = schemas.fields_of(Summary, _SUMMARY)

    model = like("churn")
    version = like(3)
    aliases = like(["champion"])
    parent = like(2, "The champion that it was retrained from.", null=True)
    dataset = like(SourceSchema)
    holds_erased_rows = like(False, "Whether it may have learnt rows that were erased since.")
    gate = schemas.record_field(Verdict, _VERDICT, "Whether it became the champion, and why.")
    job = like(A_JOB)
    bytes = like(160_406, "As stored. A refresh stores only what is new in it.")
    sha256 = like("9f2c" * 16, "Of the safetensors file.")
    description = like("")
    tags = like({"ticket": "42"})
    created_at = like(A_TIME)


class WeightsSchema(Schema):
    """Beside the tensors stands what gives them meaning, such as `encoder` and `network`."""

    class Meta:
        unknown = INCLUDE

    tensors = like({"hidden": [[-1, 1, 0], [1, -1, 0]], "output": [[1], [1]]})


class WeightsQuery(Schema):
    format = fields.String(
        load_default="safetensors", validate=validate.OneOf(["safetensors", "json", "onnx"])
    )


@routes.operation("GET", "", query=PageQuery, returns={200: schemas.page_of(VersionSchema)})
def list_versions(name: str, limit: int, cursor: int | None) -> Document:
    """List a model's versions"""
    return versions.listing(db(), name, Page(limit, cursor))


@routes.operation("GET", "/<name:ref>", returns={200: VersionSchema})
def describe_version(name: str, ref: str) -> Document:
    """Describe a version"""
    return versions.describe(db(), name, ref)


@routes.operation(
    "PATCH",
    "/<name:ref>",
    body=LabelsSchema,
    example={"description": "Before the price change"},
    returns={200: VersionSchema},
)
def change_version(name: str, ref: str, body: dict[str, Any]) -> Document:
    """Change a version's description or tags"""
    return versions.update(db(), name, ref, **body)


@routes.operation("DELETE", "/<name:ref>", returns={204: None}, errors=[409])
def delete_version(name: str, ref: str) -> None:
    """Delete a version that no alias names"""
    versions.delete(db(), name, ref)


@routes.operation(
    "GET",
    "/<name:ref>/weights",
    query=WeightsQuery,
    returns={200: schemas.FILE_CONTENT | schemas.json_content(WeightsSchema)},
)
def export_weights(name: str, ref: str, format: str) -> Response:
    """Export a version's weights"""
    version_id, number = refs.resolve(db(), name, ref)
    weights = versions.weights(db(), version_id)
    budget.need(_EXPORTED_COPIES * len(weights), "Exporting these weights")
    if format == "json":
        return json_response(weights_document(Predictor.load(weights)))
    if format == "onnx":
        algorithm = versions.describe(db(), name, str(number))["algorithm"]
        weights = to_onnx(Predictor.load(weights), algorithm)
    saved_as = {"Content-Disposition": f'attachment; filename="{name}-{number}.{format}"'}
    return Response(weights, headers=saved_as, mimetype="application/octet-stream")
