"""Each web process gathers what it captures, and stores it twice a second.

A prediction never waits for that or fails with it. While the database is away the buffer fills,
and then rows are dropped and counted.
"""

import logging
import mmap
import os
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from queue import SimpleQueue

from spanfit import limits
from spanfit.counters import SharedCounters
from spanfit.errors import ConflictError, NotFoundError, SpanfitError, UnavailableError
from spanfit.memory.budget import is_alive
from spanfit.modeling.artifact.predictor import Prediction
from spanfit.monitoring import traffic
from spanfit.registry.db.database import Database
from spanfit.registry.live import arrivals, chunks
from spanfit.registry.live.chunks import NewChunk
from spanfit.serving.capture import CapturePlan, Gathered, Served
from spanfit.tables.prediction_input.batches import Batch

CAPTURED_ROWS = SharedCounters(capacity=4096)  # by model, and by what became of them
# By process: how often its buffer began to fill, and how often all of that was then stored.
_FILLINGS = SharedCounters(capacity=256, width=2)
_BEGUN, _STORED = 0, 1
_HURRIED_SECONDS = 0.03  # at least, between two flushes
_UPKEEP_SECONDS = 5.0
_SETTLE_SECONDS, _POLL_SECONDS = 10.0, 0.005
log = logging.getLogger(__name__)


