"""Request bodies that are read from the socket while the application runs."""

import io
import socket
from types import SimpleNamespace
from typing import Any

from gunicorn.http.body import MAX_READ_STEP, ChunkedReader
from gunicorn.http.errors import ParseException
from gunicorn.http.unreader import SocketUnreader

from spanfit.errors import UnparsableError


class ArrivingBody(io.RawIOBase):
    """A body that ends early raises, so that part of an upload never passes for all of it."""

    def __init__(self, sock: socket.socket, received: bytes, expects_continue: bool) -> None:
        self.finished = False
        self._broken = False
        self._sock = sock
        self._source = SocketUnreader(sock)
        self._source.unread(received)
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
        raise NotImplementedError


class SizedBody(ArrivingBody):
    def __init__(
        self, sock: socket.socket, received: bytes, expects_continue: bool, length: int
    ) -> None:
        super().__init__(sock, received[length:], expects_continue)
        self._received = io.BytesIO(received[:length])
        self._remaining = length

    def _fill(self, buffer: memoryview) -> int:
        wanted = buffer[: self._remaining]
        count = self._received.readinto(wanted) or self._sock.recv_into(wanted)
        if not count:
            raise ConnectionError("closed before the declared length")
        self._remaining -= count
        self.finished = not self._remaining
        return count


class ChunkedBody(ArrivingBody):
    def __init__(self, sock: socket.socket, received: bytes, expects_continue: bool) -> None:
        super().__init__(sock, received, expects_continue)
        drops_trailers = SimpleNamespace(parse_headers=lambda data, from_trailer: [])
        self._chunks = ChunkedReader(drops_trailers, self._source)

    def _fill(self, buffer: memoryview) -> int:
        wanted = min(len(buffer), MAX_READ_STEP)
        data = self._chunks.read(wanted)
        buffer[: len(data)] = data
        self.finished = len(data) < wanted
        return len(data)
