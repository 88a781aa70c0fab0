"""MLflow's scoring protocol, so that a caller of `mlflow models serve` changes only its URL."""

import re
from collections.abc import Iterable
from functools import partial
from typing import Any
from wsgiref.types import WSGIEnvironment

from flask import Response
from marshmallow import Schema

from spanfit import __version__
from spanfit.api.http import bodies, schemas
from spanfit.api.http.context import service
from spanfit.api.http.replies import Reply
from spanfit.api.http.routing import Blueprint
from spanfit.api.predict import dispatch, writing
from spanfit.api.predict.native import per_row
from spanfit.api.predict.options import take_options
from spanfit.api.resources.health import HealthSchema
from spanfit.api.resources.monitoring import ThresholdSchema, VersionQuery
from spanfit.errors import InvalidError, excerpt
from spanfit.registry.access.keys import Scope
from spanfit.registry.db.database import Document
from spanfit.serving.loaded import LoadedVersion
from spanfit.serving.prediction import PredictionTarget, Scorer
from spanfit.tables.formats.detection import as_utf8, unpack
from spanfit.tables.formats.json_text import load_json
from spanfit.tables.options import ReadOptions
from spanfit.tables.prediction_input.batches import Batch, CellReader

routes = Blueprint(
    "mlflow", __name__, url_prefix="/v1/models/<name:name>", description="MLflow's protocol."
)
routes.scope = Scope.PREDICT
_FORMS = ("dataframe_split", "dataframe_records", "instances", "inputs")
_METHODS = {"predict": "predictions", "predict_proba": "probabilities"}
_PARAMS = {"type": "object", "properties": {"predict_method": {"enum": list(_METHODS)}}}
_OBJECT = re.compile(rb"(?:\xef\xbb\xbf)?\s*\{")
_bad_params = partial(InvalidError, "invalid_parameter")
_invalid = partial(InvalidError, "invalid_rows")
_RELEASE = schemas.text_content("text/plain", "1.0.0")
_BODY = {
    "required": True,
    "description": f"CSV, or a JSON object with one of {', '.join(_FORMS)}.",
    "content": {
        "application/json": {
            "schema": {
                "type": "object",
                "properties": {form: {} for form in _FORMS} | {"params": _PARAMS},
            },
            "example": {"dataframe_records": [schemas.FEATURES]},
        },
        **schemas.FILE_CONTENT,
    },
}


class InvocationQuery(VersionQuery, ThresholdSchema):
    pass


class InvocationSchema(Schema):
    predictions = per_row("One for each row.", ["Yes"], required=True)


@routes.operation(
    "POST",
    "/invocations",
    query=InvocationQuery,
    returns={200: InvocationSchema},
    requestBody=_BODY,
)
def invoke(name: str, version: str, **query: Any) -> Response:
    """Predict as MLflow's scoring server does

    The headers `Spanfit-Version` and `Spanfit-Warning` carry what the protocol has no field for.
    """
    return dispatch.answer(PredictionTarget(name, version, take_options(query)), _translate)


@routes.operation("GET", "/ping", query=VersionQuery, returns={200: HealthSchema})
def ping_model(name: str, version: str) -> Document:
    """Load a model, and say that it can predict"""
    service().versions.get(name, version)
    return {"status": "ok"}


@routes.operation("GET", "/health", query=VersionQuery, returns={200: HealthSchema})
def check_model_health(name: str, version: str) -> Document:
    """Do the same as ping"""
    return ping_model(name, version)


@routes.operation("GET", "/version", query=VersionQuery, returns={200: _RELEASE})
def name_release(name: str, version: str) -> Response:
    """Give the release of Spanfit that serves a model

    MLflow gives its own release here, and not the version of the model.
    """
    ping_model(name, version)
    return Response(__version__, mimetype="text/plain")


def _translate(environ: WSGIEnvironment, limit: int, scorer: Scorer) -> Reply:
    version = scorer.version
    body, charset = bodies.read_file(environ, limit)
    body = unpack(body)
    batches: Iterable[Batch]
    method = "predict"
    if "json" in environ.get("CONTENT_TYPE", "") or _OBJECT.match(body[:1000]):
        if charset and charset.lower() != "utf-8":
            body, _ = as_utf8(body, charset)
        document = load_json(body)
        batches = [_read(version.reader, document)]
        method = _method(document.get("params"), version)
    else:
        batches = version.reader.slices(body, ReadOptions(charset=charset))
    output = _METHODS[method]
    slices = ({"predictions": each.outputs[output]} for _, each in scorer.in_slices(batches))
    return writing.with_notes(writing.as_json(slices, dict), scorer)


def _method(params: object, version: LoadedVersion) -> str:
    """The one parameter that is honoured. To ignore another would answer a different question."""
    if params is None:
        return "predict"
    if not isinstance(params, dict):
        raise _bad_params("""`params` must be an object, as in {"predict_method": "predict"}.""")
    if unknown := [name for name in params if name != "predict_method"]:
        raise _bad_params(f"`params` takes only predict_method. Leave out {excerpt(unknown)}.")
    method = params.get("predict_method", "predict")
    if not isinstance(method, str) or method not in _METHODS:
        raise _bad_params(f"predict_method is {excerpt(method)}. Use {' or '.join(_METHODS)}.")
    if all(output.name != _METHODS[method] for output in version.predictor.signature):
        raise _bad_params("This version predicts numbers, so it has no predict_proba.")
    return str(method)


def _read(reader: CellReader, document: object) -> Batch:
    forms = [form for form in _FORMS if form in document] if isinstance(document, dict) else []
    if not isinstance(document, dict) or len(forms) != 1:
        raise _invalid(f"The body must be a JSON object with exactly one of {', '.join(_FORMS)}.")
    match forms[0], document[forms[0]]:
        case "dataframe_split", {"data": list(rows), **rest}:
            return reader.read_document({"rows": rows, "columns": _names(rest.get("columns"))})
        case "dataframe_split", _:
            raise _invalid('dataframe_split must be {"columns": ["name"], "data": [[value]]}.')
        case "instances" | "inputs", dict(columns):
            lists = {name: v if isinstance(v, list) else [v] for name, v in columns.items()}
            return reader.read_columns(lists)
        case _, list(rows):
            if rows and not isinstance(rows[0], list | dict):  # a bare vector
                rows = [[value] for value in rows] if len(reader.columns) == 1 else [rows]
            return reader.read_document({"rows": rows})
    raise _invalid(f"{forms[0]} must be a list of rows.")


def _names(columns: object) -> object:
    """pandas numbers the columns of a frame that has no names."""
    is_numbered = isinstance(columns, list) and columns == list(range(len(columns)))
    return None if is_numbered else columns
