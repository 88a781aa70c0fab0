"""The cells from which each column's type is decided: all of them, if they fit in memory.

Of a larger table they are rows from all over it, which show what is common, and the unusual cells
of each column, since one word, fraction or leading zero among millions can change its type.
"""

from typing import NamedTuple, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from spanfit.tables import spooling
from spanfit.tables.gathering import GatheredCells
from spanfit.tables.parsing.mixed import is_mixed, mixed, spelling_of

_UNUSUAL_IN_ALL = 200_000
_LEAST_UNUSUAL, _MOST_UNUSUAL = 16, 1_000  # in one column
_OF_EACH_SHAPE = 16
_LONGEST_VALUE = 64  # bytes; a longer cell is text, whatever it holds
_DIGITS = dict.fromkeys("123456789", "0")

Rows = NDArray[np.int64]


class Sample(NamedTuple):
    cells: pl.Series
    rows: Rows | range  # where they are in the table

    @classmethod
    def joined(cls, samples: list[Self]) -> Self:
        rows = np.concatenate([sample.rows for sample in samples])
        return cls(pl.concat([sample.cells for sample in samples]), rows)

    def at(self, positions: Rows) -> "Sample":
        return Sample(_copied(self.cells[positions]), np.asarray(self.rows)[positions])


def sample(gathered: GatheredCells) -> list[Sample]:
    """One for each column."""
    if gathered.frames.is_in_memory:
        whole = map(pl.concat, zip(*gathered.parts(), strict=True))
        return [Sample(cells, range(gathered.height)) for cells in whole]
    share = spooling.IN_MEMORY_BYTES / 2 / gathered.frames.size
    most = int(np.clip(_UNUSUAL_IN_ALL // len(gathered.dtypes), _LEAST_UNUSUAL, _MOST_UNUSUAL))
    samples = [_ColumnSampler(most) for _ in gathered.dtypes]
    start = 0
    for columns in gathered.parts():
        stop = start + len(columns[0])
        rows = np.arange(start, stop)
        # A run of rows, not a scattering, so that their order still shows.
        common = np.arange(int(stop * share) - int(start * share))
        for sampler, cells in zip(samples, columns, strict=True):
            sampler.add(Sample(cells, rows), common)
        start = stop
    return [samples.pop(0).result() for _ in gathered.dtypes]


class _ColumnSampler:
    def __init__(self, most_unusual: int) -> None:
        self._most = most_unusual
        self._common: Sample | None = None
        self._unusual: Sample | None = None
        self._repeated: pl.Series | None = None

    def add(self, part: Sample, common: Rows) -> None:
        self._add_unusual(part)
        if self._common is None:
            self._common = part.at(common)
        elif len(common):
            cells, rows = Sample.joined([self._common, part.at(common)])
            self._common = Sample(cells.rechunk() if cells.n_chunks() > 8 else cells, rows)

    def _add_unusual(self, part: Sample) -> None:
        """The part's cells compete with those that were found so far."""
        if self._repeated is not None and part.cells.is_in(self._repeated).all():
            return  # as for most columns of categories
        both = Sample.joined([self._unusual, part]) if self._unusual else part
        self._unusual = both.at(_unusual(both.cells, self._most))
        if (cells := self._unusual.cells).dtype == pl.String:
            self._repeated = cells.filter(cells.is_duplicated()).implode()

    def result(self) -> Sample:
        assert self._common
        assert self._unusual
        both = Sample.joined([self._common, self._unusual])
        return both.at(np.unique(both.rows, return_index=True)[1])


def _unusual(cells: pl.Series, most: int) -> Rows:
    """The positions of the extremes, of the first fraction, and of a few cells of each shape."""
    cells = spelling_of(cells)
    found = [cells.arg_min(), cells.arg_max()]
    if cells.dtype.is_float():
        numbers = cells.to_numpy()
        found.append(int((numbers > np.floor(numbers)).argmax()))
    elif isinstance(cells.dtype, pl.Datetime):
        a_day = 86_400 * 1000 ** ("s", "ms", "us", "ns").index(cells.dtype.time_unit)
        found.append((cells.to_physical() % a_day).arg_max())
    elif cells.dtype == pl.String:
        found += [cells.str.len_bytes().arg_max(), *_of_each_shape(cells, most)]
    return np.array(sorted({at for at in found if at is not None}), np.int64)


def _of_each_shape(cells: pl.Series, most: int) -> list[int]:
    """Cells have one shape if they differ only in their digits, and not in a leading zero.

    A cell that is repeated is taken twice, since a single stray word counts for less than two.
    """
    cell = pl.col("cell")
    shape = cell.str.replace_many(_DIGITS).hash() + cell.str.starts_with("0")
    chosen = (
        pl.LazyFrame({"cell": cells})
        .with_row_index()
        .filter(cell.str.len_bytes() <= _LONGEST_VALUE)
        .filter(cell.is_first_distinct() | cell.is_last_distinct())
        .with_columns(shape=shape)
        .with_columns(rank=pl.int_range(pl.len()).over("shape"))
        .filter(pl.col("rank") < _OF_EACH_SHAPE)
        .bottom_k(most, by=["rank", cell.str.len_bytes(), "index"])
    )
    return chosen.collect(engine="in-memory")["index"].to_list()


def _copied(cells: pl.Series) -> pl.Series:
    """Strings that were picked from a part would otherwise keep all of its text in memory."""
    if is_mixed(cells):
        spelt, *values = cells.struct.unnest()
        return mixed(_copied(spelt), *values)
    return cells + "" if cells.dtype == pl.String else cells
