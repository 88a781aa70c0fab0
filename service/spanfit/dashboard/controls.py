"""A model's buttons and settings. Each that moves the champion names the one that it saw."""

from typing import Any

from flask import Response
from marshmallow import Schema

from spanfit.api.http.context import actor, db, service
from spanfit.api.http.routing import load
from spanfit.api.resources.schedules import PlanSchema
from spanfit.dashboard import pages
from spanfit.jobs import submitting
from spanfit.registry.jobs import schedules
from spanfit.registry.models import aliases, overview
from spanfit.schema_fields import whole

routes = pages.PageBlueprint("controls", __name__, url_prefix="/ui/models/<name:name>")


class SeenQuery(Schema):
    version = whole("The version that the button named.", 1, strict=False)
    champion = whole("The champion that the page showed, or 0.", 0, strict=False)


@routes.post("/retrain")
def retrain(name: str) -> Response:
    submitting.retrain(service().queue, name, {}, pages.idempotency())
    return _done(name, "Retraining on the newest rows.")


@routes.post("/versions/<name:ref>/promote")
def promote(name: str, ref: str) -> Response:
    seen = pages.query(SeenQuery()).get("champion")
    move = aliases.assign(db(), name, aliases.CHAMPION, ref, actor(), expected=seen)
    return _done(name, f"Version {move['version']} is now the champion.")


@routes.post("/rollback")
def roll_back(name: str) -> Response:
    move = aliases.roll_back(db(), name, actor(), pages.query(SeenQuery()).get("version"))
    return _done(name, f"Version {move['version']} is the champion again.")


@routes.post("/schedule")
def schedule(name: str) -> Response:
    unset = {"every": None, "cron": None, "timezone": "UTC"}
    _change_plan(name, **unset | pages.filled(pages.form(), *unset))
    return _done(name, "The schedule is set.")


@routes.post("/unschedule")
def unschedule(name: str) -> Response:
    schedules.delete(db(), name)
    return _done(name, "The schedule is removed.")


@routes.post("/pause")
def pause(name: str) -> Response:
    _change_plan(name, paused=True)
    return _done(name, "The schedule is paused.")


@routes.post("/resume")
def resume(name: str) -> Response:
    _change_plan(name, paused=False)
    return _done(name, "The schedule is running.")


def _change_plan(name: str, **changes: Any) -> None:
    plan = overview.describe(db(), name)["plan"] or {}
    schedules.put(db(), name, load(PlanSchema(), plan | changes))


def _done(name: str, news: str) -> Response:
    return pages.done(news, pages.link("models.show", name=name))
