"""Two versions side by side, and on the same rows."""

from flask import render_template
from marshmallow import Schema

from spanfit.api.http import context, schemas
from spanfit.api.http.context import db
from spanfit.api.http.routing import needs
from spanfit.api.resources.traffic import ComparisonQuery, bring_up_to_date
from spanfit.dashboard import pages
from spanfit.monitoring.comparison import compare
from spanfit.registry.access.keys import Scope
from spanfit.registry.db.database import Document
from spanfit.registry.db.paging import Page
from spanfit.registry.models import overview, refs, versions
from spanfit.tables.formats.grid import no_rows
from spanfit.temporary import Data

routes = pages.PageBlueprint("comparing", __name__, url_prefix="/ui/models/<name:name>/compare")
OFFERED_VERSIONS = 50


class PairQuery(Schema):
    first = schemas.name_field("A ref.", load_default=refs.LATEST)
    second = schemas.name_field("Another.", load_default=refs.LATEST)


@routes.get("")
def show(name: str) -> str:
    asked = pages.query(PairQuery())
    pair = [versions.describe(db(), name, asked[side]) for side in ("first", "second")]
    offered = [*versions.listing(db(), name, Page(OFFERED_VERSIONS))["items"], *pair]
    numbers = sorted({version["version"] for version in offered}, reverse=True)
    model = overview.describe(db(), name)
    return render_template("models/compare.html", model=model, pair=pair, numbers=numbers)


@routes.get("/captured")
def on_captured_rows(name: str) -> str:
    bring_up_to_date(name)
    try:
        return render_template("models/comparison.html", found=_compared(name, b""))
    except pages.OBSTACLES as error:
        return render_template("models/comparison.html", obstacle=error.detail)


@routes.post("")
@needs(Scope.READ)
def on_file(name: str) -> str:
    body, _ = context.uploaded_file()
    if not len(body):
        raise no_rows()
    return render_template("models/comparison.html", found=_compared(name, body))


def _compared(name: str, body: Data) -> Document:
    pair = pages.query(ComparisonQuery(only=["versions"]))["versions"].split(",")
    return compare(db(), name, pair, body, pages.read_options())
