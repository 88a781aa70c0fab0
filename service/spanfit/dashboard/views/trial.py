"""Trying a prediction, and the curl line that makes the same one."""

import json
import shlex
from collections.abc import Sequence
from contextlib import suppress
from math import isfinite
from typing import Any

from flask import render_template, request

from spanfit.api.http.access import REQUEST_INFO
from spanfit.api.http.context import db, service
from spanfit.api.http.routing import needs
from spanfit.api.predict import reasons
from spanfit.dashboard import pages, wording
from spanfit.errors import ConflictError, InvalidError
from spanfit.modeling.artifact.predictor import Prediction, PredictionOptions, Predictor
from spanfit.registry.access.keys import Scope
from spanfit.registry.datasets import store
from spanfit.registry.db.database import Document
from spanfit.registry.models import versions
from spanfit.serving.loaded import LoadedVersion
from spanfit.serving.prediction import PredictionTarget, Scorer, serve
from spanfit.tables.table import Column, ColumnType, Table
from spanfit.tables.writing import to_records

routes = pages.PageBlueprint(
    "trial", __name__, url_prefix="/ui/models/<name:name>/versions/<name:ref>/trial"
)
MOST_FIELDS = 48  # a wider row is edited as JSON
REASONS = 8
RANGE = (0.1, 0.9)


@routes.get("")
def form(name: str, ref: str) -> str:
    version = service().versions.get(name, ref)
    schema = version.predictor.schema
    row = _newest_row(versions.describe(db(), name, ref)["dataset"]["name"], schema.columns)
    body = _body(row)
    return render_template(
        "versions/trial.html",
        version=version,
        columns=schema.columns if len(row) <= MOST_FIELDS else None,
        vocabularies={
            role.name: levels
            for role, levels in zip(schema.categories, schema.vocabularies, strict=True)
        },
        row=row,
        body=body,
        curl=_curl(version, body),
    )


@routes.post("")
@needs(Scope.READ)
def answer(name: str, ref: str) -> str:
    target = PredictionTarget(name, ref)
    return serve(service().versions, request.environ[REQUEST_INFO], target, _translate)


def _translate(scorer: Scorer) -> str:
    version, sent = scorer.version, pages.form()
    body = sent.get("body")
    if body is None:
        cells = zip(version.predictor.columns, sent.getlist("cell"), strict=False)
        body = _body({column.name: _value(column, text) for column, text in cells})
    scorer.ask(_options(version.predictor))
    prediction = scorer.at_once(version.reader.read(body.encode()))
    return render_template(
        "versions/trial_answer.html",
        curl=_curl(version, body),
        rows=scorer.rows,
        warnings=scorer.warnings,
        labels=version.predictor.labels,
        **_first_outcome(version.predictor, prediction),
    )


def _options(predictor: Predictor) -> PredictionOptions:
    """Reasons and a range, from a version that can give them."""
    options = PredictionOptions()
    for wish in ({"explain": REASONS}, {"quantiles": RANGE}):
        with suppress(InvalidError, ConflictError):
            wanted = PredictionOptions(**options._asdict() | wish)
            predictor.signature_for(wanted)
            options = wanted
    return options


def _newest_row(dataset: str, columns: Sequence[Column]) -> Document:
    """Something to start from. A cell is empty if the dataset no longer has its column."""
    row: Document = dict.fromkeys(column.name for column in columns)
    with suppress(*pages.OBSTACLES):
        table = store.newest_rows(db(), store.revision_of(db(), dataset), 1)
        wanted = {(column.name, column.type) for column in columns}
        present = tuple(c for c in table.columns if (c.name, c.type) in wanted)
        for record in to_records(Table(table.frame, present)):
            row |= record
    return row


def _value(column: Column, text: str) -> object:
    """Numbers go as JSON numbers: as text they would be read by the dataset's decimal mark."""
    if column.type is ColumnType.NUMBER:
        with suppress(ValueError):
            if isfinite(number := float(text)):
                return int(number) if number.is_integer() and abs(number) < 2**53 else number
    if column.type is ColumnType.BOOLEAN:
        return {wording.label(value): value for value in column.render([0, 1])}.get(
            text, text or None
        )
    return wording.from_field(text) or None


def _first_outcome(predictor: Predictor, prediction: Prediction) -> Document:
    targets = [column.name for column in predictor.targets]
    probabilities = prediction.outputs.get("probabilities")
    first: Any = prediction.outputs["predictions"][0]
    first = first.tolist() if hasattr(first, "tolist") else first
    values = first if isinstance(first, list) else [first] * len(targets)
    chances = []
    if probabilities is not None and first is not None:
        names = predictor.classes or targets
        chances = list(zip(names, probabilities[0].tolist(), strict=True))
    ranges = prediction.outputs.get("quantiles")
    return {
        "answers": list(zip(targets, values, strict=True)),
        "ranges": None if ranges is None else ranges[0].reshape(-1, len(RANGE)).tolist(),
        "reasons": _first_reasons(predictor, prediction, values[0]),
        "is_number": probabilities is None,
        "chances": sorted(chances, key=lambda chance: -chance[1]),
    }


def _first_reasons(
    predictor: Predictor, prediction: Prediction, answer: object
) -> list[tuple[object, list[Document]]]:
    """For each target: what a positive effect speaks for, and the reasons."""
    if "reasons" not in prediction.outputs:
        return []
    outputs, targets = dict(prediction.outputs), [column.name for column in predictor.targets]
    reasons.nest(outputs, len(targets))
    if len(targets) > 1:
        return list(zip(targets, outputs["reasons"][0], strict=True))
    labels = predictor.labels
    explained = answer if labels.positive is None else labels.positive_class
    return [(explained if predictor.classes else targets[0], outputs["reasons"][0])]


def _body(row: Document) -> str:
    return json.dumps({"rows": [row]}, ensure_ascii=False)  # with spaces, for lines to break at


def _curl(version: LoadedVersion, body: str) -> str:
    url = f"{pages.service_url()}/v1/models/{version.model}/predict?version={version.number}"
    options = _options(version.predictor)
    url += f"&explain={options.explain}" if options.explain else ""
    url += f"&quantiles={','.join(map(str, options.quantiles))}" if options.quantiles else ""
    key = ['-H "Authorization: Bearer $SPANFIT_API_KEY"'] if service().guard.needs_key() else []
    # Unlike -d, --data-raw does not take a leading @ for the name of a file.
    return " ".join([f"curl {shlex.quote(url)}", *key, f"--data-raw {shlex.quote(body)}"])
