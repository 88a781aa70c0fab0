"""Large values, stored before the transaction that refers to them and removed after it.

SQLite has one writer, so no transaction may take long. What a crash leaves behind is swept up.
"""

from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta
from zlib import crc32

import sqlalchemy as sa
from sqlalchemy.orm import Session

from spanfit.errors import UnavailableError
from spanfit.registry.db.database import Database
from spanfit.registry.db.schema import Blob, Chunk, Patch, Version, utcnow

_REMOVED_AT_ONCE = 16
_LONGEST_STAGING = timedelta(hours=1)
UNUSED = sa.and_(
    *(
        ~sa.exists().where(reference == Blob.id)
        for reference in (Chunk.blob_id, Version.weights_id, Version.fingerprint_id, Patch.base_id)
    )
)


def add(session: Session, data: bytes) -> int:
    values = {"data": data, "crc32": crc32(data)}
    return session.execute(sa.insert(Blob).returning(Blob.id), values).scalar_one()


def read(session: Session, blob_id: int) -> bytes | None:
    """None if it is lost or damaged."""
    blob = session.execute(sa.select(Blob.data, Blob.crc32).filter_by(id=blob_id)).first()
    return blob.data if blob and is_sound(blob.data, blob.crc32) else None


def is_sound(data: object, checksum: int | None) -> bool:
    """SQLite lets any column hold text, so damage can change even the type."""
    return isinstance(data, bytes) and checksum in (None, crc32(data))


def remove(session: Session, ids: Sequence[int]) -> None:
    """In this transaction, for bytes that must not outlive it."""
    for blob_id in ids:
        session.connection().execute(sa.delete(Blob).where(Blob.id == blob_id, UNUSED))


def discard(db: Database, ids: Sequence[int]) -> None:
    """Removes those of `ids` that nothing refers to."""
    with suppress(UnavailableError):  # the caller's work is done, and the sweep will do the rest
        for start in range(0, len(ids), _REMOVED_AT_ONCE):
            batch = ids[start : start + _REMOVED_AT_ONCE]
            with db.write() as session:
                session.connection().execute(sa.delete(Blob).where(Blob.id.in_(batch), UNUSED))
        if ids:
            db.return_space()


def sweep(db: Database) -> None:
    abandoned = sa.select(Blob.id).where(Blob.created_at < utcnow() - _LONGEST_STAGING, UNUSED)
    discard(db, db.select(abandoned).scalars().all())
