"""The memory and temporary space that a node's requests and jobs share.

Work says what it `need`s before it takes it, and holds that until its `Share` ends. The ledger lies
in memory that the node's processes inherit. Outside a node there is none, and nothing is refused.
"""

import mmap
import os
import shutil
import tempfile
import time
from contextvars import ContextVar
from enum import IntEnum

from spanfit import limits
from spanfit.counters import ProcessLock
from spanfit.errors import OverloadedError, TooLargeError
from spanfit.limits import MEGABYTE
from spanfit.memory import allocators

_IDLE_BYTES, _PROCESS_BYTES = 200 * MEGABYTE, 30 * MEGABYTE  # a node's, and each web process's
_CACHED_PART = 1 / 8  # of the node's memory, for loaded versions and id hashes together
_JOBS_PART = 0.8  # of what is shared, so that trainings cannot shut requests out
_HEAVY_PART = 1 / 4  # of what is shared: a busy process must not keep so much from the others
_UNCOUNTED_BYTES = MEGABYTE
_REQUEST_WAIT_SECONDS, _JOB_WAIT_SECONDS = 10.0, 60.0
_POLL_SECONDS = 0.02
_MOST_PROCESSES = 1024


class Use(IntEnum):
    """A column of the ledger. Column 0 has the process's id."""

    MEMORY = 1
    JOB_MEMORY = 2  # which also counts as MEMORY
    DISK = 3


Amounts = dict[Use, int]
_WIDTH = 1 + len(Use)


