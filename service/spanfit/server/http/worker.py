"""A gunicorn worker that answers quick requests on its event loop, and others on threads.

A request that waits, as for a job's end, is parked: it has no thread until its pause is over.
The main thread takes the signals, and keeps the loop from being held up.

The processes share one listening socket, and the one that wakes first would accept a whole burst.
So each publishes how many connections it holds, and lets a process with fewer go first.
"""

import math
import mmap
import os
import selectors
import socket
import threading
import time
from array import array
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import suppress
from contextvars import Context, copy_context
from functools import partial
from queue import SimpleQueue
from typing import NamedTuple
from wsgiref.types import WSGIEnvironment

from gunicorn.arbiter import Arbiter
from gunicorn.workers.base import Worker

from spanfit.errors import UnparsableError
from spanfit.memory import allocators, budget
from spanfit.server.http.connection import Connection
from spanfit.server.http.inline import InlinePolicy, Watchdog
from spanfit.server.http.parsing import HEAD_BYTES
from spanfit.server.http.threads import DaemonThreads
from spanfit.server.http.tuning import tune_process

ACCEPT_DELAY_SECONDS = 0.002  # a head start for processes with fewer connections
DRAIN_IDLE_SECONDS = 0.2  # a client that was just answered may have sent its next request
TIDY_SECONDS = 2  # after the last request that needed a thread, freed memory is given back
THREADS = 128  # for each kind of request
_SLOTS = 64
_NOT_ACCEPTING = 2**31 - 1


class _ParkedRequest(NamedTuple):
    until: Future[None]
    reply: Iterator[bytes]
    context: Context  # with the request's id, for the log


class _LoopReplaced(BaseException):
    """Ends a thread from which the loop was taken."""


