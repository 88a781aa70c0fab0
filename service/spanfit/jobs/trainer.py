"""A warm process that runs one job at a time. pool.py starts it, and kills it to stop a job."""

import gc
import logging
import os
import time
from contextlib import suppress
from dataclasses import replace
from multiprocessing.connection import Connection

import msgspec
import polars as pl
import sqlalchemy as sa
from sqlalchemy.orm import Session

from spanfit import allocators, budget, logs
from spanfit.errors import (
    ConflictError,
    DamagedError,
    NotFoundError,
    OverloadedError,
    SpanfitError,
    UnavailableError,
)
from spanfit.jobs.pool import DONE, INTERRUPTED, TrainerReport
from spanfit.learning import parallel
from spanfit.learning.problem import Progress
from spanfit.modeling.artifact.version import DamagedVersion, TrainedVersion, summary_of
from spanfit.modeling.gate.rules import after_erasure, judge
from spanfit.modeling.pipeline import retrain, train
from spanfit.modeling.spec import Retrain
from spanfit.modeling.training.reading import own_rows_of
from spanfit.monitoring.drift import drift_of
from spanfit.registry.datasets import store
from spanfit.registry.datasets.stored_table import RowsErasedError, StoredTable
from spanfit.registry.db import entities, purges
from spanfit.registry.db.database import Database
from spanfit.registry.db.schema import Dataset, Job, Model, Revision, Version
from spanfit.registry.jobs.attempts import Attempt
from spanfit.registry.models import aliases, artifacts
from spanfit.registry.models.publishing import publish
from spanfit.registry.webhooks import subscriptions
from spanfit.registry.webhooks.subscriptions import Event
from spanfit.settings import Settings, usable_cpus
from spanfit.sources.pulling import pull
from spanfit.tables.reading import read_table

_NICENESS = 5  # predictions come first, but must not starve the trainings
_PROGRESS_SECONDS = 0.2
_RESTING_SECONDS = 1.0
_Champion = TrainedVersion | DamagedVersion
log = logging.getLogger(__name__)


def main(settings: Settings, parent: Connection) -> None:
    os.environ["POLARS_MAX_THREADS"] = "1"
    pl.Config.reload_env_vars()
    db = Database(settings.database)
    warm_up()
    os.nice(_NICENESS)
    parallel.use_cores(usable_cpus())
    with suppress(EOFError, ConnectionError):
        report = TrainerReport()
        while True:
            parent.send_bytes(msgspec.json.encode(report))
            if not parent.poll(_RESTING_SECONDS):
                gc.collect()
                allocators.return_freed_memory()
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
                is_done = _execute(db, attempt, progress)
        purges.carry_out(db)
    except (UnavailableError, OverloadedError):
        return TrainerReport(outcome=INTERRUPTED)
    except SpanfitError as error:
        return TrainerReport(outcome=error.code, error=error.detail)
    except MemoryError:
        detail = "The worker ran out of memory. Train on fewer rows with `window`."
        return TrainerReport(outcome="out_of_memory", error=detail)
    except Exception:
        log.exception("A job failed", extra=logs.fields(job=attempt.job, model=attempt.model))
        detail = "Spanfit failed on this job. The worker's log has the cause, under the job's id."
        return TrainerReport(outcome="internal_error", error=detail)
    return TrainerReport(outcome=DONE)


def _execute(db: Database, attempt: Attempt, progress: Progress) -> bool:
    """Reads the rows, trains, asks the gate and publishes. False if the job must start again."""
    with db.read() as session:
        job = session.scalar(sa.select(Job).where(attempt.holds_job))
        if job is None:
            return True
        revision = session.get_one(Revision, job.revision_id)
        version, champion = _champion(session, job.model)
        drift_is_awaited = subscriptions.subscribers(session, Event.DRIFT_DETECTED, job.model)
    table, erasures = StoredTable(db, revision), revision.dataset.erasures
    champion = _beside(db, revision, table, version, champion)

    parent = drift = None
    if job.kind == "train":
        candidate, verdict = train(table, job.request, champion, progress)
    elif version and champion and _can_repeat(version, job, revision):
        parent, asked = version.number, Retrain.of(job.request)
        if version.taint:  # a refresh would keep what the hidden layers have learnt
            asked = msgspec.structs.replace(asked, mode="full")
        candidate, verdict = retrain(table, champion, asked, progress)
        if version.taint:
            verdict = after_erasure(verdict, candidate)
        if drift_is_awaited and isinstance(champion, TrainedVersion):
            report = drift_of(db, version, champion, revision.number)
            drift = report if report["drifted"] else None
    else:
        raise ConflictError(
            "champion_changed",
            "Since this job was submitted, the champion was removed or replaced by one with "
            "another dataset or target. Retrain again.",
        )

    while not publish(db, attempt, candidate.version, verdict, parent, drift, erasures):
        with db.read() as session:
            version, champion = _champion(session, job.model)
            dataset = session.get(Dataset, revision.dataset_id)
        if not dataset or dataset.erasures != erasures or (version and version.taint):
            return False
        if parent and not (version and version.parent == parent):
            # The new champion may have another spec, as after a rollback.
            return False
        if isinstance(champion, TrainedVersion) and not candidate.training.has_columns_of(champion):
            return False
        verdict = judge(candidate, _beside(db, revision, table, version, champion))
    return True


def _beside(
    db: Database,
    revision: Revision,
    table: StoredTable,
    version: Version | None,
    champion: _Champion | None,
) -> _Champion | None:
    """The champion, with what the store knows of its rows and the revision's."""
    id = revision.dataset.id_columns
    if not (version and isinstance(champion, TrainedVersion)):
        return champion
    own_rows, spec = None, champion.spec
    is_by_id = id and spec.key is None and spec.order_by is None
    is_same_dataset = version.watermark.dataset_id == revision.dataset_id
    if is_by_id and is_same_dataset and champion.fingerprint.identity.columns != id:
        with suppress(NotFoundError, ConflictError, DamagedError):
            own = StoredTable(db, store.revision_of(db, version.dataset, version.revision))
            own_rows = own_rows_of(champion, own)
    return replace(champion, later_rows=table.rows_since(version.watermark), own_rows=own_rows)


def _can_repeat(champion: Version, job: Job, revision: Revision) -> bool:
    same_targets = champion.watermark.targets == job.watermark.targets
    return same_targets and champion.dataset == revision.dataset.name


def _champion(session: Session, model: str) -> tuple[Version, _Champion] | tuple[None, None]:
    version = aliases.holder(session, entities.find(session, Model, model))
    if version is None:
        return None, None
    try:
        return version, TrainedVersion.load(artifacts.load(session, version))
    except DamagedError:
        can_predict = artifacts.can_predict(session, version)
        return version, DamagedVersion(version.number, summary_of(version.summary), can_predict)
