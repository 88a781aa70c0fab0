"""Erasing rows, and replacing the champions that learnt them. One transaction records it all."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import sqlalchemy as sa
from sqlalchemy.orm import Session

from spanfit import prefixes
from spanfit.jobs.queue import JobQueue, retraining
from spanfit.registry import redaction
from spanfit.registry.datasets import erasure, revisions, writing
from spanfit.registry.db import entities, purges
from spanfit.registry.db.database import Database, Document
from spanfit.registry.db.idempotency import Idempotency
from spanfit.registry.db.lookups import wait_for_caches
from spanfit.registry.db.schema import (
    UNFINISHED,
    Dataset,
    HistoryEntry,
    Job,
    Model,
    Revision,
    utcnow,
)
from spanfit.registry.jobs import records
from spanfit.registry.live import arrivals, mutex
from spanfit.registry.live import erasure as live_erasure
from spanfit.registry.models import aliases, erased
from spanfit.tables.parsing.words import fold
from spanfit.tables.table import Column, ColumnType

_TRIGGER = "erasure"


@dataclass(frozen=True, slots=True)
class Erasure:
    column: str
    values: Sequence[object]
    delete_versions: bool = False


def erase(
    queue: JobQueue,
    name: str,
    asked: Erasure,
    actor: str,
    idempotency: Idempotency | None = None,
    settle: Callable[[], None] = lambda: None,
) -> Document:
    """The dataset with its `changes`, and the ids of the `jobs` that replace champions.

    `settle` returns once this node has stored the requests that it has captured.
    """
    began, asked_at = time.monotonic(), utcnow()
    with queue.db.read() as session:
        capture_ids = [capture.id for capture in live_erasure.captures_of(session, name)]
    if capture_ids:
        settle()
        arrivals.wait_for_other_nodes(began)
    with mutex.held(queue.db, capture_ids), queue.db.write() as session:
        erased.lock_models(session, name)
        dataset = entities.find(session, Dataset, name, lock=True)
        if idempotency and (earlier := idempotency.recall(session, dataset.id)):
            return dict(earlier)
        newest = revisions.find(session, dataset)
        had = newest.rows
        captures = live_erasure.captures_of(session, name)
        is_id = any(fold(capture.id_column) == fold(asked.column) for capture in captures)
        gone = erasure.erase(session, dataset, asked.column, asked.values, may_lack=is_id)
        column = gone.column or Column(asked.column, ColumnType.TEXT)
        traffic = live_erasure.erase(session, captures, column, asked.values, gone.frames, asked_at)
        redaction.redact(session, dataset, gone.cells)
        dataset.erasures += 1
        if gone.rows:  # so that no write which began before this can end after it
            newest = writing.repeat_revision(session, newest)
        if gone.rows or captures:  # rows that expired may have left their bytes
            purges.request(session)
        jobs = []
        for model in erased.lock_models(session, name):  # one may have joined meanwhile
            if marked := erased.mark(
                session, model, dataset, gone.clean, delete=asked.delete_versions
            ):
                session.add(_history_entry(model, name, marked, actor))
            erased.delete_replaced(session, model)
            job = _replace_champion(queue, session, model, newest)
            if job and prefixes.reaches(model.name):
                jobs.append(job)
        document = writing.answer(newest, writing.Changes(removed=had - newest.rows))
        document |= {"erased": gone.rows, "erased_captured": traffic.rows, "jobs": jobs}
        if traffic.learnt and not gone.column:
            document["warnings"] = [
                f"{len(traffic.learnt):,} of these ids had joined the dataset, which has no column "
                f"{asked.column!r}. Their rows are still there, without the id."
            ]
        if idempotency:
            idempotency.remember(session, dataset.id, document)
    wait_for_caches()
    return document


def progress(db: Database, document: Document) -> Document:
    """What `erase` answered, with its jobs and the versions that hold erased rows as of now."""
    jobs = [records.describe(db, key) for key in document["jobs"]]
    purges.carry_out(db)
    with db.read() as session:
        return document | {"jobs": jobs, "versions": erased.listing(session, document["name"])}


def _history_entry(model: Model, dataset: str, versions: list[int], actor: str) -> HistoryEntry:
    entry = HistoryEntry(model_id=model.id, action="erased", alias=aliases.CHAMPION, actor=actor)
    earlier = f" and {len(versions) - 1:,} before it" if versions[1:] else ""
    entry.version = versions[-1]
    entry.reason = f"Version {versions[-1]}{earlier} may hold rows erased from dataset {dataset}."
    return entry


def _replace_champion(
    queue: JobQueue, session: Session, model: Model, revision: Revision
) -> str | None:
    champion = aliases.holder(session, model)
    if not (champion and champion.taint and champion.dataset == revision.dataset.name):
        return None
    pending = sa.select(Job.key).filter_by(model=model.name, trigger=_TRIGGER)
    if key := session.scalar(pending.where(Job.state.in_(UNFINISHED))):
        return key
    job = retraining(model, revision, champion, trigger=_TRIGGER, request={"mode": "full"})
    return queue.add(session, job)
