"""A model's buttons and settings. Each that moves the champion names the one that it saw."""

from collections.abc import Sequence
from typing import Any

from flask import Response
from marshmallow import Schema, validate

from spanfit.api.http import context
from spanfit.api.http.context import actor, db, service
from spanfit.api.http.routing import load
from spanfit.api.resources.schedules import PlanSchema
from spanfit.api.resources.traffic import CaptureSettingsSchema
from spanfit.dashboard import pages
from spanfit.dashboard.wording import changes, from_field
from spanfit.jobs import submitting
from spanfit.modeling.spec import RetrainSchema
from spanfit.monitoring import traffic
from spanfit.registry.jobs import schedules
from spanfit.registry.live import captures
from spanfit.registry.models import aliases, overview
from spanfit.schema_fields import real, whole

routes = pages.PageBlueprint("controls", __name__, url_prefix="/ui/models/<name:name>")


class SeenQuery(Schema):
    version = whole("The version that the button named.", 1, strict=False)
    champion = whole("The champion that the page showed, or 0.", 0, strict=False)


class CanaryForm(Schema):
    version = whole("The version on trial.", 1, strict=False, required=True)
    percent = real("Of the requests.", validate.Range(0, 100), required=True)


@routes.post("/retrain")
def retrain(name: str) -> Response:
    asked = pages.query(RetrainSchema(only=["let_in"]))
    submitting.retrain(service().queue, name, asked, pages.idempotency())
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


@routes.post("/canary")
def set_canary(name: str) -> Response:
    form = load(CanaryForm(), pages.filled(pages.form(), "version", "percent"))
    _keep_champion(name, aliases.Split(form["version"], form["percent"] / 100))
    return _done(name, f"Version {form['version']} answers {form['percent']:g}% of the requests.")


@routes.post("/canary/end")
def end_canary(name: str) -> Response:
    _keep_champion(name, None)
    return _done(name, "The champion answers every request.")


@routes.post("/capture")
def start_capture(name: str) -> Response:
    form = pages.form()
    asked = pages.filled(form, "keep", "sample")
    asked |= {"id": from_field(form.get("id", "").strip()), "learn": "learn" in form}
    captures.put(db(), name, captures.CaptureSettings(**load(CaptureSettingsSchema(), asked)))
    return _done(name, "Requests are captured.")


@routes.post("/capture/stop")
def stop_capture(name: str) -> Response:
    captures.stop(db(), name)
    return _done(name, "Capture has stopped. Its rows stay until they expire.")


@routes.post("/outcomes")
def post_outcomes(name: str) -> Response:
    body, _ = context.uploaded_file()
    settle = service().versions.captured.settle
    joined = traffic.receive(db(), name, body, pages.read_options(), settle)
    counts = changes({count: joined[count] for count in ("matched", "unmatched", "learnt")})
    return _done(name, f"Outcomes: {counts}.", joined["warnings"])


def _keep_champion(name: str, canary: aliases.Split | None) -> None:
    seen = pages.query(SeenQuery()).get("champion", 0)
    aliases.assign(db(), name, aliases.CHAMPION, str(seen), actor(), None, canary, seen)


def _change_plan(name: str, **fields: Any) -> None:
    plan = overview.describe(db(), name)["plan"] or {}
    schedules.put(db(), name, load(PlanSchema(), plan | fields))


def _done(name: str, news: str, warnings: Sequence[str] = ()) -> Response:
    return pages.done(news, pages.link("models.show", name=name), warnings)