class Ledger:
    """What each process holds. Make it before they are forked."""

    def __init__(self, memory: int, web_processes: int) -> None:
        self.memory = memory
        self.cache_bytes = int(memory * _CACHED_PART) // (2 * max(web_processes, 1))
        caches = (limits.LOADED_BYTES, limits.INDEX_BYTES)
        each = _PROCESS_BYTES + sum(min(self.cache_bytes, most) for most in caches)
        shared = max(memory - _IDLE_BYTES - web_processes * each, memory // 4)
        free_disk = shutil.disk_usage(tempfile.gettempdir()).free
        self.capacity = {
            Use.MEMORY: shared,
            Use.JOB_MEMORY: int(shared * (_JOBS_PART if web_processes else 1)),
            Use.DISK: min(limits.TEMPORARY_BYTES, free_disk // 2),
        }
        self._cells = memoryview(mmap.mmap(-1, 8 * _WIDTH * _MOST_PROCESSES)).cast("q")
        self._lock = ProcessLock()

    def take(self, amounts: Amounts) -> bool:
        """All of them, or none if there is no room."""
        with self._lock:
            held = self._held()
            if any(held[use] + size > self.capacity[use] for use, size in amounts.items()):
                return False
            self._add(amounts, 1)
            return True

    def give_back(self, amounts: Amounts) -> None:
        with self._lock:
            self._add(amounts, -1)

    def held(self) -> Amounts:
        with self._lock:
            return self._held()

    def _held(self) -> Amounts:
        rows = [row for row in self._rows() if is_alive(self._cells[row])]
        return {use: sum(self._cells[row + use] for row in rows) for use in Use}

    def _rows(self) -> range:
        """Where each row that has been used starts."""
        return range(0, _WIDTH * self._cells[::_WIDTH].tolist().index(0), _WIDTH)

    def _add(self, amounts: Amounts, sign: int) -> None:
        rows, pid = self._rows(), os.getpid()
        row = next((row for row in rows if self._cells[row] == pid), None)
        if row is None:
            row = next((row for row in rows if not is_alive(self._cells[row])), rows.stop)
            for use in Use:
                self._cells[row + use] = 0
            self._cells[row] = pid
        for use, size in amounts.items():
            self._cells[row + use] += sign * size


def is_alive(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except OSError:
        return False
    return True


class Share:
    """As a context manager, one request or job: all that it took is given back at its end."""

    __slots__ = ("_held", "_purposes", "is_job")

    def __init__(self, *, is_job: bool = False) -> None:
        self.is_job = is_job
        self._held: Amounts = {}
        self._purposes: dict[str, int] = {}

    def __enter__(self) -> None:
        _share.set(self)

    def __exit__(self, *_: object) -> None:
        if self._held and ledger:
            if self._held.get(Use.MEMORY, 0) > _HEAVY_PART * ledger.capacity[Use.MEMORY]:
                allocators.return_all_soon()
            ledger.give_back(self._held)
            self._held = {}
        if _share.get() is self:
            _share.set(None)

    def need_memory(self, ledger: Ledger, size: int, purpose: str) -> None:
        if (more := size - self._purposes.get(purpose, 0)) <= 0:
            return
        if (total := self._held.get(Use.MEMORY, 0) + more) > most():
            raise TooLargeError(
                "over_memory_budget",
                f"{purpose} needs about {_mb(total)} of memory, and this node has {_mb(most())} "
                f"for that, out of {_mb(ledger.memory)}. Use fewer rows or columns at a time, or "
                "give the node more memory (see --memory).",
            )
        uses = (Use.MEMORY, Use.JOB_MEMORY) if self.is_job else (Use.MEMORY,)
        if not self._wait_for(ledger, dict.fromkeys(uses, more)):
            raise OverloadedError(
                "memory_busy",
                f"{purpose} needs about {_mb(total)} of memory, and other requests and jobs are "
                f"using this node's {_mb(ledger.memory)}. Try again shortly.",
            )
        self._purposes[purpose] = size

    def add_disk(self, ledger: Ledger, size: int) -> None:
        room = _mb(ledger.capacity[Use.DISK])
        if self._held.get(Use.DISK, 0) + size > ledger.capacity[Use.DISK]:
            raise TooLargeError(
                "over_temporary_budget",
                f"This needs more than the {room} that the node has for temporary files. Send the "
                "table in parts, or point TMPDIR at a disk with more room.",
            )
        if not self._wait_for(ledger, {Use.DISK: size}):
            raise OverloadedError(
                "temporary_space_busy",
                f"Other requests are using the node's {room} for temporary files. Try again "
                "shortly.",
            )

    def _wait_for(self, ledger: Ledger, amounts: Amounts) -> bool:
        deadline = time.monotonic() + (_JOB_WAIT_SECONDS if self.is_job else _REQUEST_WAIT_SECONDS)
        while not ledger.take(amounts):
            if time.monotonic() > deadline:
                return False
            time.sleep(_POLL_SECONDS)
        for use, size in amounts.items():
            self._held[use] = self._held.get(use, 0) + size
        return True


ledger: Ledger | None = None
_share = ContextVar[Share | None]("share", default=None)


def open_ledger(memory: int, web_processes: int) -> None:
    """Makes this process, and those that it forks from now on, one node."""
    global ledger
    ledger = Ledger(memory, web_processes)


def need(size: int, purpose: str) -> None:
    """Waits until this request or job may use `size` bytes of memory, or refuses it.

    `purpose` begins the refusal, as in "Reading this table". The sizes of different purposes add
    up, and of the same purpose the largest counts.
    """
    if size > _UNCOUNTED_BYTES and ledger and (share := _share.get()):
        share.need_memory(ledger, size, purpose)


def add_disk(size: int) -> None:
    """The same for `size` more bytes of temporary files."""
    if ledger and (share := _share.get()):
        share.add_disk(ledger, size)


def most() -> int:
    """The memory that this request or job could get on an idle node."""
    if not (ledger and (share := _share.get())):
        return limits.TRAINING_BYTES
    return ledger.capacity[Use.JOB_MEMORY if share.is_job else Use.MEMORY]


def cache_bytes(limit: int) -> int:
    """What one cache of one process may hold: `limit`, or less on a small node."""
    return min(limit, ledger.cache_bytes) if ledger else limit


def _mb(size: int) -> str:
    return f"{size / MEGABYTE:,.0f} MiB"
