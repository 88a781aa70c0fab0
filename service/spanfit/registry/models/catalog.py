"""Listing, describing, changing and deleting models."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Session

from spanfit.registry.db import blobs, entities
from spanfit.registry.db.database import Database, Document
from spanfit.registry.db.live_schema import Canary
from spanfit.registry.db.lookups import wait_for_caches
from spanfit.registry.db.paging import Page
from spanfit.registry.db.schema import Alias, Dataset, Job, JobState, Model, Version, utcnow
from spanfit.registry.jobs import records
from spanfit.registry.models import retention, versions
from spanfit.registry.models.aliases import CHAMPION


def describe(db: Database, name: str) -> Document:
    with db.read() as session:
        return _documents(session, [entities.find(session, Model, name)])[0]


def listing(db: Database, page: Page, tag: str | None = None) -> Document:
    with db.read() as session:
        query = sa.select(*(column for column in Model.__table__.c if column.key != "watermark"))
        query = query.where(entities.reachable(Model.name))
        if tag is not None:
            tagged = session.execute(sa.select(Model.id, Model.tags))
            query = query.where(Model.id.in_([row.id for row in tagged if _has(row.tags, tag)]))
        rows, cursor = page.fetch(session, query, Model.id)
        return {"items": _documents(session, rows), "next": cursor}


def update(db: Database, name: str, **changes: Any) -> Document:
    """Sets `description`, `tags` or `keep_versions`, which applies at once."""
    with db.write() as session:
        model = entities.find(session, Model, name, lock=True)
        for field, value in changes.items():
            setattr(model, field, value)
        unused = retention.apply(session, model, utcnow())
        document = _documents(session, [model])[0]
    blobs.discard(db, unused)
    wait_for_caches()
    return document


def delete(db: Database, name: str) -> None:
    with db.write() as session:
        model = entities.find(session, Model, name, lock=True)
        records.finish(session, JobState.CANCELLED, Job.model == name)
        session.execute(sa.delete(Alias).filter_by(model_id=model.id))
        unused = versions.remove(session, model)
        session.delete(model)
    blobs.discard(db, unused)
    wait_for_caches()


def _has(tags: dict[str, str], tag: str) -> bool:
    """`tag` is a key, or `key=value`."""
    return any(tag in (key, f"{key}={value}") for key, value in tags.items())


def _documents(session: Session, models: Sequence[Model]) -> list[Document]:
    query = (
        sa.select(Alias.model_id, Alias.name, Version.number, Dataset.updated_at)
        .join(Version, Alias.version_id == Version.id)
        .outerjoin(Dataset, Dataset.name == Version.dataset)
        .where(Alias.model_id.in_([model.id for model in models]))
    )
    aliases: dict[int, dict[str, int]] = defaultdict(dict)
    last_data_at = {}
    for model_id, alias, number, updated_at in session.execute(query):
        aliases[model_id][alias] = number
        if alias == CHAMPION:
            last_data_at[model_id] = updated_at
    canaries: dict[int, Document] = defaultdict(dict)
    splits = sa.select(Canary, Version.number).join(Version, Canary.version_id == Version.id)
    for canary, number in session.execute(splits.where(Canary.model_id.in_([*aliases]))):
        canaries[canary.model_id][canary.alias] = {"version": number, "share": canary.share}
    return [
        {
            "name": model.name,
            "aliases": aliases[model.id],
            "canaries": canaries[model.id],
            "description": model.description,
            "tags": model.tags,
            "bytes": model.size,
            "last_data_at": last_data_at.get(model.id),
            "keep_versions": model.keep_versions,
            "created_at": model.created_at,
        }
        for model in models
    ]
