"""A request's line and headers, as the variables of a WSGI environ."""

import re
from functools import lru_cache
from urllib.parse import quote, unquote
from wsgiref.types import WSGIEnvironment

from httptools import HttpParserError, HttpParserUpgrade, HttpRequestParser

from spanfit.errors import UnparsableError

HEAD_BYTES = 64 * 1024
_LENGTH_DIGITS = 20
_VERSIONS = {"1.0": "HTTP/1.0", "1.1": "HTTP/1.1"}
_TARGET = re.compile(r"(?:https?://([^/?#]*))?([^?#]*)\??([^#]*)", re.IGNORECASE)
_HOST = re.compile(r"(\[[\w:.%~-]+\]|[\w.~%!$&'()*+;=-]*)(:\d*)?", re.ASCII)


class _Head:
    """What httptools finds, through its callbacks."""

    __slots__ = ("environ", "target")

    def __init__(self) -> None:
        self.environ: WSGIEnvironment = {}
        self.target = b""

    def on_url(self, target: bytes) -> None:
        self.target = target

    def on_header(self, name: bytes, value: bytes) -> None:
        variable, text = _variable(name), value.rstrip().decode("latin-1")
        if variable in self.environ:
            self.environ[variable] += ("; " if variable == "HTTP_COOKIE" else ",") + text
        elif variable:
            self.environ[variable] = text


def parse_head(received: bytes) -> tuple[WSGIEnvironment, int] | None:
    """The environ and where the body starts, or None until the whole head has come."""
    end = received.find(b"\r\n\r\n", 0, HEAD_BYTES)
    head = _Head()
    parser = HttpRequestParser(head)
    try:
        # Part of a head is parsed too, so that another protocol is refused at once.
        parser.feed_data(_quote_target(received[: HEAD_BYTES if end < 0 else end + 4]))
    except HttpParserUpgrade:
        pass  # an offer, such as of HTTP/2, which a server may ignore
    except HttpParserError as error:
        raise _not_http(str(error)) from error
    if end < 0:
        if len(received) >= HEAD_BYTES:
            raise _not_http(f"its URL and headers are over {HEAD_BYTES:,} bytes")
        return None

    environ, protocol = head.environ, _VERSIONS.get(parser.get_http_version())
    if protocol is None:
        raise _not_http(f"its version is {parser.get_http_version()}")
    if len(environ.get("CONTENT_LENGTH", "")) > _LENGTH_DIGITS:
        raise _not_http(f"its Content-Length has over {_LENGTH_DIGITS} digits")
    if environ.get("HTTP_TRANSFER_ENCODING", "chunked").lower() != "chunked":
        raise _not_http("the only Transfer-Encoding is chunked")
    if protocol == "HTTP/1.1" and "HTTP_HOST" not in environ:
        raise _not_http("it has no Host header")
    environ["REQUEST_METHOD"], environ["SERVER_PROTOCOL"] = parser.get_method().decode(), protocol
    environ.update(_locate(head.target, environ.get("HTTP_HOST", "")))
    return environ, end + 4


def _quote_target(head: bytes) -> bytes:
    """curl sends `?keep=Größe` as it was typed, and httptools takes only ASCII there."""
    if head.isascii():
        return head
    line, line_break, headers = head.partition(b"\r\n")
    return quote(line, safe=bytes(range(128))).encode() + line_break + headers


@lru_cache(maxsize=256)
def _variable(header: bytes) -> str | None:
    """None for a name with an underscore, which could pass for one that a proxy has checked."""
    if b"_" in header:
        return None
    name = header.decode("latin-1").upper().replace("-", "_")
    return name if name in ("CONTENT_LENGTH", "CONTENT_TYPE") else f"HTTP_{name}"


@lru_cache(maxsize=256)
def _locate(target: bytes, host: str) -> dict[str, str]:
    """The host in an absolute target overrides the header, as RFC 9112 says."""
    parts = _TARGET.match(target.decode("latin-1"))
    assert parts  # each part is optional
    authority, path, query = parts.groups()
    if authority == "" or not all(_HOST.fullmatch(each) for each in (host, authority or "")):
        raise _not_http("it must name one host, as in `Host: example.com:8000`")
    located = {"PATH_INFO": unquote(path, "latin-1") or "/", "QUERY_STRING": query}
    return located | {"HTTP_HOST": authority} if authority else located


def _not_http(reason: str) -> UnparsableError:
    return UnparsableError("bad_http", f"The request is not plain HTTP/1.1: {reason}.")
