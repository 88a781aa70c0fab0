"""How models stand, for people. A page of them takes the same few queries as a single one."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Session

from spanfit.registry.db import entities
from spanfit.registry.db.database import Database, Document
from spanfit.registry.db.live_schema import Capture
from spanfit.registry.db.paging import Page
from spanfit.registry.db.schema import Alias, Dataset, Job, JobState, Model, Schedule, Version
from spanfit.registry.jobs import records
from spanfit.registry.models import aliases

TREND_VERSIONS = 12

_LAST_FAILURE = (
    sa.select(sa.func.max(Job.id))
    .where(Job.model == Model.name, Job.state == JobState.FAILED)
    .where(Job.created_at >= Model.created_at)  # not of a deleted model that had the name
    .correlate(Model)
    .scalar_subquery()
)
_CAPTURES = (
    sa.select(Capture.is_on)
    .where(Capture.model_id == Model.id)
    .order_by(Capture.is_on.desc())
    .limit(1)
    .correlate(Model)
    .scalar_subquery()
)
_MODELS = (
    sa.select(
        *(Model.id, Model.name, Model.description, Model.tags, Model.last_number),
        *(Version.number.label("champion"), Version.summary, Version.dataset, Version.revision),
        *(Version.watermark, Dataset.id.label("dataset_id"), Dataset.revision.label("newest")),
        *(Dataset.updated_at, Schedule.plan, Schedule.next_run_at),
        *(_LAST_FAILURE.label("failure"), _CAPTURES.label("captures")),
    )
    .outerjoin_from(Model, Alias, aliases.IS_CHAMPION)
    .outerjoin(Version, Alias.version_id == Version.id)
    .outerjoin(Dataset, Dataset.name == Version.dataset)
    .outerjoin(Schedule, Schedule.model_id == Model.id)
)


def listing(db: Database, page: Page, containing: str = "") -> Document:
    matches = Model.name.icontains(containing, autoescape=True) & entities.reachable(Model.name)
    with db.read() as session:
        rows, cursor = page.fetch(session, _MODELS.where(matches), Model.id)
        total = session.scalar(sa.select(sa.func.count(Model.id)).where(matches))
        return {"items": _documents(session, rows), "next": cursor, "total": total}


def describe(db: Database, name: str) -> Document:
    """Adds `rollback_to`, the version that a rollback would make champion."""
    with db.read() as session:
        model = entities.find(session, Model, name)
        [document] = _documents(session, session.execute(_MODELS.where(Model.id == model.id)).all())
        previous = aliases.previous_champion(session, model)
        return document | {"rollback_to": previous and previous.number}


def orphans(db: Database, jobs: Sequence[Document]) -> set[str]:
    """The ids of those jobs whose model or dataset is gone, though its name may be in use again."""
    models = sa.select(Model.name, Model.created_at)
    models = models.where(Model.name.in_({job["model"] for job in jobs}))
    datasets = sa.select(Dataset.name).where(Dataset.name.in_({job["dataset"] for job in jobs}))
    with db.read() as session:
        made = dict(session.execute(models).all())
        filled = set(session.scalars(datasets.where(Dataset.revision > 0)))
    return {
        job["id"]
        for job in jobs
        if job["dataset"] not in filled
        and not (job["model"] in made and made[job["model"]] <= job["created_at"])
    }


def _documents(session: Session, models: Sequence[Any]) -> list[Document]:
    trends, unfinished = _trends(session, models), records.count_unfinished(session)
    failed = sa.select(Job.id, Job.finished_at, Job.error)
    failed = failed.where(Job.id.in_([model.failure for model in models if model.failure]))
    failures = {job.id: job for job in session.execute(failed)}
    return [
        {
            "name": model.name,
            "description": model.description,
            "tags": model.tags,
            "champion": model.champion and _champion(model),
            "last_data_at": model.updated_at,
            "has_newer_data": _has_newer_data(model),
            "captures": model.captures,  # false once it is stopped, and None if it never began
            "trend": trends[model.id],
            "plan": model.plan,
            "next_run_at": model.next_run_at,
            "unfinished_jobs": unfinished.get(model.name, 0),
            "failure": model.failure and _failure(failures[model.failure], trends[model.id]),
        }
        for model in models
    ]


def _champion(model: Any) -> Document:
    dataset = {"name": model.dataset, "revision": model.revision}
    return {"version": model.champion, "dataset": dataset, **model.summary}


def _has_newer_data(model: Any) -> bool:
    if model.dataset_id is None:
        return False
    return (model.dataset_id, model.newest) != (model.watermark.dataset_id, model.revision)


def _failure(job: Any, trend: list[Document]) -> Document:
    recovered = bool(trend) and trend[-1]["created_at"] > job.finished_at
    return {"at": job.finished_at, "error": job.error, "recovered": recovered}


def _trends(session: Session, models: Sequence[Any]) -> dict[int, list[Document]]:
    """The last versions of each model, oldest first, with only the metrics that are numbers."""
    # Whole summaries, because Postgres cannot look into JSON that has a NUL anywhere in it.
    query = (
        sa.select(Version.model_id, Version.number, Version.created_at, Version.gate)
        .add_columns(Version.summary)
        .join(Model)
        .where(Model.id.in_([model.id for model in models]))
        .where(Version.number > Model.last_number - TREND_VERSIONS)
    )
    trends = defaultdict(list)
    for model_id, number, created_at, gate, summary in session.execute(query):
        scores = {name: s for name, s in summary["metrics"].items() if isinstance(s, float)}
        trends[model_id].append(
            {"version": number, "created_at": created_at, "gate": gate, "metrics": scores}
        )
    for trend in trends.values():
        trend.sort(key=lambda point: point["version"])
    return trends
