"""Which stored rows a training leaves out, because they came in batches that look like noise."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from msgspec import structs

from spanfit.modeling.artifact.summary import SetAside, StoredRange
from spanfit.modeling.artifact.version import DamagedVersion, TrainedVersion
from spanfit.modeling.drift.report import NewRows
from spanfit.modeling.evaluation.version_on_data import VersionOnData
from spanfit.modeling.features.hashing import Hashes, find_run
from spanfit.modeling.features.selected_rows import SelectedRows
from spanfit.modeling.gate import noise
from spanfit.modeling.training.sampling.reading import needed_columns
from spanfit.registry.datasets import revisions
from spanfit.registry.datasets.stored_table import StoredTable
from spanfit.registry.db.database import Database
from spanfit.registry.db.schema import Revision, Version
from spanfit.registry.models import watermarks

FEWEST_BATCH_ROWS = 30
BATCHES = 20  # small writes are judged together, in about so many groups


class Screening(NamedTuple):
    set_aside: list[SetAside]
    suspect_rows: int = 0  # the last rows, if they look like noise; the gate decides on those


def table_without(db: Database, revision: Revision, set_aside: Sequence[SetAside]) -> StoredTable:
    return StoredTable(db, revision, [(each.stored.start, each.stored.stop) for each in set_aside])


def inherited(
    db: Database, revision: Revision, version: Version, trained: TrainedVersion | DamagedVersion
) -> list[SetAside]:
    """What the version has set aside, and the revision still holds."""
    known = trained.summary.set_aside
    if version.watermark.dataset_id != revision.dataset_id or not known:
        return []
    if version.watermark.generation != revision.generation:
        known = (
            [*_found_again(db, revision, trained)] if isinstance(trained, TrainedVersion) else []
        )
    return [each for each in known if revision.start < each.stored.stop <= revision.stop]


def screen(
    db: Database, revision: Revision, version: Version, champion: TrainedVersion
) -> Screening:
    set_aside, mark = inherited(db, revision, version, champion), version.watermark
    if (mark.dataset_id, mark.generation) != (revision.dataset_id, revision.generation):
        return Screening(set_aside)
    with db.read() as session:
        writes = revisions.ends_after(session, revision, mark.stop)
    if len(writes) < 2:  # the gate judges a single batch by itself
        return Screening(set_aside)
    table = table_without(db, revision, set_aside)
    ends = [table.rows_before(stop) for stop in writes]
    edges, numbers = _edges([table.rows_before(mark.stop), *ends]), list(writes.values())
    champion = replace(champion, only_appended=watermarks.rows_since(mark, revision) is not None)
    evidence = [_evidence(table, champion, *bounds) for bounds in pairwise(edges)]
    for stretch in noise.stretches(champion, evidence):
        start, stop = edges[stretch.first], edges[stretch.stop]
        if stretch.is_open:
            return Screening(set_aside, stop - start)
        first, last = np.searchsorted(ends, [start + 1, stop]).tolist()
        digest = _contents(table, champion, start, stop).sum()
        stored = _range(table, revision, start, stop, f"{digest:016x}")
        set_aside.append(SetAside(stop - start, (numbers[first], numbers[last]), stored))
    return Screening(set_aside)


def _edges(ends: list[int]) -> list[int]:
    """Between batches: around each large write, and after enough rows of small ones."""
    large, edges = max((ends[-1] - ends[0]) // BATCHES, FEWEST_BATCH_ROWS), ends[:1]
    for end, following in pairwise(ends[1:]):
        if edges[-1] < end < ends[-1] and max(end - edges[-1], following - end) >= large:
            edges.append(end)
    return [*edges, ends[-1]]


def _evidence(table: StoredTable, champion: TrainedVersion, start: int, stop: int) -> float:
    names = needed_columns(table, champion.spec, champion)
    rows = SelectedRows(table.read(max(start, stop - noise.MOST_ROWS), stop, names))
    bound = VersionOnData(champion, rows, all_new=champion.only_appended)
    return 0 if bound.unreadable() else noise.evidence(bound, NewRows(bound).labelled)


def _found_again(db: Database, revision: Revision, trained: TrainedVersion) -> Iterator[SetAside]:
    """In a table that was stored afresh: those that are still side by side, and unchanged."""
    table = StoredTable(db, revision)
    contents = _contents(table, trained, 0, len(table))
    for each in trained.summary.set_aside:
        digest = each.stored.digest
        if (start := find_run(contents, each.rows, int(digest, 16))) is not None:
            stored = _range(table, revision, start, start + each.rows, digest)
            yield structs.replace(each, stored=stored)


def _contents(table: StoredTable, trained: TrainedVersion, start: int, stop: int) -> Hashes:
    hashed, targets = (
        [column.name for column in table.named(names)]
        for names in (trained.fingerprint.hashed, trained.spec.targets)
    )
    parts = (part for part in table.parts(start) if part.start < stop)
    read = (table.read(part.start, min(part.stop, stop), [*hashed, *targets]) for part in parts)
    hashes = [SelectedRows(rows).row_hashes(hashed, targets, None).contents for rows in read]
    return np.concatenate([np.empty(0, np.uint64), *hashes])


def _range(
    table: StoredTable, revision: Revision, start: int, stop: int, digest: str
) -> StoredRange:
    first, last = table.position_of(start), table.position_of(stop - 1)
    return StoredRange(revision.generation, first, last + 1, digest)


def with_set_aside(version: TrainedVersion, set_aside: list[SetAside]) -> TrainedVersion:
    """The version says so in its warnings too, since those are what most callers read."""
    if not set_aside:
        return version
    first, last = set_aside[-1].revisions
    newest = f"revision {last}" if first == last else f"revisions {first} to {last}"
    warning = (
        f"{sum(each.rows for each in set_aside):,} rows are set aside, because their labels look "
        f"like noise. The last of them came in {newest}. If they are right, retrain with "
        '{"let_in": true}.'
    )
    warnings = [*version.summary.warnings, warning]
    summary = structs.replace(version.summary, set_aside=set_aside, warnings=warnings)
    return replace(version, summary=summary)
