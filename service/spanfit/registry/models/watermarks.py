"""How far into a dataset a model has read, so that its schedule can tell what is new.

A model's watermark rises when a tick makes a job and when a version becomes champion. A rollback
does not lower it, so the next tick does not train the rolled-back version again.
"""

from collections.abc import Sequence

from sqlalchemy.orm import Session

from spanfit.registry.db.column_types import Watermark
from spanfit.registry.db.schema import Dataset, Model, Revision


def at(revision: Revision, targets: Sequence[str]) -> Watermark:
    dataset = revision.dataset
    # Arrivals are counted for the newest revision only. An older one leaves everything new.
    labelled = _labelled(dataset, targets) if revision.number == dataset.revision else 0
    return Watermark(
        dataset.id, list(targets), labelled, revision.generation, revision.stop, revision.gaps
    )


def raise_to(session: Session, model: Model, mark: Watermark) -> None:
    old = model.watermark
    if not old or old.targets != mark.targets:
        is_ahead = True
    elif old.dataset_id == mark.dataset_id:
        is_ahead = mark.labelled > old.labelled
    else:  # a mark in a deleted dataset says nothing of the one that took its name
        is_ahead = session.get(Dataset, mark.dataset_id) is not None
    if is_ahead:
        model.watermark = mark


def labelled_since(mark: Watermark | None, dataset: Dataset) -> int:
    assert mark  # a model has one from its first champion on
    seen = mark.labelled if mark.dataset_id == dataset.id else 0
    return _labelled(dataset, mark.targets) - seen


def rows_since(mark: Watermark, revision: Revision) -> int | None:
    """How many rows were appended after the mark; None if any were replaced or removed since."""
    if (mark.dataset_id, mark.generation) != (revision.dataset_id, revision.generation):
        return None
    return revision.stop - mark.stop if revision.gaps == mark.gaps else None


def _labelled(dataset: Dataset, targets: Sequence[str]) -> int:
    return int(min(dataset.arrived.get(target, 0) for target in targets))
