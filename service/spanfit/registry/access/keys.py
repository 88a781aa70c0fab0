"""API keys. Only a hash is stored; a key is too random to need a slow one."""

import secrets
from dataclasses import dataclass
from enum import IntEnum
from hashlib import sha256
from typing import Any, Self

import sqlalchemy as sa

from spanfit.errors import ConflictError, InvalidError, NotFoundError, near_miss
from spanfit.names import NAME, RULE, check_name
from spanfit.registry.db.database import Database, Document
from spanfit.registry.db.schema import ApiKey, utcnow


class Scope(IntEnum):
    """Each scope includes those before it."""

    PUBLIC = 0
    PREDICT = 1
    READ = 2
    WRITE = 3
    ADMIN = 4

    def __str__(self) -> str:
        return self.name.lower()


@dataclass(frozen=True, slots=True)
class Caller:
    name: str
    scope: Scope
    prefix: str = ""  # of the names that it reaches

    @classmethod
    def of(cls, key: sa.Row[*tuple[Any, ...]]) -> Self:
        return cls(key.name, Scope[key.scope.upper()], key.prefix)


def digest(key: str) -> str:
    return sha256(key.encode()).hexdigest()


def create(db: Database, name: str, scope: Scope, prefix: str | None = None) -> str:
    check_name(name)
    if prefix is not None and not NAME.fullmatch(prefix):  # an unset variable must not open all
        raise InvalidError("bad_prefix", f"{prefix[:80]!r} cannot be a prefix. {RULE}")
    key = f"spanfit_{secrets.token_urlsafe(32)}"
    try:
        with db.write() as session:
            session.add(
                ApiKey(name=name, scope=str(scope), prefix=prefix or "", digest=digest(key))
            )
    except sa.exc.IntegrityError:
        raise ConflictError("key_exists", f"There is a key named {name!r} already.") from None
    return key


def listing(db: Database) -> list[Document]:
    query = sa.select(
        ApiKey.name, ApiKey.scope, ApiKey.prefix, ApiKey.created_at, ApiKey.revoked_at
    )
    return [row._asdict() for row in db.select(query.order_by(ApiKey.id))]


def revoke(db: Database, name: str) -> None:
    with db.write() as session:
        key = session.scalar(sa.select(ApiKey).filter_by(name=name))
        if key is None:
            hint = near_miss(name, session.scalars(sa.select(ApiKey.name)))
            raise NotFoundError("key_not_found", f"There is no key named {name!r}.{hint}")
        key.revoked_at = key.revoked_at or utcnow()


def callers(db: Database) -> dict[str, Caller | None]:
    """By digest. A revoked key stays, as None, or revoking the last would end authentication."""
    query = sa.select(ApiKey.digest, ApiKey.name, ApiKey.scope, ApiKey.prefix, ApiKey.revoked_at)
    return {key.digest: None if key.revoked_at else Caller.of(key) for key in db.look_up(query)}
