"""Which requests may run on the event loop, and how to tell that one is holding it up.

A hand-over to a thread costs more than a prediction does, but whatever runs on the loop holds up
the other clients. So a request runs there only if the application has said that its URL never
waits, and the last request to that URL suggests that one of this size will be quick.
"""

import threading
import time
from typing import Generic, TypeVar
from wsgiref.types import WSGIEnvironment

from spanfit.api.predict.dispatch import MOST_URLS, NEVER_WAITS, Url, url_of
from spanfit.limits import MEGABYTE

QUICK_SECONDS = 0.005
QUICK_BYTES = MEGABYTE
# gzip, Parquet, xlsx and multipart: their size says nothing about the work.
_PACKED = (b"\x1f\x8b", b"PAR1", b"PK", b"--")
STUCK_SECONDS = 0.01
_IDLE_SECONDS = 0.1

Request = TypeVar("Request")


class InlinePolicy:
    def __init__(self) -> None:
        self._bytes: dict[Url, float] = {}

    def most_bytes(self, environ: WSGIEnvironment) -> float:
        """The size up to which a body would be quick."""
        return self._bytes.get(url_of(environ), 0)

    def never_waits(self, environ: WSGIEnvironment) -> bool:
        return url_of(environ) in self._bytes

    def admits(self, environ: WSGIEnvironment, body: bytes) -> bool:
        return len(body) < self.most_bytes(environ) and not body.startswith(_PACKED)

    def keep_off(self, environ: WSGIEnvironment) -> None:
        """Until a request to this URL has been quick again."""
        self._bytes[url_of(environ)] = 0

    def record(self, environ: WSGIEnvironment, seconds: float) -> None:
        if environ.get(NEVER_WAITS):
            if len(self._bytes) > MOST_URLS:
                self._bytes.clear()
            per_second = int(environ.get("CONTENT_LENGTH", 0)) / max(seconds, 1e-6)
            self._bytes[url_of(environ)] = min(per_second * QUICK_SECONDS, QUICK_BYTES)


class Watchdog(Generic[Request]):
    """Finds a request that was expected to be quick, but loads a version or waits for the database.

    Its thread then stays with it, and a new thread takes over the loop. Either `leave` or
    `take_stuck` gets a request, never both: a dict's `pop` is atomic.
    """

    def __init__(self) -> None:
        self._entered: dict[float, Request] = {}
        self._is_needed = threading.Event()

    def enter(self, request: Request) -> float:
        self._entered[began := time.monotonic()] = request
        if not self._is_needed.is_set():  # asking costs less than setting
            self._is_needed.set()
        return began

    def leave(self, began: float) -> bool:
        """False if the loop has passed to another thread meanwhile."""
        return self._entered.pop(began, None) is not None

    def rest(self) -> None:
        """Returns when a request could be stuck, and now and then in an idle process."""
        if not self._entered:
            self._is_needed.wait(_IDLE_SECONDS)
        self._is_needed.clear()
        time.sleep(STUCK_SECONDS)

    def take_stuck(self) -> Request | None:
        for began in self._entered.copy():
            if time.monotonic() - began > STUCK_SECONDS:
                return self._entered.pop(began, None)
        return None
