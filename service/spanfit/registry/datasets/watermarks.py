"""How far into a dataset a model has read, so that its schedule can tell what is new.

A model's watermark rises when a tick makes a job and when a version becomes champion. A rollback
does not lower it, so the next tick does not train the rolled-back version again.
"""

from collections.abc import Sequence
from typing import TypedDict

from sqlalchemy.orm import Session

from spanfit.registry.db.schema import Dataset, Model, Revision


class Watermark(TypedDict):
    dataset_id: int
    targets: list[str]
    labelled: int  # rows with a target that had ever arrived
    series: int
    stop: int


def at(revision: Revision, targets: Sequence[str]) -> Watermark:
    dataset = revision.dataset
    # Arrivals are counted for the newest revision only. An older one leaves everything new.
    labelled = _labelled(dataset, targets) if revision.number == dataset.revision else 0
    return {
        "dataset_id": dataset.id,
        "targets": list(targets),
        "labelled": labelled,
        "series": revision.series,
        "stop": revision.stop,
    }


def raise_to(session: Session, model: Model, mark: Watermark) -> None:
    old = model.watermark
    if not old or old["targets"] != mark["targets"]:
        is_ahead = True
    elif old["dataset_id"] == mark["dataset_id"]:
        is_ahead = mark["labelled"] > old["labelled"]
    else:  # a mark in a deleted dataset says nothing of the one that took its name
        is_ahead = session.get(Dataset, mark["dataset_id"]) is not None
    if is_ahead:
        model.watermark = mark


def labelled_since(mark: Watermark, dataset: Dataset) -> int:
    seen = mark["labelled"] if mark["dataset_id"] == dataset.id else 0
    return _labelled(dataset, mark["targets"]) - seen


def rows_since(mark: Watermark, revision: Revision) -> int | None:
    """How many rows were appended after the mark; None if the rows were replaced since."""
    if (mark["dataset_id"], mark["series"]) != (revision.dataset_id, revision.series):
        return None
    return revision.stop - mark["stop"]


def _labelled(dataset: Dataset, targets: Sequence[str]) -> int:
    return int(min(dataset.arrived.get(target, 0) for target in targets))
