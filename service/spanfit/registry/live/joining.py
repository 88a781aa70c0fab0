"""Which chunks outcomes belong to, and what those chunks become. Nothing is stored here.

An id names one event. Its outcome goes to all of its predictions so far, in place of any earlier
outcome. If there is no prediction yet, the outcome waits for the first.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import polars as pl
from sqlalchemy.orm import Session

from spanfit import limits
from spanfit.cache import Cache
from spanfit.learning.problem import Index
from spanfit.modeling.features.labels import Labels
from spanfit.registry.datasets.index import equal_pairs
from spanfit.registry.db.live_schema import Capture
from spanfit.registry.live import chunks
from spanfit.registry.live.captures import WAITING
from spanfit.registry.live.chunks import CapturedRows, ChunkInfo, NewChunk, NewOutcomes
from spanfit.registry.live.values import Keys, are_sampled, converted, keys_of

_ENTRY_BYTES = 300
_keys = Cache[int, Keys](limits.CAPTURED_KEY_BYTES)  # of each chunk's ids, in order


class Matches(NamedTuple):
    """The predictions in one chunk that have an outcome among those given."""

    chunk: ChunkInfo
    # `offset` in the chunk, `row` of the outcome, `at`, `learnt_at`, and whether it has `changed`.
    rows: pl.DataFrame
    before: CapturedRows  # the same rows, with their ids and the outcomes that they had


@dataclass(slots=True)
class Join:
    outcomes: CapturedRows  # one for each id, with those that had been waiting
    matches: list[Matches] = field(default_factory=list)
    updated: dict[int, NewOutcomes] = field(default_factory=dict)  # by chunk
    removed: list[int] = field(default_factory=list)
    added: list[NewChunk] = field(default_factory=list)
    met: list[int] = field(default_factory=list)  # chunks that are no longer new

    def are_matched(self, *, changed: bool = False) -> pl.Series:
        """Which outcomes have a prediction, or only which of those told something new."""
        wanted = np.zeros(len(self.outcomes), bool)
        for _, rows, _ in self.matches:
            wanted[(rows.filter("changed") if changed else rows)["row"].to_numpy()] = True
        return pl.Series(wanted)


def plan(session: Session, capture: Capture, given: CapturedRows) -> Join:
    """Joins `given`, which may be empty, and the waiting outcomes that new chunks have ids for."""
    stored = chunks.listing(session, capture)
    waiting = [chunk for chunk in stored if chunk.version == WAITING]
    answered = [chunk for chunk in stored if chunk.version != WAITING]
    join = Join(given, met=[chunk.id for chunk in answered if chunk.is_new])
    if waiting:
        new = (_keys_of(session, chunk_id) for chunk_id in join.met)
        _take_waiting(session, waiting, np.concatenate([keys_of(given.answers["id"]), *new]), join)
    join.outcomes = join.outcomes.where(join.outcomes.answers["id"].is_last_distinct())
    ids = join.outcomes.answers["id"]
    for chunk, likely in _likely(session, answered, keys_of(ids)):
        _match(chunks.load(session, chunk), chunk, likely, join)
    unmatched = join.outcomes.where(~join.are_matched())
    kept = unmatched.where(are_sampled(unmatched.answers["id"], capture.sample))
    join.added += kept.new_chunks()
    return join


def _keys_of(session: Session, chunk_id: int) -> Keys:
    def read(_: int) -> tuple[Keys, int]:
        keys = np.sort(keys_of(chunks.ids_of(session, chunk_id)))
        return keys, keys.nbytes + _ENTRY_BYTES

    return _keys.get(chunk_id, read)


def _likely(
    session: Session, stored: Iterable[ChunkInfo], keys: Keys
) -> Iterator[tuple[ChunkInfo, Index]]:
    """The chunks that have some of `keys`, and the positions of those."""
    if not len(keys):
        return
    order = keys.argsort()
    ordered = keys[order]
    for chunk in stored:
        if len(found := equal_pairs(ordered, _keys_of(session, chunk.id))[0]):
            yield chunk, np.unique(order[found])


def _take_waiting(session: Session, waiting: Sequence[ChunkInfo], keys: Keys, join: Join) -> None:
    """One that finds no prediction after all is stored again."""
    taken = []
    for chunk, likely in _likely(session, waiting, keys):
        rows = chunks.load(session, chunk)
        if _have_same_targets(rows.labels, join.outcomes.labels):
            is_wanted = pl.Series(np.isin(keys_of(rows.answers["id"]), keys[likely]))
            taken.append(_in_types_of(rows.where(is_wanted), join.outcomes.labels))
            join.removed.append(chunk.id)
            join.added += rows.where(~is_wanted).new_chunks()
    join.outcomes = CapturedRows.joined([*taken, join.outcomes])


def _match(rows: CapturedRows, chunk: ChunkInfo, likely: Index, join: Join) -> None:
    if not _have_same_targets(rows.labels, join.outcomes.labels):
        return
    theirs = pl.DataFrame({"id": join.outcomes.answers["id"].gather(likely), "row": likely})
    pairs = rows.answers.select("id", "at").with_row_index("offset").join(theirs, on="id")
    if pairs.is_empty():
        return
    old = rows.outcomes[pairs["offset"]]
    new = _in_types_of(join.outcomes.take(pairs["row"]), rows.labels).outcomes
    names = chunks.target_names(rows.labels)
    is_known = pl.DataFrame([new[name].is_not_null() for name in names]).min_horizontal()
    differs = pl.DataFrame([new[name].ne_missing(old[name]) for name in names]).max_horizontal()
    changed = differs & is_known
    found = pairs.drop("id").with_columns(learnt_at=old["learnt_at"], changed=changed)
    join.matches.append(Matches(chunk, found, replace(rows, answers=pairs, outcomes=old)))
    if changed.any():
        offsets, new = pairs["offset"].filter(changed), new.filter(changed)
        outcomes = rows.outcomes.with_columns(
            scattered(rows.outcomes[name], offsets, new[name]) for name in (*names, "known_at")
        )
        join.updated[chunk.id] = replace(rows, outcomes=outcomes).new_outcomes(chunk.id)


def scattered(column: pl.Series, offsets: pl.Series, values: pl.Series) -> pl.Series:
    """A copy of `column` with `values` at `offsets`."""
    sources = np.arange(len(column))
    sources[offsets.to_numpy()] = len(column) + np.arange(len(values))
    return pl.concat([column, values.alias(column.name)]).gather(sources)


def _have_same_targets(one: Labels, other: Labels) -> bool:
    return [c.name for c in one.columns] == [c.name for c in other.columns]


def _in_types_of(rows: CapturedRows, labels: Labels) -> CapturedRows:
    if rows.labels.columns == labels.columns:
        return replace(rows, labels=labels)
    stored = zip(chunks.target_names(labels), labels.columns, strict=True)
    targets = (converted(rows.outcomes[name], column).alias(name) for name, column in stored)
    return replace(rows, labels=labels, outcomes=rows.outcomes.with_columns(targets))
