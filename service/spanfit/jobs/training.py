"""One attempt at a training job: read the rows, train, ask the gate, and publish."""

from contextlib import suppress
from dataclasses import replace

import msgspec
import sqlalchemy as sa
from sqlalchemy.orm import Session

from spanfit.errors import (
    ConflictError,
    DamagedError,
    NotFoundError,
)
from spanfit.learning.problem import Progress
from spanfit.modeling.artifact.version import DamagedVersion, TrainedVersion, summary_of
from spanfit.modeling.drift.report import is_drifting
from spanfit.modeling.gate.rules import after_erasure, judge
from spanfit.modeling.pipeline import retrain, train
from spanfit.modeling.spec import Retrain
from spanfit.modeling.training.sampling.reading import own_rows_of
from spanfit.monitoring.drift import drift_of
from spanfit.monitoring.screening import Screening, inherited, screen, table_without, with_set_aside
from spanfit.registry.datasets import store
from spanfit.registry.datasets.stored_table import StoredTable
from spanfit.registry.db import entities
from spanfit.registry.db.database import Database, Document
from spanfit.registry.db.schema import Dataset, Job, Model, Revision, Version
from spanfit.registry.jobs.attempts import Attempt
from spanfit.registry.models import aliases, artifacts, watermarks
from spanfit.registry.models.publishing import publish
from spanfit.registry.webhooks import subscriptions
from spanfit.registry.webhooks.subscriptions import Event

_Champion = TrainedVersion | DamagedVersion


def execute(db: Database, attempt: Attempt, progress: Progress) -> bool:
    """False if the job must start again."""
    with db.read() as session:
        job = session.scalar(sa.select(Job).where(attempt.holds_job))
        if job is None:
            return True
        revision = session.get_one(Revision, job.revision_id)
        version, champion, bases = _champion(session, job.model)
        drift_is_awaited = subscriptions.subscribers(session, Event.DRIFT_DETECTED, job.model)
    screening = _screening(db, job, revision, version, champion)
    table, erasures = table_without(db, revision, screening.set_aside), revision.dataset.erasures
    champion = _beside(db, revision, table, screening, version, champion)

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
            drift = _new_drift(db, revision, version, champion)
    else:
        raise ConflictError(
            "champion_changed",
            "Since this job was submitted, the champion was removed or replaced by one with "
            "another dataset or target. Retrain again.",
        )

    trained = with_set_aside(candidate.version, screening.set_aside)
    while not publish(db, attempt, trained, verdict, parent, bases, drift, erasures):
        with db.read() as session:
            version, champion, _ = _champion(session, job.model)
            dataset = session.get(Dataset, revision.dataset_id)
        if not dataset or dataset.erasures != erasures or (version and version.taint):
            return False
        if parent and not (version and version.parent == parent):
            # The new champion may have another spec, as after a rollback.
            return False
        if isinstance(champion, TrainedVersion) and not candidate.training.has_columns_of(champion):
            return False
        verdict = judge(candidate, _beside(db, revision, table, screening, version, champion))
    return True


def _screening(
    db: Database, job: Job, revision: Revision, version: Version | None, champion: _Champion | None
) -> Screening:
    is_let_in = job.request.get("let_in")
    if is_let_in or not (version and champion and _can_repeat(version, job, revision)):
        return Screening([])
    if isinstance(champion, DamagedVersion) or job.request.get("promote") == "always":
        return Screening(inherited(db, revision, version, champion))
    return screen(db, revision, version, champion)


def _beside(
    db: Database,
    revision: Revision,
    table: StoredTable,
    screening: Screening,
    version: Version | None,
    champion: _Champion | None,
) -> _Champion | None:
    """The champion, with what the store knows of its rows and the revision's."""
    id = revision.dataset.id_columns
    if not (version and isinstance(champion, TrainedVersion)):
        return champion
    own_rows, spec, mark = None, champion.spec, version.watermark
    is_by_id = id and spec.key is None and spec.order_by is None
    if (
        is_by_id
        and mark.dataset_id == revision.dataset_id
        and champion.fingerprint.identity.columns != id
    ):
        with suppress(NotFoundError, ConflictError, DamagedError):
            own = store.revision_of(db, version.dataset, version.revision)
            own_rows = own_rows_of(champion, table_without(db, own, champion.summary.set_aside))
    # Rows that were let in are new to it, though they are not the last.
    were_let_in = champion.summary.set_aside and not screening.set_aside
    return replace(
        champion,
        later_rows=None if were_let_in else table.rows_since(mark),
        only_appended=watermarks.rows_since(mark, revision) is not None,
        suspect_rows=screening.suspect_rows,
        own_rows=own_rows,
    )


def _new_drift(
    db: Database, revision: Revision, version: Version, champion: TrainedVersion
) -> Document | None:
    """A gradual drift is reported when it begins, and not by every retraining while it lasts."""
    report = drift_of(db, version, champion, revision.number)
    is_known = report["gradual"] and is_drifting(champion)
    return report if report["drifted"] and not is_known else None


def _can_repeat(champion: Version, job: Job, revision: Revision) -> bool:
    same_targets = champion.watermark.targets == job.watermark.targets
    return same_targets and champion.dataset == revision.dataset.name


def _champion(
    session: Session, model: str
) -> tuple[Version, _Champion, artifacts.Bases | None] | tuple[None, None, None]:
    version = aliases.holder(session, entities.find(session, Model, model))
    if version is None:
        return None, None, None
    try:
        artifact, bases = artifacts.load_with_bases(session, version)
        return version, TrainedVersion.load(artifact), bases
    except DamagedError:
        can_predict = artifacts.can_predict(session, version)
        damaged = DamagedVersion(version.number, summary_of(version.summary), can_predict)
        return version, damaged, None
