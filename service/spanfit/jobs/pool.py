"""The worker's trainer processes. Threads cannot be stopped; a process can be killed."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from multiprocessing import Pipe
from queue import LifoQueue
from typing import Any

import orjson

from spanfit.jobs import children
from spanfit.registry.db.database import Database
from spanfit.registry.jobs.attempts import Attempt

_ONE_THREAD = dict.fromkeys(["OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "POLARS_MAX_THREADS"], "1")


class TrainerDiedError(Exception):
    pass


class Trainer:
    def __init__(self, db: Database) -> None:
        self._connection, theirs = Pipe()
        with theirs:
            self._process = children.spawn(
                ["spanfit.jobs.trainer", str(theirs.fileno())],
                {"SPANFIT_DATABASE": db.secret_url, **_ONE_THREAD},
                pass_fds=[theirs.fileno()],
            )
        self._is_warm = False

    def is_alive(self) -> bool:
        return self._process.poll() is None

    def wait_until_warm(self) -> None:
        if not self._is_warm:
            with suppress(TrainerDiedError):  # the job that comes next will count it
                self.receive(timeout=None)
            self._is_warm = True

    def start(self, attempt: Attempt) -> None:
        with suppress(ConnectionError):  # `receive` tells of its death
            self._connection.send_bytes(orjson.dumps(attempt))

    def receive(self, timeout: float | None) -> dict[str, Any]:
        """The next message, or nothing after `timeout` seconds."""
        try:
            ready = self._connection.poll(timeout)
            return dict(orjson.loads(self._connection.recv_bytes())) if ready else {}
        except (EOFError, ConnectionError) as error:
            self.kill()
            raise TrainerDiedError from error

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()


class Pool:
    def __init__(self, db: Database, size: int) -> None:
        self._db = db
        self._is_closed = False
        self._all = {Trainer(db) for _ in range(size)}
        self._idle = LifoQueue[Trainer]()  # the last one used has the warmest caches
        for trainer in self._all:
            self._idle.put(trainer)

    @contextmanager
    def trainer(self) -> Iterator[Trainer]:
        trainer = self._idle.get()
        try:
            trainer = self._alive(trainer)
            trainer.wait_until_warm()
            yield trainer
        except BaseException:
            trainer.kill()  # it may still be at work
            raise
        finally:
            self._give_back(trainer)

    def close(self) -> None:
        self._is_closed = True
        for trainer in list(self._all):
            trainer.kill()

    def _give_back(self, trainer: Trainer) -> None:
        try:
            trainer = self._alive(trainer)
        finally:
            self._idle.put(trainer)

    def _alive(self, trainer: Trainer) -> Trainer:
        if trainer.is_alive() or self._is_closed:
            return trainer
        replacement = Trainer(self._db)
        self._all.add(replacement)
        self._all.discard(trainer)
        return replacement
