"""The worker's trainer processes. Threads cannot be stopped; a process can be killed."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import msgspec

from spanfit.jobs import children
from spanfit.jobs.fork_server import ForkServer
from spanfit.registry.jobs.attempts import Attempt

DONE, INTERRUPTED = "done", "interrupted"
IDLE_SECONDS = 30.0  # after which a trainer leaves, if another stays
# The last one stays until jobs have stopped, since the next must then wait for a new one.
BRIEF_PAUSE_SECONDS, LONGEST_PAUSE_SECONDS = 5.0, 120.0


class TrainerReport(msgspec.Struct, frozen=True):
    """What a trainer sends: an empty one once it is warm, then each job's progress and outcome."""

    progress: float | None = None
    outcome: str | None = None  # DONE, INTERRUPTED by what will pass, or an error's code
    error: str | None = None  # that error's detail


class TrainerDiedError(Exception):
    pass


class Trainer:
    def __init__(self, forks: ForkServer) -> None:
        self._pid, self._connection = forks.start()
        self.is_dead = False
        self.idle_since = 0.0

    def start(self, attempt: Attempt) -> None:
        with suppress(ConnectionError):  # `receive` tells of its death
            self._connection.send_bytes(msgspec.json.encode(attempt))

    def receive(self, timeout: float | None) -> TrainerReport:
        """The next report, or an empty one after `timeout` seconds."""
        try:
            data = self._connection.recv_bytes() if self._connection.poll(timeout) else b"{}"
            return msgspec.json.decode(data, type=TrainerReport)
        except (EOFError, OSError) as error:
            self.is_dead = True
            raise TrainerDiedError from error

    def died_while_idle(self) -> bool:
        """Not one that died as it warmed up: a job must count that, or none would ever fail."""
        try:
            if not self.is_dead:
                self.receive(timeout=0)
        except TrainerDiedError:
            return True
        return False

    def kill(self) -> None:
        if not self.is_dead:
            self.is_dead = True
            children.kill(self._pid)


class Pool:
    """One trainer is kept warm while jobs come. Up to `size` start when jobs wait for them."""

    def __init__(self, forks: ForkServer, size: int) -> None:
        self._forks, self._size = forks, size
        self._all: set[Trainer] = set()
        self._idle: list[Trainer] = []  # the last one used has the warmest caches
        self._jobs = 0  # that have a trainer or wait for one
        self._used_at: float | None = None
        self._started_at = time.monotonic()
        self._expected_pause = BRIEF_PAUSE_SECONDS
        self._changed = threading.Condition()
        with self._changed:
            self._start_needed()

    @contextmanager
    def trainer(self) -> Iterator[Trainer]:
        """Whichever is free first: one that ends its job, or one that has just started."""
        with self._changed:
            self._note_pause()
            self._jobs += 1
            self._remove([trainer for trainer in self._idle if trainer.died_while_idle()])
            self._changed.wait_for(lambda: self._idle)
            trainer = self._idle.pop()
        try:
            yield trainer
        except BaseException:
            trainer.kill()  # it may still be at work
            raise
        finally:
            with self._changed:
                self._jobs -= 1
                self._used_at = time.monotonic()
                if trainer.is_dead:
                    self._remove([trainer])
                else:
                    self._rest(trainer)

    def shrink(self) -> None:
        """Ends the trainers that have long been idle, and replaces one that has died."""
        with self._changed:
            self._remove([trainer for trainer in self._idle if trainer.died_while_idle()])
            warm = self._kept_warm()
            long_ago = time.monotonic() - warm * IDLE_SECONDS
            spare = self._idle[: len(self._all) - warm]
            self._remove([trainer for trainer in spare if trainer.idle_since < long_ago])

    def close(self) -> None:
        with self._changed:
            self._size = 0
            self._remove(list(self._all))

    def _note_pause(self) -> None:
        """Jobs that come back after a pause, as a schedule's do, are likely to do so again."""
        if self._jobs or self._used_at is None:
            return
        if (pause := time.monotonic() - self._used_at) > LONGEST_PAUSE_SECONDS:
            self._expected_pause = BRIEF_PAUSE_SECONDS
        elif pause > BRIEF_PAUSE_SECONDS:
            self._expected_pause = LONGEST_PAUSE_SECONDS

    def _kept_warm(self) -> int:
        if self._used_at is None:
            return int(time.monotonic() - self._started_at < LONGEST_PAUSE_SECONDS)
        return int(self._jobs > 0 or time.monotonic() - self._used_at < self._expected_pause)

    def _remove(self, trainers: list[Trainer]) -> None:
        for trainer in trainers:
            trainer.kill()
            self._all.discard(trainer)
        self._idle = [trainer for trainer in self._idle if trainer in self._all]
        self._start_needed()

    def _start_needed(self) -> None:
        while len(self._all) < min(max(self._jobs, self._kept_warm()), self._size):
            self._all.add(trainer := Trainer(self._forks))
            threading.Thread(target=self._admit_once_warm, args=[trainer], daemon=True).start()

    def _admit_once_warm(self, trainer: Trainer) -> None:
        with suppress(TrainerDiedError):
            trainer.receive(timeout=None)
        with self._changed:
            if trainer in self._all:
                self._rest(trainer)

    def _rest(self, trainer: Trainer) -> None:
        trainer.idle_since = time.monotonic()
        self._idle.append(trainer)
        self._changed.notify()
