"""Predictions for a table in any format, from one row to millions."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any
from wsgiref.types import WSGIEnvironment

from flask import Response
from marshmallow import Schema, fields, validate
from werkzeug.datastructures import MIMEAccept
from werkzeug.http import parse_accept_header

from spanfit.api.http import bodies, direct, replies, schemas
from spanfit.api.http.context import Service
from spanfit.api.http.replies import Reply
from spanfit.api.http.routing import Blueprint
from spanfit.api.http.schemas import like
from spanfit.api.predict import writing
from spanfit.api.predict.writing import Document
from spanfit.api.resources.monitoring import VersionQuery
from spanfit.modeling.artifact.predictor import Prediction
from spanfit.registry.access.keys import Scope
from spanfit.schema_fields import real
from spanfit.serving.prediction import Scoring
from spanfit.tables.options import NO_OPTIONS, ReadOptions
from spanfit.tables.prediction_input.batches import Batch, CellReader
from spanfit.tables.reading import ReadOptionsSchema

routes = Blueprint(
    "predictions", __name__, url_prefix="/v1/models/<name:name>", description="Predictions."
)


class ThresholdQuery(VersionQuery):
    threshold = real(
        "The probability from which the second of two classes is chosen.",
        validate.Range(0, 1),
        load_default=None,
    )


class PredictionQuery(ThresholdQuery, ReadOptionsSchema):
    probabilities = fields.Boolean(
        load_default=True, metadata={"description": "False leaves the probabilities out."}
    )
    keep = fields.String(metadata={"description": "Columns to echo, separated by commas."})


def per_row(description: str, example: list[Any], *, required: bool = False) -> Any:
    metadata = {"description": description, "example": example}
    return fields.List(fields.Raw(allow_none=True), required=required, metadata=metadata)


class PredictionsSchema(Schema):
    model = like("churn")
    version = like(3)
    predictions = per_row(
        "A label or a number; a list for several targets.", ["Yes"], required=True
    )
    classes = per_row("What each probability is for.", ["No", "Yes"])
    probabilities = per_row("Of each class, or of each yes/no target.", [[0.2, 0.8]])
    matched = per_row("Corner networks only: whether a unit fired.", [True])
    kept = fields.Dict(metadata={"description": "The `keep` columns.", "example": {"id": [17]}})
    warnings = like(["Unseen or rare categories were treated as missing: 'daily' in 'contract'."])


_CSV_ANSWER = {
    "schema": {"type": "string"},
    "example": "id,prediction,probability_No,probability_Yes\n17,Yes,0.2,0.8\n",
}


@routes.operation(
    "POST",
    "/predict",
    scope=Scope.PREDICT,
    query=PredictionQuery,
    returns={200: schemas.json_content(PredictionsSchema) | {"text/csv": _CSV_ANSWER}},
    errors=[400, 413],
    requestBody=schemas.TABLE_BODY,
)
def predict(name: str, query: dict[str, Any]) -> Response:
    """Predict for one row or a whole table

    A single JSON object is one row. `Accept: text/csv` gets the answer as CSV.
    """
    keep = (column.strip() for column in query.get("keep", "").split(","))
    options = ReadOptions.from_query(query)
    handler = _Predict(
        name,
        query["version"],
        NO_OPTIONS if options == NO_OPTIONS else options,  # readers tell it by its identity
        tuple(dict.fromkeys(filter(None, keep))),
        query["threshold"],
        () if query["probabilities"] else ("probabilities",),
    )
    return direct.answer(handler)


@dataclass(frozen=True, slots=True)
class _Predict:
    model: str
    ref: str
    options: ReadOptions
    keep: tuple[str, ...]
    threshold: float | None
    omit: tuple[str, ...]  # outputs

    def __call__(self, service: Service, environ: WSGIEnvironment) -> Reply:
        version = service.versions.get(self.model, self.ref)
        body, charset = bodies.read_file(environ, service.settings.max_body_bytes)
        scoring = Scoring(version, self._batches(version.reader, body, charset), self.threshold)
        if _prefers_csv(environ.get("HTTP_ACCEPT", "")):
            return writing.as_csv(scoring, self.omit)

        def enclose(arrays: Document) -> Document:
            document = {"model": self.model, "version": version.number, "predictions": None}
            if classes := version.predictor.classes:
                document["classes"] = classes
            return document | arrays | {"warnings": scoring.warnings}

        return writing.as_json((self._arrays(*scored) for scored in scoring), enclose)

    def _batches(self, reader: CellReader, body: bytes, charset: str | None) -> Iterable[Batch]:
        options = self.options
        if charset and not options.charset:
            options = replace(options, charset=charset)
        return reader.slices(body, options, self.keep)

    def _arrays(self, batch: Batch, prediction: Prediction) -> Document:
        arrays = {
            name: values for name, values in prediction.outputs.items() if name not in self.omit
        }
        if self.keep:
            arrays["kept"] = batch.kept
        return arrays


def _prefers_csv(accept: str) -> bool:
    if "csv" not in accept.lower():
        return False
    offers = [replies.JSON, "text/csv", writing.CSV]
    return parse_accept_header(accept, MIMEAccept).best_match(offers) in offers[1:]
