"""Storing a version, moving the champion and finishing the job, in one transaction."""

from hashlib import sha256

import sqlalchemy as sa
from msgspec import to_builtins
from sqlalchemy.orm import Session

from spanfit.modeling.artifact.stored import Artifact
from spanfit.modeling.artifact.version import TrainedVersion
from spanfit.modeling.gate.rules import Verdict
from spanfit.registry.db import blobs, patches
from spanfit.registry.db.database import Database, Document
from spanfit.registry.db.patches import Packed
from spanfit.registry.db.schema import (
    Dataset,
    HistoryEntry,
    Job,
    JobState,
    Model,
    Revision,
    Version,
)
from spanfit.registry.jobs import records
from spanfit.registry.jobs.attempts import Attempt
from spanfit.registry.jobs.records import JobResult
from spanfit.registry.models import aliases, artifacts, erased, retention
from spanfit.registry.webhooks import subscriptions
from spanfit.registry.webhooks.subscriptions import Event


def publish(
    db: Database,
    attempt: Attempt,
    trained: TrainedVersion,
    verdict: Verdict,
    parent: int | None,
    bases: artifacts.Bases | None,
    drift: Document | None,
    erasures: int = 0,
) -> bool:
    """False, with nothing stored, if the verdict is on a version that is no longer champion, or
    if the dataset's count of `erasures` is no longer what it was before the rows were read.

    Does nothing if the job is no longer this attempt's. `bases` and `drift` are the parent's.
    """
    artifact = trained.dump()
    packed = artifacts.pack(artifact, bases)  # compressing must not hold up other writers
    with db.write() as session:
        model = session.scalar(sa.select(Model).filter_by(name=attempt.model).with_for_update())
        job = session.scalar(sa.select(Job).where(attempt.holds_job).with_for_update())
        if model is None or job is None:
            return True
        present = sa.select(Dataset.erasures).filter_by(id=job.watermark.dataset_id)
        if session.scalar(present.with_for_update(read=True)) != erasures:
            return False
        champion = aliases.holder(session, model)
        if (champion and champion.number) != verdict.champion_version:
            return False
        if bases and session.get(Version, bases.version_id) is None:  # its blobs may be gone too
            packed = artifacts.pack(artifact, None)
        version = _add_version(session, model, job, artifact, packed, verdict, parent)
        metrics, warnings = artifact.summary["metrics"], artifact.summary["warnings"]
        reason, actor = verdict.reason, f"gate ({job.trigger})"
        result = JobResult(version.number, verdict.promoted, reason, metrics, warnings)
        records.finish(
            session, JobState.SUCCEEDED, attempt.holds_job, result=result.stored(), progress=1
        )

        event = {"job": job.key, **result.document()}
        if drift:
            subscriptions.emit(session, Event.DRIFT_DETECTED, model.name, drift)
        subscriptions.emit(session, Event.VERSION_CREATED, model.name, event)
        if verdict.promoted:
            aliases.move_alias(session, model, aliases.CHAMPION, version, "promoted", actor, reason)
        else:
            entry = HistoryEntry(model_id=model.id, action="rejected", alias=aliases.CHAMPION)
            entry.version, entry.previous = version.number, verdict.champion_version
            entry.actor, entry.reason = actor, reason
            session.add(entry)
            subscriptions.emit(session, Event.VERSION_REJECTED, model.name, event)
        erased.delete_replaced(session, model)
        unused = retention.apply(session, model, job.created_at)
    blobs.discard(db, unused)
    return True


def _add_version(
    session: Session,
    model: Model,
    job: Job,
    artifact: Artifact,
    packed: tuple[Packed, Packed],
    gate: Verdict,
    parent: int | None,
) -> Version:
    weights, fingerprint = packed
    revision = session.get_one(Revision, job.revision_id)
    version = Version(
        model_id=model.id,
        number=model.last_number + 1,
        job=job.key,
        parent=parent,
        dataset=revision.dataset.name,
        revision=revision.number,
        watermark=job.watermark,
        weights_id=patches.add(session, weights),
        fingerprint_id=patches.add(session, fingerprint),
        size=len(weights.data) + len(fingerprint.data),
        sha256=sha256(artifact.weights).hexdigest(),
        tags=artifact.summary["spec"].get("tags", {}),
        gate=to_builtins(gate),
        summary=artifact.summary,
    )
    model.last_number, model.size = version.number, model.size + version.size
    session.add(version)
    session.flush()
    return version
