"""Versions that have learnt rows which were erased since.

Their weights, category levels, words, profiles and holdout models may all show those rows.
"""

from collections.abc import Collection, Sequence
from contextlib import suppress

import sqlalchemy as sa
from sqlalchemy.orm import Session

from spanfit.errors import NotFoundError
from spanfit.registry.db import blobs, entities, paging, purges
from spanfit.registry.db.database import Database, Document
from spanfit.registry.db.schema import Dataset, Model, Taint, Version
from spanfit.registry.models import aliases, versions


def lock_models(session: Session, dataset: str) -> Sequence[Model]:
    """Those that have a version which was trained on a dataset of that name."""
    trained = sa.select(Version.model_id).filter_by(dataset=dataset)
    query = sa.select(Model).where(Model.id.in_(trained)).order_by(Model.id)
    return session.scalars(query.with_for_update()).all()


def mark(
    session: Session, model: Model, dataset: Dataset, clean: Collection[int], *, delete: bool
) -> list[int]:
    """Returns the numbers of the versions that hold rows erased now.

    A version is spared only if it provably does not: its revision is among the `clean`, and if it
    is a refresh, the version whose hidden layers it kept is spared too.
    """
    query = sa.select(Version).filter_by(model_id=model.id, dataset=dataset.name)
    spared, marked = set[int](), []
    for version in paging.walk(session, query.order_by(Version.number)):
        is_clean = version.watermark.dataset_id == dataset.id and version.revision in clean
        if is_clean and (version.summary["mode"] == "full" or version.parent in spared):
            spared.add(version.number)
        else:
            marked.append(version.number)
            version.taint = version.taint or Taint.KEPT
        if delete and version.taint:
            version.taint = Taint.TO_DELETE
    return marked


def delete_replaced(session: Session, model: Model) -> None:
    """Those of a locked model that are to go and have no alias, once its champion is clean."""
    champion = aliases.holder(session, model)
    if champion and champion.taint:
        return
    which = Version.taint == Taint.TO_DELETE, Version.id.not_in(aliases.in_use(model))
    if session.scalar(sa.select(sa.exists().where(Version.model_id == model.id, *which))):
        blobs.remove(session, versions.remove(session, model, *which))
        purges.request(session)


def sweep(db: Database) -> None:
    """Finishes what a kill interrupted, or what an alias that was moved by hand now allows."""
    waiting = sa.select(Model.name).join(Version).where(Version.taint == Taint.TO_DELETE)
    for name in db.select(waiting.distinct()).scalars().all():
        with suppress(NotFoundError), db.write() as session:
            delete_replaced(session, entities.find(session, Model, name, lock=True))
    purges.carry_out(db)


def listing(session: Session, dataset: str) -> list[Document]:
    query = sa.select(Model.name, Version.number).join(Version).order_by(Model.name, Version.number)
    query = query.where(entities.reachable(Model.name))
    found = session.execute(query.where(Version.dataset == dataset, Version.taint.is_not(None)))
    return [{"model": model, "version": number} for model, number in found]
