"""A model's capture: setting it, finding it, and letting its rows expire."""

from dataclasses import asdict, dataclass
from datetime import UTC, datetime, timedelta

import sqlalchemy as sa
from sqlalchemy.orm import Session

from spanfit import prefixes
from spanfit.errors import InvalidError, NotFoundError
from spanfit.registry.db import entities
from spanfit.registry.db.database import Database, Document
from spanfit.registry.db.live_schema import Capture, CaptureChunk
from spanfit.registry.db.lookups import wait_for_caches
from spanfit.registry.db.schema import ColumnSet, Dataset, Model, Revision, Version, utcnow
from spanfit.registry.jobs.schedules import interval
from spanfit.registry.models import aliases

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
MICROSECOND = timedelta(microseconds=1)
WAITING = 0  # in place of a version's number, for outcomes that have no prediction yet
_REMOVED_AT_ONCE = 16  # chunks, so that SQLite's one writer is soon free again


@dataclass(frozen=True, slots=True)
class CaptureSettings:
    id: str
    keep: str
    sample: float
    learn: bool


def microseconds(moment: datetime) -> int:
    return (moment - EPOCH) // MICROSECOND


def kept_for(capture: Capture) -> int:
    """In microseconds."""
    return interval(capture.keep, "keep") // MICROSECOND


def unexpired(capture: Capture) -> sa.ColumnElement[bool]:
    """Its chunks, less those that only wait to be removed."""
    return (CaptureChunk.capture_id == capture.id) & (CaptureChunk.last_at >= _cutoff(capture))


def _cutoff(capture: Capture) -> int:
    return microseconds(utcnow()) - kept_for(capture)


def put(db: Database, name: str, settings: CaptureSettings) -> Document:
    interval(settings.keep, "keep")
    with db.write() as session:
        model = entities.find(session, Model, name, lock=True)
        champion = aliases.holder(session, model)
        if champion and settings.id in champion.summary["targets"]:
            raise InvalidError(
                "invalid_id", f"{settings.id!r} is the target. Name a column that requests have."
            )
        if champion and settings.learn:
            prefixes.check(champion.dataset)
        ours = {capture.id_column: capture for capture in of_model(session, model)}
        for other in ours.values():
            other.is_on = False
        capture = ours.get(settings.id) or Capture(model_id=model.id, id_column=settings.id)
        capture.keep, capture.sample, capture.learn = settings.keep, settings.sample, settings.learn
        capture.is_on, capture.set_at = True, utcnow()
        session.add(capture)
        session.flush()
        document = _document(session, name, capture)
    wait_for_caches()
    return document


def describe(db: Database, name: str) -> Document:
    with db.read() as session:
        return _document(session, name, find(session, name, running=True))


def stop(db: Database, name: str) -> None:
    """The rows stay until they expire."""
    with db.write() as session:
        entities.find(session, Model, name, lock=True)
        find(session, name, running=True).is_on = False
    wait_for_caches()


def forget(db: Database, name: str) -> None:
    """Deletes the model's captures, if it has any, with their rows."""
    with db.read() as session:
        ours = [capture.id for capture in of_model(session, entities.find(session, Model, name))]
    if ours:
        _remove(db, CaptureChunk.capture_id.in_(ours))
        with db.write() as session:
            session.execute(sa.delete(Capture).where(Capture.id.in_(ours)))
        wait_for_caches()


def of_model(session: Session, model: Model) -> list[Capture]:
    """The one that is on, or was on last, comes first."""
    query = sa.select(Capture).filter_by(model_id=model.id)
    return list(session.scalars(query.order_by(Capture.is_on.desc(), Capture.set_at.desc())))


def find(session: Session, name: str, *, running: bool = False) -> Capture:
    ours = of_model(session, entities.find(session, Model, name))
    if not ours or (running and not ours[0].is_on):
        raise NotFoundError(
            "capture_not_found",
            f"Model {name!r} does not capture its requests. "
            f'PUT {{"id": "a column"}} to /v1/models/{name}/capture.',
        )
    return ours[0]


def dataset_columns(db: Database, version_id: int) -> list[str]:
    """Those that the version's dataset has now, which are all that capture stores of a request."""
    query = (
        sa.select(ColumnSet.columns)
        .join_from(Version, Dataset, Dataset.name == Version.dataset)
        .join(Revision, (Revision.dataset_id == Dataset.id) & (Revision.number == Dataset.revision))
        .join(ColumnSet, ColumnSet.id == Revision.column_set_id)
    )
    columns = db.select(query.where(Version.id == version_id)).scalar() or ()
    return [column["name"] for column in columns]


def expire(db: Database) -> None:
    with db.read() as session:
        cutoffs = {each.id: _cutoff(each) for each in session.scalars(sa.select(Capture))}
    for capture_id, cutoff in cutoffs.items():
        _remove(db, (CaptureChunk.capture_id == capture_id) & (CaptureChunk.last_at < cutoff))


def _remove(db: Database, which: sa.ColumnElement[bool]) -> None:
    ids = db.select(sa.select(CaptureChunk.id).where(which)).scalars().all()
    for start in range(0, len(ids), _REMOVED_AT_ONCE):
        batch = CaptureChunk.id.in_(ids[start : start + _REMOVED_AT_ONCE])
        with db.write() as session:
            session.connection().execute(sa.delete(CaptureChunk).where(batch))


def _document(session: Session, model: str, capture: Capture) -> Document:
    is_waiting = CaptureChunk.version == WAITING
    totals = (
        sa.func.sum(CaptureChunk.rows).filter(~is_waiting),
        sa.func.sum(CaptureChunk.rows).filter(is_waiting),
        sa.func.sum(CaptureChunk.size),
    )
    rows, waiting, size = session.execute(sa.select(*totals).where(unexpired(capture))).one()
    settings = CaptureSettings(capture.id_column, capture.keep, capture.sample, capture.learn)
    counts = {
        "rows": int(rows or 0),
        "waiting_outcomes": int(waiting or 0),
        "bytes": int(size or 0),
    }
    return {"model": model, **asdict(settings), **counts}
