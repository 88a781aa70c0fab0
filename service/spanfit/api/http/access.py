"""Who may call. With keys, whoever has one; without, only this machine, and no other web page."""

import time
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from wsgiref.types import WSGIEnvironment

from spanfit.errors import ForbiddenError, UnauthorizedError, UnavailableError
from spanfit.registry.access import keys
from spanfit.registry.access.keys import Caller, Scope
from spanfit.registry.db.database import Database
from spanfit.serving.leases import Leases
from spanfit.settings import Settings, is_loopback

_Callers = dict[str, Caller | None]

REQUEST_INFO = "spanfit.request"  # where the environ has its `RequestInfo`
_KEYS_REUSED_SECONDS = 1.0
_FORWARDING = frozenset(
    f"HTTP_{name}"
    for name in (
        *("FORWARDED", "VIA", "X_REAL_IP"),
        *("X_FORWARDED_FOR", "X_FORWARDED_HOST", "X_FORWARDED_PROTO"),
    )
)
_LOCAL = Caller("local", Scope.ADMIN)
_ANYONE = Caller("anyone", Scope.PUBLIC)
_NEEDS_KEY = "To serve others, set SPANFIT_API_KEY or run `spanfit keys create NAME`."
_is_loopback = lru_cache(8)(is_loopback)  # parsing an address costs as much as a prediction


class Guard:
    def __init__(self, settings: Settings, db: Database) -> None:
        self._admin_digest = keys.digest(settings.api_key) if settings.api_key else None
        self._always_keyed = bool(settings.api_key) or not is_loopback(settings.host)
        self._lookup = Leases[None, _Callers](lambda _: keys.callers(db), db.is_away)
        self._reused: tuple[float, _Callers] = (float("-inf"), {})  # with the time of its expiry

    def admit(
        self, environ: WSGIEnvironment, scope: Scope, identify: Callable[[], Caller] | None = None
    ) -> Caller:
        """Raises unless the request may use `scope`. `identify` stands in for the header."""
        if scope is Scope.PUBLIC:
            with suppress(UnavailableError):
                if not self.needs_key():
                    _check_local(environ)
            caller = _ANYONE
        elif self.needs_key():
            caller = identify() if identify else self._identify(_bearer(environ))
        else:
            _check_local(environ)
            caller = _LOCAL
        environ[REQUEST_INFO].caller = caller
        if caller.scope < scope:
            raise ForbiddenError(
                "scope_too_narrow",
                f"Key {caller.name!r} has the scope '{caller.scope}', and this needs '{scope}'.",
            )
        return caller

    def needs_key(self) -> bool:
        return self._always_keyed or bool(self._stored())

    def refresh(self) -> None:
        self._stored(afresh=True)

    def _identify(self, key: str) -> Caller:
        if not key:
            raise UnauthorizedError("key_missing", "Send a key as `Authorization: Bearer KEY`.")
        digest = keys.digest(key)  # comparing hashes gives nothing away by its timing
        if digest == self._admin_digest:
            return Caller("SPANFIT_API_KEY", Scope.ADMIN)
        if caller := self._stored().get(digest) or self._stored(afresh=True).get(digest):
            return caller
        raise UnauthorizedError("key_invalid", "The key is unknown, or has been revoked.")

    def _stored(self, afresh: bool = False) -> _Callers:
        expires, callers = self._reused
        if (now := time.monotonic()) > expires or afresh:
            callers = self._lookup.get(None)
            self._reused = (now + _KEYS_REUSED_SECONDS, callers)
        return callers


def _check_local(environ: WSGIEnvironment) -> None:
    if not _FORWARDING.isdisjoint(environ):
        raise ForbiddenError("forwarded", f"The request came through a proxy. {_NEEDS_KEY}")
    host = environ.get("HTTP_HOST", "localhost")
    # A page whose name was rebound to this machine still sends that name.
    if not _is_loopback(host if host.endswith("]") else host.rsplit(":", 1)[0]):
        raise ForbiddenError("foreign_host", f"Host {host!r} is not local. {_NEEDS_KEY}")
    origin = environ.get("HTTP_ORIGIN")
    if origin is not None and origin != f"http://{host}":
        raise ForbiddenError("cross_site", f"Pages of {origin!r} may not call this service.")


def _bearer(environ: WSGIEnvironment) -> str:
    scheme, _, key = environ.get("HTTP_AUTHORIZATION", "").partition(" ")
    return str(key).strip() if scheme.lower() == "bearer" else ""
