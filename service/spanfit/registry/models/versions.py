"""Reading, tagging and deleting versions. Only publishing.py makes them."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Session

from spanfit.errors import ConflictError, NotFoundError
from spanfit.registry.db import blobs, entities, patches
from spanfit.registry.db.database import Database, Document
from spanfit.registry.db.live_schema import Canary
from spanfit.registry.db.lookups import wait_for_caches
from spanfit.registry.db.paging import Page
from spanfit.registry.db.schema import Alias, Model, Version
from spanfit.registry.models import artifacts, refs


def describe(db: Database, model: str, ref: str) -> Document:
    with db.read() as session:
        return _documents(session, model, [refs.find(session, model, ref)])[0]


def listing(db: Database, model: str, page: Page) -> Document:
    with db.read() as session:
        query = sa.select(Version.__table__)
        query = query.where(Version.model_id == entities.find(session, Model, model).id)
        rows, cursor = page.fetch(session, query, Version.number)
        return {"items": _documents(session, model, rows), "next": cursor}


def numbered(db: Database, model: str, numbers: Sequence[int]) -> list[Document]:
    """Those of them that are still there."""
    with db.read() as session:
        query = sa.select(Version).filter_by(model_id=entities.find(session, Model, model).id)
        found = session.scalars(query.where(Version.number.in_(numbers))).all()
        return _documents(session, model, found)


def weights(db: Database, version_id: int) -> bytes:
    with db.read() as session:
        if version := session.get(Version, version_id):
            return artifacts.weights(session, version)
    raise NotFoundError("version_not_found", "The version was deleted a moment ago.")


def update(db: Database, model: str, ref: str, **changes: Any) -> Document:
    """Sets `tags` or `description`."""
    with db.write() as session:
        entities.find(session, Model, model, lock=True)
        version = refs.find(session, model, ref)
        for field, value in changes.items():
            setattr(version, field, value)
        return _documents(session, model, [version])[0]


def delete(db: Database, name: str, ref: str) -> None:
    with db.write() as session:
        model = entities.find(session, Model, name, lock=True)
        version = refs.find(session, name, ref)
        if alias := session.scalar(sa.select(Alias.name).filter_by(version_id=version.id)):
            raise ConflictError(
                "version_in_use",
                f"Version {version.number} is {alias!r}. Move or delete that alias first.",
            )
        if alias := session.scalar(sa.select(Canary.alias).filter_by(version_id=version.id)):
            raise ConflictError(
                "version_in_use",
                f"Version {version.number} is the canary of {alias!r}. Set that alias without it.",
            )
        unused = remove(session, model, Version.id == version.id)
    blobs.discard(db, unused)
    wait_for_caches()


def remove(session: Session, model: Model, *which: sa.ColumnElement[bool]) -> list[int]:
    """Deletes versions of a locked model, and returns the blobs to discard."""
    query = sa.delete(Version).where(Version.model_id == model.id, *which)
    gone = session.execute(query.returning(Version.weights_id, Version.fingerprint_id))
    unused, size = patches.release(session, [blob_id for row in gone for blob_id in row])
    model.size -= size
    return unused


def _documents(session: Session, model: str, versions: Sequence[Version]) -> list[Document]:
    names = defaultdict(list)
    query = sa.select(Alias).join(Model).where(Model.name == model).order_by(Alias.name)
    for alias in session.scalars(query):
        names[alias.version_id].append(alias.name)
    return [
        {
            "model": model,
            "version": version.number,
            "aliases": names[version.id],
            "parent": version.parent,
            "dataset": {"name": version.dataset, "revision": version.revision},
            **version.summary,
            "spec": version.summary["spec"] | {"revision": version.revision},
            "holds_erased_rows": version.taint is not None,
            "gate": version.gate,
            "job": version.job,
            "bytes": version.size,
            "sha256": version.sha256,
            "description": version.description,
            "tags": version.tags,
            "created_at": version.created_at,
        }
        for version in versions
    ]
