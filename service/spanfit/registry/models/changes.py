"""Which models have had a new version or an alias move lately."""

import sqlalchemy as sa

from spanfit.registry.db.database import Database
from spanfit.registry.db.schema import HistoryEntry, Model

_NEWEST = sa.select(sa.func.max(HistoryEntry.id))
_CHANGED = (
    sa.select(Model.name)
    .join(HistoryEntry)
    .where(HistoryEntry.id > sa.bindparam("mark"))
    .distinct()
)


def since(db: Database, mark: int | None) -> tuple[int, set[str]]:
    """The mark for the next call, and the models' names. A hint: a late commit can be missed."""
    newest = db.look_up(_NEWEST)[0][0] or 0
    if mark is None or mark == newest:
        return newest, set()
    return newest, {row.name for row in db.look_up(_CHANGED, mark=mark)}