class WebWorker(Worker):  # type: ignore[misc]
    alive: bool
    _counts = memoryview(mmap.mmap(-1, 4 * _SLOTS)).cast("i")  # of connections, by slot
    _counts[:] = array("i", [_NOT_ACCEPTING] * _SLOTS)

    def take_slot(self, master: Arbiter) -> None:
        """In the master, before it forks."""
        taken = {worker.slot for worker in master.WORKERS.values()}
        self.slot = min(set(range(_SLOTS)) - taken)

    def withdraw(self) -> None:
        self._counts[self.slot] = _NOT_ACCEPTING

    def _publish(self) -> None:
        if self.alive:
            self._counts[self.slot] = len(self._connections)

    def _has_fewest(self) -> bool:
        return self._counts[self.slot] <= min(self._counts)

    def run(self) -> None:
        tune_process(open_files=2 * self.cfg.worker_connections + 100)
        self._listener: socket.socket = self.sockets[0].sock
        self._selector = selectors.DefaultSelector()
        self._connections: set[Connection] = set()
        self._on_threads: set[Connection] = set()
        self._parked: dict[Connection, _ParkedRequest] = {}
        self._calls: SimpleQueue[Callable[[], None]] = SimpleQueue()
        # Apart, so that slow clients and writers behind a lock cannot use up the others' threads.
        self._transfers, self._writes, self._reads = (DaemonThreads(THREADS) for _ in range(3))
        self._spare_loops = threading.Semaphore(THREADS)
        self._watchdog = Watchdog[tuple[Connection, WSGIEnvironment]]()
        self._inline = InlinePolicy()
        self._tidy_at = math.inf
        self._paused_until: float | None = None
        self._selector.register(self.PIPE[0], selectors.EVENT_READ)
        self._selector.register(self._listener, selectors.EVENT_READ)
        self._publish()

        loop = self._start_loop()
        while loop.is_alive():
            self._watchdog.rest()
            if os.getppid() != self.ppid or not self.alive:
                self.alive = False
                self._wake()
            loop = self._replace_stuck_loop() or loop

    def _start_loop(self) -> threading.Thread:
        loop = threading.Thread(target=self._loop, name="loop", daemon=True)
        loop.start()
        return loop

    def _replace_stuck_loop(self) -> threading.Thread | None:
        if not self._spare_loops.acquire(blocking=False):
            return None
        if not (stuck := self._watchdog.take_stuck()):
            self._spare_loops.release()
            return None
        connection, environ = stuck
        self._inline.keep_off(environ)
        self._move_to_thread(connection)
        self._housekeeping(self.cfg.keepalive)
        self._wake()  # for calls that the stuck thread had yet to make
        return self._start_loop()

    def _loop(self) -> None:
        try:
            while self.alive:
                self._run_for(0.5, self.cfg.keepalive)
            self._drain()
        except _LoopReplaced:
            self._spare_loops.release()

    def _drain(self) -> None:
        self.withdraw()
        if self._paused_until is None:
            self._selector.unregister(self._listener)
        self._paused_until = None
        self._listener.close()
        deadline = time.monotonic() + self.cfg.graceful_timeout
        while self._connections and time.monotonic() < deadline:
            for parked in self._parked.values():
                parked.until.cancel()
            self._run_for(0.05, DRAIN_IDLE_SECONDS)

    def _run_for(self, seconds: float, idle_seconds: float) -> None:
        """Serves until the time is up or a signal says stop, then does the housekeeping."""
        alive = self.alive
        now = time.monotonic()
        end = now + seconds
        while now < end and self.alive == alive:
            is_woken = False
            for key, _ in self._selector.select(min(end, self._paused_until or end) - now):
                if key.data:
                    self._receive(key.data)
                elif key.fileobj is self._listener:
                    self._accept_if_fewest()
                else:
                    is_woken = True
            if is_woken:  # last, since a call may take away a connection that had an event
                self._make_calls()
            now = time.monotonic()
            if self._paused_until and (now >= self._paused_until or self._has_fewest()):
                self._resume_accepting()
        self._housekeeping(idle_seconds)

    def _housekeeping(self, idle_seconds: float) -> None:
        self.notify()
        now = time.monotonic()
        for connection in self._connections.difference(self._on_threads, self._parked):
            allowed = self.cfg.keepalive if connection.received else idle_seconds
            if now - connection.waiting_since > allowed:
                self._close(connection)
        if now > self._tidy_at and not self._on_threads:
            self._tidy_at = math.inf
            allocators.return_all_soon()

    def _accept_if_fewest(self) -> None:
        if not (self._has_fewest() and self._accept()):
            self._selector.unregister(self._listener)
            self._paused_until = time.monotonic() + ACCEPT_DELAY_SECONDS

    def _resume_accepting(self) -> None:
        """Takes a connection that the other processes have left waiting."""
        if self._accept():
            self._paused_until = None
            self._selector.register(self._listener, selectors.EVENT_READ)
        else:
            self._paused_until = time.monotonic() + 10 * ACCEPT_DELAY_SECONDS

    def _accept(self) -> bool:
        """False when this process has no room for a connection."""
        if len(self._connections) >= self.cfg.worker_connections:
            return False
        try:
            sock, client = self._listener.accept()
        except (BlockingIOError, ConnectionError):  # another process or the client was faster
            return True
        except OSError:  # out of file descriptors
            return False
        sock.setblocking(False)
        connection = Connection(sock, client)
        self._connections.add(connection)
        self._selector.register(sock, selectors.EVENT_READ, connection)
        self._publish()
        return True

    def _close(self, connection: Connection) -> None:
        self._selector.unregister(connection.sock)
        connection.sock.close()
        self._connections.remove(connection)
        self._publish()

    def _receive(self, connection: Connection) -> None:
        try:
            data = connection.sock.recv(2**18)
        except BlockingIOError:
            return
        except OSError:
            data = b""
        if connection in self._parked:
            connection.received += data
            if not data or len(connection.received) > HEAD_BYTES:
                self._resume(connection)
            return
        if not data:
            self._close(connection)
            return
        if not connection.received:
            connection.waiting_since = time.monotonic()
        connection.received += data
        self._serve(connection)

    def _serve(self, connection: Connection) -> None:
        """Answers the requests that have been received, until one needs a thread."""
        try:
            while connection.keep_alive and connection.received:
                environ = connection.next_request(self._inline.most_bytes)
                if environ is None or not self._answer(connection, environ):
                    return
        except UnparsableError as error:
            self._hand_over(self._transfers, connection, connection.refuse(error))
        except Exception as error:
            self._fail(connection, error)
        else:
            if not connection.keep_alive:
                self._close(connection)

    def _answer(self, connection: Connection, environ: WSGIEnvironment) -> bool:
        """False if it is left to a thread."""
        reply = self._reply(connection, environ)
        if connection.streamed_body:
            self._hand_over(self._transfers, connection, reply)
            return False
        if not (self.alive and self._inline.admits(environ, environ["wsgi.input"].getvalue())):
            reads = environ["REQUEST_METHOD"] in ("GET", "HEAD") or self._inline.never_waits(
                environ
            )
            self._hand_over(self._reads if reads else self._writes, connection, reply)
            return False
        began = self._watchdog.enter((connection, environ))
        answer = b"".join(reply)
        if not self._watchdog.leave(began):
            self._finish(connection, iter([answer]))
            raise _LoopReplaced
        if unsent := _send_at_once(connection.sock, answer):
            self._hand_over(self._transfers, connection, iter([unsent]))
        return not unsent

    def _reply(self, connection: Connection, environ: WSGIEnvironment) -> Iterator[bytes]:
        connection.keep_alive &= self.alive
        began = time.monotonic()
        with budget.Share():
            yield from connection.reply(self.wsgi, environ)
        connection.waiting_since = time.monotonic()
        self._inline.record(environ, connection.waiting_since - began)

    def _hand_over(
        self,
        threads: DaemonThreads,
        connection: Connection,
        reply: Iterator[bytes],
        context: Context | None = None,
    ) -> None:
        context = Context() if context is None else context
        try:
            threads.run(partial(context.run, self._finish, connection, reply))
        except RuntimeError as error:  # the system has no more threads to give
            self._fail(connection, error)
        else:
            self._move_to_thread(connection)

    def _move_to_thread(self, connection: Connection) -> None:
        self._selector.unregister(connection.sock)
        self._on_threads.add(connection)

    def _finish(self, connection: Connection, reply: Iterator[bytes]) -> None:
        """On a thread."""
        parked = None
        try:
            if (pause := connection.send_blocking(reply)) is not None:
                parked = _ParkedRequest(pause.until, reply, copy_context())
        except Exception:
            connection.keep_alive = False
            self.log.exception("A reply could not be sent")
        self._call_on_loop(partial(self._take_back, connection, parked))

    def _take_back(self, connection: Connection, parked: _ParkedRequest | None) -> None:
        self._on_threads.remove(connection)
        self._tidy_at = time.monotonic() + TIDY_SECONDS
        self._selector.register(connection.sock, selectors.EVENT_READ, connection)
        if parked is None:
            self._serve(connection)
            return

        def resume() -> None:
            if self._parked.get(connection) is parked:  # else the client has ended the pause
                self._resume(connection)

        self._parked[connection] = parked
        parked.until.add_done_callback(lambda _: self._call_on_loop(resume))

    def _resume(self, connection: Connection) -> None:
        """Answers even a client that seems gone, since it may have closed only its sending half."""
        until, reply, context = self._parked.pop(connection)
        until.cancel()
        self._hand_over(self._reads, connection, reply, context)

    def _fail(self, connection: Connection, error: Exception) -> None:
        _send_at_once(connection.sock, connection.last_reply(error))
        self._close(connection)

    def _call_on_loop(self, call: Callable[[], None]) -> None:
        self._calls.put(call)
        self._wake()

    def _wake(self) -> None:
        with suppress(BlockingIOError):  # a full pipe wakes the loop just as well
            os.write(self.PIPE[1], b".")

    def _make_calls(self) -> None:
        os.read(self.PIPE[0], 4096)
        for _ in range(self._calls.qsize()):
            self._calls.get()()


def _send_at_once(sock: socket.socket, data: bytes) -> bytes:
    """Returns what the socket had no room for."""
    try:
        return data[sock.send(data) :]
    except BlockingIOError:
        return data
    except OSError:  # the client has left, as the next read will show
        return b""
