"""From cells to a version's inputs: categories by a vocabulary, and times by their cycles."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import count, repeat
from math import isfinite, nan
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from spanfit import limits
from spanfit.learning.problem import Targets
from spanfit.modeling.features.inputs import GraphInputs, Inputs, Kind, Role, Text, Texts
from spanfit.modeling.features.onnx_graph import Graph, Value
from spanfit.modeling.features.times import Cycle, learn_cycles, time_of_day, time_of_day_in_onnx
from spanfit.tables.cells import Cells
from spanfit.tables.parsing.words import BOOLEAN_PAIRS, fold, spell
from spanfit.tables.table import Column, ColumnType

FEW_LEVELS = 32  # in a longer list, a category with a single row gets no code of its own
USUAL_KINDS = {
    ColumnType.NUMBER: Kind.NUMBER,
    ColumnType.TEXT: Kind.CATEGORY,
    ColumnType.BOOLEAN: Kind.BOOLEAN,
    ColumnType.DATETIME: Kind.DATETIME,
}

_ZEROS = repeat(0)

Unknown = dict[str, list[str]]  # by column, the levels that are not in its vocabulary


def _written_number(text: str) -> float:
    with suppress(ValueError):
        return number if isfinite(number := float(text)) else nan
    return nan


PARSERS: dict[Kind, Callable[[str], float]] = {
    Kind.NUMBER: _written_number,
    Kind.TIME_OF_DAY: time_of_day,
}


class _Source(NamedTuple):
    """A column, and where it is in its block of `Cells`."""

    role: Role
    at: int


class _Sources(NamedTuple):
    """`Inputs.numbers` has the first two, with the cycles between; `Inputs.codes` the others."""

    numbers: list[_Source]
    parsed: list[_Source]  # strings that are read as numbers
    strings: list[_Source]
    coded: list[_Source]  # numbers that are read as categories


@dataclass(frozen=True)
class FeatureSchema:
    columns: tuple[Column, ...]
    optional: tuple[str, ...]
    idle: tuple[str, ...]  # accepted from callers, but unused
    cycles: tuple[Cycle, ...] = ()
    # For each column of `Inputs.codes`: strings, or numbers. The first has code 1.
    vocabularies: list[list[Any]] = field(default_factory=list)
    kinds: dict[str, Kind] = field(default_factory=dict)  # where not the usual for the type
    declared: tuple[str, ...] = ()  # by the user
    table: tuple[str, ...] = ()  # all its columns in order, for files that have no header

    def learn(self, cells: Cells, targets: Targets, most_levels: int, *, single_rows: bool) -> Self:
        """With the cycles and vocabularies of these rows."""
        cycles = tuple(
            cycle
            for role, at in self._sources.numbers
            if role.kind is Kind.DATETIME
            for cycle in learn_cycles(at, cells.numbers[: targets.trained, at], targets)
        )
        vocabularies = [
            _vocabulary(text, most_levels, single_rows and role.kind is not Kind.TEXT)
            for role, text in zip(self.categories, self._categories(cells), strict=True)
        ]
        return replace(self, cycles=cycles, vocabularies=vocabularies)

    def with_levels(self, new: Sequence[list[Any]]) -> Self:
        pairs = zip(self.vocabularies, new, strict=True)
        return replace(self, vocabularies=[old + more for old, more in pairs]) if any(new) else self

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

    @property
    def used(self) -> list[str]:
        return [name for name in self.names if name not in self.idle]

    @cached_property
    def categories(self) -> list[Role]:
        """The columns of `Inputs.codes`."""
        return [role for role, _ in (*self._sources.strings, *self._sources.coded)]

    @cached_property
    def cardinalities(self) -> list[int]:
        return [len(vocabulary) + 1 for vocabulary in self.vocabularies]

    def kind(self, column: Column) -> Kind:
        return self.kinds.get(column.name) or USUAL_KINDS[column.type]

    def inputs(self, cells: Cells) -> Inputs:
        return self.read(cells)[0]

    def read(self, cells: Cells) -> tuple[Inputs, Unknown]:
        unknown: Unknown = {}
        numbers = self._numbers(cells, unknown)
        if not self.vocabularies:
            return Inputs(numbers, cells.codes[:, :0], (), (), self.roles), unknown
        every = self._categories(cells)
        texts = Texts(every.strings[: len(self._sources.strings)], every.rows)
        codes = self._codes(every, unknown)
        return Inputs(numbers, codes, self.cardinalities, texts, self.roles), unknown

    def new_levels(self, cells: Cells) -> list[Text]:
        """For each category, with -1 in the rows whose level is missing or known."""
        found = []
        for at, text in enumerate(self._categories(cells)):
            lacking = np.array([not code for code in self._find(at, text.strings)] + [False])
            found.append(Text(text.strings, np.where(lacking[text.rows], text.rows, -1)).compact())
        return found

    def to_onnx(self, graph: Graph) -> GraphInputs:
        """A graph input for each feature, and from those what `inputs` gives."""
        given = {
            column.name: _graph_input(graph, column, self.kind(column)) for column in self.columns
        }
        own, parsed, strings, coded = (
            [given[role.name] for role, _ in each] for each in self._sources
        )
        phases = [
            cycle.to_onnx(graph, given[self.number_names[cycle.source]]) for cycle in self.cycles
        ]
        codes = [
            graph.look_up(text, _in_any_case(known))
            for text, known in zip(strings, self._code_of, strict=False)
        ]
        for value, levels in zip(coded, self.vocabularies[len(strings) :], strict=True):
            codes.append(_number_code(graph, value, levels))
        return GraphInputs([*own, *phases, *parsed], codes, strings)

    @cached_property
    def _sources(self) -> _Sources:
        sources, places = _Sources([], [], [], []), {True: count(), False: count()}
        for column in self.columns:
            is_text, kind = column.type is ColumnType.TEXT, self.kind(column)
            source = _Source(
                Role(column.name, kind, column.name in self.declared), next(places[is_text])
            )
            if is_text:  # an idle one has a vocabulary of one word at most
                (sources.parsed if kind in PARSERS else sources.strings).append(source)
            elif column.name not in self.idle:
                (sources.coded if kind is Kind.CATEGORY else sources.numbers).append(source)
        return sources

    @cached_property
    def roles(self) -> list[Role]:
        """Of `Inputs.numbers`, and then of `Inputs.codes`."""
        own, parsed = ([role for role, _ in each] for each in self._sources[:2])
        phases = [Role(self.number_names[cycle.source], Kind.NUMBER, True) for cycle in self.cycles]
        return [*own, *phases, *parsed, *self.categories]

    def _numbers(self, cells: Cells, unknown: Unknown) -> NDArray[np.float64]:
        numbers, (own, parsed, _, _) = cells.numbers, self._sources
        blocks: list[Any] = [
            numbers if len(own) == numbers.shape[1] else numbers[:, [at for _, at in own]]
        ]
        blocks += [cycle.phases(numbers[:, cycle.source]) for cycle in self.cycles]
        for role, at in parsed:
            strings, rows = Text(cells.levels[at], cells.codes[:, at]).trimmed()
            values = np.array([*map(PARSERS[role.kind], strings), nan])
            if len(unread := np.flatnonzero(np.isnan(values[:-1]))):
                unknown[role.name] = [strings[place] for place in unread]
            blocks.append(values.take(rows))
        return np.column_stack(blocks) if len(blocks) > 1 else blocks[0]

    def _categories(self, cells: Cells) -> Texts:
        _, parsed, strings, coded = self._sources
        if not (parsed or coded) and max(map(len, cells.levels), default=0) <= len(cells):
            return Texts(cells.levels, cells.codes)
        found = [Text(cells.levels[at], cells.codes[:, at]).trimmed() for _, at in strings]
        for _, at in coded:
            values, rows = np.unique(cells.numbers[:, at], return_inverse=True)
            known = values[~np.isnan(values)].tolist()
            found.append(Text(known, np.where(rows < len(known), rows, -1).astype(np.int32)))
        return Texts([text.strings for text in found], np.array([text.rows for text in found]).T)

    def _codes(self, texts: Texts, unknown: Unknown) -> NDArray[np.int32]:
        table: list[int] = []
        starts = []
        for at, levels in enumerate(texts.strings):
            table.append(0)  # where a missing cell's -1 lands
            starts.append(len(table))
            table += (codes := self._find(at, levels))
            if not all(codes) and (role := self.categories[at]).kind is not Kind.TEXT:
                pairs = zip(levels, codes, strict=True)
                unknown[role.name] = [str(spell(level)) for level, code in pairs if not code]
        return np.array(table, np.int32).take((texts.rows + np.array(starts, np.int32)).T).T

    def _find(self, at: int, levels: list[Any]) -> list[int]:
        """A level that was never seen as it is spelt may have been seen in another case."""
        codes = [*map(self._code_of[at].get, levels, _ZEROS)]
        if all(codes) or at >= len(self._sources.strings) or self.categories[at].kind is Kind.TEXT:
            return codes
        if at not in self._folded_code_of:
            self._folded_code_of[at] = {
                fold(word): code for word, code in self._code_of[at].items()
            }
        folded = self._folded_code_of[at]
        return [
            code or folded.get(fold(level), 0) for level, code in zip(levels, codes, strict=True)
        ]

    @cached_property
    def _code_of(self) -> list[dict[Any, int]]:
        return [dict(zip(levels, count(1), strict=False)) for levels in self.vocabularies]

    @cached_property
    def _folded_code_of(self) -> dict[int, dict[str, int]]:
        return {}


def _vocabulary(text: Text, most: int, single_rows: bool) -> list[Any]:
    """The commonest levels. A long list stays in the rows' order, since sorting it takes long."""
    levels, counts = text.strings, np.bincount(text.rows + 1, minlength=len(text.strings) + 1)[1:]
    common = np.flatnonzero(counts >= (1 if single_rows or len(levels) <= FEW_LEVELS else 2))
    common = np.sort(common[np.argsort(-counts[common], kind="stable")[:most]])
    chosen = [levels[at] for at in common.tolist()]
    return sorted(chosen) if len(chosen) <= limits.CATEGORIES else chosen


