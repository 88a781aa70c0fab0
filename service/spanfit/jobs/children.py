"""Child processes that do not outlive their parent, even when it is killed.

Those that stay are forked, so that a node holds its 100 MB of imported code once. Only a process
with no other thread and no connection to the database may fork.
"""

import gc
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from spanfit.errors import SpanfitError, UnavailableError
from spanfit.memory import allocators

REFUSED = 78  # EX_CONFIG: the exit status of a command that it is useless to start again
_parent: int | None = None


def spawn(arguments: Sequence[str], environment: Mapping[str, str]) -> subprocess.Popen[bytes]:
    """Runs `python -m` on `arguments`. Secrets go by `environment`, which `ps` does not show."""
    return subprocess.Popen(
        [sys.executable, "-P", "-m", *arguments],  # -P: a user's ./numpy.py is not our numpy
        env={**os.environ, **environment},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
    )


def fork(name: str, main: Callable[[], object]) -> int:
    """Runs `main` in a new process, and returns its id."""
    global _parent
    parent = os.getpid()
    gc.freeze()  # a collection would write to every shared object, and so copy its page
    allocators.return_freed_memory()
    if pid := os.fork():
        return pid
    status = 1
    try:
        _parent = parent
        set_name(name)
        main()
        status = 0
    except SpanfitError as error:
        status = report(error)
    except BaseException:
        sys.excepthook(*sys.exc_info())
    finally:
        os._exit(status)


def report(error: SpanfitError) -> int:
    """Says why a command cannot run, and returns its exit status."""
    print(f"Error: {error}", file=sys.stderr, flush=True)
    return 1 if isinstance(error, UnavailableError) else REFUSED


def set_name(name: str) -> None:
    """For `ps -e` and `top` on Linux, since forks all have the same command line."""
    with suppress(OSError):
        Path("/proc/self/comm").write_text(f"spanfit-{name}")


def kill(pid: int, number: int = signal.SIGKILL) -> None:
    with suppress(ProcessLookupError):
        os.kill(pid, number)


def when_orphaned(act: Callable[[], object]) -> None:
    """In a process that `fork` started, calls `act` once the parent has gone."""

    def watch() -> None:
        while os.getppid() == _parent:
            time.sleep(0.1)
        act()

    if _parent:
        threading.Thread(target=watch, daemon=True).start()
