"""One pass over a long table: each row's side, what a version remembers of them, and a sample."""

from dataclasses import dataclass
from enum import IntEnum
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from spanfit.learning.parallel import in_order
from spanfit.learning.problem import Index, Mask, Matrix
from spanfit.modeling.artifact.fingerprint import RowRecord, Sketch
from spanfit.modeling.features.hashing import Hashes, uniform
from spanfit.modeling.features.row_source import RowSource
from spanfit.modeling.features.selected_rows import Excerpt, SelectedRows
from spanfit.modeling.spec import Spec
from spanfit.modeling.training import holdout
from spanfit.modeling.training.sampling.reservoir import Drawn, RareRows, RareValues, Reservoir
from spanfit.modeling.training.sampling.sides import PARTS_AHEAD, Side, Sides, Window, usable
from spanfit.modeling.training.usable_rows import check_weights
from spanfit.tables.table import ColumnType, Table

EXTREMES = 32  # rows at either end of the targets' range, which show whether its tail is real


@dataclass(frozen=True, slots=True)
class Survey:
    """A sample, and what is known of the rows that it leaves out."""

    sample: SelectedRows
    split: holdout.Split
    sides: Sides
    in_order: bool
    record: RowRecord
    is_partial: bool  # it has read a few parts and the new rows, and will do only for a refresh


class _Age(IntEnum):
    """Rows of one age and one side are drawn at the same rate."""

    OLD = 0
    OLD_HOLDOUT = 1  # by time
    RELEASED = 2
    NEW = 3


class _Scanned(NamedTuple):
    places: Index
    table: Table
    sides: Sides
    record: RowRecord
    held: Hashes  # the groups of the holdout's rows
    rare: list[RareRows]
    targets: Matrix  # rows x those that are numbers
    bad_weights: int


