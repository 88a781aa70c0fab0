"""Which worker nodes are alive, by the database's clock."""

from datetime import datetime, timedelta

import sqlalchemy as sa

from spanfit.registry.db.database import Database
from spanfit.registry.db.schema import Job, Node
from spanfit.registry.jobs import attempts

SILENCE_MEANS_DEATH = timedelta(seconds=8)
MISSED_BEATS = SILENCE_MEANS_DEATH / 2


def beat(db: Database, node: str, trainers: int) -> datetime:
    with db.write() as session:
        now = db.now(session)
        session.merge(Node(id=node, trainers=trainers, seen_at=now))
    return now


def is_alive(now: datetime) -> sa.ColumnElement[bool]:
    """A beat in the future was made before the clock went back, and counts as silence."""
    return Node.seen_at.between(now - SILENCE_MEANS_DEATH, now + SILENCE_MEANS_DEATH)


def remove_dead(db: Database, survivor: str, seen_at: datetime) -> None:
    """Forgets the silent nodes, and queues their jobs again. `seen_at` is the survivor's beat."""
    with db.write() as session:
        dead = Node.id != survivor
        # A SQLite file has one node, which holds a lock: any other is dead, however fresh.
        if not db.file:
            now = db.now(session)
            if abs(now - seen_at) > MISSED_BEATS:  # the clock has jumped, so all look silent
                return
            dead &= ~is_alive(now)
        session.execute(sa.delete(Node).where(dead))
        attempts.requeue(session, Job.node.not_in(sa.select(Node.id)), refund=False)


def members(db: Database) -> set[str]:
    return set(db.select(sa.select(Node.id)).scalars())


def leave(db: Database, node: str) -> None:
    """Hands the node's jobs back without using up their attempts."""
    with db.write() as session:
        attempts.requeue(session, Job.node == node, refund=True)
        session.execute(sa.delete(Node).filter_by(id=node))


def largest_pool(db: Database) -> int:
    return db.select(sa.select(sa.func.max(Node.trainers))).scalar() or 0
