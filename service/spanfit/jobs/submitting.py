"""Jobs on request. What can be known now fails now, and stores nothing."""

from collections.abc import Mapping
from typing import Any

import sqlalchemy as sa

from spanfit.errors import ConflictError
from spanfit.jobs.queue import JobQueue, new_job, new_pull, retraining
from spanfit.modeling.artifact.version import summary_of
from spanfit.modeling.spec import Retrain, Spec
from spanfit.registry.datasets import chunks, revisions
from spanfit.registry.db import entities
from spanfit.registry.db.idempotency import Idempotency
from spanfit.registry.db.schema import Dataset, Job, JobState, Model
from spanfit.registry.jobs import records, sources
from spanfit.registry.models import aliases


def train(
    queue: JobQueue, name: str, request: Mapping[str, Any], idempotency: Idempotency | None = None
) -> str:
    """Creates the model if need be, and returns the job's id."""
    with queue.db.write() as session:
        model = entities.lock_or_create(session, Model, name)
        if idempotency and (earlier := idempotency.recall(session, model.id)):
            return str(earlier)
        spec = Spec.of(request)
        revision = revisions.pin(session, spec.dataset, spec.revision or None)
        spec.check(chunks.columns_of(revision), revision.rows)
        job = new_job(model, revision, spec.targets, kind="train", request=request)
        job.time_limit = spec.time_limit
        key = queue.add(session, job)
        if idempotency:
            idempotency.remember(session, model.id, key)
    return key


def retrain(
    queue: JobQueue, name: str, request: Mapping[str, Any], idempotency: Idempotency | None = None
) -> str:
    with queue.db.write() as session:
        model = entities.find(session, Model, name, lock=True)
        if idempotency and (earlier := idempotency.recall(session, model.id)):
            return str(earlier)
        champion = aliases.holder(session, model)
        if champion is None:
            raise ConflictError(
                "no_champion",
                f"Model {name!r} has no champion whose spec to repeat. Train it, or set the alias.",
            )
        revision = revisions.pin(session, champion.dataset)
        # Its features stand in for `ignore`, whose columns may be gone by now.
        repeated = summary_of(champion.summary).repeated_on_same_features(Retrain.of(request))
        Spec.of(repeated).check(chunks.columns_of(revision), revision.rows)
        key = queue.add(session, retraining(model, revision, champion, request=request))
        if idempotency:
            idempotency.remember(session, model.id, key)
    return key


def pull(queue: JobQueue, name: str, reshape: bool) -> str:
    """A pull that has not begun will do. One that has may be too old for the caller's changes."""
    with queue.db.write() as session:
        source = sources.find(session, entities.find(session, Dataset, name, lock=True))
        job = new_pull(name, source, "request", reshape=reshape)
        queued = sa.select(Job).filter_by(model=records.pulls_of(name), state=JobState.QUEUED)
        for other in session.scalars(queued):
            if (other.request, other.time_limit) == (job.request, job.time_limit):
                return other.key
        return queue.add(session, job)
