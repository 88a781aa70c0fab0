"""Columns as two numpy blocks, so that one row costs as few calls as a thousand."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, slots=True)
class Cells:
    """Each block keeps the order in which its columns were asked for."""

    # Rows x non-text columns. NaN is missing, booleans are 0 or 1, times are epoch seconds.
    numbers: NDArray[np.float64]
    # Rows x text columns. An index into that column's `levels`, or -1 for missing.
    codes: NDArray[np.int32]
    levels: list[list[str]]

    def __len__(self) -> int:
        return len(self.numbers)

    def take(self, rows: slice | NDArray[np.intp]) -> "Cells":
        return Cells(self.numbers[rows], self.codes[rows], self.levels)

    def complete_rows(self) -> NDArray[np.intp]:
        return np.flatnonzero(~(np.isnan(self.numbers).any(axis=1) | (self.codes < 0).any(axis=1)))


def join_cells(parts: Sequence[Cells]) -> Cells:
    """The parts' rows in order, with one list of levels for each text column."""
    merged: list[dict[str, int]] = [{} for _ in parts[0].levels]
    blocks = [part.codes.copy() for part in parts]
    for part, codes in zip(parts, blocks, strict=True):
        for position, (levels, known) in enumerate(zip(part.levels, merged, strict=True)):
            new_codes = [known.setdefault(level, len(known)) for level in levels]
            codes[:, position] = np.array([*new_codes, -1])[codes[:, position]]
    numbers = np.concatenate([part.numbers for part in parts])
    return Cells(numbers, np.concatenate(blocks), [list(known) for known in merged])
