"""Storing newly captured rows, which any process may do at any time."""

import time
from collections.abc import Sequence

import sqlalchemy as sa

from spanfit.registry.db.database import Database
from spanfit.registry.db.live_schema import Capture, CaptureChunk
from spanfit.registry.live import chunks
from spanfit.registry.live.captures import microseconds
from spanfit.registry.live.chunks import NewChunk

FLUSH_SECONDS = 0.5  # for which a web process gathers rows
_STORED_WITHIN_SECONDS = FLUSH_SECONDS + 0.4  # on a node that is well


def store(db: Database, new: Sequence[tuple[int, NewChunk]]) -> list[bool]:
    """Each chunk comes after its capture's id, and may be given again if a call has failed.

    A chunk is refused if its capture is gone, or if it is older than an erasure that missed it.
    """
    if not new:
        return []
    ours = Capture.id.in_({capture_id for capture_id, _ in new})
    query = sa.select(Capture.id, Capture.erased_at).where(ours).order_by(Capture.id)
    known = sa.select(CaptureChunk.id).where(CaptureChunk.id.in_([c.info.id for _, c in new]))
    with db.write() as session:
        captures = session.execute(query.with_for_update(read=True))
        earliest = {id: microseconds(erased_at) if erased_at else 0 for id, erased_at in captures}
        taken = [id in earliest and chunk.info.first_at >= earliest[id] for id, chunk in new]
        stored = set(session.scalars(known))
        for (capture_id, chunk), is_taken in zip(new, taken, strict=True):
            if is_taken and chunk.info.id not in stored:
                chunks.insert(session, capture_id, [chunk])
    return taken


def may_be_pending(since: float) -> bool:
    """Whether other nodes may yet have to store what they answered by that `time.monotonic()`."""
    return time.monotonic() < since + _STORED_WITHIN_SECONDS


def wait_for_other_nodes(since: float) -> None:
    time.sleep(max(since + _STORED_WITHIN_SECONDS - time.monotonic(), 0))
