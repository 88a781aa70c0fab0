"""Moving aliases and their canaries, rolling the champion back, and the history of it all."""

from typing import NamedTuple

import sqlalchemy as sa
from sqlalchemy.orm import Session

from spanfit import prefixes
from spanfit.errors import ConflictError, InvalidError, NotFoundError
from spanfit.modeling.artifact.version import summary_of
from spanfit.modeling.gate.interface import changed_target
from spanfit.registry.db import entities
from spanfit.registry.db.database import Database, Document
from spanfit.registry.db.live_schema import Canary, Capture
from spanfit.registry.db.lookups import wait_for_caches
from spanfit.registry.db.paging import Page
from spanfit.registry.db.schema import (
    Alias,
    ChampionStackEntry,
    HistoryEntry,
    Model,
    Schedule,
    Version,
)
from spanfit.registry.models import artifacts, refs, watermarks
from spanfit.registry.webhooks import subscriptions

CHAMPION = "champion"
IS_CHAMPION = sa.and_(Alias.model_id == Model.id, Alias.name == CHAMPION)
_ENTRY_FIELDS = ("at", "action", "alias", "version", "previous", "actor", "reason")


class Split(NamedTuple):
    """A canary's version, and its share of the alias's requests."""

    version: int
    share: float


def in_use(model: Model) -> sa.CompoundSelect[int]:
    """The row ids of the versions that answer under an alias."""
    aliased = sa.select(Alias.version_id).filter_by(model_id=model.id)
    return aliased.union(sa.select(Canary.version_id).filter_by(model_id=model.id))


def holder(session: Session, model: Model, alias: str = CHAMPION) -> Version | None:
    query = sa.select(Version).join(Alias).where(Alias.model_id == model.id, Alias.name == alias)
    return session.scalar(query)


def assign(
    db: Database,
    name: str,
    alias: str,
    ref: str,
    actor: str,
    reason: str | None = None,
    canary: Split | None = None,
    expected: int | None = None,
) -> Document:
    """Without `canary`, it ends the one that the alias has.

    `expected` is the number of the version that the caller takes to hold the alias, or 0 for none.
    """
    if alias == refs.LATEST or alias.isdigit():
        raise InvalidError(
            "reserved_alias", f"{alias!r} already means a version. Choose a name such as 'staging'."
        )
    with db.write() as session:
        model = entities.find(session, Model, name, lock=True)
        version = refs.find(session, name, ref)
        held = holder(session, model, alias)
        if held is not version and expected not in (None, held.number if held else 0):
            now = f"version {held.number}" if held else "no version"
            raise ConflictError("alias_moved", f"Meanwhile {alias!r} has moved to {now}.")
        _check_sound(session, version)
        move = move_alias(session, model, alias, version, "moved", actor, reason or "Set by hand.")
        _set_canary(session, model, alias, version, canary, actor)
    wait_for_caches()
    return move | {"canary": canary and canary._asdict()}


def _set_canary(
    session: Session, model: Model, alias: str, held: Version, split: Split | None, actor: str
) -> None:
    old = session.get(Canary, (model.id, alias))
    if split is None:
        if old is None:
            return
        session.delete(old)
        reason = f"The canary of version {session.get_one(Version, old.version_id).number} ended."
    else:
        version = refs.find(session, model.name, str(split.version))
        _check_canary(session, held, version)
        if old and (old.version_id, old.share) == (version.id, split.share):
            return
        session.merge(
            Canary(model_id=model.id, alias=alias, version_id=version.id, share=split.share)
        )
        reason = f"Version {version.number} answers {100 * split.share:g}% as a canary."
    entry = HistoryEntry(model_id=model.id, action="canary", alias=alias, version=held.number)
    entry.actor, entry.reason = actor, reason
    session.add(entry)


def _check_canary(session: Session, held: Version, canary: Version) -> None:
    if canary is held:
        raise InvalidError(
            "invalid_canary", f"Version {held.number} holds the alias. Name another as its canary."
        )
    if change := changed_target(summary_of(canary.summary), summary_of(held.summary)):
        raise InvalidError(
            "invalid_canary",
            f"Version {canary.number} cannot answer the callers of version {held.number}: "
            f"{change}.",
        )
    _check_sound(session, canary)


def remove(db: Database, name: str, alias: str, actor: str) -> None:
    with db.write() as session:
        model = entities.find(session, Model, name, lock=True)
        if holder(session, model, alias) is None:
            raise NotFoundError("alias_not_found", f"Model {name!r} has no alias {alias!r}.")
        move_alias(session, model, alias, None, "removed", actor, "Removed by hand.")
    wait_for_caches()


