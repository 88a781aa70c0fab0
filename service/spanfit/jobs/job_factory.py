"""The record of a job about to be queued, tied to the revision that it will read.

The scheduler uses this too, so it imports no `modeling`: a worker would pay 50 MB for that.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy.orm import Session

from spanfit.names import check_name
from spanfit.registry.datasets import revisions, watermarks
from spanfit.registry.db import named
from spanfit.registry.db.schema import Dataset, Job, Model, Revision, Version


def pin(session: Session, dataset: str, number: int | None = None) -> Revision:
    """A revision that cannot be deleted before this transaction ends."""
    check_name(dataset)
    return revisions.find(session, named.hold(session, Dataset, dataset), number)


def training(
    model: Model, revision: Revision, spec: Mapping[str, Any], targets: list[str], time_limit: float
) -> Job:
    return _draft(model, revision, targets, kind="train", request=spec, time_limit=time_limit)


def retraining(
    model: Model, revision: Revision, champion: Version, request: Mapping[str, Any]
) -> Job:
    targets, time_limit = champion.watermark["targets"], champion.summary["spec"]["time_limit"]
    return _draft(model, revision, targets, kind="retrain", request=request, time_limit=time_limit)


def _draft(model: Model, revision: Revision, targets: Sequence[str], **fields: Any) -> Job:
    watermark = watermarks.at(revision, targets)
    return Job(
        model=model.name, trigger="request", revision_id=revision.id, watermark=watermark, **fields
    )
