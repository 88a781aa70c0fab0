"""JSON and JSON Lines."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, islice
from typing import Any

import numpy as np

from spanfit.errors import InvalidError, UnparsableError, excerpt
from spanfit.tables.formats.grid import (
    Grid,
    Rows,
    check_cells,
    check_request_rows,
    match_names,
    misspelling,
    need_memory,
    no_rows,
    rows_per_part,
    unique_names,
)
from spanfit.tables.formats.json_shapes import SHAPES, JsonObject, find_rows, unnested
from spanfit.tables.formats.json_text import LongList, fewest_lines, line_blocks, load_json
from spanfit.tables.options import ReadOptions
from spanfit.tables.parsing.numbers import DecimalHints
from spanfit.tables.parsing.words import fold
from spanfit.temporary import Data

# Gives the rows, some at a time. A large body is parsed again at each call.
Blocks = Callable[[], Iterable[Sequence[Any]]]

_NAMED_IN_WARNING = 5
_DOCUMENT_ROWS = 20_000
_LEAST_ROWS, _MOST_BLOCKS = 500, 32  # of one part: a block of a wide table has few rows


def read_json(data: Data, options: ReadOptions, expected: Sequence[str]) -> Grid:
    if not isinstance(data, bytes) and (long := LongList.find(data)):
        warnings: list[str] = []
        is_table = False
        with suppress(InvalidError, UnparsableError):  # then it is some other list
            rows, names = find_rows(long.shortened_document(), expected, warnings)
            is_table = repr(rows) == repr(next(long.blocks()))  # as text, for the sake of NaN
        if is_table:
            check_request_rows(long.length, options.most_rows)
            check_cells(long.length, 1)
            return _grid(long.blocks, names, options, expected, warnings)
    return document_grid(load_json(data), options, expected)


def read_json_lines(data: Data, options: ReadOptions, expected: Sequence[str]) -> Grid:
    if options.most_rows and len(data) > options.most_rows:
        check_request_rows(fewest_lines(data), options.most_rows)
    numbered: Callable[[], Iterable[dict[int, Any]]] = partial(line_blocks, data)
    if isinstance(data, bytes):
        numbered = list(numbered()).copy
    grid = _grid(lambda: ([*block.values()] for block in numbered()), None, options, expected, [])
    grid.place = lambda row: f"Line {next(islice(chain.from_iterable(numbered()), row, None))}"
    return grid


def document_grid(document: Any, options: ReadOptions, expected: Sequence[str]) -> Grid:
    warnings: list[str] = []
    rows, names = find_rows(document, expected, warnings)

    def blocks() -> Iterator[Sequence[Any]]:
        """So that only some of the rows are ever copied."""
        for start in range(0, len(rows), _DOCUMENT_ROWS):
            block = rows[start : start + _DOCUMENT_ROWS]
            yield block.tolist() if isinstance(block, np.ndarray) else block

    return _grid(blocks, names, options, expected, warnings)


def _grid(
    blocks: Blocks, names: Any, options: ReadOptions, expected: Sequence[str], warnings: list[str]
) -> Grid:
    flat: Blocks = partial(_alike, blocks, expected, options.text)
    survey = _Survey.of(flat())
    too_short = None
    if survey.has_objects:
        flat, survey = _matched(flat, survey, expected, warnings)
        names = keys = survey.keys(expected)
    else:
        if not (names := options.columns or names):
            names = expected or [""] * next(iter(survey.widths))
            if len(survey.widths) == 1 and 0 < (width := min(survey.widths)) < len(names):
                too_short, names = _ragged(survey, names), names[:width]
        _check_lists(survey, names)
        keys = list(range(len(names)))

    need_memory(min(survey.height, rows_per_part(len(keys))) * len(keys))

    def parts() -> Iterator[Rows]:
        for rows in _regrouped(flat(), rows_per_part(len(keys))):
            yield [tuple(map(row.get, keys)) for row in rows] if survey.has_objects else rows

    return Grid(
        unique_names([str(name) for name in names], warnings),
        parts,
        hints=DecimalHints(options.decimal),
        warnings=warnings,
        quoted={at for at, key in enumerate(keys) if isinstance(survey.firsts[key], str)},
        too_short=too_short,
        height=survey.height,
    )


def _alike(blocks: Blocks, expected: Sequence[str], text: Sequence[str]) -> Iterator[Sequence[Any]]:
    """Blocks whose rows are all lists, or all flat objects."""
    kind, before = None, 0
    for rows in filter(len, blocks()):
        kind = kind or type(rows[0])
        if kind not in (dict, list, tuple) or set(map(type, rows)) != {kind}:
            odd = next((i for i, row in enumerate(rows) if type(row) is not kind), 0)
            problem = f"Row {before + odd + 1} is {excerpt(rows[odd])}."
            raise InvalidError("invalid_rows", f"{problem} {SHAPES}")
        yield unnested(rows, expected, text) if kind is dict else rows
        before += len(rows)


@dataclass(slots=True)
class _Survey:
    """What must be known of all the rows before the first becomes cells."""

    height: int = 0
    has_objects: bool = False
    widths: dict[int, int] = field(default_factory=dict)  # with the first row of each
    firsts: dict[Any, Any] = field(default_factory=dict)  # not null, by key or by position

    @classmethod
    def of(cls, blocks: Iterable[Sequence[Any]]) -> "_Survey":
        survey = cls()
        for rows in blocks:
            survey._add(rows)
        if not survey.height:
            raise no_rows()
        return survey

    def _add(self, rows: Sequence[Any]) -> None:
        self.has_objects = type(rows[0]) is dict
        widths = list(map(len, rows))
        for width in dict.fromkeys(widths):
            self.widths.setdefault(width, self.height + widths.index(width))
        self.height += len(rows)
        keys = chain.from_iterable(rows) if self.has_objects else range(max(widths))
        self.firsts = self.firsts | dict.fromkeys(keys) | self.firsts
        check_cells(self.height, len(self.firsts))
        unseen = {key for key, first in self.firsts.items() if first is None}
        for row in rows:
            if not unseen:
                break
            for key in unseen.intersection(row if self.has_objects else range(len(row))):
                if row[key] is not None:
                    self.firsts[key] = row[key]
                    unseen.remove(key)

    def keys(self, expected: Sequence[str]) -> list[Any]:
        """Less `user` beside `user.age`, if it was only ever null, as it may be for a block."""
        ordered = sorted(self.firsts)

        def is_object(key: str) -> bool:
            at = bisect_left(ordered, f"{key}.")
            return key not in expected and at < len(ordered) and ordered[at].startswith(f"{key}.")

        return [
            key for key, first in self.firsts.items() if first is not None or not is_object(key)
        ]


def _regrouped(blocks: Iterable[Sequence[Any]], most_rows: int) -> Iterator[Sequence[Any]]:
    rest = iter(blocks)
    for rows in rest:
        joined = list(rows)
        for _ in range(_MOST_BLOCKS):
            joined += next(rest, ()) if len(joined) < _LEAST_ROWS else ()
        yield from (joined[at : at + most_rows] for at in range(0, len(joined), most_rows))


def _check_lists(survey: _Survey, names: Any) -> None:
    if not isinstance(names, list | tuple):
        raise InvalidError("invalid_rows", f'"columns" is {excerpt(names)}. {SHAPES}')
    check_cells(survey.height, len(names))
    if survey.widths.keys() != {len(names)}:
        raise _ragged(survey, names)


def _ragged(survey: _Survey, names: Sequence[Any]) -> InvalidError:
    row, width = min((row, width) for width, row in survey.widths.items() if width != len(names))
    return InvalidError(
        "ragged_row",
        f"Row {row + 1} has {width} values, but there are {len(names)} columns: "
        f"{excerpt(list(names))}. Send one value for each, with null where it is unknown.",
    )


def _matched(
    blocks: Blocks, survey: _Survey, expected: Sequence[str], warnings: list[str]
) -> tuple[Blocks, _Survey]:
    """Where records differ in their keys, each is read as it would be alone."""
    if min(survey.widths) == len(survey.firsts):
        return blocks, survey
    variants = _variants(list(survey.firsts), expected, warnings)

    def respelt() -> Iterator[Sequence[JsonObject]]:
        for records in blocks():
            yield [_renamed(record, variants) for record in records] if variants else records

    survey = _Survey.of(respelt()) if variants else survey
    if expected:
        warnings += _lacking(chain.from_iterable(respelt()), survey, expected)
    return respelt, survey


def _by_fold(names: Sequence[str]) -> dict[str, list[str]]:
    groups = defaultdict(list)
    for name in names:
        groups[fold(name)].append(name)
    return groups


def _variants(
    keys: Sequence[str], expected: Sequence[str], warnings: list[str]
) -> dict[str, list[str]]:
    """Where records spell an expected name in several ways, what each other spelling means."""
    wanted = _by_fold(expected)
    several = {folded: group for folded, group in _by_fold(keys).items() if len(group) > 1}
    if new := [group for folded, group in several.items() if folded not in wanted]:
        warnings.append(f"Keys that look alike were taken for separate columns: {excerpt(new)}.")
    meanings = {key: wanted.get(folded, []) for folded, group in several.items() for key in group}
    return {key: names for key, names in meanings.items() if names and key not in names}


def _renamed(record: JsonObject, variants: Mapping[str, list[str]]) -> JsonObject:
    renamed = dict(record)
    for key in filter(variants.__contains__, record):
        if free := [name for name in variants[key] if name not in renamed]:
            renamed[free[0]] = renamed.pop(key)
    return renamed


def _lacking(records: Iterable[JsonObject], survey: _Survey, expected: Sequence[str]) -> list[str]:
    """A warning if only some records have an expected key. If none has, that is an error later."""
    keys = list(survey.firsts)
    matched = {keys[position] for position in match_names(keys, expected).values()}
    lacking = ((row, each) for row, each in enumerate(records) if not each.keys() >= matched)
    row, first = next(lacking, (0, None))
    if first is None:
        return []
    absent = [key for key in keys if key in matched and key not in first][:_NAMED_IN_WARNING]
    hint = misspelling([key for key in first if key not in matched], absent)
    return [
        f"Absent keys were treated as missing in {1 + sum(1 for _ in lacking):,} of "
        f"{survey.height:,} rows: row {row + 1:,} lacks {', '.join(map(excerpt, absent))}.{hint} "
        "Send null where a value is unknown."
    ]
