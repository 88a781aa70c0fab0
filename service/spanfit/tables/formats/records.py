"""JSON objects as rows. Each has keys of its own, and is read in a batch as it would be alone."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any

from spanfit.tables.grid import Rows, excerpt, match_names, misspelling
from spanfit.tables.parsing.words import fold
from spanfit.tables.sizes import check_cells

Record = Mapping[str, Any]
_NAMED_IN_WARNING = 5


def as_rows(
    records: Sequence[Record], expected: Sequence[str], warnings: list[str]
) -> tuple[list[str], Rows]:
    """The keys of all records, and each record's values under them."""
    keys = _keys(records)
    if min(map(len, records)) < len(keys):
        records = _respelt(records, keys, expected, warnings)
        keys = _keys(records)
        warnings += _lacking(records, keys, expected)
    return keys, [tuple(map(record.get, keys)) for record in records]


def _keys(records: Sequence[Record]) -> list[str]:
    keys = list(dict.fromkeys(chain.from_iterable(records)))
    check_cells(len(records), len(keys))
    return keys


def _by_fold(names: Sequence[str]) -> dict[str, list[str]]:
    groups = defaultdict(list)
    for name in names:
        groups[fold(name)].append(name)
    return groups


def _respelt(
    records: Sequence[Record], keys: Sequence[str], expected: Sequence[str], warnings: list[str]
) -> Sequence[Record]:
    """Where records spell an expected name in several ways, each gets the expected spelling."""
    wanted = _by_fold(expected)
    several = {folded: group for folded, group in _by_fold(keys).items() if len(group) > 1}
    if new := [group for folded, group in several.items() if folded not in wanted]:
        warnings.append(f"Keys that look alike were taken for separate columns: {excerpt(new)}.")
    meanings = {key: wanted.get(folded, []) for folded, group in several.items() for key in group}
    variants = {key: names for key, names in meanings.items() if names and key not in names}
    return [_renamed(record, variants) for record in records] if variants else records


def _renamed(record: Record, variants: Mapping[str, list[str]]) -> Record:
    renamed = dict(record)
    for key in filter(variants.__contains__, record):
        if free := [name for name in variants[key] if name not in renamed]:
            renamed[free[0]] = renamed.pop(key)
    return renamed


def _lacking(records: Sequence[Record], keys: list[str], expected: Sequence[str]) -> list[str]:
    """A warning if only some records have an expected key. If none has, that is an error later."""
    matched = {keys[position] for position in match_names(keys, expected).values()}
    rows = [row for row, record in enumerate(records) if not record.keys() >= matched]
    if not rows:
        return []
    first = records[rows[0]]
    absent = [key for key in keys if key in matched and key not in first][:_NAMED_IN_WARNING]
    hint = misspelling([key for key in first if key not in matched], absent)
    return [
        f"Absent keys were treated as missing in {len(rows):,} of {len(records):,} rows: row "
        f"{rows[0] + 1:,} lacks {', '.join(map(excerpt, absent))}.{hint} Send null where a value "
        "is unknown."
    ]
