"""Dashboard sessions. A random token stands in for a key, and only its hash is stored."""

import hmac
import secrets
from datetime import timedelta

import sqlalchemy as sa

from spanfit.errors import UnauthorizedError
from spanfit.registry.access import keys
from spanfit.registry.access.keys import Caller, Scope
from spanfit.registry.db.database import Database
from spanfit.registry.db.schema import ApiKey, SignIn, utcnow

LIFETIME = timedelta(days=14)


def begin(db: Database, key: str) -> str:
    """The token of a new session, for a key that the guard has admitted."""
    token, key_digest = secrets.token_urlsafe(32), keys.digest(key)
    with db.write() as session:
        session.execute(sa.delete(SignIn).where(SignIn.expires_at <= utcnow()))
        sign_in = SignIn(
            digest=keys.digest(token),
            key_id=session.scalar(sa.select(ApiKey.id).filter_by(digest=key_digest)),
            seal=_seal(token, key_digest),
            expires_at=utcnow() + LIFETIME,
        )
        session.add(sign_in)
    return token


def caller(db: Database, token: str, admin_key: str | None) -> Caller:
    query = (
        sa.select(SignIn.seal, ApiKey.digest, ApiKey.name, ApiKey.scope, ApiKey.prefix)
        .add_columns(ApiKey.revoked_at)
        .outerjoin_from(SignIn, ApiKey)
        .where(SignIn.digest == keys.digest(token), SignIn.expires_at > utcnow())
    )
    found = db.select(query).first()
    if found is None:
        raise UnauthorizedError("session_ended", "The session has ended. Sign in again.")
    if admin_key and found.seal == _seal(token, keys.digest(admin_key)):
        return Caller("SPANFIT_API_KEY", Scope.ADMIN)
    if found.digest is None or found.revoked_at:
        raise UnauthorizedError(
            "session_ended", "The session's key has been revoked or replaced. Sign in again."
        )
    return Caller.of(found)


def end(db: Database, token: str) -> None:
    with db.write() as session:
        session.execute(sa.delete(SignIn).filter_by(digest=keys.digest(token)))


def _seal(token: str, key_digest: str) -> str:
    """People choose SPANFIT_API_KEY, so a plain hash of it in a backup could be guessed at."""
    return hmac.new(token.encode(), key_digest.encode(), "sha256").hexdigest()
