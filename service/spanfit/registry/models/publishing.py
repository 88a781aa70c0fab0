"""Storing a version, moving the champion and finishing the job, in one transaction."""

from dataclasses import dataclass
from hashlib import sha256

import sqlalchemy as sa
from sqlalchemy.orm import Session

from spanfit.modeling.artifact.stored import Artifact
from spanfit.registry.db import blobs
from spanfit.registry.db.database import Database, Document
from spanfit.registry.db.schema import HistoryEntry, Job, JobState, Model, Revision, Version
from spanfit.registry.jobs import jobs
from spanfit.registry.jobs.attempts import Attempt
from spanfit.registry.models import aliases, versions
from spanfit.registry.webhooks import webhooks
from spanfit.registry.webhooks.webhooks import Event


class ChampionMovedError(Exception):
    """The gate compared the new version with one that is no longer champion."""


@dataclass(frozen=True, slots=True)
class NewVersion:
    artifact: Artifact
    parent: int | None
    gate: Document  # with `promoted` and `reason`
    compared_with: int | None
    drift: Document | None = None  # of the parent, if any was found


def publish(db: Database, attempt: Attempt, candidate: NewVersion) -> None:
    """Does nothing if the job is no longer this attempt's."""
    with db.write() as session:
        model = session.scalar(sa.select(Model).filter_by(name=attempt.model).with_for_update())
        job = session.scalar(sa.select(Job).where(attempt.holds_job).with_for_update())
        if model is None or job is None:
            return
        champion = aliases.holder(session, model)
        if (champion and champion.number) != candidate.compared_with:
            raise ChampionMovedError
        version = _add_version(session, model, job, candidate)
        promoted, reason = candidate.gate["promoted"], candidate.gate["reason"]
        result = {"version": version.number, "promoted": promoted, "reason": reason}
        result |= {field: version.summary[field] for field in ("metrics", "warnings")}
        jobs.finish(session, JobState.SUCCEEDED, attempt.holds_job, result=result, progress=1)

        if candidate.drift:
            webhooks.emit(session, Event.DRIFT_DETECTED, model.name, candidate.drift)
        webhooks.emit(session, Event.VERSION_CREATED, model.name, {"job": job.key, **result})
        actor = f"gate ({job.trigger})"
        if promoted:
            aliases.move_alias(session, model, aliases.CHAMPION, version, "promoted", actor, reason)
        else:
            entry = HistoryEntry(model_id=model.id, action="rejected", alias=aliases.CHAMPION)
            entry.version, entry.previous = version.number, candidate.compared_with
            entry.actor, entry.reason = actor, reason
            session.add(entry)
            webhooks.emit(session, Event.VERSION_REJECTED, model.name, {"job": job.key, **result})
        unused = versions.apply_retention(session, model)
    blobs.discard(db, unused)


def _add_version(session: Session, model: Model, job: Job, candidate: NewVersion) -> Version:
    artifact, revision = candidate.artifact, session.get_one(Revision, job.revision_id)
    version = Version(
        model_id=model.id,
        number=model.last_number + 1,
        job=job.key,
        parent=candidate.parent,
        dataset=revision.dataset.name,
        revision=revision.number,
        watermark=job.watermark,
        weights_id=blobs.add(session, artifact.weights),
        memory_id=blobs.add(session, artifact.fingerprint),
        size=len(artifact.weights) + len(artifact.fingerprint),
        sha256=sha256(artifact.weights).hexdigest(),
        tags=artifact.summary["spec"].get("tags", {}),
        gate=candidate.gate,
        summary=artifact.summary,
    )
    model.last_number, model.size = version.number, model.size + version.size
    session.add(version)
    session.flush()
    return version
