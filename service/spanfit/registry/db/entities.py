"""Finding and locking datasets and models by name.

Every write locks the model or dataset that it concerns first, and a model before a dataset.
"""

from typing import TypeVar

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.orm import Session

from spanfit.errors import NotFoundError, near_miss
from spanfit.registry.db.schema import Dataset, Model

Entity = TypeVar("Entity", Dataset, Model)


def find(session: Session, kind: type[Entity], name: str, *, lock: bool = False) -> Entity:
    query = sa.select(kind).where(kind.name == name)
    return _one(session, kind, name, query.with_for_update() if lock else query)


def find_shared(session: Session, kind: type[Entity], name: str) -> Entity:
    """The row as it is now, under a shared lock: none can change it until the transaction ends."""
    query = sa.select(kind).where(kind.name == name).with_for_update(read=True)
    return _one(session, kind, name, query.execution_options(populate_existing=True))


def lock_or_create(session: Session, kind: type[Entity], name: str) -> Entity:
    query = sa.select(kind).where(kind.name == name).with_for_update()
    insert = sqlite.insert if session.get_bind().dialect.name == "sqlite" else postgresql.insert
    while (found := session.scalar(query)) is None:
        session.execute(insert(kind).values(name=name).on_conflict_do_nothing())
    return found


def _one(session: Session, kind: type[Entity], name: str, query: sa.Select[Entity]) -> Entity:
    while (found := session.scalar(query)) is None:
        # The row whose lock we awaited may have been deleted, and another made under its name.
        if session.scalar(sa.select(kind.id).where(kind.name == name)) is None:
            noun = kind.__name__.lower()
            others = sa.select(kind.name).where(kind.name != name).limit(1000)
            hint = near_miss(name, session.scalars(others)) or f" GET /v1/{noun}s lists them."
            raise NotFoundError(f"{noun}_not_found", f"There is no {noun} named {name!r}.{hint}")
    return found
