"""How served answers turned out, by period and version."""

from collections import defaultdict
from datetime import date, timedelta
from typing import NamedTuple

import sqlalchemy as sa
from msgspec import to_builtins

from spanfit.modeling.evaluation.sums import Sums
from spanfit.registry.db import entities
from spanfit.registry.db.database import Database, Document
from spanfit.registry.db.live_schema import CaptureChunk
from spanfit.registry.db.paging import Page
from spanfit.registry.db.schema import Model
from spanfit.registry.live import captures, chunks
from spanfit.registry.live.captures import EPOCH, WAITING

PERIODS = ("day", "week", "version")


class _Group(NamedTuple):
    period: date | None  # its first day
    version: int


def report(db: Database, name: str, by: str, page: Page) -> Document:
    """Newest first. It adds up the sums that each chunk keeps, and so reads no row."""
    with db.read() as session:
        ours = captures.of_model(session, entities.find(session, Model, name))
        is_ours = sa.or_(sa.false(), *map(captures.unexpired, ours))
        query = sa.select(CaptureChunk.day, CaptureChunk.version).where(is_ours)
        days = defaultdict(list)
        for day, version in session.execute(
            query.where(CaptureChunk.version != WAITING).distinct()
        ):
            days[_Group(_period(day, by), version)].append(day)
        start = page.cursor or 0
        shown = sorted(days, reverse=True)[start : start + page.limit]
        shown_days = [day for group in shown for day in days[group]] or [0]
        query = query.add_columns(CaptureChunk.id, CaptureChunk.rows, CaptureChunk.sums).where(
            CaptureChunk.version.in_({group.version for group in shown}),
            CaptureChunk.day.between(min(shown_days), max(shown_days)),
        )
        parts = defaultdict(list)
        for chunk in session.execute(query):
            parts[_Group(_period(chunk.day, by), chunk.version)].append(chunk)
        any_chunk = {group.version: parts[group][0].id for group in shown}
        labels = {version: chunks.labels_of(session, id) for version, id in any_chunk.items()}
    items = []
    for group in shown:
        sums = Sums.total(Sums.load(chunk.sums) for chunk in parts[group])
        counts = {"predictions": sum(chunk.rows for chunk in parts[group]), "outcomes": sums.rows}
        metrics = to_builtins(sums.metrics(labels[group.version]))
        items.append({**group._asdict(), **counts, "metrics": metrics})
    end = start + page.limit
    return {"items": items, "next": str(end) if end < len(days) else None}


def _period(day: int, by: str) -> date | None:
    if by == "version":
        return None
    first = EPOCH.date() + timedelta(days=day)
    return first - timedelta(days=first.weekday()) if by == "week" else first
