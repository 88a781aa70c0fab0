"""What a job does: read the rows, train, ask the gate, publish."""

from contextlib import suppress

import sqlalchemy as sa
from msgspec import to_builtins
from sqlalchemy.orm import Session

from spanfit import monitoring
from spanfit.errors import ConflictError, DamagedError
from spanfit.learning.problem import Progress
from spanfit.modeling.artifact.version import DamagedVersion, TrainedVersion, summary_of
from spanfit.modeling.gate.rules import judge
from spanfit.modeling.pipeline import retrain, train
from spanfit.modeling.spec import Retrain, Spec
from spanfit.registry.datasets import datasets
from spanfit.registry.db import named
from spanfit.registry.db.database import Database
from spanfit.registry.db.schema import Job, Model, Revision, Version
from spanfit.registry.jobs.attempts import Attempt
from spanfit.registry.models import aliases, artifacts
from spanfit.registry.models.publishing import ChampionMovedError, NewVersion, publish
from spanfit.registry.webhooks import webhooks

_Champion = TrainedVersion | DamagedVersion


class _OutdatedError(Exception):
    """The spec that a retraining has repeated is no longer the champion's, as after a rollback."""


def execute(db: Database, attempt: Attempt, progress: Progress) -> None:
    while True:
        with suppress(_OutdatedError):
            return _train_and_publish(db, attempt, progress)


def _train_and_publish(db: Database, attempt: Attempt, progress: Progress) -> None:
    with db.read() as session:
        job = session.scalar(sa.select(Job).where(attempt.holds_job))
        if job is None:
            return None
        revision = session.get_one(Revision, job.revision_id)
        version, champion = _champion(session, job.model)
        drift_is_awaited = webhooks.subscribers(session, webhooks.Event.DRIFT_DETECTED, job.model)

    parent = drift = None
    if job.kind == "train":
        table = datasets.newest_rows(db, revision, Spec.of(job.request).rows_needed)
        candidate, verdict = train(table, job.request, champion, progress)
    elif version and champion and _can_repeat(version, job, revision):
        parent, asked = version.number, Retrain.of(job.request)
        spec = Spec.of(champion.summary.repeated(asked))
        table = datasets.newest_rows(db, revision, spec.rows_needed)
        candidate, verdict = retrain(table, champion, asked, progress)
        if drift_is_awaited and isinstance(champion, TrainedVersion):
            report = monitoring.drift_of(db, version, champion, revision.number)
            drift = report if report["drifted"] else None
    else:
        raise ConflictError(
            "champion_changed",
            "Since this job was submitted, the champion was removed or replaced by one with "
            "another dataset or target. Retrain again.",
        )

    artifact = candidate.version.dump()
    while True:
        try:
            new = NewVersion(
                artifact, parent, to_builtins(verdict), verdict.champion_version, drift
            )
            return publish(db, attempt, new)
        except ChampionMovedError:
            with db.read() as session:
                version, champion = _champion(session, job.model)
        if parent and not (version and version.parent == parent):  # only a sibling is a rival
            raise _OutdatedError
        verdict = judge(candidate, champion)


def _can_repeat(champion: Version, job: Job, revision: Revision) -> bool:
    same_targets = champion.watermark["targets"] == job.watermark["targets"]
    return same_targets and champion.dataset == revision.dataset.name


def _champion(session: Session, model: str) -> tuple[Version, _Champion] | tuple[None, None]:
    version = aliases.holder(session, named.find(session, Model, model))
    if version is None:
        return None, None
    try:
        return version, TrainedVersion.load(artifacts.load(session, version))
    except DamagedError:
        can_predict = artifacts.can_predict(session, version)
        return version, DamagedVersion(version.number, summary_of(version.summary), can_predict)
