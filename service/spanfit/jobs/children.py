"""Child processes that do not outlive their parent, even when it is killed."""

import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Mapping, Sequence

from spanfit.settings import Settings, spell_connections

REFUSED = 78  # EX_CONFIG: the exit status of a command that it is useless to start again
_PARENT = "SPANFIT_PARENT_PID"


def spawn(
    arguments: Sequence[str], environment: Mapping[str, str], pass_fds: Sequence[int] = ()
) -> subprocess.Popen[bytes]:
    """Runs `python -m` on `arguments`. Secrets go by `environment`, which `ps` does not show."""
    return subprocess.Popen(
        [sys.executable, "-P", "-m", *arguments],  # -P: a user's ./numpy.py is not our numpy
        env={**os.environ, **environment, _PARENT: str(os.getpid())},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        pass_fds=pass_fds,
    )


def spawn_command(command: str, settings: Settings) -> subprocess.Popen[bytes]:
    environment = {
        "SPANFIT_DATABASE": settings.database,
        "SPANFIT_WORKERS": str(settings.workers),
        "SPANFIT_WEBHOOK_HOSTS": ",".join(settings.webhook_hosts),
        "SPANFIT_SOURCES": spell_connections(settings.sources),
    }
    return spawn(["spanfit", command], environment)


def when_orphaned(act: Callable[[], object]) -> None:
    """In a process that `spawn` started, calls `act` once the parent has gone."""

    def watch(parent: int) -> None:
        while os.getppid() == parent:
            time.sleep(0.1)
        act()

    if _PARENT in os.environ:
        threading.Thread(target=watch, args=[int(os.environ[_PARENT])], daemon=True).start()
