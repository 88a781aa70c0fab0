"""One at a time may change a capture's chunks, on any node. New chunks need no turn.

It is not a write transaction, so that SQLite's one writer stays free while outcomes are joined.
"""

import fcntl
import os
import threading
from collections.abc import Collection, Iterator
from contextlib import contextmanager

import sqlalchemy as sa
from sqlalchemy.orm import Session

from spanfit.errors import ConflictError, UnavailableError
from spanfit.registry.db.database import Database
from spanfit.registry.db.live_schema import Capture

_WAIT_SECONDS = 50
_LOCK_CLASS = 0x5FA1  # keeps these advisory locks apart from any others
_TIMEOUTS = sa.text(
    "SELECT set_config('idle_in_transaction_session_timeout', '120s', true), "
    f"set_config('lock_timeout', '{_WAIT_SECONDS}s', true)"
)
_in_this_process = threading.Lock()  # so that those who wait hold no connection


@contextmanager
def held(db: Database, capture_ids: Collection[int]) -> Iterator[None]:
    if not capture_ids:
        yield
        return
    if not _in_this_process.acquire(timeout=_WAIT_SECONDS):
        raise UnavailableError("database_busy", "Other outcomes are being joined. Try again.")
    try:
        with _file_lock(db) if db.file else _advisory_locks(db, capture_ids):
            yield
    finally:
        _in_this_process.release()


def count_write(session: Session, capture: Capture) -> None:
    """In each transaction under the mutex, which a lost connection may have ended unnoticed."""
    unchanged = sa.update(Capture).filter_by(id=capture.id, writes=capture.writes)
    if not session.connection().execute(unchanged, {"writes": capture.writes + 1}).rowcount:
        raise ConflictError(
            "changed_meanwhile", "The capture changed meanwhile, so nothing was stored. Try again."
        )


@contextmanager
def _file_lock(db: Database) -> Iterator[None]:
    descriptor = os.open(f"{db.file}.capture.lock", os.O_CREAT | os.O_RDWR, 0o600)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


@contextmanager
def _advisory_locks(db: Database, capture_ids: Collection[int]) -> Iterator[None]:
    with db.read() as session:
        session.execute(_TIMEOUTS)
        for capture_id in sorted(capture_ids):
            session.execute(sa.select(sa.func.pg_advisory_xact_lock(_LOCK_CLASS, capture_id)))
        yield
