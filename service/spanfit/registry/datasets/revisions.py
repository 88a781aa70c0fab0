"""Finding and describing the revisions of a dataset."""

import sqlalchemy as sa
from sqlalchemy.orm import Session

from spanfit import prefixes
from spanfit.errors import DamagedError, NotFoundError
from spanfit.names import check_name
from spanfit.registry.db import entities
from spanfit.registry.db.database import Document
from spanfit.registry.db.schema import Dataset, Revision

_NEWEST = (
    sa.select(Revision)
    .join(Dataset, (Revision.dataset_id == Dataset.id) & (Revision.number == Dataset.revision))
    .where(Dataset.name == sa.bindparam("name"))
)


def by_name(session: Session, dataset: str, number: int | None = None) -> Revision:
    return find(session, entities.find(session, Dataset, dataset), number)


def newest(session: Session, dataset: str) -> Revision:
    """In one query, since every write begins with it."""
    prefixes.check(dataset)
    return session.scalar(_NEWEST, {"name": dataset}) or by_name(session, dataset)


def find(session: Session, dataset: Dataset, number: int | None = None) -> Revision:
    """The newest revision, unless `number` names another."""
    number = number or dataset.revision
    revision = None
    if number <= dataset.revision:
        revision = session.scalar(
            sa.select(Revision).where(Revision.dataset_id == dataset.id, Revision.number == number)
        )
    if revision is None:
        lack = f"no revision {number}. Its newest is {dataset.revision}"
        if not dataset.revision:
            lack = f"no rows yet. POST /v1/datasets/{dataset.name}/sync pulls them"
        raise NotFoundError("revision_not_found", f"Dataset {dataset.name!r} has {lack}.")
    return revision


def describe(revision: Revision) -> Document:
    columns = zip(revision.column_set.columns, revision.missing, strict=True)
    return {
        "name": revision.dataset.name,
        "revision": revision.number,
        "rows": revision.rows,
        "bytes": revision.size,
        "id": revision.dataset.id_columns or None,
        "columns": [
            {"name": column["name"], "type": column["type"], "missing": missing}
            for column, missing in columns
        ],
        "warnings": revision.warnings,
        "keep_revisions": revision.dataset.keep_revisions,
        "keep_rows": revision.dataset.keep_rows,
        "created_at": revision.created_at,
    }


def damaged(revision: Revision) -> DamagedError:
    return DamagedError(
        "dataset_damaged",
        f"Revision {revision.number} of dataset {revision.dataset.name!r} is damaged: some of "
        "its rows do not match their checksum. Upload the table again, or restore a backup.",
    )


def pin(session: Session, dataset: str, number: int | None = None) -> Revision:
    """A revision that cannot be deleted before this transaction ends."""
    check_name(dataset)
    return find(session, entities.find_shared(session, Dataset, dataset), number)


def ends_after(session: Session, revision: Revision, position: int) -> dict[int, int]:
    """Where its generation's writes ended, up to its own, each with the revision that it made."""
    later = sa.select(Revision.stop, sa.func.min(Revision.number)).where(
        Revision.dataset_id == revision.dataset_id,
        Revision.generation == revision.generation,
        Revision.stop.between(position + 1, revision.stop),
    )
    return dict(session.execute(later.group_by(Revision.stop).order_by(Revision.stop)).all())
