"""Versions and their weights."""

from typing import Any

from flask import Response
from marshmallow import INCLUDE, Schema, fields, validate

from spanfit.api import shapes
from spanfit.api.context import db
from spanfit.api.models import LabelsSchema
from spanfit.api.routing import Blueprint, json_response
from spanfit.api.shapes import A_JOB, A_TIME, PageQuery, like
from spanfit.modeling.export import weights_document
from spanfit.modeling.features import Exclusion
from spanfit.registry import refs, versions
from spanfit.registry.database import Document
from spanfit.registry.paging import Page

routes = Blueprint(
    "versions",
    __name__,
    url_prefix="/v1/models/<name:name>/versions",
    description="Immutable trained networks. A ref is a number, an alias or `latest`.",
)
METRICS = {"on": "holdout", "rows": 704, "accuracy": 0.81, "baseline": {"accuracy": 0.73}}


class SourceSchema(Schema):
    name = like("churn")
    revision = like(2)


class IgnoredSchema(Schema):
    name = like("customerID")
    code = like("identifier", f"Stable, for programs: {', '.join(Exclusion)}.")
    reason = like("It looks like an identifier.")


class VersionSchema(Schema):
    model = like("churn")
    version = like(3)
    aliases = like(["champion"])
    algorithm = like("auto")
    task = like("classification")
    mode = like("refresh", "`full` or `refresh`.")
    mode_reason = like("The champion's hidden layers still serve.", null=True)
    parent = like(2, "The champion that it was retrained from.", null=True)
    spec = like({"dataset": "churn", "target": "Churn", "holdout": 0.1}, "With every default.")
    requested_spec = like({"dataset": "churn", "target": "Churn"}, "What a retraining repeats.")
    dataset = like(SourceSchema)
    targets = like(["Churn"])
    features = like(["tenure"])
    optional = like(["region"], "Features that a request may leave out.")
    ignored = like([IgnoredSchema])
    classes = fields.List(
        fields.Raw(), required=True, allow_none=True, metadata={"example": ["No", "Yes"]}
    )
    positive = fields.Raw(
        required=True,
        allow_none=True,
        metadata={
            "description": "Of two classes, the one that `metrics` describe.",
            "example": "Yes",
        },
    )
    metrics = like(METRICS, "`baseline` has the same for a constant guess.")
    training = like({"seconds": 0.04, "epochs": 8, "steps": 200, "stopped_by": "budget"})
    gate = like({"promoted": True, "reason": "It beats the champion.", "metric": "log_loss"})
    warnings = like(["12 rows have no target, and were left out."])
    libraries = like({"numpy": "2.4.6"})
    job = like(A_JOB)
    bytes = like(160_406)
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


@routes.operation("GET", "", query=PageQuery, returns={200: shapes.page_of(VersionSchema)})
def list_versions(name: str, query: dict[str, Any]) -> Document:
    """List a model's versions"""
    return versions.listing(db(), name, Page(**query))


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
    returns={200: shapes.FILE_CONTENT | shapes.json_content(WeightsSchema)},
)
def export_weights(name: str, ref: str, query: dict[str, Any]) -> Response:
    """Export a version's weights"""
    version_id, number = refs.resolve(db(), name, ref)
    weights = versions.weights(db(), version_id)
    if query["format"] == "json":
        return json_response(weights_document(weights))
    if query["format"] == "onnx":
        from spanfit.modeling.onnx_export import to_onnx  # slow to load, and seldom needed

        weights = to_onnx(weights)
    saved_as = {"Content-Disposition": f'attachment; filename="{name}-{number}.{query["format"]}"'}
    return Response(weights, headers=saved_as, mimetype="application/octet-stream")
