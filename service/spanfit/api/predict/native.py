"""Predictions for a table in any format, from one row to millions."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from itertools import starmap
from typing import Any
from wsgiref.types import WSGIEnvironment

from flask import Response
from marshmallow import Schema, fields
from werkzeug.datastructures import MIMEAccept
from werkzeug.http import parse_accept_header

from spanfit.api.http import bodies, replies, schemas
from spanfit.api.http.replies import Reply
from spanfit.api.http.routing import Blueprint
from spanfit.api.http.schemas import like
from spanfit.api.predict import dispatch, reasons, writing
from spanfit.api.predict.options import OutputsSchema, take_options
from spanfit.api.resources.monitoring import VersionQuery
from spanfit.modeling.artifact.predictor import Prediction
from spanfit.registry.access.keys import Scope
from spanfit.registry.db.database import Document
from spanfit.serving.prediction import PredictionTarget, Scorer
from spanfit.tables.options import ReadOptions
from spanfit.tables.options_schema import ReadOptionsSchema
from spanfit.tables.prediction_input.batches import Batch

routes = Blueprint(
    "predictions", __name__, url_prefix="/v1/models/<name:name>", description="Predictions."
)


class PredictionQuery(VersionQuery, OutputsSchema, ReadOptionsSchema):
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
    probabilities = fields.List(
        fields.List(fields.Float()),
        metadata={
            "description": "Of each class, or of each yes/no target.",
            "example": [[0.2, 0.8]],
        },
    )
    quantiles = per_row("With `quantiles`: the value at each level.", [[41.5, 78.2]])
    rows = fields.List(
        fields.Integer(),
        metadata={"description": "With `top`: each row's position, from 0.", "example": [17]},
    )
    matched = per_row("Corner networks only: whether a unit fired.", [True])
    reasons = per_row(
        "With `explain`: the columns that moved the prediction most, largest first.",
        [[{"feature": "contract", "value": "monthly", "effect": 1.2}]],
    )
    base = fields.Raw(
        metadata={
            "description": "With `explain`: what the effects add to. A list has one for each "
            "target or, with more than two classes, for each row.",
            "example": -1.1,
        }
    )
    kept = fields.Dict(metadata={"description": "The `keep` columns.", "example": {"id": [17]}})
    warnings = like(["Unseen or rare categories were treated as missing: 'daily' in 'contract'."])


@routes.operation(
    "POST",
    "/predict",
    scope=Scope.PREDICT,
    query=PredictionQuery,
    returns={200: PredictionsSchema},  # generators would merge the other forms into its type
    requestBody=schemas.TABLE_BODY,
)
def predict(name: str, version: str, probabilities: bool, keep: str = "", **query: Any) -> Response:
    """Predict for one row or a whole table

    A single JSON object is one row. `Accept: text/csv` gets the answer as CSV, and
    `Accept: application/vnd.spanfit.columns+json` gets those columns as lists, under `columns`.
    """
    kept = tuple(dict.fromkeys(filter(None, map(str.strip, keep.split(",")))))
    omit = () if probabilities else ("probabilities",)
    target = PredictionTarget(name, version, take_options(query))
    return dispatch.answer(target, partial(_translate, ReadOptions.from_query(query), kept, omit))


def _translate(
    options: ReadOptions,
    keep: Sequence[str],
    omit: Sequence[str],
    environ: WSGIEnvironment,
    limit: int,
    scorer: Scorer,
) -> Reply:
    version = scorer.version
    body, charset = bodies.read_file(environ, limit)
    if charset and not options.charset:
        options = replace(options, charset=charset)
    slices = scorer.in_slices(version.reader.slices(body, options, keep))

    def again() -> Iterator[writing.Slice]:
        return scorer.again().in_slices(version.reader.slices(body, options, keep))

    if write := _table_writer(environ.get("HTTP_ACCEPT", "")):
        return write(scorer, slices, omit, again)

    shared = Document()

    def arrays(batch: Batch, prediction: Prediction) -> Document:
        outputs = {name: each for name, each in prediction.outputs.items() if name not in omit}
        if scorer.options.explain:
            reasons.nest(outputs, len(version.predictor.targets))
            if reasons.shares_base(version.predictor):
                shared["base"] = outputs.pop("base")[0]
        return outputs | {"kept": batch.kept} if keep else outputs

    def enclose(joined: Document) -> Document:
        # The first output comes before the classes, where a reader looks for it.
        first = version.predictor.signature[0].name
        document = {"model": version.model, "version": version.number, first: None}
        if classes := version.predictor.classes:
            document["classes"] = classes
        return document | joined | shared | {"warnings": scorer.warnings}

    return writing.as_json(starmap(arrays, slices), enclose, lambda: starmap(arrays, again()))


@lru_cache(maxsize=16)
def _table_writer(accept: str) -> Callable[..., Reply] | None:
    """None for the usual JSON."""
    writers = {"text/csv": writing.as_csv, writing.CSV: writing.as_csv}
    writers[writing.COLUMNS] = writing.as_columns
    best = parse_accept_header(accept, MIMEAccept).best_match([replies.JSON, *writers])
    return writers.get(best or "")
