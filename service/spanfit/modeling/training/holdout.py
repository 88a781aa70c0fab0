"""Which rows are kept back from training."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from spanfit.errors import InvalidError
from spanfit.learning.problem import Index, Mask
from spanfit.modeling.artifact.fingerprint import Identity
from spanfit.modeling.artifact.version import TrainedVersion
from spanfit.modeling.evaluation.version_on_data import VersionOnData
from spanfit.modeling.features.hashing import Hashes
from spanfit.modeling.features.selected_rows import SelectedRows
from spanfit.modeling.spec import Spec

FEWEST_DISTINCT_ROWS = 200  # a smaller table needs every row, and a tenth of it proves little
# A group that would be more than this share of the holdout is trained on, or it would decide the
# metrics with rows whose like the network never saw.
LARGEST_DUPLICATE = 0.15
LARGEST_ENTITY = 1.5
FEW_DUPLICATES = 5


class Split(NamedTuple):
    """What decides a row's side."""

    hashed: list[str]  # the columns that tell rows apart
    identity: Identity
    share: float


def choose(groups: Hashes, split: Split, spec: Spec) -> Mask:
    """Rows of one group stay together."""
    if not split.share:
        return np.zeros(len(groups), bool)
    if spec.order_by is None:
        return _without_large_groups(groups, split.share, spec) ^ split.identity.has_moved(groups)
    return newest(len(groups), split.share, None if spec.key is None else groups)


def checked(held: Mask, share: float, classes: Index | None) -> Mask:
    """Every class keeps a training row."""
    if not share:
        return held
    if classes is not None:
        held = held & (np.bincount(classes, ~held) > 0)[classes]
    if np.count_nonzero(~held) < 2:
        raise InvalidError(
            "too_few_rows",
            f"A holdout of {share:g} leaves too few of these {len(held):,} rows to train on. "
            "Lower `holdout`, or add rows.",
        )
    return held


def identifying(
    data: SelectedRows, rows: Index, champion: TrainedVersion | None, own: list[str], spec: Spec
) -> tuple[list[str], bool]:
    """The columns that tell rows apart, and whether enough rows differ to spare some.

    They are the champion's where that works, so that the holdout stays put.
    """
    inherited = champion.fingerprint.hashed if champion else []
    usable = inherited and all(n in data.columns and n not in spec.targets for n in inherited)
    if usable and _can_spare_rows(data.hashes(inherited)[rows]):
        return inherited, True
    return own, _can_spare_rows(data.hashes(own)[rows])


def id_of(
    declared: Sequence[str], names: Collection[str], spec: Spec, champion: TrainedVersion | None
) -> list[str]:
    """The id that decides the sides, of a table with these columns."""
    if spec.key is not None or spec.order_by is not None:
        return []
    before = champion.fingerprint.identity.columns if champion else []
    return list(declared) or (before if all(name in names for name in before) else [])


def identity(
    data: SelectedRows, spec: Spec, share: float, champion: TrainedVersion | None
) -> Identity:
    """Rows that the champion knew stay where it had them, unless they are too many to hold."""
    if not (id := id_of(data.id, data.columns, spec, champion)):
        return Identity.of([])
    if not champion or champion.spec.holdout != share or champion.spec.order_by is not None:
        return Identity.of(id)
    if (before := champion.fingerprint.identity).columns == id:
        return before
    rows = SelectedRows(champion.own_rows) if champion.own_rows else data
    own = VersionOnData(champion, rows)
    if rows.is_sample or own.unreadable() or not set(id) <= rows.columns.keys():
        return Identity.of(id)
    groups, ids = own.hashes.groups, rows.hashes(id)
    was_held = _without_large_groups(groups, share, champion.spec) ^ before.has_moved(groups)
    return Identity.of(id, ids[was_held != _without_large_groups(ids, share, spec)])


def by_hash(groups: Hashes, share: float) -> Mask:
    """A group's side depends on its hash alone, so it keeps that side as the table changes."""
    held: Mask = groups < np.uint64(share * 2**64)
    return held


def in_large_group(held: Hashes, expected: float, spec: Spec) -> Mask:
    """Of rows that their hash holds out, where about `expected` were wanted."""
    largest = LARGEST_DUPLICATE if spec.key is None else LARGEST_ENTITY
    ordered, size = np.sort(held), int(max(largest * expected, FEW_DUPLICATES))
    large = ordered[size:][ordered[size:] == ordered[:-size]]
    return np.isin(held, np.unique(large)) if len(large) else np.zeros(len(held), bool)


def newest(count: int, share: float, entities: Hashes | None) -> Mask:
    """The last rows; with entities, all rows of those that were seen last."""
    times = np.arange(count, dtype=np.int32)
    if entities is not None:
        entity = np.unique(entities).searchsorted(entities)
        last = np.zeros(entity.max() + 1, np.int32)
        np.maximum.at(last, entity, times)
        times = last[entity]
    held: Mask = times >= np.sort(times)[count - max(round(share * count), 1)]
    return held


def _without_large_groups(groups: Hashes, share: float, spec: Spec) -> Mask:
    held = by_hash(groups, share)
    held[held] = ~in_large_group(groups[held], share * len(groups), spec)
    return held


def _can_spare_rows(rows: Hashes) -> bool:
    head = rows[: 4 * FEWEST_DISTINCT_ROWS]
    return any(_distinct(hashes) >= FEWEST_DISTINCT_ROWS for hashes in (head, rows))


def _distinct(hashes: Hashes) -> int:
    ordered = np.sort(hashes)
    return 1 + int(np.count_nonzero(ordered[1:] != ordered[:-1]))
