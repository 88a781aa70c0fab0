"""Tells when a request that was expected to be quick is holding up the event loop.

A prediction may have to load a version, or wait for a slow database. Its thread then stays with
that request, and a new thread takes over the loop.
"""

import threading
import time
from typing import Generic, TypeVar

STUCK_SECONDS = 0.01
_IDLE_SECONDS = 0.1

Request = TypeVar("Request")


class Watchdog(Generic[Request]):
    """Either `leave` or `take_stuck` gets a request, never both: a dict's `pop` is atomic."""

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