def roll_back(db: Database, name: str, actor: str, expected: int | None = None) -> Document:
    """`expected` is the number of the version that the caller means to restore."""
    with db.write() as session:
        model = entities.find(session, Model, name, lock=True)
        version = previous_champion(session, model)
        if version is None and session.get(Canary, (model.id, CHAMPION)) is not None:
            version = holder(session, model)  # only the canary is left to undo
        if version is None:
            raise ConflictError(
                "nothing_to_roll_back", f"Model {name!r} has no earlier champion to return to."
            )
        if expected not in (None, version.number):
            raise ConflictError(
                "rollback_target_differs",
                f"A rollback of {name!r} would now restore version {version.number}, not "
                f"{expected}. Check its history, or point `champion` at the version yourself.",
            )
        _check_sound(session, version)
        reason = "Ended the canary."
        if version is not holder(session, model):
            reason = "Returned to the champion before."
            last = sa.select(sa.func.max(ChampionStackEntry.id)).filter_by(version_id=version.id)
            stack = sa.delete(ChampionStackEntry).filter_by(model_id=model.id)
            session.execute(stack.where(ChampionStackEntry.id >= session.scalars(last).one()))
        move = move_alias(session, model, CHAMPION, version, "rolled_back", actor, reason)
        _set_canary(session, model, CHAMPION, version, None, actor)
    wait_for_caches()
    return move


def _check_sound(session: Session, version: Version) -> None:
    if not artifacts.can_predict(session, version):
        raise ConflictError(
            "version_damaged",
            f"Version {version.number} is damaged: its weights do not match their checksum. "
            "Point the alias at another version, or train again.",
        )


def previous_champion(session: Session, model: Model) -> Version | None:
    """The version that a rollback would restore."""
    champion = sa.select(Alias.version_id).filter_by(model_id=model.id, name=CHAMPION)
    stack = sa.select(Version).join(ChampionStackEntry).order_by(ChampionStackEntry.id.desc())
    earlier = stack.where(ChampionStackEntry.model_id == model.id, Version.id.not_in(champion))
    return session.scalar(earlier.limit(1))


def move_alias(
    session: Session,
    model: Model,
    alias: str,
    version: Version | None,
    action: str,
    actor: str,
    reason: str,
) -> Document:
    """Points the alias of a locked model at `version`, or removes it, and records that."""
    if version and alias == CHAMPION and prefixes.current.get() and _acts_alone(session, model):
        prefixes.check(version.dataset)
    previous = holder(session, model, alias)
    move = {
        "alias": alias,
        "version": version and version.number,
        "previous": previous and previous.number,
        "actor": actor,
        "reason": reason,
    }
    if version is not previous:
        session.execute(sa.delete(Alias).filter_by(model_id=model.id, name=alias))
        if version:
            session.add(Alias(model_id=model.id, name=alias, version_id=version.id))
        if version and alias == CHAMPION:
            session.add(ChampionStackEntry(model_id=model.id, version_id=version.id))
            watermarks.raise_to(session, model, version.watermark)
        session.add(HistoryEntry(model_id=model.id, action=action, **move))
        subscriptions.emit(session, subscriptions.Event.ALIAS_MOVED, model.name, move)
    return {"model": model.name, **move}


def _acts_alone(session: Session, model: Model) -> bool:
    """Whether it trains on its champion's dataset, or adds to it, outside any request."""
    learns = sa.exists().where(Capture.model_id == model.id, Capture.learn)
    return bool(session.get(Schedule, model.id) or session.scalar(sa.select(learns)))


def history(db: Database, name: str, page: Page) -> Document:
    with db.read() as session:
        model = entities.find(session, Model, name)
        query = sa.select(*(getattr(HistoryEntry, field) for field in _ENTRY_FIELDS))
        query = query.where(HistoryEntry.model_id == model.id)
        rows, cursor = page.fetch(session, query, HistoryEntry.id)
    return {"items": [dict(zip(_ENTRY_FIELDS, row, strict=False)) for row in rows], "next": cursor}


def changed_since(db: Database, mark: int | None) -> tuple[int, set[str]]:
    """The next mark, and the models with newer history. A hint: a late commit can be missed."""
    newest = db.look_up(sa.select(sa.func.max(HistoryEntry.id)))[0][0] or 0
    if mark is None or mark == newest:
        return newest, set()
    changed = sa.select(Model.name).join(HistoryEntry).where(HistoryEntry.id > mark).distinct()
    return newest, {row.name for row in db.look_up(changed)}
