"""One thread and one query for everyone in a process who waits for a job's end."""

import logging
import threading
import time
from collections.abc import Iterable
from concurrent.futures import Future
from dataclasses import dataclass

import sqlalchemy as sa

from spanfit.errors import UnavailableError
from spanfit.registry.db.database import Database
from spanfit.registry.db.schema import UNFINISHED, Job

_SHORTEST_PAUSE_SECONDS = 0.002
_PAUSE_SECONDS_PER_WAIT = 0.0001  # a look at many jobs costs more, so it is taken less often
_LONGEST_PAUSE_SECONDS = 0.25
_STATES = sa.select(Job.key, Job.state).where(Job.key.in_(sa.bindparam("keys", expanding=True)))
log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class _Wait:
    jobs: frozenset[str]
    began: float
    deadline: float
    over: Future[None]


class JobWatcher:
    """Its thread runs only while someone waits."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._waits: list[_Wait] = []
        self._lock = threading.Lock()
        self._joined = threading.Event()

    def watch(self, job: str, seconds: float) -> Future[None]:
        """Done when the job has ended or the time is up. Cancel it to stop waiting."""
        return self.watch_all([job], seconds)

    def watch_all(self, jobs: Iterable[str], seconds: float) -> Future[None]:
        now = time.monotonic()
        wait = _Wait(frozenset(jobs), now, now + seconds, Future())
        with self._lock:
            if not self._waits:
                threading.Thread(target=self._run, daemon=True).start()
            self._waits.append(wait)
        self._joined.set()
        return wait.over

    def _run(self) -> None:
        while waits := self._pending():
            self._pause(waits)
            unfinished = self._unfinished({job for wait in waits for job in wait.jobs})
            now = time.monotonic()
            for wait in waits:
                is_over = wait.jobs.isdisjoint(unfinished) or now >= wait.deadline
                if is_over and wait.over.set_running_or_notify_cancel():
                    wait.over.set_result(None)

    def _pending(self) -> list[_Wait]:
        with self._lock:
            self._joined.clear()
            self._waits = [wait for wait in self._waits if not wait.over.done()]
            return self._waits.copy()

    def _pause(self, waits: list[_Wait]) -> None:
        """Polls less often as the newest wait ages, which lengthens it by a twentieth at most."""
        time.sleep(_SHORTEST_PAUSE_SECONDS + _PAUSE_SECONDS_PER_WAIT * len(waits))
        now, deadline = time.monotonic(), min(wait.deadline for wait in waits)
        self._joined.wait(min((now - waits[-1].began) / 20, _LONGEST_PAUSE_SECONDS, deadline - now))

    def _unfinished(self, keys: set[str]) -> set[str]:
        try:
            with self._db.autocommit() as connection:
                rows = connection.execute(_STATES, {"keys": list(keys)})
                return {key for key, state in rows if state in UNFINISHED}
        except UnavailableError:
            return keys  # the database may be back in time
        except Exception:
            log.exception("Watching jobs failed")
            return set()
