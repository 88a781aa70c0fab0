"""Keeps a web process ready for an outage, in which it can no longer look anything up.

A request may reach any process, so each loads what any of them was asked for, follows alias moves
and keeps its copy of the keys fresh, even while no request comes its way.
"""

import logging
import threading
import time
from collections import deque
from contextlib import suppress
from itertools import count

from gunicorn.workers.base import Worker

from spanfit.api.http.context import Service
from spanfit.counters import Labels
from spanfit.errors import SpanfitError, UnavailableError
from spanfit.registry.models import changes
from spanfit.serving.loaded import ASKED_FOR

_TICK_SECONDS = 0.1
_TICKS_PER_LOOKUP = 10
_LOADS_PER_TICK = 3  # more refs in use than fit in memory must not keep every process loading
log = logging.getLogger(__name__)


class Standby:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._refs_seen = 0
        self._last_change: int | None = None
        self._to_load = deque[Labels](maxlen=ASKED_FOR.capacity)

    def start(self, worker: Worker) -> None:
        """In a web process, for as long as its gunicorn `worker` is not to stop."""
        threading.Thread(target=self._run, args=[worker], daemon=True).start()

    def _run(self, worker: Worker) -> None:
        for tick in count():
            if not worker.alive:
                break
            try:
                if tick % _TICKS_PER_LOOKUP == 0:
                    self._catch_up()
                self._load_some()
            except BaseException:  # a library's panic too
                log.exception("Loading ahead failed")
            time.sleep(_TICK_SECONDS)

    def _load_some(self) -> None:
        seen, self._refs_seen = self._refs_seen, ASKED_FOR.made
        if self._refs_seen > seen:
            self._to_load += ASKED_FOR.labels(since=seen)
        for _ in range(min(len(self._to_load), _LOADS_PER_TICK)):
            with suppress(SpanfitError):  # whoever asks for it will be told
                self._service.versions.get(*map(str, self._to_load.pop()))

    def _catch_up(self) -> None:
        with suppress(UnavailableError):
            self._service.guard.refresh()
            self._last_change, models = changes.since(self._service.db, self._last_change)
            if models:
                self._to_load += (named for named in ASKED_FOR.labels() if named[0] in models)
