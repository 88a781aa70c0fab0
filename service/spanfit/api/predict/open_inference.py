"""The routes of the Open Inference Protocol, also known as KServe V2."""

from collections.abc import Callable
from typing import Any

from flask import Response
from marshmallow import Schema, fields

from spanfit import __version__
from spanfit.api.http import schemas
from spanfit.api.http.context import db, service
from spanfit.api.http.routing import Blueprint, View, keeps_to_prefix
from spanfit.api.http.schemas import json_content, like
from spanfit.api.predict import dispatch, open_inference_request, tensors, writing
from spanfit.api.predict.native import per_row
from spanfit.api.predict.options import OutputsSchema, take_options
from spanfit.registry.access.keys import Scope
from spanfit.registry.db.database import Document
from spanfit.registry.models.aliases import CHAMPION
from spanfit.serving.prediction import PredictionTarget
from spanfit.tables.table import ColumnType

routes = Blueprint(
    "open_inference",
    __name__,
    url_prefix="/v2",
    description="The Open Inference Protocol (KServe V2), with Triton's binary tensors.",
)
_DATATYPES = {
    ColumnType.NUMBER: "FP64",
    ColumnType.BOOLEAN: "BOOL",
    ColumnType.TEXT: tensors.TEXT,
    ColumnType.DATETIME: tensors.TEXT,
}


class InferenceErrorSchema(Schema):
    error = like("There is no model named 'chrun'. Did you mean 'churn'?")


routes.scope, routes.error_schema = Scope.PREDICT, InferenceErrorSchema


class ServerSchema(Schema):
    name = like("spanfit")
    version = like("1.0.0")
    extensions = like(["binary_tensor_data"])


class LiveSchema(Schema):
    live = like(True)


class ReadySchema(Schema):
    ready = like(True)


class ModelReadySchema(ReadySchema):
    name = like("churn")


class TensorTypeSchema(Schema):
    name = like("tenure")
    datatype = like("FP64")
    shape = like([-1])


class ModelMetadataSchema(Schema):
    name = like("churn")
    versions = like(["3"], "The one that is described.")
    platform = like("spanfit")
    inputs = like([TensorTypeSchema])
    outputs = like([TensorTypeSchema])
    parameters = like({"classes": '["No","Yes"]'}, "The columns of predict_proba, as JSON.")


class TensorSchema(Schema):
    name = like("predict")
    datatype = like("BYTES")
    shape = like([1])
    data = per_row("Flat or nested. A binary tensor has none.", ["Yes"])
    parameters = fields.Dict(metadata={"example": {}})


class InferenceRequestSchema(Schema):
    id = fields.String()
    inputs = like([TensorSchema])
    outputs = fields.List(fields.Dict())
    parameters = fields.Dict()


class InferenceSchema(Schema):
    model_name = like("churn")
    model_version = like("3")
    id = fields.Raw(metadata={"description": "The request's.", "example": "42"})
    parameters = fields.Dict(metadata={"description": "`warnings`, if any.", "example": {}})
    outputs = like([TensorSchema])


_EXAMPLE = {
    "id": "42",
    "inputs": [
        {"name": "tenure", "datatype": "FP64", "shape": [1], "data": [3]},
        {"name": "contract", "datatype": "BYTES", "shape": [1], "data": ["monthly"]},
        {"name": "charge", "datatype": "FP64", "shape": [1], "data": [70.5]},
        {"name": "support_calls", "datatype": "FP64", "shape": [1], "data": [4]},
    ],
}
_BODY = {
    "required": True,
    "description": "One [N, D] tensor in the order of the features, or one tensor for each.",
    "content": {
        "application/json": {"schema": InferenceRequestSchema, "example": _EXAMPLE},
        **schemas.FILE_CONTENT,
    },
}


def _of_model(method: str, rule: str, content: Document, **more: Any) -> Callable[[View], View]:
    """Declares a route twice: for the champion, and for the version that the path names."""

    def declare(view: View) -> View:
        for path, suffix in (("", ""), ("/versions/<name:ref>", "_of_version")):
            view.__name__ += suffix  # which becomes the operation's id
            whole = f"/models/<name:name>{path}{rule}"
            routes.operation(method, whole, returns={200: content}, **more)(view)
        return view

    return declare


@routes.operation("GET", "", returns={200: ServerSchema})
@keeps_to_prefix
def describe_server() -> Document:
    """Describe the server"""
    return {"name": "spanfit", "version": __version__, "extensions": ["binary_tensor_data"]}


@routes.operation("GET", "/health/live", scope=Scope.PUBLIC, returns={200: LiveSchema})
def check_server_is_live() -> Document:
    """Check that the process answers"""
    return {"live": True}


@routes.operation(
    "GET", "/health/ready", scope=Scope.PUBLIC, returns={200: ReadySchema}, errors=[503]
)
def check_server_is_ready() -> Document:
    """Check that the database answers too"""
    db().check()
    return {"ready": True}


@_of_model("GET", "/ready", json_content(ModelReadySchema))
def check_model_is_ready(name: str, ref: str = CHAMPION) -> Document:
    """Load a model, and say that it can predict"""
    service().versions.get(name, ref)
    return {"name": name, "ready": True}


@_of_model("GET", "", json_content(ModelMetadataSchema))
def describe_tensors(name: str, ref: str = CHAMPION) -> Document:
    """Describe a model's inputs and outputs"""
    version = service().versions.get(name, ref)
    predictor = version.predictor
    inputs = (tensors.Tensor(each.name, _DATATYPES[each.type], [-1]) for each in predictor.columns)
    outputs = open_inference_request.describe_outputs(predictor.signature).values()
    classes = {"classes": writing.encode(predictor.classes).decode()} if predictor.classes else {}
    return {
        "name": name,
        "versions": [str(version.number)],
        "platform": "spanfit",
        "inputs": [tensor.metadata() for tensor in inputs],
        "outputs": [tensor.metadata() for tensor in outputs],
        "parameters": classes,
    }


@_of_model(
    "POST",
    "/infer",
    json_content(InferenceSchema) | schemas.FILE_CONTENT,
    query=OutputsSchema,
    requestBody=_BODY,
)
def infer(name: str, ref: str = CHAMPION, **query: Any) -> Response:
    """Predict from tensors

    The request's `parameters` may hold the same options as the query.
    """
    target = PredictionTarget(name, ref, take_options(query))
    return dispatch.answer(target, open_inference_request.translate)
