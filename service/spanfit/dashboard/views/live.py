"""Whether a model is still good: its served predictions against their outcomes, and drift."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import date, timedelta
from itertools import groupby
from operator import itemgetter

import numpy as np
from flask import render_template
from marshmallow import Schema

from spanfit.api.http.context import db
from spanfit.api.resources.monitoring import VersionQuery, measure_drift
from spanfit.api.resources.traffic import bring_up_to_date
from spanfit.dashboard import pages, wording
from spanfit.modeling.drift.shifts import FEWEST_ROWS
from spanfit.monitoring.performance import report
from spanfit.registry.db.database import Document
from spanfit.registry.db.paging import Page
from spanfit.registry.db.schema import JobState
from spanfit.registry.jobs import records
from spanfit.registry.models import aliases, versions
from spanfit.schema_fields import choice

routes = pages.PageBlueprint("live", __name__, url_prefix="/ui/models/<name:name>")
MOST_LINES = 400  # of the report, which has one for each version in each period
MOST_EVENTS = 1000
_INCIDENTS = {"rejected": "v{version} rejected", "rolled_back": "rolled back to v{version}"}
_INCIDENTS |= {"erased": "rows erased", "failed": "a job failed"}


class PerformanceViewQuery(Schema):
    by = choice("The length of a period.", ["day", "week"], load_default="day")
    metric = choice("What to plot.", list(wording.METRICS), required=True)


@routes.get("/performance")
def performance(name: str) -> str:
    by, metric = itemgetter("by", "metric")(pages.query(PerformanceViewQuery()))
    bring_up_to_date(name)
    found = report(db(), name, by, Page(MOST_LINES))
    promised = _promises(name, [line["version"] for line in found["items"]], metric)
    lines = [
        line | {"live": (line["metrics"] or {}).get(metric), "promised": promised[line["version"]]}
        for line in found["items"]
    ]
    scored = [line for line in lines if line["live"] is not None]
    periods = [pooled([*each], metric) for _, each in groupby(scored, itemgetter("period"))][::-1]
    days = 7 if by == "week" else 1
    marks = _marks(name, periods[0]["period"], days) if periods else []
    return render_template(
        "models/performance.html",
        name=name,
        by=by,
        days=days,
        metric=metric,
        lines=lines,
        is_cut=found["next"],
        periods=periods,
        marks=marks,
    )


def _promises(name: str, numbers: Sequence[int], metric: str) -> dict[int, float | None]:
    """None for a version that is gone, or that was scored on its training rows."""
    promised: dict[int, float | None] = dict.fromkeys(numbers)
    for version in versions.numbered(db(), name, numbers):
        if version["metrics"]["on"] == "holdout":
            promised[version["version"]] = version["metrics"].get(metric)
    return promised


def pooled(lines: Sequence[Document], metric: str) -> Document:
    """One period's versions, each weighed by its outcomes."""
    power = 2 if metric == "rmse" else 1

    def mean(score: str) -> float | None:
        if not (known := [line for line in lines if line[score] is not None]):
            return None
        weights = [line["outcomes"] for line in known]
        average = np.average([line[score] ** power for line in known], weights=weights)
        return float(average ** (1 / power))

    outcomes = sum(line["outcomes"] for line in lines)
    scores = {score: mean(score) for score in ("live", "promised")}
    return {"period": lines[0]["period"], "outcomes": outcomes, **scores}


def _marks(name: str, first: date, days: int) -> list[Document]:
    """For each period from `first` on that had any: its last new champion, and its incidents."""
    champions, incidents = dict[date, int](), defaultdict[date, list[str]](list)
    for event in sorted(_events(name), key=itemgetter("at")):
        if (since := (event["at"].date() - first).days) < 0:
            continue
        period = first + timedelta(since - since % days)
        if event["action"] in _INCIDENTS:
            incidents[period].append(_INCIDENTS[event["action"]].format_map(event))
        if event["action"] in ("promoted", "moved", "rolled_back"):
            champions[period] = event["version"]
    return [
        {"period": period, "champion": champions.get(period), "incidents": incidents[period]}
        for period in sorted({*champions, *incidents})
    ]


def _events(name: str) -> Iterable[Document]:
    for entry in aliases.history(db(), name, Page(MOST_EVENTS))["items"]:
        if entry["alias"] == aliases.CHAMPION or entry["action"] in _INCIDENTS:
            yield entry
    for job in records.listing(db(), Page(MOST_EVENTS), name, JobState.FAILED)["items"]:
        yield {"at": job["finished_at"], "action": "failed"}


@routes.get("/drift")
def drift(name: str) -> str:
    return render_template("models/drift.html", **_drift(name))


@routes.get("/drift-badge")
def drift_badge(name: str) -> str:
    return render_template("models/drift_badge.html", **_drift(name))


def _drift(name: str) -> Document:
    try:
        found = measure_drift(name, pages.query(VersionQuery())["version"], None)
    except pages.OBSTACLES as error:
        return {"obstacle": error.detail}
    return {"drift": found | {"is_judged": found["rows"] >= FEWEST_ROWS or found["gradual"]}}
