"""Lets a client repeat a request whose answer it never got, without doing it twice."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import timedelta
from hashlib import sha256
from typing import Any, Self
from urllib.parse import urlencode

import sqlalchemy as sa
from sqlalchemy.orm import Session

from spanfit.errors import InvalidError
from spanfit.registry.db.database import Database
from spanfit.registry.db.schema import IdempotencyRecord, utcnow
from spanfit.temporary import Data, pieces

_KEPT_FOR = timedelta(hours=24)


@dataclass(frozen=True, slots=True)
class Idempotency:
    """Recall and remember under the model's or dataset's lock, in the transaction of the work."""

    key: str
    request_hash: str  # of the body, and then of the query

    @classmethod
    def of(cls, path: str, key: str, body: Data, query: Iterable[tuple[str, str]] = ()) -> Self:
        of_body = sha256()
        for piece in pieces(body):
            of_body.update(piece)
        hashes = of_body.hexdigest(), sha256(urlencode(sorted(query)).encode()).hexdigest()
        return cls(sha256(f"{path} {key}".encode()).hexdigest(), "".join(hashes))

    def recall(self, session: Session, owner_id: int) -> Any:
        """What `remember` was given the first time, or None."""
        record = session.get(IdempotencyRecord, self._key_for(owner_id))
        # By its start, because a record of release 0.1.0 has the hash of the body alone.
        if record and not self.request_hash.startswith(record.request_hash):
            raise InvalidError(
                "idempotency_key_reused",
                "This Idempotency-Key was used before with another body or query. Send a new key.",
            )
        return record and record.outcome

    def remember(self, session: Session, owner_id: int, outcome: object) -> None:
        key = self._key_for(owner_id)
        session.add(IdempotencyRecord(key=key, request_hash=self.request_hash, outcome=outcome))

    def _key_for(self, owner_id: int) -> str:
        # A dataset or model that is made again under the same name has seen no request yet.
        return f"{owner_id}:{self.key}"


def expire(db: Database) -> None:
    with db.write() as session:
        old = IdempotencyRecord.created_at < utcnow() - _KEPT_FOR
        session.execute(sa.delete(IdempotencyRecord).where(old))
