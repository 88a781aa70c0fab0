"""`keep_versions`: removing a model's old versions, with their jobs and history."""

from datetime import datetime

import sqlalchemy as sa
from sqlalchemy.orm import Session

from spanfit.registry.db.schema import HistoryEntry, Job, Model, Schedule, Version
from spanfit.registry.jobs import stats
from spanfit.registry.models import aliases, versions


def apply(session: Session, model: Model, asked_at: datetime) -> list[int]:
    """Prunes a locked model, and returns the blobs to discard.

    A job that ended after `asked_at`, when the present work was asked for, stays until the next
    time: whoever waits for it may not have read it yet. The record of an erasure always stays.
    """
    if model.keep_versions is None:
        return []
    ours = sa.select(Version.id).filter_by(model_id=model.id)
    previous = aliases.previous_champion(session, model)
    unused = versions.remove(
        session,
        model,
        Version.id.not_in(ours.order_by(Version.number.desc()).limit(model.keep_versions)),
        Version.id.not_in(aliases.in_use(model)),
        Version.id != (previous and previous.id),
    )
    history = sa.delete(HistoryEntry).where(
        HistoryEntry.model_id == model.id,
        HistoryEntry.action != "erased",
        sa.func.coalesce(HistoryEntry.version, HistoryEntry.previous).not_in(
            ours.with_only_columns(Version.number)
        ),
    )
    session.connection().execute(history)
    stats.prune(
        session,
        sa.and_(
            Job.model == model.name,
            Job.trigger != "erasure",
            Job.finished_at < asked_at,
            ~sa.exists().where(Version.job == Job.key),
            ~sa.exists().where(Schedule.model_id == model.id, Schedule.last_job == Job.key),
        ),
    )
    return unused
