"""Counters that a process shares with those that it forks, and that outlive any one of them.

They lie in anonymous shared memory, so nothing is left behind after `kill -9`. Each process adds to
a lane of its own and waits for no other; a process that replaces a dead one carries on in its lane.
When the table is full, a new series takes the oldest one's place in all lanes at once, which
Prometheus reads as the old one's reset.
"""

import fcntl
import mmap
import os
import tempfile
import threading
from contextlib import suppress

import orjson

Labels = tuple[str | int, ...]

_LANES = 64
_LABEL_BYTES = 160
_SERIES_MADE, _LANES_USED = 0, 1


class ProcessLock:
    """Excludes other threads and forked processes. The kernel releases a dead process's."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._threads = threading.Lock()

    def __enter__(self) -> None:
        self._threads.acquire()
        fcntl.lockf(self._file, fcntl.LOCK_EX)

    def __exit__(self, *_: object) -> None:
        fcntl.lockf(self._file, fcntl.LOCK_UN)
        self._threads.release()


class SharedCounters:
    """Up to `capacity` series of `width` numbers each."""

    def __init__(self, capacity: int, width: int = 1) -> None:
        self.capacity, self._width = capacity, width
        self._sizes = memoryview(mmap.mmap(-1, 16)).cast("q")
        self._labels = mmap.mmap(-1, capacity * _LABEL_BYTES)
        self._values = memoryview(mmap.mmap(-1, 8 * _LANES * capacity * width)).cast("d")
        self._table_lock = ProcessLock()
        self._lane_locks = tempfile.TemporaryFile()  # noqa: SIM115
        self._reset_after_fork()
        os.register_at_fork(after_in_child=self._reset_after_fork)

    def add(self, labels: Labels, amount: float = 1, column: int = 0) -> None:
        with self._thread_lock:
            place = self._places.get(labels)
            if place is None or self._sizes[_SERIES_MADE] > place[1]:
                place = self._places[labels] = self._find_or_make(labels)
            self._values[place[0] + column] += amount

    def totals(self) -> dict[Labels, list[float]]:
        """Summed over all processes, dead ones too."""
        with self._thread_lock, self._table_lock:
            return {self._labels_of(serial): self._total(serial) for serial in self._living()}

    def _labels_of(self, serial: int) -> Labels:
        return tuple(orjson.loads(self._labels[self._name(serial)]))

    def _total(self, serial: int) -> list[float]:
        lanes = (self._values[self._cells(lane, serial)] for lane in self._lanes())
        return [sum(column) for column in zip(*lanes, strict=True)]

    def _reset_after_fork(self) -> None:
        self._thread_lock = threading.Lock()
        self._lane: int | None = None
        # Where each series starts, and how many may be made before it is pushed out.
        self._places: dict[Labels, tuple[int, int]] = {}

    def _find_or_make(self, labels: Labels) -> tuple[int, int]:
        name = orjson.dumps(labels).ljust(_LABEL_BYTES)
        with self._table_lock:
            if self._lane is None:
                self._lane = self._claim_lane()
            if (found := self._labels.find(name, 0)) < 0:
                serial = self._make(name)
            else:
                oldest = self._living().start
                serial = oldest + (found // _LABEL_BYTES - oldest) % self.capacity
        if len(self._places) > self.capacity:
            self._places.clear()
        return self._cells(self._lane, serial).start, serial + self.capacity

    def _make(self, name: bytes) -> int:
        serial = self._sizes[_SERIES_MADE]
        self._labels[self._name(serial)] = name
        self._sizes[_SERIES_MADE] += 1
        zeros = memoryview(bytes(8 * self._width)).cast("d")
        for lane in self._lanes():
            self._values[self._cells(lane, serial)] = zeros
        return serial

    def _claim_lane(self) -> int:
        for lane in range(_LANES):
            with suppress(BlockingIOError, PermissionError):  # a living process has it
                fcntl.lockf(self._lane_locks, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, lane)
                self._sizes[_LANES_USED] = max(self._sizes[_LANES_USED], lane + 1)
                return lane
        raise RuntimeError(f"More than {_LANES} processes are counting")

    def _living(self) -> range:
        made = self._sizes[_SERIES_MADE]
        return range(max(made - self.capacity, 0), made)

    def _lanes(self) -> range:
        return range(self._sizes[_LANES_USED])

    def _name(self, serial: int) -> slice:
        start = serial % self.capacity * _LABEL_BYTES
        return slice(start, start + _LABEL_BYTES)

    def _cells(self, lane: int, serial: int) -> slice:
        start = (lane * self.capacity + serial % self.capacity) * self._width
        return slice(start, start + self._width)
