"""Jobs, as they run."""

from flask import Blueprint, Response, render_template

from spanfit.api.http.context import db
from spanfit.api.http.routing import needs
from spanfit.api.resources.jobs import JobsQuery
from spanfit.dashboard import exchange
from spanfit.registry.access.keys import Scope
from spanfit.registry.db.schema import JobState
from spanfit.registry.jobs import records

routes = Blueprint("jobs", __name__, url_prefix="/ui/jobs")
LISTED_JOBS = 25


@routes.get("")
@needs(Scope.READ)
def index() -> str:
    filters = exchange.query(JobsQuery(only=("model", "state")))
    page = records.listing(db(), exchange.page(LISTED_JOBS), **filters)
    return render_template("jobs.html", jobs=page, states=list(JobState), **filters)


@routes.post("/<name:job>/cancel")
@needs(Scope.WRITE)
def cancel(job: str) -> Response:
    records.cancel(db(), job)
    return exchange.done("The job is cancelled.", exchange.link("jobs.index"))
