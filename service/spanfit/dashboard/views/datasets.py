"""Datasets: the list, their columns and revisions, and writing rows."""

from contextlib import suppress
from functools import partial

from flask import Response, render_template, request
from marshmallow import Schema

from spanfit import limits
from spanfit.api.http import context, schemas
from spanfit.api.http.context import db, service
from spanfit.api.http.routing import keeps_to_prefix
from spanfit.dashboard import pages, sample, wording
from spanfit.dashboard.pages import link
from spanfit.errors import ConflictError, NotFoundError
from spanfit.jobs import submitting
from spanfit.learning.problem import Task
from spanfit.modeling.algorithms.catalog import ALGORITHMS
from spanfit.modeling.features.selected_rows import SelectedRows
from spanfit.modeling.training.feature_selection import likely_uses
from spanfit.names import check_name
from spanfit.registry.datasets import history, store, uploads
from spanfit.registry.db.database import Document
from spanfit.registry.db.schema import Revision
from spanfit.registry.jobs import sources
from spanfit.tables.profile import profile
from spanfit.tables.reading import read_tables
from spanfit.tables.table import Table
from spanfit.temporary import Data

routes = pages.PageBlueprint("datasets", __name__, url_prefix="/ui/datasets")
LISTED_DATASETS = 25
LISTED_COLUMNS = 50
LISTED_REVISIONS = 8
PROFILED_ROWS = 50_000
PROFILED_CELLS = 2_000_000  # rows are stored whole, so every column counts


class ColumnsQuery(Schema):
    column = schemas.count_field("The first to show.", limits.COLUMNS, load_default=1)


@routes.get("")
@keeps_to_prefix
def index() -> str:
    page = store.listing(db(), pages.page(LISTED_DATASETS))
    return render_template("datasets/datasets.html", datasets=page)


@routes.get("/<name:name>")
def show(name: str) -> str:
    return render_template(
        "datasets/dataset.html",
        dataset=store.describe(db(), name),
        revisions=history.listing(db(), name, pages.page(LISTED_REVISIONS)),
        source=_source(name),
        algorithms=list(ALGORITHMS),
        tasks=list(Task),
        listed=LISTED_COLUMNS,
        **pages.query(ColumnsQuery()),
    )


def _source(name: str) -> Document | None:
    with suppress(NotFoundError):
        return sources.describe(db(), name)
    return None


@routes.get("/<name:name>/columns")
def columns(name: str) -> str:
    start = pages.query(ColumnsQuery())["column"] - 1
    revision = store.revision_of(db(), name)
    count = min(PROFILED_ROWS, PROFILED_CELLS // len(revision.column_set.columns))
    table = store.newest_rows(db(), revision, count)
    shown = Table(table.frame, table.columns[start : start + LISTED_COLUMNS], id=table.id)
    return render_template(
        "datasets/columns.html",
        profiles=profile(shown),
        uses=likely_uses(SelectedRows(shown)) if len(table) else {},
        rows=len(table),
        total=revision.rows,
    )


@routes.post("")
@keeps_to_prefix
def upload() -> Response:
    """The body is the file, as in the API, and the form's other fields are in the URL."""
    body, _ = context.uploaded_file()  # first, as a browser hears no answer while it still sends
    name = request.args.get("name", "").strip()
    check_name(name)
    with suppress(NotFoundError):
        dataset = store.describe(db(), name)
        if not _is_replaceable(name, dataset["revision"]):
            return Response(render_template("datasets/name_clash.html", dataset=dataset), 409)
    return _replace(name, body)


@routes.post("/<name:name>/replace")
def replace(name: str) -> Response:
    return _replace(name, context.uploaded_file()[0])


@routes.post("/<name:name>/sample")
def upload_sample(name: str) -> Response:
    return _replace(name, sample.table())


@routes.post("/<name:name>/rows")
def append(name: str) -> Response:
    body, _ = context.uploaded_file()
    read = partial(read_tables, body, pages.read_options())
    return _written(uploads.append(db(), name, read, context.idempotency(body)))


@routes.post("/<name:name>/id")
def set_id(name: str) -> Response:
    id = list(map(wording.from_field, dict.fromkeys(pages.form().getlist("id"))))
    uploads.set_id(db(), name, id)
    news = "The id is set." if id else "The dataset has no id."
    return pages.done(news, link("datasets.show", name=name))


@routes.post("/<name:name>/pull")
def pull(name: str) -> Response:
    submitting.pull(service().queue, name, reshape=False)
    return pages.done("The pull has begun.", link("datasets.show", name=name))


def _is_replaceable(name: str, revision: int) -> bool:
    """Only the rows that the visitor saw, and agreed to lose."""
    return not revision or request.args.get("replace") == f"{name}@{revision}"


def _replace(name: str, body: Data) -> Response:
    def check(_session: object, new: Revision, _changes: object) -> None:
        if not _is_replaceable(name, new.number - 1):
            detail = f"Meanwhile rows were written to {name!r}. Nothing has replaced them."
            raise ConflictError("dataset_changed", detail)

    tables = read_tables(body, pages.read_options())
    return _written(uploads.replace(db(), name, tables, None, context.idempotency(body), check))


def _written(dataset: Document) -> Response:
    news = f"Rows: {wording.changes(dataset['changes'])}. The dataset has {dataset['rows']:,}."
    return pages.done(news, link("datasets.show", name=dataset["name"]))
