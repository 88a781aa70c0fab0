"""A request's line and headers as a WSGI environ, and its body as a stream."""

import io
import re
import socket
from functools import lru_cache
from types import SimpleNamespace
from typing import Any
from urllib.parse import quote, unquote
from wsgiref.types import WSGIEnvironment

from gunicorn.http.body import MAX_READ_STEP, ChunkedReader
from gunicorn.http.errors import ParseException
from gunicorn.http.unreader import SocketUnreader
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


class StreamedBody(io.RawIOBase):
    """`length` bytes, or chunks if that is None.

    A body that ends early raises, so that part of an upload never passes for all of it.
    """

    def __init__(
        self, sock: socket.socket, received: bytes, length: int | None, expects_continue: bool
    ) -> None:
        self.finished = False
        self._broken = False
        self._sock = sock
        self._remaining = length
        self._received = io.BytesIO(received[: length or 0])
        self._source = SocketUnreader(sock)
        self._source.unread(received[length:])
        drops_trailers = SimpleNamespace(parse_headers=lambda data, from_trailer: [])
        self._chunks = ChunkedReader(drops_trailers, self._source)
        self._expects_continue = expects_continue

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if self.finished:
            return 0
        try:
            if self._broken:
                raise ConnectionError("read again after a failure")
            # Sent on the first read, so that a refused request is not uploaded at all.
            if self._expects_continue:
                self._expects_continue = False
                self._sock.sendall(b"HTTP/1.1 100 Continue\r\n\r\n")
            return self._fill(memoryview(buffer))
        except (OSError, ParseException) as error:
            self._broken = True
            raise UnparsableError(
                "incomplete_body", "The request body stalled or broke off. Send it again."
            ) from error

    def surplus(self) -> bytes:
        """What was received after the body: the start of the next request."""
        surplus: bytes = self._source.take_buffered()
        return surplus

    def _fill(self, buffer: memoryview) -> int:
        if self._remaining is None:
            most = min(len(buffer), MAX_READ_STEP)
            data = self._chunks.read(most)
            buffer[: len(data)] = data
            self.finished = len(data) < most
            return len(data)
        wanted = buffer[: self._remaining]
        count = self._received.readinto(wanted) or self._sock.recv_into(wanted)
        if not count:
            raise ConnectionError("closed before the declared length")
        self._remaining -= count
        self.finished = not self._remaining
        return count
