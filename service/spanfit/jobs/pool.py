"""The worker's trainer processes. Threads cannot be stopped; a process can be killed."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from multiprocessing import Pipe
from queue import LifoQueue

import msgspec

from spanfit.jobs import children
from spanfit.registry.db.database import Database
from spanfit.registry.jobs.attempts import Attempt
from spanfit.settings import Connections, spell_connections

DONE, INTERRUPTED = "done", "interrupted"
_ONE_THREAD = dict.fromkeys(["OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "POLARS_MAX_THREADS"], "1")


class TrainerReport(msgspec.Struct, frozen=True):
    """What a trainer sends: an empty one once it is warm, then each job's progress and outcome."""

    progress: float | None = None
    outcome: str | None = None  # DONE, INTERRUPTED by the database's absence, or an error's code
    error: str | None = None  # that error's detail


class TrainerDiedError(Exception):
    pass


class Trainer:
    def __init__(self, environment: Mapping[str, str]) -> None:
        self._connection, theirs = Pipe()
        with theirs:
            self.process = children.spawn(
                ["spanfit.jobs.trainer", str(theirs.fileno())],
                {**environment, **_ONE_THREAD},
                pass_fds=[theirs.fileno()],
            )
        self._is_warm = False

    def wait_until_warm(self) -> None:
        if not self._is_warm:
            with suppress(TrainerDiedError):  # the job that comes next will count it
                self.receive(timeout=None)
            self._is_warm = True

    def start(self, attempt: Attempt) -> None:
        with suppress(ConnectionError):  # `receive` tells of its death
            self._connection.send_bytes(msgspec.json.encode(attempt))

    def receive(self, timeout: float | None) -> TrainerReport:
        """The next report, or an empty one after `timeout` seconds."""
        try:
            data = self._connection.recv_bytes() if self._connection.poll(timeout) else b"{}"
            return msgspec.json.decode(data, type=TrainerReport)
        except (EOFError, ConnectionError) as error:
            self.kill()
            raise TrainerDiedError from error

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()


class Pool:
    def __init__(self, db: Database, size: int, sources: Connections) -> None:
        self._environment = {
            "SPANFIT_DATABASE": db.secret_url,
            "SPANFIT_SOURCES": spell_connections(sources),
        }
        self._is_closed = False
        self._all = {Trainer(self._environment) for _ in range(size)}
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
        if trainer.process.poll() is None or self._is_closed:
            return trainer
        replacement = Trainer(self._environment)
        self._all.add(replacement)
        self._all.discard(trainer)
        return replacement
