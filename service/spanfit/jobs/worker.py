"""A worker node: the engine, its pool of trainers, and its periodic tasks."""

import fcntl
import logging
import os
import signal
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from queue import SimpleQueue
from typing import NoReturn
from uuid import uuid4

from dbos import DBOS, DBOSPortableJSONSerializer

from spanfit import logs
from spanfit.errors import ConflictError, UnavailableError
from spanfit.jobs import children, recovery, scheduler, trainer
from spanfit.jobs.fork_server import ForkServer
from spanfit.jobs.pool import Pool
from spanfit.jobs.queue import APPLICATION, APPLICATION_VERSION, QUEUE, WORKFLOW, JobQueue, listen
from spanfit.jobs.runner import Runner
from spanfit.jobs.webhook_sender import WebhookSender
from spanfit.registry.db import blobs, engines, idempotency
from spanfit.registry.db.database import Database
from spanfit.registry.jobs import nodes, schedules
from spanfit.registry.live import captures
from spanfit.registry.models import erased
from spanfit.registry.webhooks import deliveries
from spanfit.settings import Settings

log = logging.getLogger(__name__)


def lock_sqlite(db: Database) -> None:
    """A SQLite file has one worker node. The lock lasts as long as this process."""
    if db.file is None:
        return None
    descriptor = os.open(Path(f"{db.file}.worker.lock"), os.O_CREAT | os.O_RDWR, 0o600)
    for _ in range(30):  # a worker whose parent was just killed needs a moment to notice
        with suppress(BlockingIOError):
            return fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        time.sleep(0.1)
    raise ConflictError(
        "worker_running",
        f"Another worker is using {db.file}. Stop it, pass --workers 0, or move to Postgres.",
    )


def run(settings: Settings, open_database: Callable[[str], Database]) -> NoReturn:
    """Works until SIGTERM or Ctrl-C, on the migrated database that `open_database` gives."""
    forks = ForkServer(partial(trainer.main, settings))
    db = open_database(settings.database)
    stop = SimpleQueue[object]()  # unlike an Event, safe to use in a signal handler
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda number, frame: stop.put(number))
    children.when_orphaned(partial(stop.put, None))
    lock_sqlite(db)

    node = f"{socket.gethostname()}-{uuid4().hex[:8]}"
    pool = Pool(forks, settings.workers)
    queue, runner = JobQueue(db), Runner(db, node, pool)
    heartbeat = recovery.Heartbeat(db, node, settings.workers)
    heartbeat.beat()
    _repeat_in_background(db, 1, heartbeat.beat)
    _repeat_in_background(db, 1, pool.shrink)

    def watch_forks() -> None:
        try:
            forks.wait()
        finally:
            log.error("The worker stops, because the process that starts its trainers was killed")
            stop.put(ChildProcessError())

    def start() -> None:
        try:
            _launch_engine(db, node, runner)
            _start_tasks(settings, queue, heartbeat)
        except Exception as error:
            log.exception("The worker could not start")
            stop.put(error)
        else:
            log.info("The worker is ready", extra=logs.fields(node=node, trainers=settings.workers))

    # On a thread: the engine waits for an absent database, and a signal must still be heard.
    threading.Thread(target=start, daemon=True).start()
    threading.Thread(target=watch_forks, daemon=True).start()
    reason = stop.get()
    try:
        runner.stop()
        heartbeat.stop()
    finally:
        # The engine would wait for the workflows, which must not end: another node takes them over.
        os._exit(isinstance(reason, Exception))


def _start_tasks(settings: Settings, queue: JobQueue, heartbeat: recovery.Heartbeat) -> None:
    db = queue.db
    _repeat_in_background(db, 1, db.check)  # which logs an outage, and its end
    _repeat_in_background(db, 1, heartbeat.recover_from_dead_nodes)
    _repeat_in_background(db, 1, partial(_wake_on_work, db))
    _repeat_in_background(db, 0.2, partial(scheduler.tick, queue))
    _repeat_in_background(db, 0.2, partial(scheduler.tick_sources, queue))
    _repeat_in_background(db, 1, partial(schedules.follow_clock, db))
    _repeat_in_background(db, 1, partial(deliveries.follow_clock, db))
    _repeat_in_background(db, 0.2, WebhookSender(db, settings.webhook_hosts).dispatch)
    _repeat_in_background(db, 5, partial(recovery.requeue_strays, queue))
    _repeat_in_background(db, 60, partial(_tidy, db))


def _launch_engine(db: Database, node: str, runner: Runner) -> None:
    DBOS(
        config={
            "name": APPLICATION,
            "application_version": APPLICATION_VERSION,
            "executor_id": node,
            "system_database_url": db.secret_url if db.file else None,
            # After failures to connect it backs off, and would sleep up to 90 s past an outage.
            "system_database_engine": None
            if db.file
            else engines.for_postgres_with_retries(db.url),
            "serializer": DBOSPortableJSONSerializer(),
            "run_migrations": False,
            "sys_db_pool_size": 5,
            "log_level": "WARNING",
        }
    )

    # The job's record counts attempts, since the engine would count a graceful stop as one.
    @DBOS.workflow(name=WORKFLOW, max_recovery_attempts=None)
    def train(job: str) -> None:
        runner.run(job)
        _wake_once_free()

    DBOS.launch()
    size = nodes.largest_pool(db)  # the engine has one setting for all nodes
    DBOS.register_queue(
        QUEUE,
        worker_concurrency=size,
        partition_worker_concurrency=size,
        on_conflict="always_update",
    )


def _wake_once_free() -> None:
    """Makes DBOS look for the next job sooner than its poll, a second later.

    It frees a slot only after it has stored the workflow's outcome, and offers no hook for that
    moment. So this wakes it a few times; a miss costs only the wait for that poll.
    """

    def wake() -> None:
        for pause in (0.003, 0.01, 0.03, 0.1, 0.3):
            time.sleep(pause)
            DBOS.wake_queue(QUEUE)

    threading.Thread(target=wake, daemon=True).start()


def _wake_on_work(db: Database) -> None:
    for _ in listen(db):
        DBOS.wake_queue(QUEUE)


def _tidy(db: Database) -> None:
    recovery.prune_workflows()
    idempotency.expire(db)
    deliveries.expire(db)
    captures.expire(db)
    blobs.sweep(db)
    erased.sweep(db)
    db.return_space()


def _repeat_in_background(db: Database, seconds: float, task: Callable[[], object]) -> None:
    def repeat() -> None:
        complaint = None
        while True:
            try:
                task()
                complaint = None
            except UnavailableError as error:
                with suppress(UnavailableError):
                    if error.detail != complaint:
                        db.check()  # an outage has its own log line, unlike a full disk
                        log.warning("%s", complaint := error.detail)
                time.sleep(1)
            except Exception:
                log.exception("A periodic task failed, and will be tried again")
                time.sleep(1)
            time.sleep(seconds)

    threading.Thread(target=repeat, daemon=True).start()
