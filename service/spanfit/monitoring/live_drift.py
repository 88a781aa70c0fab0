"""Drift on captured requests, and `model.degraded` once their outcomes show it."""

from collections.abc import Sequence

from msgspec import to_builtins

from spanfit.errors import DamagedError
from spanfit.modeling.artifact.version import TrainedVersion
from spanfit.modeling.drift.report import drift
from spanfit.monitoring.stored import load
from spanfit.registry.db import entities
from spanfit.registry.db.database import Database, Document
from spanfit.registry.db.live_schema import Capture
from spanfit.registry.db.schema import Model
from spanfit.registry.live import captures, reading
from spanfit.registry.live.captures import microseconds
from spanfit.registry.live.chunks import CapturedRows
from spanfit.registry.models import aliases, artifacts
from spanfit.registry.webhooks import subscriptions
from spanfit.registry.webhooks.subscriptions import Event
from spanfit.tables.table import Column, ColumnType, Table

REQUESTS, OUTCOMES = 5000, 1000  # the newest, which are judged
MOST_OUTCOMES = 20_000  # if more than OUTCOMES came at once
JUDGED_EVERY = 50  # outcomes
RECOVERY = 500  # outcomes in a row that look sound end an episode


def report(db: Database, name: str, ref: str, *, required: bool) -> Document | None:
    """On what was predicted or labelled since the version was made.

    Unless it is `required`, None if capture is off or has no such row.
    """
    with db.read() as session:
        ours = captures.of_model(session, entities.find(session, Model, name))
        if not (required or (ours and ours[0].is_on)):
            return None
        capture = captures.find(session, name)
    version, trained = load(db, name, ref)
    with db.read() as session:
        since = microseconds(version.created_at)
        parts = reading.newest(session, capture, REQUESTS, since=since)
        parts += reading.newest(session, capture, OUTCOMES, labelled=True, since=since)
    parts = readable(parts, capture, trained)
    if not (required or parts):
        return None
    return {"model": name, **_drift(trained, capture, parts)}


def readable(
    parts: Sequence[CapturedRows], capture: Capture, version: TrainedVersion
) -> list[CapturedRows]:
    """Those with the features that the version needs, which another version may not have."""
    needed = version.summary.required
    return [p for p in parts if len(reading.cells_of(p, capture.id_column, needed)) == len(needed)]


def table_for(version: TrainedVersion, capture: Capture, parts: Sequence[CapturedRows]) -> Table:
    """With every column that the version knows its rows by."""
    columns = {column.name: column for column in version.predictor.labelled_columns}
    for name in filter(None, [*version.fingerprint.hashed, version.spec.key]):
        columns.setdefault(name, Column(name, ColumnType.TEXT))
    return reading.table_of(parts, capture.id_column, list(columns.values()))


def _drift(version: TrainedVersion, capture: Capture, parts: Sequence[CapturedRows]) -> Document:
    found = drift(version, table_for(version, capture, parts), all_new=True)
    return {"version": version.number, "on": "captured", "revision": None, **to_builtins(found)}


def watch(db: Database, capture_id: int) -> None:
    """Judges the champion on the newest outcomes, if enough are new and a webhook wants to know."""
    with db.read() as session:
        capture = session.get(Capture, capture_id)
        if capture is None or capture.unjudged < JUDGED_EVERY:
            return
        model = session.get_one(Model, capture.model_id)
        champion = aliases.holder(session, model)
        if not (champion and subscriptions.subscribers(session, Event.MODEL_DEGRADED, model.name)):
            return
        try:
            trained = TrainedVersion.load(artifacts.load(session, champion))
        except DamagedError:  # no reason to refuse the outcomes
            return
        count = min(max(capture.unjudged, OUTCOMES), MOST_OUTCOMES)
        since = microseconds(champion.created_at)
        parts = reading.newest(session, capture, count, labelled=True, since=since)
    found = _drift(trained, capture, readable(parts, capture, trained))
    if found["rows"] < JUDGED_EVERY:
        return
    with db.write() as session:
        now = session.get(Capture, capture_id, with_for_update=True)
        if now is None or now.unjudged < capture.unjudged:  # another process has judged them
            return
        now.unjudged -= capture.unjudged
        if found["degraded"]:
            if now.recovered is None:
                subscriptions.emit(session, Event.MODEL_DEGRADED, model.name, found)
            now.recovered = 0
        elif now.recovered is not None:
            recovered = now.recovered + capture.unjudged
            now.recovered = recovered if recovered < RECOVERY else None
