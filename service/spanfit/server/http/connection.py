"""HTTP/1.1 on one socket: bytes to a WSGI request, and the application's reply to bytes."""

import io
import logging
import socket
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from email.utils import formatdate
from functools import lru_cache
from typing import Any
from wsgiref.types import WSGIApplication, WSGIEnvironment

from spanfit.api.http import replies
from spanfit.api.http.replies import Pause
from spanfit.errors import UnparsableError
from spanfit.server.http.parsing import StreamedBody, parse_head

SMALL_BODY_BYTES = 64 * 1024
STALL_SECONDS = 60
LINGER_SECONDS = 30
log = logging.getLogger(__name__)


class Connection:
    """Serves one request at a time: `next_request`, then `reply`."""

    def __init__(self, sock: socket.socket, client: tuple[Any, ...]) -> None:
        self.sock = sock
        self.received = b""
        self.waiting_since = time.monotonic()
        self.keep_alive = True
        self.streamed_body: StreamedBody | None = None
        server = sock.getsockname()
        self._constants = {
            "SCRIPT_NAME": "",
            "SERVER_NAME": server[0],
            "SERVER_PORT": str(server[1]),
            "REMOTE_ADDR": client[0],
            "REMOTE_PORT": str(client[1]),
            "wsgi.version": (1, 0),
            "wsgi.url_scheme": "http",
            "wsgi.errors": sys.stderr,
            "wsgi.multithread": True,
            "wsgi.multiprocess": True,
            "wsgi.run_once": False,
            "wsgi.input_terminated": True,
        }

    def next_request(
        self, most_bytes: Callable[[WSGIEnvironment], float]
    ) -> WSGIEnvironment | None:
        """Takes a request off `received`, or returns None until more has come.

        It waits for the body too, if that is small or within `most_bytes` for this request.
        """
        self.received = self.received.lstrip(b"\r\n")  # some clients end a body with a line break
        head = parse_head(self.received)
        if head is None:
            return None
        environ, start = head
        length = int(environ.get("CONTENT_LENGTH", 0))
        modern = environ["SERVER_PROTOCOL"] == "HTTP/1.1"
        expects = modern and environ.get("HTTP_EXPECT", "").lower() == "100-continue"
        self.streamed_body = None
        if "HTTP_TRANSFER_ENCODING" in environ:
            self.streamed_body = StreamedBody(self.sock, self.received[start:], None, expects)
        elif (length and expects) or (length > SMALL_BODY_BYTES and length > most_bytes(environ)):
            self.streamed_body = StreamedBody(self.sock, self.received[start:], length, expects)
        elif len(self.received) < start + length:
            return None

        if self.streamed_body:
            environ["wsgi.input"] = io.BufferedReader(self.streamed_body)
            self.received = b""
        else:
            environ["wsgi.input"] = io.BytesIO(self.received[start : start + length])
            self.received = self.received[start + length :]
        wish = environ.get("HTTP_CONNECTION", "").lower()
        self.keep_alive = "close" not in wish if modern else "keep-alive" in wish
        environ.update(self._constants)
        return environ

    def reply(self, application: WSGIApplication, environ: WSGIEnvironment) -> Iterator[bytes]:
        """Runs the application, and raises nothing. Headers leave with the body's first piece."""
        started: list[Any] = []
        head = b""
        try:
            pieces = application(environ, lambda *response: started.append(response))  # type: ignore[arg-type]
            try:
                rest = iter(pieces)
                while isinstance(first := next(rest, b""), Pause):
                    yield first
                head, chunked = self._head(environ, *started[-1][:2])
                yield head + (_chunk(first) if chunked else first)
                yield from map(_chunk, rest) if chunked else rest
                if chunked:
                    yield b"0\r\n\r\n"
            finally:
                if hasattr(pieces, "close"):
                    pieces.close()
        except GeneratorExit:
            raise
        except BaseException as error:  # a panic in a Rust library is no Exception
            if head:  # the status is sent, so only an early close can signal the failure
                self.keep_alive = False
                log.exception("A reply broke off")
            else:
                yield self.last_reply(error, environ["PATH_INFO"])

    def refuse(self, error: UnparsableError) -> Iterator[bytes]:
        """Answers bytes that are no request. Whatever follows them is never read as one."""
        self.streamed_body = StreamedBody(self.sock, b"", None, expects_continue=False)
        yield self.last_reply(error)

    def last_reply(self, error: BaseException, path: str = "") -> bytes:
        """The error as a whole response. One that is not the client's fault is logged."""
        self.keep_alive = False
        status, headers, body = replies.for_error(error, path)
        headers.append(replies.NO_SNIFFING)
        head, _ = self._head({"REQUEST_METHOD": "", "SERVER_PROTOCOL": ""}, status, headers)
        return head + b"".join(body)

    def send_blocking(self, pieces: Iterator[bytes]) -> Pause | None:
        """Blocks for as long as the client keeps reading and sending, up to the end or a pause."""
        try:
            self.sock.settimeout(STALL_SECONDS)
            for piece in pieces:
                if isinstance(piece, Pause):
                    return piece
                unsent = memoryview(piece)
                while unsent:  # sendall would limit the time for the whole piece
                    unsent = unsent[self.sock.send(unsent) :]
            self._end_request()
        except OSError:  # the client has left or stalled
            self.keep_alive = False
        finally:
            self.sock.setblocking(False)
        return None

    def _end_request(self) -> None:
        if self.streamed_body and self.streamed_body.finished:
            self.received = self.streamed_body.surplus() + self.received
        elif self.streamed_body:
            self._linger()

    def _linger(self) -> None:
        """Closing on unread bytes resets the connection, and the client would lose the reply."""
        deadline = time.monotonic() + LINGER_SECONDS
        with suppress(OSError):
            self.sock.shutdown(socket.SHUT_WR)
            self.sock.settimeout(2)
            while self.sock.recv(2**18) and time.monotonic() < deadline:
                pass

    def _head(
        self, environ: WSGIEnvironment, status: str, headers: list[tuple[str, str]]
    ) -> tuple[bytes, bool]:
        """The status line and headers, and whether the body must be sent in chunks."""
        fields = "".join([f"\r\n{name}: {value}" for name, value in headers])
        sized = (
            "\r\nContent-Length:" in fields
            or status[:3] in ("204", "304")
            or environ["REQUEST_METHOD"] == "HEAD"
        )
        chunked = not sized and environ["SERVER_PROTOCOL"] == "HTTP/1.1"
        if chunked:
            fields += "\r\nTransfer-Encoding: chunked"
        if not (sized or chunked) or (self.streamed_body and not self.streamed_body.finished):
            self.keep_alive = False
        head = (
            f"HTTP/1.1 {status}{fields}\r\nDate: {_date(int(time.time()))}\r\n"
            f"Connection: {'keep-alive' if self.keep_alive else 'close'}\r\n\r\n"
        )
        return head.encode("latin-1"), chunked


def _chunk(piece: bytes) -> bytes:
    """An empty chunk would end the body."""
    return b"%x\r\n%b\r\n" % (len(piece), piece) if piece else b""


@lru_cache(maxsize=1)
def _date(second: int) -> str:
    return formatdate(second, usegmt=True)
