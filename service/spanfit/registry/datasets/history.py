"""A dataset's revisions, and how each differs from the one before it."""

from dataclasses import dataclass
from datetime import datetime
from itertools import zip_longest

import sqlalchemy as sa

from spanfit.registry.db import entities
from spanfit.registry.db.database import Database, Document
from spanfit.registry.db.paging import Page
from spanfit.registry.db.schema import Dataset, Revision


@dataclass(frozen=True, slots=True)
class RevisionChanges:
    """An update counts as `written` and as `dropped`, which are known only within a generation."""

    number: int
    created_at: datetime
    rows: int
    is_whole: bool  # whether it began a generation
    written: int | None
    dropped: int | None
    new_columns: list[str]
    lost_columns: list[str]


def listing(db: Database, name: str, page: Page) -> Document:
    with db.read() as session:
        query = sa.select(Revision).filter_by(dataset_id=entities.find(session, Dataset, name).id)
        rows, _ = Page(page.limit + 1, page.cursor).fetch(session, query, Revision.number)
    found = [row.Revision for row in rows]
    items = [_changes(*pair) for pair in zip_longest(found, found[1:])][: page.limit]
    return {"items": items, "next": str(items[-1].number) if found[page.limit :] else None}


def _changes(revision: Revision, before: Revision | None) -> RevisionChanges:
    written = dropped = None
    if before and before.number != revision.number - 1:
        before = None
    if before and before.generation == revision.generation:
        written = revision.stop - before.stop
        dropped = before.rows + written - revision.rows
    now, then = (
        dict.fromkeys(column["name"] for column in each.column_set.columns)
        for each in (revision, before or revision)
    )
    return RevisionChanges(
        revision.number,
        revision.created_at,
        revision.rows,
        revision.generation == revision.number,
        written,
        dropped,
        new_columns=[name for name in now if name not in then],
        lost_columns=[name for name in then if name not in now],
    )
