"""Keeps a web process ready for an outage, in which it can no longer look anything up.

A request may reach any process, so each loads what any of them was asked for, follows alias moves
and keeps its copy of the keys fresh, even while no request comes its way.
"""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress

from gunicorn.workers.base import Worker

from spanfit.api.http.context import Service
from spanfit.errors import SpanfitError, UnavailableError
from spanfit.registry.models import aliases

_TICK_SECONDS = 0.1
_LOOKUP_SECONDS = 1.0
_LOADS_PER_TICK = 3  # more refs in use than fit in memory must not keep every process loading
log = logging.getLogger(__name__)


class Preloader:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._seen: set[tuple[str, str]] = set()
        self._last_change: int | None = None
        self._to_load = deque[tuple[str, str]](maxlen=service.versions.recent.capacity)

    def start(self, worker: Worker) -> None:
        """In a web process, for as long as its gunicorn `worker` is not to stop."""
        # Apart, because a load that a frozen database holds up must not stop the lookups.
        for task in (_LOOKUP_SECONDS, self._catch_up), (_TICK_SECONDS, self._load_some):
            threading.Thread(target=_repeat, args=[worker, *task], daemon=True).start()

    def _load_some(self) -> None:
        recent = self._service.versions.recent.all()
        self._to_load.extend([named for named in reversed(recent) if named not in self._seen])
        self._seen = set(recent)
        for _ in range(min(len(self._to_load), _LOADS_PER_TICK)):
            with suppress(SpanfitError):  # whoever asks for it will be told
                self._service.versions.get(*self._to_load.pop())

    def _catch_up(self) -> None:
        with suppress(UnavailableError):
            self._service.guard.refresh()
            self._last_change, models = aliases.changed_since(self._service.db, self._last_change)
            self._to_load.extend([named for named in self._seen if named[0] in models])


def _repeat(worker: Worker, seconds: float, task: Callable[[], None]) -> None:
    while worker.alive:
        try:
            task()
        except BaseException:  # a library's panic too
            log.exception("Loading ahead failed")
        time.sleep(seconds)
