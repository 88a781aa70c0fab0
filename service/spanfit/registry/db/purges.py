"""Making deleted bytes leave a SQLite file and its log. On Postgres that is the operator's task."""

import sqlalchemy as sa
from sqlalchemy.orm import Session

from spanfit.registry.db.database import Database
from spanfit.registry.db.schema import Purge

_NEWEST = sa.select(sa.func.max(Purge.id))


def request(session: Session) -> None:
    """In the transaction that deletes, so that a kill only puts the purge off."""
    session.add(Purge())


def carry_out(db: Database) -> None:
    """Does nothing unless one was requested. A long reader puts it off until the next call."""
    if (newest := db.select(_NEWEST).scalar()) is None:
        return
    if db.file:
        with db.autocommit() as connection:
            # `secure_delete` would miss the copies that earlier writes left in the gaps of pages.
            connection.exec_driver_sql("VACUUM")
            if connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").one().busy:
                return
    with db.write() as session:
        session.execute(sa.delete(Purge).where(Purge.id <= newest))