@dataclass(frozen=True)
class Surveyor:
    source: RowSource
    spec: Spec
    names: set[str]
    split: holdout.Split
    window: Window
    first_new: int  # the first row that is new to the champion
    new_rate: float  # at least this share of the new rows is drawn
    rare: RareValues | None = None
    known: RowRecord | None = None  # the champion's, which spares a survey most of the old rows

    def run(self, chosen: Mask, room: Index, rates: Matrix) -> Survey:
        """Of the chosen rows: the window's, or with a champion's record any of them."""
        sides = np.zeros(len(self.source), np.uint8)
        reservoir, extremes = Reservoir(sides, room, rates), _Extremes()
        counts: NDArray[Any] = np.zeros(len(_Age) * len(Side), np.intp)
        record, held, bad_weights = self.known or RowRecord.none(), [], 0
        tasks = (
            partial(self._scan, part.start + np.flatnonzero(chosen[part]))
            for part in self.source.parts()
            if chosen[part].any()
        )
        for found in in_order(tasks, PARTS_AHEAD):
            places, own, ages = found.places, found.sides, self._ages(found.places)
            sides[places] = own
            strata = ages * len(Side) + own
            forced = (ages == _Age.RELEASED) | (places == len(sides) - 1)
            forced |= (ages == _Age.NEW) & (uniform(places) < self.new_rate)
            added = np.bincount(strata, minlength=len(counts))
            for unmet in np.flatnonzero((added > 0) & (counts == 0)):
                forced[(strata == unmet).argmax()] = True
            if self.rare:
                forced[self.rare.wanted(found.rare)] = True
                forced |= extremes.offer(places, found.targets, own >= Side.TRAIN, forced)
            reservoir.add(Drawn(found.table.frame, places, forced))
            counts += added
            record, bad_weights = record.joined(found.record), bad_weights + found.bad_weights
            held.append(found.held)
        counts = counts.reshape(len(_Age), len(Side))
        if self.spec.weight and counts[:, Side.WEIGHTLESS].any():
            check_weights(self.spec.weight, bad_weights, bool(counts[:, Side.TRAIN :].any()))
        if self.known:
            counts = self._of_whole_window(counts)
        elif self.spec.order_by is None:
            record = self._train_on_large_groups(np.concatenate(held), sides, counts, record)
        rows = reservoir.rows()
        rows = rows.take(~extremes.overtaken(rows.places) | reservoir.draws(rows.places))
        counted = ~extremes.only_here_as_such(rows.places) | reservoir.draws(rows.places)
        strata = self._ages(rows.places) * len(Side) + sides[rows.places]
        stands_for = counts.take(strata) / np.bincount(strata, counted).clip(1)[strata] * counted
        table = Table(rows.frame, self.source.named(self.names), id=self.source.id)
        excerpt = Excerpt(rows.places, len(sides), stands_for)
        sample = SelectedRows(table, self.spec.order_by, excerpt=excerpt)
        return Survey(sample, self.split, sides, self.window.in_order, record, bool(self.known))

    def _scan(self, places: Index) -> _Scanned:
        spec, (hashed, identity, share) = self.spec, self.split
        table = self.source.take(places, self.names)
        rows, planned = SelectedRows(table), self.window.sides[places]
        hashes = rows.row_hashes(hashed, spec.targets, spec.key, identity.columns)
        sides = usable(rows, spec)
        held = planned == Side.HOLDOUT
        if spec.order_by is None:
            held = holdout.by_hash(hashes.groups, share) ^ identity.has_moved(hashes.groups)
            if self.known:  # such as a group that was too large to hold out
                held[held] = ~self.known.trained.holds(hashes.groups[held])
        learnable = sides == Side.TRAIN
        sides[learnable & held] = Side.HOLDOUT
        recorded = places >= (self.first_new if self.known else 0)
        train, held = (np.flatnonzero(recorded & (sides == s)) for s in (Side.TRAIN, Side.HOLDOUT))
        numbers = [
            c for c in table.columns if c.name in spec.targets and c.type is ColumnType.NUMBER
        ]
        weights = rows.values(spec.weight)[sides == Side.WEIGHTLESS] if spec.weight else []
        return _Scanned(
            places,
            table,
            sides,
            RowRecord.of(rows, hashes, recorded, train, held, ordered=spec.order_by is not None),
            hashes.groups[held],
            self.rare.find(rows, learnable) if self.rare else [],
            rows.cells(numbers).numbers,
            int(np.count_nonzero(weights)),
        )

    def _ages(self, places: Index) -> Index:
        ages: Index = (self.window.sides[places] == Side.HOLDOUT).astype(np.intp)
        if self.known and self.window.released is not None:
            ages[self.window.released[places]] = _Age.RELEASED
        ages[places >= self.first_new] = _Age.NEW
        return ages

    def _of_whole_window(self, counts: Index) -> Matrix:
        """The old rows that were not read are taken to be like those that were."""
        old, read = slice(self.first_new), counts[:, Side.UNLABELLED :].sum(axis=1)
        whole = read.copy()
        whole[_Age.OLD] = self.window.rows_on(Side.TRAIN, old) - read[_Age.RELEASED]
        whole[_Age.OLD_HOLDOUT] = self.window.rows_on(Side.HOLDOUT, old)
        scaled: Matrix = counts * (whole / read.clip(1))[:, None]
        return scaled

    def _train_on_large_groups(
        self, held: Hashes, sides: Sides, counts: Index, record: RowRecord
    ) -> RowRecord:
        """Changes `sides` and `counts`."""
        rows = int(counts[:, Side.TRAIN :].sum())
        if not (large := holdout.in_large_group(held, self.split.share * rows, self.spec)).any():
            return record
        places = np.flatnonzero(sides == Side.HOLDOUT)[large]
        sides[places] = Side.TRAIN
        moved = np.bincount(self._ages(places), minlength=len(_Age))
        counts[:, Side.TRAIN :] += np.outer(moved, [1, -1])
        return record._replace(trained=record.trained.joined(Sketch.of(held[large])))


class _Extremes:
    """The rows with the lowest and the highest targets so far."""

    def __init__(self) -> None:
        self._places, self._ends = np.empty(0, np.intp), np.empty((0, 2))
        self._added = [self._places]

    def offer(self, places: Index, targets: Matrix, usable: Mask, forced: Mask) -> Mask:
        """Which of the rows are among them."""
        if not targets.size:
            return forced
        ends = np.column_stack([targets.min(axis=1), -targets.max(axis=1)])
        if len(self._ends) >= EXTREMES:
            usable = usable & (ends < np.sort(self._ends, axis=0)[EXTREMES - 1]).any(axis=1)
        known, ends = np.append(self._places, places[usable]), np.vstack([self._ends, ends[usable]])
        kept = np.unique(ends.argsort(axis=0, stable=True)[:EXTREMES])
        self._places, self._ends = known[kept], ends[kept]
        among = np.zeros(len(places), bool)
        among[places.searchsorted(self._places[self._places >= places[0]])] = True
        self._added.append(places[among & ~forced])
        return among

    def only_here_as_such(self, places: Index) -> Mask:
        return np.isin(places, np.concatenate(self._added))

    def overtaken(self, places: Index) -> Mask:
        return self.only_here_as_such(places) & ~np.isin(places, self._places)
