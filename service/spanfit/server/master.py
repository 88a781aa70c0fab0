"""gunicorn's master process, which also keeps the worker node running."""

import subprocess
import time
from collections.abc import Mapping
from typing import Any
from wsgiref.types import WSGIApplication

from gunicorn.app.base import BaseApplication
from gunicorn.arbiter import Arbiter
from gunicorn.errors import HaltServer
from gunicorn.glogging import Logger

from spanfit.jobs import children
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
        self,
        settings: Settings,
        app: WSGIApplication,
        options: Mapping[str, Any],
        worker: subprocess.Popen[bytes] | None,
    ) -> None:
        super().__init__(_LoadedApplication(app, {**options, "logger_class": _SharedLog}))
        self._settings, self._worker = settings, worker
        self._started_at = time.monotonic()

    def manage_workers(self) -> None:
        super().manage_workers()
        may_start = time.monotonic() - self._started_at > _RESTART_PAUSE_SECONDS
        if self._worker and self._worker.poll() is not None and may_start:
            self._halt_if_refused()
            self.log.warning("The worker died, and is being started again.")
            self._worker = children.spawn_command("worker", self._settings)
            self._started_at = time.monotonic()

    def reap_workers(self) -> None:
        # gunicorn would take the worker node's exit status for one of its own processes'.
        self._halt_if_refused()
        super().reap_workers()

    def stop(self, graceful: bool = True) -> None:
        worker, self._worker = self._worker, None
        if worker:
            worker.terminate()
        super().stop(graceful)
        if worker:
            try:
                worker.wait(_STOP_SECONDS)
            except subprocess.TimeoutExpired:
                worker.kill()

    def _halt_if_refused(self) -> None:
        if self._worker and self._worker.poll() == children.REFUSED:
            self._worker = None
            raise HaltServer("The worker cannot run.", 1)
