"""Jobs, as they run."""

from flask import Response, render_template

from spanfit.api.http.context import db
from spanfit.api.http.routing import keeps_to_prefix
from spanfit.api.resources.jobs import JobsQuery
from spanfit.dashboard import pages
from spanfit.registry.db.schema import JobState
from spanfit.registry.jobs import records
from spanfit.registry.models import overview

routes = pages.PageBlueprint("jobs", __name__, url_prefix="/ui/jobs")
LISTED_JOBS = 25


@routes.get("")
@keeps_to_prefix
def index() -> str:
    filters = pages.query(JobsQuery(only=("model", "state")))
    page = records.listing(db(), pages.page(LISTED_JOBS), **filters)
    orphans = overview.orphans(db(), page["items"])
    return render_template(
        "jobs.html", jobs=page, orphans=orphans, states=list(JobState), **filters
    )


@routes.post("/<name:job>/cancel")
@keeps_to_prefix
def cancel(job: str) -> Response:
    records.cancel(db(), job)
    return pages.done("The job is cancelled.", pages.link("jobs.index"))
