"""The list of models, and a model's page."""

from contextlib import suppress
from operator import itemgetter

from flask import render_template, request
from marshmallow import Schema

from spanfit.api.http import schemas
from spanfit.api.http.context import db
from spanfit.api.http.routing import keeps_to_prefix
from spanfit.dashboard import pages, sample, wording
from spanfit.errors import NotFoundError
from spanfit.registry.datasets import store
from spanfit.registry.db.database import Document
from spanfit.registry.db.paging import Page
from spanfit.registry.db.schema import UNFINISHED
from spanfit.registry.jobs import records, schedules
from spanfit.registry.live import captures
from spanfit.registry.models import aliases, catalog, overview, versions

routes = pages.PageBlueprint("models", __name__)
LISTED_MODELS = 25
CHARTED_VERSIONS = 100
LISTED_VERSIONS = 10
LISTED_EVENTS = 8
LISTED_JOBS = 2  # in each state


class SearchQuery(Schema):
    q = schemas.text_field("Part of a name.")


@routes.get("/")
@keeps_to_prefix
def index() -> str:
    search = pages.query(SearchQuery()).get("q", "").strip()
    models = overview.listing(db(), pages.page(LISTED_MODELS), search)
    if models["total"] or search:
        return render_template("models/models.html", models=models, search=search)
    newest = store.listing(db(), Page(1))["items"]
    url = pages.service_url()
    return render_template(
        "models/welcome.html", datasets=newest, service_url=url, sample=sample.NAME
    )


@routes.get("/ui/models/<name:name>")
def show(name: str) -> str:
    model = overview.describe(db(), name)
    charted = versions.listing(db(), name, pages.page(CHARTED_VERSIONS))["items"]
    listed = charted[:LISTED_VERSIONS]
    older = listed[-1]["version"] if len(charted) > len(listed) else None
    metrics = wording.metrics_of((model["champion"] or charted[0])["metrics"]) if charted else []
    asked = request.args.get("metric")
    return render_template(
        "models/model.html",
        model=model,
        schedule=model["plan"] and schedules.describe(db(), name),
        capture=_capture(name) if model["captures"] else None,
        canary=catalog.describe(db(), name)["canaries"].get(aliases.CHAMPION),
        charted=charted,
        metrics=metrics,
        metric=asked if asked in metrics else next(iter(metrics), None),
        versions={"items": listed, "next": older},
        history=aliases.history(db(), name, pages.page(LISTED_EVENTS, "history")),
        jobs=_unfinished_jobs(name) if model["unfinished_jobs"] else [],
    )


def _capture(name: str) -> Document | None:
    with suppress(NotFoundError):  # it was stopped a moment ago
        return captures.describe(db(), name)
    return None


def _unfinished_jobs(name: str) -> list[Document]:
    """Queued ones are read first, so that a job that starts meanwhile is not missed."""
    listings = (records.listing(db(), Page(LISTED_JOBS), name, state) for state in UNFINISHED)
    by_id = {job["id"]: job for page in listings for job in page["items"]}
    return sorted(by_id.values(), key=itemgetter("created_at"))
