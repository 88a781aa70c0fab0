"""From cells to a network's inputs: categories by a vocabulary, times by their cycles."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from spanfit import limits
from spanfit.learning.problem import Matrix, Targets
from spanfit.modeling.features.encoder import Inputs
from spanfit.modeling.features.onnx_graph import Graph, Value
from spanfit.modeling.features.selected_rows import subsample
from spanfit.tables.cells import Cells
from spanfit.tables.parsing.words import BOOLEAN_PAIRS, fold
from spanfit.tables.table import Column, ColumnType

DAY = 86400.0
CYCLES = ((1.0, DAY), (DAY, 7.0), (DAY, 365.2425))  # seconds in a step, and steps in a turn
FEWEST_TURNS = 1.5  # a cycle that has not repeated says no more than the time itself
FILL_ROWS = 2000
FILL_BINS = 28  # a multiple of the week's seven
FEW_LEVELS = 32  # in a longer list, a category with a single row gets no code of its own


@dataclass(frozen=True, slots=True)
class Cycle:
    """The time of day, day of the week or day of the year: floor(seconds / step) mod turn."""

    source: int  # among the columns that are not text
    step: float
    turn: float
    # For a missing time. The middle of a cycle, such as a Sunday, may be anything but typical.
    fill: float | None = None

    def phases(self, seconds: Matrix) -> Matrix:
        phases = np.floor(seconds / self.step) % self.turn
        return phases if self.fill is None else np.where(np.isnan(phases), self.fill, phases)

    def to_onnx(self, graph: Graph, seconds: Value) -> Value:
        """Mod keeps the sign of a time before 1970, so the remainder is worked out by hand."""
        steps = graph.op("Floor", graph.op("Div", seconds, np.float64(self.step)))
        turns = graph.op("Floor", graph.op("Div", steps, np.float64(self.turn)))
        phases = graph.op("Sub", steps, graph.op("Mul", turns, np.float64(self.turn)))
        if self.fill is None:
            return phases
        return graph.op("Where", graph.op("IsNaN", seconds), np.float64(self.fill), phases)


@dataclass(frozen=True)
class FeatureSchema:
    columns: tuple[Column, ...]
    optional: tuple[str, ...]
    idle: tuple[str, ...]  # accepted from callers, but unused
    cycles: tuple[Cycle, ...]  # inputs that follow the columns' own numbers
    vocabularies: list[list[str]]  # for each text column; the first word has code 1

    @classmethod
    def learn(
        cls,
        columns: Sequence[Column],
        cells: Cells,
        targets: Targets,
        optional: Collection[str],
        idle: Collection[str],
        *,
        every_level: bool,
    ) -> Self:
        numeric = (column for column in columns if column.type is not ColumnType.TEXT)
        cycles = tuple(
            cycle
            for at, column in enumerate(numeric)
            if column.type is ColumnType.DATETIME
            for cycle in _cycles(at, cells.numbers[:, at], targets)
        )
        vocabularies = [
            _vocabulary(cells.codes[:, at], levels, every_level)
            for at, levels in enumerate(cells.levels)
        ]
        return cls(tuple(columns), tuple(optional), tuple(idle), cycles, vocabularies)

    @cached_property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @cached_property
    def text_names(self) -> list[str]:
        return [column.name for column in self.columns if column.type is ColumnType.TEXT]

    @cached_property
    def number_names(self) -> list[str]:
        return [column.name for column in self.columns if column.type is not ColumnType.TEXT]

    @property
    def block_names(self) -> list[str]:
        """In the order of `Cells`: the numbers, then the text."""
        return [*self.number_names, *self.text_names]

    @cached_property
    def used_numbers(self) -> list[int]:
        """An idle text column needs no such list: it has a vocabulary of one word at most."""
        return [at for at, name in enumerate(self.number_names) if name not in self.idle]

    def inputs(self, cells: Cells) -> Inputs:
        return self.read(cells)[0]

    def read(self, cells: Cells) -> tuple[Inputs, dict[str, list[str]]]:
        """The inputs, and the levels of each column that are not in its vocabulary."""
        codes, unknown = self._recode(cells)
        return Inputs(self._numbers(cells.numbers), codes, self.cardinalities), unknown

    @cached_property
    def cardinalities(self) -> list[int]:
        return [len(vocabulary) + 1 for vocabulary in self.vocabularies]

    def _numbers(self, numbers: NDArray[np.float64]) -> NDArray[np.float64]:
        if not self.idle and not self.cycles:
            return numbers
        phases = (cycle.phases(numbers[:, cycle.source]) for cycle in self.cycles)
        return np.column_stack([numbers[:, self.used_numbers] if self.idle else numbers, *phases])

    def _recode(self, cells: Cells) -> tuple[NDArray[np.int32], dict[str, list[str]]]:
        if not cells.levels:
            return cells.codes, {}
        table: list[int] = []
        starts = []
        unknown: dict[str, list[str]] = {}
        for at, (levels, code_of) in enumerate(zip(cells.levels, self._code_of, strict=True)):
            table.append(0)  # where a missing cell's -1 lands
            starts.append(len(table))
            for level in levels:
                code = code_of.get(level) or self._folded_code_of[at].get(fold(level), 0)
                table.append(code)
                if not code:
                    unknown.setdefault(self.text_names[at], []).append(level)
        return np.array(table, np.int32).take(cells.codes + np.array(starts, np.int32)), unknown

    def to_onnx(self, graph: Graph) -> tuple[list[Value], list[Value]]:
        """A graph input for each feature, and from those the numbers and codes of `inputs`."""
        numbers, codes, vocabularies = [], [], iter(self._code_of)
        for column in self.columns:
            if column.type is ColumnType.TEXT:
                words = graph.input(column.name, object)
                codes.append(graph.look_up(words, _in_any_case(next(vocabularies))))
            else:
                numbers.append((_boolean if column.spelling else _number)(graph, column))
        phases = [cycle.to_onnx(graph, numbers[cycle.source]) for cycle in self.cycles]
        return [*(numbers[at] for at in self.used_numbers), *phases], codes

    @cached_property
    def _code_of(self) -> list[dict[str, int]]:
        return [{word: at for at, word in enumerate(words, 1)} for words in self.vocabularies]

    @cached_property
    def _folded_code_of(self) -> list[dict[str, int]]:
        """A level that was never seen as it is spelt may have been seen in another case."""
        return [{fold(word): code for word, code in codes.items()} for codes in self._code_of]


def _vocabulary(codes: NDArray[np.int32], levels: list[str], every_level: bool) -> list[str]:
    counts = np.bincount(codes + 1, minlength=len(levels) + 1)[1:]
    fewest = 1 if every_level or len(levels) <= FEW_LEVELS else 2
    common = np.flatnonzero(counts >= fewest).tolist()
    if len(common) > limits.CATEGORIES:
        common = sorted(common, key=lambda at: (-counts[at], levels[at]))[: limits.CATEGORIES]
    return sorted(levels[at] for at in common)


def _cycles(source: int, seconds: Matrix, targets: Targets) -> list[Cycle]:
    known = np.flatnonzero(~np.isnan(seconds))
    span = np.ptp(seconds[known]) if len(known) else 0
    sample = subsample(known, FILL_ROWS)
    cycles = (Cycle(source, *cycle) for cycle in CYCLES if span >= FEWEST_TURNS * np.prod(cycle))
    return [
        replace(cycle, fill=_typical_phase(cycle, seconds[sample], targets.take(sample)))
        for cycle in cycles
        if np.ptp(cycle.phases(seconds[known])) > 0
    ]


def _typical_phase(cycle: Cycle, seconds: Matrix, targets: Targets) -> float:
    """A phase from the part of the cycle whose targets are most like those of the whole."""
    phases, desired = cycle.phases(seconds), targets.desired()
    parts = np.unique((phases / cycle.turn * FILL_BINS).astype(np.intp), return_inverse=True)[1]
    members = parts == np.arange(parts.max() + 1)[:, None]
    means = members @ desired / members.sum(axis=1, keepdims=True)
    typical = np.sort(phases[members[np.square(means - desired.mean(axis=0)).sum(axis=1).argmin()]])
    return float(typical[len(typical) // 2])


def _in_any_case(codes: Mapping[str, int]) -> dict[str, int]:
    """ONNX cannot fold case, so the usual other spellings are listed."""
    folded = {fold(word): code for word, code in codes.items()}
    cases = (str.lower, str.upper, str.title, str.capitalize)
    return {case(word): code for word, code in folded.items() for case in cases} | dict(codes)


def _boolean(graph: Graph, column: Column) -> Value:
    pairs = (*BOOLEAN_PAIRS, ("0", "1"), column.spelling)
    words = {word: code for pair in pairs for code, word in enumerate(pair, 1)}
    codes = graph.look_up(graph.input(column.name, object), _in_any_case(words))
    return graph.op("Gather", np.array([np.nan, 0, 1]), codes)


def _number(graph: Graph, column: Column) -> Value:
    value = graph.input(column.name, np.float64)
    for marker in column.missing_markers:
        with suppress(ValueError):  # a marker that is a word cannot arrive as a number
            is_marker = graph.op("Equal", value, np.float64(marker))
            value = graph.op("Where", is_marker, np.float64(np.nan), value)
    return value
