"""What a training does with each row of a long table, in one byte a row."""

from enum import IntEnum
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from spanfit.learning.parallel import in_order
from spanfit.learning.problem import Mask, Matrix
from spanfit.modeling.artifact.version import TrainedVersion
from spanfit.modeling.features.hashing import Hashes
from spanfit.modeling.features.row_source import RowSource
from spanfit.modeling.features.selected_rows import SelectedRows
from spanfit.modeling.spec import Spec
from spanfit.modeling.training import holdout

Sides = NDArray[np.uint8]

PARTS_AHEAD = 3


class Side(IntEnum):
    OUTSIDE = 0  # the window
    UNLABELLED = 1
    WEIGHTLESS = 2
    TRAIN = 3
    HOLDOUT = 4


class Window(NamedTuple):
    """The sides as far as they are known before the rows are read in full."""

    sides: Sides
    in_order: bool = True  # its rows were stored last, and oldest first
    released: Mask | None = None  # the rows that have left a champion's holdout of the newest

    @property
    def inside(self) -> Mask:
        return self.sides.astype(bool)

    def rows_on(self, side: Side, rows: slice) -> int:
        # Beside an enum, numpy would first widen every byte to eight.
        return int(np.count_nonzero(self.sides[rows] == side.value))


def usable(rows: SelectedRows, spec: Spec) -> Sides:
    """TRAIN for each row that can be learnt from."""
    sides = np.full(len(rows), Side.UNLABELLED, np.uint8)
    sides[rows.labelled([rows.columns[name] for name in spec.targets])] = Side.TRAIN
    if spec.weight:
        sides[(sides == Side.TRAIN) & ~(rows.values(spec.weight) > 0)] = Side.WEIGHTLESS
    return sides


def window_of(
    source: RowSource, spec: Spec, share: float, champion: TrainedVersion | None
) -> Window:
    """With `order_by`, the newest `share` is held out. `champion` has the same spec."""
    sides = np.zeros(len(source), np.uint8)
    sides[-(spec.window or len(sides)) :] = Side.TRAIN
    if spec.order_by is None:
        return Window(sides)
    following = champion and _following(source, spec, share, champion, sides)
    return following or _by_time(source, spec, share, champion)


class _Timed(NamedTuple):
    times: Matrix
    usable: Mask
    entities: Hashes

    @classmethod
    def read(cls, source: RowSource, spec: Spec, parts: list[slice]) -> "_Timed":
        assert spec.order_by
        first, count = (parts[0].start, parts[-1].stop - parts[0].start) if parts else (0, 0)
        entities = np.empty(count * (spec.key is not None), np.uint64)
        timed, order_by = cls(np.empty(count), np.empty(count, bool), entities), spec.order_by

        def fill(part: slice) -> None:
            rows = SelectedRows(source.read(part.start, part.stop, spec.role_columns))
            own = slice(part.start - first, part.stop - first)
            timed.times[own] = rows.times(order_by)
            timed.usable[own] = usable(rows, spec) == Side.TRAIN
            if spec.key is not None:
                entities[own] = rows.hashes([spec.key])

        list(in_order((partial(fill, part) for part in parts), PARTS_AHEAD))
        return timed

    @property
    def in_order(self) -> bool:
        return bool((self.times[1:] >= self.times[:-1]).all())


def _by_time(
    source: RowSource, spec: Spec, share: float, champion: TrainedVersion | None
) -> Window:
    timed, count = _Timed.read(source, spec, source.parts()), len(source)
    rows = np.arange(count, dtype=np.int32) if timed.in_order else timed.times.argsort(stable=True)
    rows = rows[-(spec.window or count) :].astype(np.int32, copy=False)
    in_order = bool(rows[0] == count - len(rows) and (rows[1:] > rows[:-1]).all())
    sides = np.zeros(count, np.uint8)
    sides[rows] = Side.TRAIN
    if share and len(rows := rows[timed.usable[rows]]):
        entities = None if spec.key is None else timed.entities[rows]
        sides[rows[holdout.newest(len(rows), share, entities)]] = Side.HOLDOUT
    if not (before := champion and champion.fingerprint.timeline):
        return Window(sides, in_order)
    return Window(sides, in_order, (sides == Side.TRAIN) & (timed.times > before.trained_until))


def _following(
    source: RowSource, spec: Spec, share: float, champion: TrainedVersion, sides: Sides
) -> Window | None:
    """From the new rows alone, if they continue a table that was stored in the order of time."""
    before, new = champion.fingerprint.timeline, champion.later_rows
    if not (before and before.in_order) or new is None or (share and spec.key is not None):
        return None
    total = min(len(source), spec.window or len(source))
    timed = _Timed.read(source, spec, source.parts(len(source) - new))
    continues = timed.in_order and (timed.times >= before.latest).all()
    if not continues or total < min(champion.fingerprint.rows, spec.window or len(source)):
        return None
    # Labelled rows push as many out of the holdout, less its share of the table's growth.
    growth = round(share * total) - round(share * champion.fingerprint.rows)
    start = max(len(source) - new - before.held_rows, len(source) - total)
    stop = start + max(int(timed.usable.sum()) - growth, 0) if share else len(source)
    sides[stop:] = Side.HOLDOUT
    released = np.zeros(len(sides), bool)
    released[start:stop] = True
    return Window(sides, True, released)