def _in_any_case(codes: Mapping[str, int]) -> dict[str, int]:
    """ONNX cannot fold case, so the usual other spellings are listed."""
    folded = {fold(word): code for word, code in codes.items()}
    cases = (str.lower, str.upper, str.title, str.capitalize)
    return {case(word): code for word, code in folded.items() for case in cases} | dict(codes)


def _graph_input(graph: Graph, column: Column, kind: Kind) -> Value:
    if column.spelling:
        return _boolean(graph, column)
    if column.type is not ColumnType.TEXT or kind is Kind.NUMBER:
        return _number(graph, column)
    text = graph.input(column.name, object)
    return time_of_day_in_onnx(graph, text) if kind is Kind.TIME_OF_DAY else text


def _number_code(graph: Graph, value: Value, levels: list[float]) -> Value:
    """ONNX looks up only floats and whole numbers, so a double is cut into two floats."""
    high = graph.cast(value, np.float32)
    low = graph.cast(value - graph.cast(high, float), np.float32)
    highs = np.array(levels, np.float32)
    pair: Any = np.int64(0)
    names = np.zeros(len(levels), np.int64)
    for part, parts in ((high, highs), (low, (np.array(levels) - highs).astype(np.float32))):
        distinct, places = np.unique(parts, return_inverse=True)
        pair = pair * np.int64(len(levels) + 1) + graph.position(part, distinct, len(distinct))
        names = names * (len(levels) + 1) + places
    return graph.position(pair, np.append(-1, names), 0)


def _boolean(graph: Graph, column: Column) -> Value:
    pairs = (*BOOLEAN_PAIRS, ("0", "1"), column.spelling)
    words = {word: code for pair in pairs for code, word in enumerate(pair, 1)}
    codes = graph.look_up(graph.input(column.name, object), _in_any_case(words))
    return graph.op("Gather", np.array([np.nan, 0, 1]), codes)


def _number(graph: Graph, column: Column) -> Value:
    value = graph.input(column.name, np.float64)
    for marker in column.missing_markers:
        with suppress(ValueError):  # a marker that is a word cannot arrive as a number
            value = graph.op("Where", value == float(marker), np.float64(nan), value)
    return value
