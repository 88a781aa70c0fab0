"""Keeping the engine's workflows in step with the job records, which are the truth."""

import logging
import threading
import time
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any

import sqlalchemy as sa
from dbos import DBOS

from spanfit import logs
from spanfit.errors import UnavailableError
from spanfit.jobs.queue import QUEUE, JobQueue
from spanfit.registry.db.database import Database
from spanfit.registry.db.schema import Job, JobState, utcnow
from spanfit.registry.jobs import nodes

_ENDED = ["SUCCESS", "ERROR", "CANCELLED", "MAX_RECOVERY_ATTEMPTS_EXCEEDED"]
_PRUNED_AT_ONCE = 500
_MISSED_SECONDS = nodes.MISSED_BEATS.total_seconds()
log = logging.getLogger(__name__)


class Heartbeat:
    def __init__(self, db: Database, node: str, trainers: int) -> None:
        self._db, self._node, self._trainers = db, node, trainers
        self._last_beat = time.monotonic()
        # This node may have started just as an outage ended, before the others could beat again.
        self._judge_from = self._last_beat + _MISSED_SECONDS
        self._seen_at: datetime | None = None
        self._beating = threading.Lock()

    def beat(self) -> None:
        try:
            with self._beating:
                seen_at = nodes.beat(self._db, self._node, self._trainers)
        except UnavailableError:
            self._last_beat = float("-inf")
            raise
        now = time.monotonic()
        has_jumped = abs(seen_at - (self._seen_at or seen_at)) > nodes.MISSED_BEATS
        if has_jumped or now - self._last_beat > _MISSED_SECONDS:
            # What made us look silent, an outage or the clock, may do so to the others too.
            self._judge_from = now + nodes.SILENCE_MEANS_DEATH.total_seconds()
        self._last_beat, self._seen_at = now, seen_at

    def stop(self) -> None:
        """Hands this node's jobs back. If the database is down, other nodes will take them."""
        self._beating.acquire()  # for good, so that no late beat revives the node
        with suppress(UnavailableError):
            nodes.leave(self._db, self._node)

    def recover_from_dead_nodes(self) -> None:
        # Listed first, so that a node which joins meanwhile is not taken for dead.
        running = DBOS.list_workflows(status="PENDING", load_input=False, load_output=False)
        owners = {workflow.executor_id for workflow in running if workflow.executor_id}
        if (seen_at := self._seen_at) and (
            self._db.file
            or self._judge_from <= time.monotonic() < self._last_beat + _MISSED_SECONDS
        ):
            nodes.remove_dead(self._db, self._node, seen_at)
        if dead := owners - nodes.members(self._db):
            log.info("Taking over the jobs of other nodes", extra=logs.fields(nodes=sorted(dead)))
            DBOS.recover_workflows(list(dead))
            DBOS.wake_queue(QUEUE)


def requeue_strays(queue: JobQueue) -> None:
    """Enqueues again any queued job that has no live workflow, as after `spanfit copy`."""
    now, moment = utcnow(), timedelta(seconds=2)
    settled = ~Job.created_at.between(now - moment, now + moment)  # clocks also go back
    queued = sa.select(Job.key).where(Job.state == JobState.QUEUED, settled)
    jobs = queue.db.select(queued).scalars().all()
    if not jobs:
        return
    live = _workflow_ids(status=["ENQUEUED", "PENDING"])
    for job in jobs:
        if job in live:
            continue
        if _workflow_ids(workflow_ids=[job], status=_ENDED):
            DBOS.delete_workflow(job)
        with queue.db.write() as session:
            if stray := session.scalar(sa.select(Job).filter_by(key=job, state=JobState.QUEUED)):
                queue.enqueue(session, stray)


def prune_workflows() -> None:
    """DBOS's Python API has no call for retention."""
    while ended := _workflow_ids(status=_ENDED, limit=_PRUNED_AT_ONCE):
        DBOS.delete_workflows(list(ended))


def _workflow_ids(**filters: Any) -> set[str]:
    found = DBOS.list_workflows(**filters, load_input=False, load_output=False)
    return {workflow.workflow_id for workflow in found}
