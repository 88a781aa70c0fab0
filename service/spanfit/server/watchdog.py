"""Tells when a request that was expected to be quick is holding up the event loop.

A prediction may have to load a version, or wait for a slow database. Its thread then stays with
that request, and a new thread takes over the loop.
"""

import time
from typing import Generic, TypeVar

STUCK_SECONDS = 0.01

Request = TypeVar("Request")


class Watchdog(Generic[Request]):
    """Either `leave` or `take_stuck` gets a request, never both: a dict's `pop` is atomic."""

    def __init__(self) -> None:
        self._entered: dict[float, Request] = {}

    def enter(self, request: Request) -> float:
        self._entered[began := time.monotonic()] = request
        return began

    def leave(self, began: float) -> bool:
        """False if the loop has passed to another thread meanwhile."""
        return self._entered.pop(began, None) is not None

    def take_stuck(self) -> Request | None:
        for began in self._entered.copy():
            if time.monotonic() - began > STUCK_SECONDS:
                return self._entered.pop(began, None)
        return None