class CaptureBuffer:
    """It starts no thread until it has a row, so the process can fork before."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._lock, self._storing = threading.Lock(), threading.Lock()
        self._served: dict[CapturePlan, Gathered] = {}
        self._encoded: list[tuple[CapturePlan, NewChunk]] = []
        self._size = self._fillings = 0  # of what is not stored yet
        self._has_rows = threading.Event()
        self._to_tend = SimpleQueue[int]()
        self._is_running = False
        self._flushed_at = time.monotonic()
        # When a request last waited for the node's buffers, in memory that forks share.
        self._awaited_at = memoryview(mmap.mmap(-1, 8)).cast("d")

    def add(self, plan: CapturePlan, served: Sequence[Served], size: int) -> None:
        with self._lock:
            if self._size + size > limits.CAPTURE_BUFFER_BYTES:
                CAPTURED_ROWS.add((plan.model, "dropped"), sum(len(s.cells) for s in served))
                return
            if not self._served:
                self._begin_filling()
            self._size += size
            if (gathered := self._served.get(plan)) is None:
                gathered = self._served[plan] = Gathered(plan)
            for batch in served:
                gathered.add(batch)

    def store_now(self, plan: CapturePlan, new: Sequence[NewChunk]) -> None:
        """For a large request, which would overflow the buffer."""
        with self._lock:
            self._begin_filling()
        for chunk in new:
            try:
                if not self._db.is_away():
                    self._store([(plan, chunk)])
                    continue
            except UnavailableError:
                pass
            CAPTURED_ROWS.add((plan.model, "dropped"), chunk.info.rows)

    def flush(self) -> None:
        """Raises if the database is away, and then keeps the rows for the next call."""
        with self._storing:
            with self._lock:
                self._flushed_at = time.monotonic()
                served, self._served = self._served, {}
                size, fillings = self._size, self._fillings
            try:
                for plan, gathered in served.items():
                    self._encoded += ((plan, chunk) for chunk in _encode(gathered))
                self._store(self._encoded)
            except UnavailableError:
                raise
            except BaseException:  # a library's panic too. Trying again would fail again
                log.exception("Captured rows could not be stored")
                for plan, gathered in served.items():
                    CAPTURED_ROWS.add((plan.model, "dropped"), gathered.rows)
            self._encoded = []
            with self._lock:
                self._size, self._fillings = self._size - size, self._fillings - fillings
            if fillings:
                _FILLINGS.add((os.getpid(),), fillings, _STORED)

    def settle(self) -> None:
        """Returns once this node has stored the predictions that it had answered by the call."""
        begun = {process: counts[_BEGUN] for process, counts in _FILLINGS.totals().items()}
        self._awaited_at[0] = time.monotonic()
        self.flush()
        deadline = time.monotonic() + _SETTLE_SECONDS
        while time.monotonic() < deadline and any(
            counts[_STORED] < begun.get(process, 0) and is_alive(int(process[0]))
            for process, counts in _FILLINGS.totals().items()
        ):
            time.sleep(_POLL_SECONDS)

    def close(self) -> None:
        with suppress(UnavailableError):
            self.flush()

    def _begin_filling(self) -> None:
        self._fillings += 1
        _FILLINGS.add((os.getpid(),), 1, _BEGUN)
        self._has_rows.set()
        if not self._is_running:
            self._is_running = True
            for work in (self._keep_flushing, self._keep_tending):
                threading.Thread(target=work, daemon=True).start()

    def _store(self, new: Sequence[tuple[CapturePlan, NewChunk]]) -> None:
        by_capture = [(plan.rule.capture_id, chunk) for plan, chunk in new]
        for (plan, chunk), is_stored in zip(new, arrivals.store(self._db, by_capture), strict=True):
            CAPTURED_ROWS.add((plan.model, "stored" if is_stored else "dropped"), chunk.info.rows)
            self._to_tend.put(plan.rule.capture_id)

    def _keep_flushing(self) -> None:
        while self._has_rows.wait():
            self._wait_unless_hurried()
            self._has_rows.clear()
            try:
                self.flush()
            except UnavailableError:
                self._has_rows.set()

    def _wait_unless_hurried(self) -> None:
        due = time.monotonic() + arrivals.FLUSH_SECONDS
        time.sleep(_HURRIED_SECONDS)
        while time.monotonic() < due and self._awaited_at[0] < self._flushed_at:
            time.sleep(_HURRIED_SECONDS)

    def _keep_tending(self) -> None:
        """Apart from flushing, which must not wait for a long join."""
        while True:
            due = {self._to_tend.get()}
            time.sleep(_UPKEEP_SECONDS)
            while not self._to_tend.empty():
                due.add(self._to_tend.get())
            for capture_id in due:
                try:
                    traffic.tend(self._db, capture_id)
                except UnavailableError:
                    self._to_tend.put(capture_id)
                except (ConflictError, NotFoundError):  # it was deleted meanwhile
                    pass
                except BaseException:
                    log.exception("Joining and merging captured rows failed")


def _encode(gathered: Gathered) -> list[NewChunk]:
    new, without_id = gathered.encode()
    if without_id:
        CAPTURED_ROWS.add((gathered.plan.model, "no_id"), without_id)
    return new


class Recording:
    """One request's rows. Nothing of them is captured unless it is answered."""

    __slots__ = ("_buffer", "_encoded", "_last_at", "_plan", "_served", "_size")

    def __init__(self, buffer: CaptureBuffer, plan: CapturePlan) -> None:
        self._buffer, self._plan = buffer, plan
        self._served: list[Served] = []
        self._encoded: list[NewChunk] = []
        self._size = self._last_at = 0

    def add(self, batch: Batch, prediction: Prediction) -> None:
        try:
            self._add(batch, prediction)
        except SpanfitError:  # a cell that the version does not read must not fail it
            CAPTURED_ROWS.add((self._plan.model, "dropped"), len(batch.cells))

    def _add(self, batch: Batch, prediction: Prediction) -> None:
        if (served := self._plan.note(batch, prediction, self._last_at)) is None:
            CAPTURED_ROWS.add((self._plan.model, "no_id"), len(batch.cells))
            return
        self._served.append(served)
        self._size, self._last_at = self._size + served.size, served.at + len(served.cells)
        if self._size > chunks.MOST_BYTES:
            gathered = Gathered(self._plan)
            for batch_served in self._served:
                gathered.add(batch_served)
            self._encoded += _encode(gathered)
            self._served, self._size = [], 0

    def finish(self) -> None:
        if self._encoded:
            self._buffer.store_now(self._plan, self._encoded)
        if self._served:
            self._buffer.add(self._plan, self._served, self._size)
