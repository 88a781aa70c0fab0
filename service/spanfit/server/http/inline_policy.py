"""Which requests may run on the event loop.

A hand-over to a thread costs more than a prediction does, but whatever runs on the loop holds up
the other clients. So a request runs there only if the application has said that its URL never
waits, and the last request to that URL suggests that one of this size will be quick.
"""

from wsgiref.types import WSGIEnvironment

from spanfit.api.predict.dispatch import MOST_URLS, NEVER_WAITS, url_of
from spanfit.limits import MEGABYTE

QUICK_SECONDS = 0.005
QUICK_BYTES = MEGABYTE
# gzip, Parquet, xlsx and multipart: their size says nothing about the work.
_PACKED = (b"\x1f\x8b", b"PAR1", b"PK", b"--")


class QuickRequests:
    def __init__(self) -> None:
        self._bytes: dict[tuple[str, str, str], float] = {}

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
