"""Finding and locking datasets and models by name.

Every write locks the model or dataset that it concerns first, and a model before a dataset.
A request finds only what its key's prefix reaches.
"""

from collections.abc import Iterable
from typing import TypeVar

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.orm import InstrumentedAttribute, Session

from spanfit import prefixes
from spanfit.errors import NotFoundError, near_miss
from spanfit.registry.db.schema import ApiKey, Dataset, Model

Entity = TypeVar("Entity", Dataset, Model)


def find(session: Session, kind: type[Entity], name: str, *, lock: bool = False) -> Entity:
    query = sa.select(kind).where(kind.name == name)
    return _one(session, kind, name, query.with_for_update() if lock else query)


def find_shared(session: Session, kind: type[Entity], name: str) -> Entity:
    """The row as it is now, under a shared lock: none can change it until the transaction ends."""
    query = sa.select(kind).where(kind.name == name).with_for_update(read=True)
    return _one(session, kind, name, query.execution_options(populate_existing=True))


def lock_or_create(session: Session, kind: type[Entity], name: str) -> Entity:
    prefixes.check(name)
    query = sa.select(kind).where(kind.name == name).with_for_update()
    insert = sqlite.insert if session.get_bind().dialect.name == "sqlite" else postgresql.insert
    while (found := session.scalar(query)) is None:
        session.execute(insert(kind).values(name=name).on_conflict_do_nothing())
    return found


def reachable(name: InstrumentedAttribute[str], kind: str = "") -> sa.ColumnElement[bool]:
    """For lists: whether the request's prefix reaches the name, which begins with `kind`."""
    return _begins(name, kind + prefix) if (prefix := prefixes.current.get()) else sa.true()


def _begins(name: InstrumentedAttribute[str], prefix: str) -> sa.ColumnElement[bool]:
    return sa.func.substr(name, 1, len(prefix)) == prefix  # SQLite's LIKE ignores case


def _one(session: Session, kind: type[Entity], name: str, query: sa.Select[Entity]) -> Entity:
    prefixes.check(name)
    while (found := session.scalar(query)) is None:
        # The row whose lock we awaited may have been deleted, and another made under its name.
        if session.scalar(sa.select(kind.id).where(kind.name == name)) is None:
            noun = kind.__name__.lower()
            hint = near_miss(name, _neighbours(session, kind, name))
            hint = hint or f" GET /v1/{noun}s lists them."
            raise NotFoundError(f"{noun}_not_found", f"There is no {noun} named {name!r}.{hint}")
    return found


def _neighbours(session: Session, kind: type[Entity], name: str) -> Iterable[str]:
    """Names that any key which reaches `name` may learn, since callers can share one lookup."""
    ours = [each for each in session.scalars(sa.select(ApiKey.prefix)) if name.startswith(each)]
    near = _begins(kind.name, max(ours, key=len, default=""))
    return session.scalars(sa.select(kind.name).where(near, kind.name != name).limit(1000))
