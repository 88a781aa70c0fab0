"""From a ref, which is a version number, an alias or `latest`, to a version."""

from contextlib import suppress
from typing import Any, NamedTuple

import sqlalchemy as sa
from sqlalchemy.orm import Session, aliased

from spanfit.errors import NotFoundError, UnavailableError, near_miss
from spanfit.registry.db import entities
from spanfit.registry.db.database import Database
from spanfit.registry.db.live_schema import Canary, Capture
from spanfit.registry.db.schema import Alias, Model, Version

LATEST = "latest"

# Built once, because predictions run them many times a second.
_FOUND = sa.select(
    *(Version.id, Version.number),
    *(Capture.id.label("capture_id"), Capture.id_column, Capture.sample),
)
_IS_CAPTURED = sa.and_(Capture.model_id == Version.model_id, Capture.is_on)
_ON_TRIAL = aliased(Version)
_OF_MODEL = (
    _FOUND.add_columns(sa.null().label("share"))
    .outerjoin_from(Version, Capture, _IS_CAPTURED)
    .where(
        Version.model_id
        == sa.select(Model.id).filter_by(name=sa.bindparam("model")).scalar_subquery()
    )
)
_BY_NUMBER = _OF_MODEL.where(Version.number == sa.bindparam("ref"))
_NEWEST = _OF_MODEL.order_by(Version.number.desc()).limit(1)
_BY_ALIAS = (
    _FOUND.add_columns(
        Canary.share, _ON_TRIAL.id.label("canary_id"), _ON_TRIAL.number.label("canary_number")
    )
    .join_from(Model, Alias)
    .join(Version, Alias.version_id == Version.id)
    .outerjoin(Capture, _IS_CAPTURED)
    .outerjoin(Canary, sa.and_(Canary.model_id == Model.id, Canary.alias == Alias.name))
    .outerjoin(_ON_TRIAL, Canary.version_id == _ON_TRIAL.id)
    .where(Model.name == sa.bindparam("model"), Alias.name == sa.bindparam("ref"))
)


class CaptureRule(NamedTuple):
    capture_id: int
    id_column: str
    sample: float


class ServedVersion(NamedTuple):
    model: str
    row_id: int  # never used again, unlike a deleted model's name and numbers
    number: int
    capture: CaptureRule | None = None


class Route(NamedTuple):
    version: ServedVersion
    canary: ServedVersion | None = None
    share: float = 0.0  # the canary's


def resolve(db: Database, model: str, ref: str) -> tuple[int, int]:
    """The version's row id, which is never used again, and its number."""
    found = _look_up(db, model, ref)
    return found.id, found.number


def route(db: Database, model: str, ref: str) -> Route:
    """All that serving needs to know, in one lookup."""
    found = _look_up(db, model, ref)
    capture = found.capture_id and CaptureRule(found.capture_id, found.id_column, found.sample)
    version = ServedVersion(model, found.id, found.number, capture)
    if not found.share:
        return Route(version)
    canary = ServedVersion(model, found.canary_id, found.canary_number, capture)
    return Route(version, canary, found.share)


def _look_up(db: Database, model: str, ref: str) -> Any:
    query, values = _query(model, ref)
    if rows := db.look_up(query, **values):
        return rows[0]
    hint = ""
    with suppress(UnavailableError), db.read() as session:  # it is gone, with or without a hint
        hint = _hint(session, model, ref)
    raise _not_found(model, ref, hint)


def find(session: Session, model: str, ref: str) -> Version:
    if found := session.connection().execute(*_query(model, ref)).first():
        return session.get_one(Version, found.id)
    raise _not_found(model, ref, _hint(session, model, ref))


def _query(model: str, ref: str) -> tuple[sa.Executable, dict[str, object]]:
    is_number = ref.isascii() and ref.isdigit() and len(ref) < 19  # longer overflows a BIGINT
    query = _BY_NUMBER if is_number else _NEWEST if ref == LATEST else _BY_ALIAS
    return query, {"model": model, "ref": int(ref) if is_number else ref}


def _hint(session: Session, model: str, ref: str) -> str:
    """Raises if the model itself is missing."""
    owner = entities.find(session, Model, model)
    if owner.last_number == 0:
        return f" It has no version yet: see GET /v1/jobs?model={model}."
    hint = near_miss(ref, session.scalars(sa.select(Alias.name).filter_by(model_id=owner.id)))
    return hint or f" GET /v1/models/{model}/versions lists those that it has."


def _not_found(model: str, ref: str, hint: str) -> NotFoundError:
    return NotFoundError("version_not_found", f"Model {model!r} has no version {ref!r}.{hint}")
