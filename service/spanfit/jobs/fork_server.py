"""A process that does nothing but fork trainers, which the worker cannot: it has threads."""

import os
import select
import signal
import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from multiprocessing.connection import Connection

from spanfit.jobs import children

_PID_BYTES = 8


class ForkServer:
    """Make it before the worker starts a thread or connects. It ends when the worker does."""

    def __init__(self, main: Callable[[Connection], object]) -> None:
        self._socket, theirs = socket.socketpair()
        self._lock = threading.Lock()
        with theirs:
            children.fork("forks", partial(self._serve, theirs, main))

    def start(self) -> tuple[int, Connection]:
        """A new process that runs `main`: its id, and the other end of its connection."""
        ours, theirs = socket.socketpair()
        with self._lock, theirs:
            socket.send_fds(self._socket, [b"."], [theirs.fileno()])
            if not (pid := int.from_bytes(self._socket.recv(_PID_BYTES))):
                raise ConnectionError("The fork server has ended")
        return pid, Connection(ours.detach())

    def wait(self) -> None:
        """Returns only if the process is killed."""
        while True:
            select.select([self._socket], [], [])
            with self._lock, suppress(BlockingIOError):  # it was an answer to `start`
                self._socket.recv(1, socket.MSG_DONTWAIT)
                return

    def _serve(self, requests: socket.socket, main: Callable[[Connection], object]) -> None:
        self._socket.close()
        # A terminal or service manager signals the whole group. The worker must hand its jobs back.
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, signal.SIG_IGN)
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # so the kernel reaps them

        def run(descriptor: int) -> None:
            requests.close()
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            children.when_orphaned(lambda: os._exit(0))
            main(Connection(descriptor))

        with suppress(ConnectionError):
            while descriptors := socket.recv_fds(requests, 1, 1)[1]:
                pid = children.fork("trainer", partial(run, descriptors[0]))
                os.close(descriptors[0])
                requests.sendall(pid.to_bytes(_PID_BYTES))
