"""Merging the small chunks that each moment's traffic leaves."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from spanfit.registry.db.database import Database
from spanfit.registry.db.live_schema import Capture, CaptureChunk
from spanfit.registry.db.schema import utcnow
from spanfit.registry.live import chunks, mutex
from spanfit.registry.live.captures import kept_for, microseconds
from spanfit.registry.live.chunks import DAY, MOST_BYTES, MOST_ROWS, CapturedRows, ChunkInfo

_CHEAP_ROWS = 1024  # so few are always worth rewriting
_PARTS_OF_KEEP = 20  # a chunk expires whole, so it may span only a small part of `keep`


def merge(db: Database, capture_id: int) -> None:
    with mutex.held(db, [capture_id]):
        with db.read() as session:
            if (capture := session.get(Capture, capture_id)) is None:
                return
            yesterday = microseconds(utcnow()) // DAY - 1
            is_small = CaptureChunk.rows < MOST_ROWS // 2, CaptureChunk.size < MOST_BYTES // 2
            is_recent = CaptureChunk.day >= yesterday
            groups = defaultdict(list)
            for chunk in chunks.listing(
                session, capture, is_recent, *is_small, ~CaptureChunk.is_new
            ):
                groups[chunk.version, chunk.day].append(chunk)
            removed, added, span = [], [], kept_for(capture) // _PARTS_OF_KEEP
            for run in (run for group in groups.values() for run in _runs(group, span) if run[1:]):
                loaded = {chunk.id: chunks.load_whole(session, chunk) for chunk in reversed(run)}
                targets = loaded[run[0].id].labels.columns  # those of waiting outcomes can differ
                alike = {id: rows for id, rows in loaded.items() if rows.labels.columns == targets}
                if len(alike) > 1:
                    removed += list(alike)
                    added += list(CapturedRows.joined(list(alike.values())).new_chunks())
        if removed:
            with db.write() as session:
                mutex.count_write(session, capture)
                chunks.remove(session, removed)
                chunks.insert(session, capture_id, added)


def _runs(group: Sequence[ChunkInfo], span: int) -> Iterator[list[ChunkInfo]]:
    """Neighbours, newest first. One joins those after it unless it far outweighs them, so each row
    is rewritten only a few times."""
    run, rows, size = list[ChunkInfo](), 0, 0
    for chunk in reversed(group):
        fits = rows + chunk.rows <= MOST_ROWS and size + chunk.size <= MOST_BYTES
        is_worth_it = chunk.rows <= max(2 * rows, _CHEAP_ROWS)
        if run and not (fits and is_worth_it and run[0].last_at - chunk.first_at <= span):
            yield run
            run, rows, size = [], 0, 0
        run.append(chunk)
        rows, size = rows + chunk.rows, size + chunk.size
    yield run
