"""Knowing a file's header when it comes again, as it does where files were joined."""

from collections.abc import Sequence
from itertools import zip_longest

import polars as pl

SKIPPED_HEADER = "Skipped rows that repeat the header. If it is data too, pass ?header=false."
_AROUND_NAME = ' \t"\ufeff'  # a joined file's byte-order mark also hides the quotes after it


class Header:
    def __init__(self, names: Sequence[str], word: int) -> None:
        """`word` is the position of a name that is no value. That cell rules most rows out."""
        self._names, self._word = list(map(_bare, names)), word

    def matches(self, row: Sequence[str | None]) -> bool:
        if len(row) <= self._word or _bare(row[self._word]) != self._names[self._word]:
            return False
        return all(_bare(cell) == _bare(name) for cell, name in zip_longest(row, self._names))

    def repeats_in(self, frame: pl.DataFrame) -> list[int]:
        cells = frame.to_series(self._word).str.strip_chars(_AROUND_NAME)
        suspects = (cells == self._names[self._word]).arg_true()
        rows = zip(suspects, frame[suspects].iter_rows(), strict=True)
        return [index for index, row in rows if self.matches(row)]


def _bare(cell: str | None) -> str:
    return (cell or "").strip(_AROUND_NAME)
