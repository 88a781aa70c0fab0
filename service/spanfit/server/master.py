"""gunicorn's master process, which also keeps the worker node running."""

import math
import os
import signal
import time
from collections.abc import Mapping
from typing import Any
from wsgiref.types import WSGIApplication

from gunicorn.app.base import BaseApplication
from gunicorn.arbiter import Arbiter
from gunicorn.errors import HaltServer
from gunicorn.glogging import Logger

from spanfit.jobs import children, worker
from spanfit.registry.db.database import Database
from spanfit.settings import Settings

_RESTART_PAUSE_SECONDS = 1
_STOP_SECONDS = 15


class _SharedLog(Logger):  # type: ignore[misc]
    def setup(self, cfg: object) -> None:
        """Leaves gunicorn's lines to the handler that all others go through."""
        self.error_log.propagate = True


class _LoadedApplication(BaseApplication):  # type: ignore[misc]
    def __init__(self, app: WSGIApplication, options: Mapping[str, Any]) -> None:
        self._app, self._options = app, options
        super().__init__()

    def load_config(self) -> None:
        for name, value in self._options.items():
            self.cfg.set(name, value)

    def load(self) -> WSGIApplication:
        return self._app


class Master(Arbiter):  # type: ignore[misc]
    def __init__(
        self, settings: Settings, app: WSGIApplication, options: Mapping[str, Any]
    ) -> None:
        super().__init__(_LoadedApplication(app, {**options, "logger_class": _SharedLog}))
        self._settings = settings
        self._worker: int | None = None  # its process id
        self._may_start_at = 0.0 if settings.workers else math.inf

    def manage_workers(self) -> None:
        self._reap_worker()
        if not self._worker and time.monotonic() > self._may_start_at:
            self._worker = children.fork("worker", self._run_worker)
            self._may_start_at = time.monotonic() + _RESTART_PAUSE_SECONDS
        super().manage_workers()

    def reap_workers(self) -> None:
        # gunicorn would take the worker node's exit status for one of its own processes'.
        self._reap_worker()
        super().reap_workers()

    def stop(self, graceful: bool = True) -> None:
        pid, self._worker, self._may_start_at = self._worker, None, math.inf
        if pid:
            children.kill(pid, signal.SIGTERM)
        deadline = time.monotonic() + _STOP_SECONDS  # it stops while the web processes drain
        super().stop(graceful)
        while pid and _exit_status(pid) is None:
            if time.monotonic() > deadline:
                children.kill(pid)
            time.sleep(0.01)

    def _run_worker(self) -> None:
        for number in (*self.SIGNALS, signal.SIGCHLD):
            signal.signal(number, signal.SIG_DFL)
        for listener in self.LISTENERS:
            listener.sock.close()
        worker.run(self._settings, Database)

    def _reap_worker(self) -> None:
        if self._worker and (status := _exit_status(self._worker)) is not None:
            self._worker = None
            if status == children.REFUSED:
                raise HaltServer("The worker cannot run.", 1)
            self.log.warning("The worker died, and is being started again.")


def _exit_status(pid: int) -> int | None:
    """None while it runs."""
    try:
        ended, status = os.waitpid(pid, os.WNOHANG)
    except ChildProcessError:  # gunicorn was first
        return 1
    return os.waitstatus_to_exitcode(status) if ended else None
