"""A warm process that runs one job at a time. pool.py starts it, and kills it to stop a job."""

import gc
import logging
import os
import time
from contextlib import suppress
from multiprocessing.connection import Connection

import msgspec
import polars as pl
import sqlalchemy as sa

from spanfit import logs
from spanfit.errors import (
    OverloadedError,
    SpanfitError,
    UnavailableError,
)
from spanfit.jobs.pool import DONE, INTERRUPTED, TrainerReport
from spanfit.jobs.training import execute
from spanfit.learning import parallel
from spanfit.memory import allocators, budget
from spanfit.modeling.pipeline import train
from spanfit.registry.datasets.stored_table import RowsErasedError
from spanfit.registry.db import purges
from spanfit.registry.db.database import Database
from spanfit.registry.db.lookups import cause_of
from spanfit.registry.jobs.attempts import Attempt
from spanfit.settings import Settings, usable_cpus
from spanfit.sources.pulling import pull
from spanfit.tables.reading import read_table

_NICENESS = 5  # predictions come first, but must not starve the trainings
_PROGRESS_SECONDS = 0.2
_RESTING_SECONDS = 1.0
log = logging.getLogger(__name__)


def main(settings: Settings, parent: Connection) -> None:
    os.environ["POLARS_MAX_THREADS"] = "1"
    pl.Config.reload_env_vars()
    db = Database(settings.database)
    warm_up()
    os.nice(_NICENESS)
    allocators.keep_freed_memory()
    parallel.use_cores(usable_cpus())
    with suppress(EOFError, ConnectionError):
        report = TrainerReport()
        while True:
            parent.send_bytes(msgspec.json.encode(report))
            if not parent.poll(_RESTING_SECONDS):
                allocators.return_all_soon()
            attempt = msgspec.json.decode(parent.recv_bytes(), type=Attempt)
            with budget.Share(is_job=True):
                report = _run(db, attempt, parent, settings)


def warm_up() -> None:
    """Loads what the first job would otherwise wait for."""
    rows = (b"%d.5,word %d,%d\n" % (row, row % 3, row > 20) for row in range(40))
    spec = {"dataset": "warm-up", "target": "y", "types": {"note": "text"}}
    train(read_table(b"x,note,y\n" + b"".join(rows)), spec, None, lambda share: None)
    gc.freeze()


def _run(db: Database, attempt: Attempt, parent: Connection, settings: Settings) -> TrainerReport:
    reported_at = time.monotonic()

    def progress(share: float) -> None:
        nonlocal reported_at
        if (now := time.monotonic()) - reported_at >= _PROGRESS_SECONDS:
            reported_at = now
            parent.send_bytes(msgspec.json.encode(TrainerReport(min(float(share), 0.99))))

    try:
        if attempt.pulled_dataset:
            pull(db, attempt, settings.sources)
            return TrainerReport(outcome=DONE)
        is_done = False
        while not is_done:
            with suppress(RowsErasedError):
                is_done = execute(db, attempt, progress)
        purges.carry_out(db)
    except (UnavailableError, OverloadedError):
        return TrainerReport(outcome=INTERRUPTED)
    except SpanfitError as error:
        return TrainerReport(outcome=error.code, error=error.detail)
    except MemoryError:
        detail = "The worker ran out of memory. Train on fewer rows with `window`."
        return TrainerReport(outcome="out_of_memory", error=detail)
    except Exception as error:
        log.exception("A job failed", extra=logs.fields(job=attempt.job, model=attempt.model))
        if isinstance(error, sa.exc.DBAPIError):
            detail = f"The database refused a statement of this job ({cause_of(error)})."
            return TrainerReport(outcome="database_error", error=detail)
        detail = "Spanfit failed on this job. The worker's log has the cause, under the job's id."
        return TrainerReport(outcome="internal_error", error=detail)
    return TrainerReport(outcome=DONE)
