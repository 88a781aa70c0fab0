"""Which rows are kept back from training."""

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


def choose(
    groups: Hashes,
    share: float,
    spec: Spec,
    classes: Index | None,
    identity: Identity,
) -> Mask:
    """Rows of one group stay together. Every class keeps a training row."""
    if not share:
        return np.zeros(len(groups), bool)
    if spec.order_by is None:
        held = _by_hash(groups, share, spec) ^ identity.has_moved(groups)
    else:
        held = _newest(len(groups), share, None if spec.key is None else groups)
    if classes is not None:
        held &= (np.bincount(classes, ~held) > 0)[classes]
    if np.count_nonzero(~held) < 2:
        raise InvalidError(
            "too_few_rows",
            f"A holdout of {share:g} leaves too few of these {len(held):,} rows to train on. "
            "Lower `holdout`, or add rows.",
        )
    return held


def identity(
    data: SelectedRows, spec: Spec, share: float, champion: TrainedVersion | None
) -> Identity:
    """The id that decides the sides. Rows that the champion knew stay where it had them."""
    before = champion.fingerprint.identity if champion else Identity.of([])
    id = data.id or (before.columns if set(before.columns) <= data.columns.keys() else [])
    if not id or spec.key is not None or spec.order_by is not None:
        return Identity.of([])
    if not champion or champion.spec.holdout != share or champion.spec.order_by is not None:
        return Identity.of(id)
    if before.columns == id:
        return before
    rows = SelectedRows(champion.own_rows) if champion.own_rows else data
    own = VersionOnData(champion, rows)
    if own.unreadable() or not set(id) <= rows.columns.keys():
        return Identity.of(id)
    groups, ids = own.hashes.groups, rows.hashes(id)
    was_held = _by_hash(groups, share, champion.spec) ^ before.has_moved(groups)
    return Identity.of(id, ids[was_held != _by_hash(ids, share, spec)])


def can_spare_rows(rows: Hashes) -> bool:
    head = rows[: 4 * FEWEST_DISTINCT_ROWS]
    return any(_distinct(hashes) >= FEWEST_DISTINCT_ROWS for hashes in (head, rows))


def _by_hash(groups: Hashes, share: float, spec: Spec) -> Mask:
    """A group's side depends on its hash alone, so it keeps that side as the table changes."""
    held: Mask = groups < np.uint64(share * 2**64)
    largest = LARGEST_DUPLICATE if spec.key is None else LARGEST_ENTITY
    hashes, counts = np.unique(groups[held], return_counts=True)
    if len(large := hashes[counts > max(largest * share * len(groups), FEW_DUPLICATES)]):
        held &= ~np.isin(groups, large)
    return held


def _newest(count: int, share: float, entities: Hashes | None) -> Mask:
    """The last rows; with entities, all rows of those that were seen last."""
    times = np.arange(count)
    if entities is not None:
        _, last_from_end, entity = np.unique(entities[::-1], return_index=True, return_inverse=True)
        times = (count - 1 - last_from_end)[entity][::-1]
    held: Mask = times >= np.sort(times)[count - max(round(share * count), 1)]
    return held


def _distinct(hashes: Hashes) -> int:
    ordered = np.sort(hashes)
    return 1 + int(np.count_nonzero(ordered[1:] != ordered[:-1]))
