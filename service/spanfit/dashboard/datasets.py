"""Datasets: the list, a profile of the columns, uploading, and training on one."""

from contextlib import suppress
from functools import partial

import orjson
from flask import Response, render_template, request
from marshmallow import Schema

from spanfit import limits
from spanfit.api.http import context, schemas
from spanfit.api.http.context import db, service
from spanfit.api.http.routing import keeps_to_prefix, load
from spanfit.dashboard import pages
from spanfit.dashboard.pages import link
from spanfit.errors import ConflictError, NotFoundError, UnparsableError
from spanfit.jobs import submitting
from spanfit.learning.problem import Task
from spanfit.modeling.algorithms.catalog import ALGORITHMS
from spanfit.modeling.spec import SpecRequestSchema
from spanfit.names import check_name
from spanfit.registry.datasets import store, uploads
from spanfit.registry.db.database import Document
from spanfit.tables.options import ReadOptions
from spanfit.tables.options_schema import ReadOptionsSchema
from spanfit.tables.profile import profile
from spanfit.tables.reading import read_tables
from spanfit.tables.table import Table

routes = pages.PageBlueprint("datasets", __name__, url_prefix="/ui/datasets")
LISTED_DATASETS = 25
LISTED_COLUMNS = 50
PROFILED_ROWS = 50_000
PROFILED_CELLS = 2_000_000  # rows are stored whole, so every column counts


class ColumnsQuery(Schema):
    column = schemas.count_field("The first to show.", limits.COLUMNS, load_default=1)


@routes.get("")
@keeps_to_prefix
def index() -> str:
    page = store.listing(db(), pages.page(LISTED_DATASETS))
    return render_template("datasets.html", datasets=page)


@routes.get("/<name:name>")
def show(name: str) -> str:
    return render_template(
        "dataset.html",
        dataset=store.describe(db(), name),
        algorithms=list(ALGORITHMS),
        tasks=list(Task),
        listed=LISTED_COLUMNS,
        **pages.query(ColumnsQuery()),
    )


@routes.get("/<name:name>/columns")
def columns(name: str) -> str:
    start = pages.query(ColumnsQuery())["column"] - 1
    revision = store.revision_of(db(), name)
    count = min(PROFILED_ROWS, PROFILED_CELLS // len(revision.column_set.columns))
    table = store.newest_rows(db(), revision, count)
    profiles = profile(Table(table.frame, table.columns[start : start + LISTED_COLUMNS]))
    return render_template("columns.html", profiles=profiles, rows=len(table), total=revision.rows)


@routes.post("")
@keeps_to_prefix
def upload() -> Response:
    """The body is the file, as in the API, and the form's other fields are in the URL."""
    body, _ = context.uploaded_file()  # first, as a browser hears no answer while it still sends
    name = request.args.get("name", "").strip()
    check_name(name)
    if "replace" not in request.args:
        _check_unused(name)
    uploads.replace(db(), name, read_tables(body, _read_options()))
    return pages.done("The table is uploaded.", link("datasets.show", name=name))


@routes.post("/<name:name>/rows")
def append(name: str) -> Response:
    body, _ = context.uploaded_file()
    dataset = uploads.append(db(), name, partial(read_tables, body, _read_options()))
    news = f"The rows are appended. The dataset now has {dataset['rows']:,}."
    return pages.done(news, link("datasets.show", name=name))


def _check_unused(name: str) -> None:
    """The form takes the name from the file's, so a clash may be an accident."""
    with suppress(NotFoundError):
        rows = store.revision_of(db(), name).rows
        raise ConflictError(
            "dataset_exists",
            f"Dataset {name!r} has {rows:,} rows already. Choose another name, or replace them.",
        )


def _read_options() -> ReadOptions:
    return ReadOptions.from_query(pages.query(ReadOptionsSchema()))


@routes.post("/<name:name>/train")
def train(name: str) -> Response:
    form = pages.form()
    model = form.get("model", "").strip()
    check_name(model)
    spec: Document = {"dataset": name}
    spec |= {f: form[f] for f in ("algorithm", "task", "holdout", "order_by", "key") if form.get(f)}
    if targets := list(dict.fromkeys(filter(None, form.getlist("target")))):
        spec["target"] = targets if len(targets) > 1 else targets[0]
    if ignored := form.getlist("ignore"):
        spec["ignore"] = ignored
    if options := form.get("options", "").strip():
        spec["options"] = _parsed_options(options)
    submitting.train(service().queue, model, load(SpecRequestSchema(), spec))
    return pages.done("Training has begun.", link("models.show", name=model))


def _parsed_options(text: str) -> object:
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError as error:
        detail = f'The options are not JSON: {error}. Write them as in {{"effort": "best"}}.'
        raise UnparsableError("bad_json", detail) from None
