"""What a job does: read the rows, train, ask the gate, publish."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Session

from spanfit.errors import ConflictError, DamagedError
from spanfit.jobs.repair import DamagedChampion
from spanfit.learning.problem import Progress
from spanfit.modeling.artifact import Artifact
from spanfit.modeling.gate import Verdict, judge
from spanfit.modeling.retraining import retrain
from spanfit.modeling.spec import retrain_spec, rows_needed
from spanfit.modeling.training import Outcome, train
from spanfit.registry import aliases, artifacts, datasets, monitoring, named, webhooks
from spanfit.registry.attempts import Attempt
from spanfit.registry.database import Database
from spanfit.registry.publishing import Candidate, ChampionMovedError, publish
from spanfit.registry.schema import Job, Model, Revision, Version
from spanfit.tables.table import Table

_Champion = Artifact | DamagedChampion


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
        table = datasets.newest_rows(db, revision, rows_needed(job.request))
        outcome = _train(table, job.request, champion, progress)
    elif version and champion and _can_repeat(version, job, revision):
        parent = version.number
        spec = retrain_spec(version.summary, job.request)
        table = datasets.newest_rows(db, revision, rows_needed(spec))
        if isinstance(champion, DamagedChampion):
            outcome = _train(table, champion.spec_to_repeat(job.request), champion, progress)
        else:
            outcome = retrain(table, champion, job.request, progress)
            if drift_is_awaited:
                report = monitoring.drift_of(db, version, champion, revision.number)
                drift = report if report["drifted"] else None
    else:
        raise ConflictError(
            "champion_changed",
            "Since this job was submitted, the champion was removed or replaced by one with "
            "another dataset or target. Retrain again.",
        )

    compared_with = version.number if version else None
    candidate = Candidate(outcome.artifact, parent, outcome.verdict.to_dict(), compared_with, drift)
    while True:
        try:
            return publish(db, attempt, candidate)
        except ChampionMovedError:
            with db.read() as session:
                version, champion = _champion(session, job.model)
        if parent and not (version and version.parent == parent):  # only a sibling is a rival
            raise _OutdatedError
        verdict = _judge(table, outcome.artifact, champion, job.request)
        compared_with = version.number if version else None
        candidate = replace(candidate, gate=verdict.to_dict(), compared_with=compared_with)


def _train(
    table: Table, spec: Mapping[str, Any], champion: _Champion | None, progress: Progress
) -> Outcome:
    if not isinstance(champion, DamagedChampion):
        return train(table, spec, champion, progress)
    artifact = train(table, spec, None, progress).artifact
    if "positive" not in spec and champion.is_reversed_by(artifact.summary):
        in_order = {**spec, "positive": champion.summary["classes"][1]}
        artifact = train(table, in_order, None, progress).artifact
    return Outcome(artifact, _judge(table, artifact, champion, spec))


def _judge(
    table: Table, challenger: Artifact, champion: _Champion | None, request: Mapping[str, Any]
) -> Verdict:
    promote = request.get("promote", "if_better")
    if isinstance(champion, DamagedChampion):
        return champion.judge(challenger.summary, promote)
    return judge(table, challenger, champion, promote)


def _can_repeat(champion: Version, job: Job, revision: Revision) -> bool:
    same_targets = champion.watermark["targets"] == job.watermark["targets"]
    return same_targets and champion.dataset == revision.dataset.name


def _champion(session: Session, model: str) -> tuple[Version, _Champion] | tuple[None, None]:
    version = aliases.holder(session, named.find(session, Model, model))
    if version is None:
        return None, None
    try:
        return version, artifacts.load(session, version)
    except DamagedError:
        can_predict = artifacts.can_predict(session, version)
        return version, DamagedChampion(version.number, version.summary, can_predict)
