"""A hash of each row that depends on nothing but its values and their columns' names.

Stored versions rely on these numbers. They use only CRC-32 and integer arithmetic, which no
upgrade of a library can change.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import Any
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

Hashes = NDArray[np.uint64]

BLOCK_CELLS = 2**16  # hashed at once, so that they stay in the cache
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_MISSING = -np.finfo(np.float64).max


class Draw(IntEnum):
    """What a row's random number is for. Those of different purposes are independent."""

    SAMPLE = 0
    THINNING = 1
    FOLD = 2
    BLOCK = 3


@dataclass(frozen=True)
class RowHashes:
    hashed: list[str]  # the columns that tell rows apart
    groups: Hashes  # shared by rows that must stay on one side of the holdout
    contents: Hashes  # of those columns and the targets
    sampled: bool = False  # so that nobody knows which copy of a duplicate a row is

    @cached_property
    def rows(self) -> Hashes:
        """Different for every row, even for duplicates."""
        return self.contents if self.sampled else number_duplicates(self.contents)

    def sides(self, *, ordered: bool) -> Hashes:
        """What a holdout divides. One by time may separate duplicates; one by hash never does."""
        return self.rows if ordered else self.groups


def hash_rows(
    rows: int, columns: Mapping[str, NDArray[Any]], levels: Mapping[str, list[str]]
) -> Hashes:
    """The sum of each cell's bits times its column's key. Text columns are those with `levels`."""
    hashes = np.zeros(rows, np.uint64)
    if numbers := [name for name in columns if name not in levels]:
        keys, step = _keys(numbers), max(BLOCK_CELLS // len(numbers), 256)
        for block in (slice(start, start + step) for start in range(0, rows, step)):
            values = np.array([columns[name][block] for name in numbers])
            np.fmax(values, _MISSING, out=values)  # NaN has many bit patterns,
            values += 0.0  # and zero has two
            bits = values.view(np.uint64)
            bits ^= bits >> np.uint64(33)  # a product would lose the high bits, which matter most
            bits *= keys[:, None]
            bits.sum(axis=0, out=hashes[block])
    texts = [name for name in columns if name in levels]
    for name, key in zip(texts, _keys(texts), strict=True):
        by_code = _checksums([*levels[name], ""]) * key  # missing is -1: the last
        hashes += by_code.take(columns[name])
    return mix(hashes)


def hash_contents(inputs: Hashes, targets: Hashes) -> Hashes:
    """Of labelled rows. The sum of these over some rows is their digest."""
    return mix(inputs + targets)


def find_run(contents: Hashes, rows: int, digest: int) -> int | None:
    """Where so many neighbouring rows with this digest first begin, if anywhere."""
    sums = np.append(np.uint64(0), contents.cumsum())
    runs = sums[rows:] - sums[: max(len(sums) - rows, 0)]
    starts = np.flatnonzero(runs == np.uint64(digest))
    return int(starts[0]) if len(starts) else None


def number_duplicates(hashes: Hashes) -> Hashes:
    """A different hash for the first, second and later copies of a row, so that copies count."""
    ordered = np.sort(hashes)
    if (ordered[1:] != ordered[:-1]).all():
        return hashes
    copy = np.empty(len(hashes), np.uint64)
    copy[hashes.argsort(kind="stable")] = np.arange(len(hashes)) - ordered.searchsorted(ordered)
    return hashes + copy * _GOLDEN


def mix(values: Hashes) -> Hashes:
    """SplitMix64's output function: every bit of the result depends on every bit given."""
    values = values + _GOLDEN
    values ^= values >> np.uint64(30)
    values *= np.uint64(0xBF58476D1CE4E5B9)
    values ^= values >> np.uint64(27)
    values *= np.uint64(0x94D049BB133111EB)
    values ^= values >> np.uint64(31)
    return values


def uniform(places: NDArray[np.intp], purpose: Draw = Draw.SAMPLE) -> NDArray[np.float64]:
    """For each place, a number from 0 to 1 that is the same whenever it is drawn."""
    return (mix((places + (purpose << 48)).astype(np.uint64)) >> np.uint64(11)).astype(
        np.int64
    ) / 2**53


def _keys(names: Iterable[str]) -> Hashes:
    return mix(_checksums(names)) | np.uint64(1)


def _checksums(texts: Iterable[str]) -> Hashes:
    return np.fromiter(map(crc32, map(str.encode, texts)), np.uint64)
