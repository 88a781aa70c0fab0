"""A bounded sample of rows that pass by a part at a time, with the rare ones that it would miss."""

from collections import Counter
from collections.abc import Hashable, Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from spanfit import limits
from spanfit.learning.problem import Index, Mask, Matrix, Task
from spanfit.modeling.features.hashing import uniform
from spanfit.modeling.features.selected_rows import SelectedRows
from spanfit.modeling.features.tasks import MOST_INFERRED_CLASSES
from spanfit.modeling.spec import Spec
from spanfit.modeling.training.sampling.sides import Sides
from spanfit.tables.table import ColumnType, detached

SLACK = 1.5  # times a side's room, at which its rate is lowered
FEW_VALUES = 48  # a column with no more has each of them in the sample
ROWS_OF_A_VALUE = 2
SPELLINGS = 4  # of a class, on average


class RareRows(NamedTuple):
    column: str
    value: Hashable
    rows: Index  # the first of a part that have it


class Drawn(NamedTuple):
    frame: pl.DataFrame
    places: Index
    forced: Mask  # they stay, whatever their draw

    def take(self, kept: Mask) -> "Drawn":
        if kept.all():
            return self
        frame = detached(self.frame.filter(kept), self.frame)
        return Drawn(frame, self.places[kept], self.forced[kept])


class Reservoir:
    """Each side's rows are drawn at a rate of its own, by a hash of their place."""

    def __init__(self, sides: Sides, room: Index, rates: Matrix) -> None:
        self._sides, self._room, self.rates = sides, room, rates
        self._parts: list[Drawn] = []
        self._counts = np.zeros_like(room)

    def add(self, offered: Drawn) -> None:
        """`sides` has these rows' by now."""
        drawn = offered.places[self.draws(offered.places) & ~offered.forced]
        self._counts += np.bincount(self._sides[drawn], minlength=len(self._room))
        if (full := self._counts > SLACK * self._room).any():
            self.rates[full] *= self._room[full] / self._counts[full]
            self._counts[full] = self._room[full]
            self._parts = [self._thinned(_joined([*self._parts, offered]))]
        else:
            self._parts.append(self._thinned(offered))

    def draws(self, places: Index) -> Mask:
        return uniform(places) < self.rates[self._sides[places]]

    def rows(self) -> Drawn:
        whole = _joined(self._parts)
        return whole._replace(frame=whole.frame.rechunk())

    def _thinned(self, rows: Drawn) -> Drawn:
        return rows.take(rows.forced | self.draws(rows.places))


def _joined(parts: list[Drawn]) -> Drawn:
    frames, places, forced = zip(*parts, strict=True)
    return Drawn(pl.concat(frames, rechunk=False), *map(np.concatenate, (places, forced)))


class RareValues:
    """Finds rows for each class, and for each value of a column that has few.

    Without them a class could not be learnt, and a column might be taken for a constant.
    """

    def __init__(self, glance: SelectedRows, spec: Spec) -> None:
        task = spec.settled_task([glance.columns[name] for name in spec.targets])
        most = dict.fromkeys(glance.columns, FEW_VALUES)
        if task is Task.CLASSIFICATION:
            most[spec.targets[0]] = SPELLINGS * limits.CLASSES
        elif task is None:
            most |= dict.fromkeys(spec.targets, MOST_INFERRED_CLASSES + 1)
        self._room: dict[str, int] = {}
        self._common: dict[str, set[Hashable]] = {}
        self._taken = {name: Counter[Hashable]() for name in most}
        for name in most:
            values, counts = np.unique(_comparable(glance, name), return_counts=True)
            if len(values) <= most[name]:
                self._room[name] = most[name]
                self._common[name] = set(_spelt(glance, name, values[counts > ROWS_OF_A_VALUE]))

    def find(self, part: SelectedRows, usable: Mask) -> list[RareRows]:
        """The values that the glance hardly met."""
        return [found for name in self._common for found in self._find(part, name, usable)]

    def wanted(self, found: list[RareRows]) -> list[int]:
        """Those of the rows whose value earlier parts have not supplied."""
        rows = []
        for name, value, own in found:
            taken = self._taken[name]
            if value in taken or len(taken) < self._room[name]:
                rows += (more := own[: ROWS_OF_A_VALUE - taken[value]].tolist())
                taken[value] += len(more)
        return rows

    def _find(self, part: SelectedRows, name: str, usable: Mask) -> Iterator[RareRows]:
        cells = _comparable(part, name)
        values = np.unique_counts(cells[usable]).values[: 2 * self._room[name]]
        for value, spelt in zip(values, _spelt(part, name, values), strict=True):
            if spelt not in self._common[name]:
                rows = np.flatnonzero((cells == value) & usable)[:ROWS_OF_A_VALUE]
                yield RareRows(name, spelt, rows)


def _comparable(rows: SelectedRows, name: str) -> Matrix:
    """With a gap as a value like any other."""
    values: Matrix = np.fmax(rows.values(name), -np.inf)
    return values


def _spelt(rows: SelectedRows, name: str, values: Matrix) -> list[Hashable]:
    """In a form that is the same in every part."""
    if rows.columns[name].type is not ColumnType.TEXT:
        return list(values.tolist())
    levels = rows.levels(name)
    return [levels[int(code)] if code >= 0 else None for code in values.tolist()]
