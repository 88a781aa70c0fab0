"""Training and retraining on request. What can be known now fails now, and stores nothing."""

from collections.abc import Callable, Mapping
from typing import Any

from sqlalchemy.orm import Session

from spanfit.errors import ConflictError
from spanfit.jobs import job_factory
from spanfit.jobs.queue import JobQueue
from spanfit.modeling.artifact.version import summary_of
from spanfit.modeling.spec import Retrain, Spec
from spanfit.registry.datasets import chunks
from spanfit.registry.db import named
from spanfit.registry.db.idempotency import Idempotency
from spanfit.registry.db.schema import Job, Model
from spanfit.registry.models import aliases


def train(
    queue: JobQueue, name: str, request: Mapping[str, Any], idempotency: Idempotency | None = None
) -> str:
    """Creates the model if need be, and returns the job's id."""

    def draft() -> Job:
        spec = Spec.of(request)
        revision = job_factory.pin(session, spec.dataset, spec.revision or None)
        spec.check(chunks.columns_of(revision), revision.rows)
        return job_factory.training(model, revision, request, spec.targets, spec.time_limit)

    with queue.db.write() as session:
        model = named.lock_or_create(session, Model, name)
        return _submit_once(queue, session, model, draft, idempotency)


def retrain(
    queue: JobQueue, name: str, request: Mapping[str, Any], idempotency: Idempotency | None = None
) -> str:
    def draft() -> Job:
        champion = aliases.holder(session, model)
        if champion is None:
            raise ConflictError(
                "no_champion",
                f"Model {name!r} has no champion whose spec to repeat. Train it, or set the alias.",
            )
        revision = job_factory.pin(session, champion.dataset)
        # Its features stand in for `ignore`, whose columns may be gone by now.
        repeated = summary_of(champion.summary).repeated_on_same_features(Retrain.of(request))
        Spec.of(repeated).check(chunks.columns_of(revision), revision.rows)
        return job_factory.retraining(model, revision, champion, request)

    with queue.db.write() as session:
        model = named.find(session, Model, name, lock=True)
        return _submit_once(queue, session, model, draft, idempotency)


def _submit_once(
    queue: JobQueue,
    session: Session,
    model: Model,
    draft: Callable[[], Job],
    idempotency: Idempotency | None,
) -> str:
    if idempotency and (earlier := idempotency.recall(session, model.id)):
        return str(earlier)
    job = queue.add(session, draft())
    if idempotency:
        idempotency.remember(session, model.id, job)
    return job
