"""Database answers that a process reuses for a moment, and for as long as the database is away.

An answer is good for `CACHE_SECONDS` from just before its lookup began. Whoever changes one waits
that long after committing, so no request that is sent later can get the old answer. A slow
lookup is waited for: only the database's failure lets an answer outlive its lease.
"""

import threading
import time
from collections.abc import Callable, Hashable
from concurrent.futures import Future, wait
from contextvars import Context
from dataclasses import dataclass
from typing import Generic, TypeVar

from spanfit.errors import UnavailableError
from spanfit.registry.db.lookups import CACHE_SECONDS

Key = TypeVar("Key", bound=Hashable)
Value = TypeVar("Value")

OUTAGE_WAIT_SECONDS = 0.025  # for a lookup in an outage: enough to reconnect if it is over
KEYS = 10_000


@dataclass(frozen=True, slots=True)
class _Lookup(Generic[Value]):
    began: float
    answer: Future[Value]


class Leases(Generic[Key, Value]):
    """The first caller runs `fetch` for all. In an outage a thread does, so none has to wait."""

    def __init__(self, fetch: Callable[[Key], Value], is_away: Callable[[], bool]) -> None:
        self._fetch, self._is_away = fetch, is_away
        self._known: dict[Key, tuple[float, Value]] = {}  # with the time at which each expires
        self._lookups: dict[Key, _Lookup[Value]] = {}
        self._lock = threading.Lock()
        self._has_failed = False  # the database may answer others, yet have our table locked

    def get(self, key: Key) -> Value:
        asked = time.monotonic()
        known = self._known.get(key)
        if known and asked < known[0]:
            return known[1]
        try:
            return self._look_up(key, asked)
        except UnavailableError:
            if known := self._known.get(key):
                return known[1]
            raise

    def _look_up(self, key: Key, asked: float) -> Value:
        while True:
            lookup = self._join_or_start(key)
            timeout = lookup.began + OUTAGE_WAIT_SECONDS - time.monotonic()
            while not (lookup.answer.done() or wait([lookup.answer], timeout).done):
                if self._is_in_outage():
                    raise UnavailableError(
                        "database_unavailable", "The database does not answer. Try again shortly."
                    )
                timeout = OUTAGE_WAIT_SECONDS
            has_failed = isinstance(lookup.answer.exception(), UnavailableError)
            if has_failed or asked < lookup.began + CACHE_SECONDS:
                return lookup.answer.result()

    def _is_in_outage(self) -> bool:
        return self._has_failed or self._is_away()

    def _join_or_start(self, key: Key) -> _Lookup[Value]:
        with self._lock:
            if key in self._lookups:
                return self._lookups[key]
            lookup: _Lookup[Value] = _Lookup(time.monotonic(), Future())
            if is_apart := self._is_in_outage():  # a daemon, or a hung lookup would stop an exit
                threading.Thread(target=self._run, args=(key, lookup), daemon=True).start()
            self._lookups[key] = lookup
        if not is_apart:  # without this request's prefix, since others share the answer
            Context().run(self._run, key, lookup)
        return lookup

    def _run(self, key: Key, lookup: _Lookup[Value]) -> None:
        outcome: Value | BaseException
        try:
            outcome = self._fetch(key)
        except BaseException as error:  # a panic too, or the callers would wait for ever
            outcome = error
        with self._lock:
            del self._lookups[key]
            self._has_failed = isinstance(outcome, UnavailableError)
            if not isinstance(outcome, BaseException):
                self._known[key] = (lookup.began + CACHE_SECONDS, outcome)
                if len(self._known) > KEYS:
                    del self._known[next(iter(self._known))]
                lookup.answer.set_result(outcome)
                return
            if not self._has_failed:
                self._known.pop(key, None)
            elif key in self._known:
                self._known[key] = (time.monotonic() + CACHE_SECONDS, self._known[key][1])
            lookup.answer.set_exception(outcome)
