"""How each feature's values were spread when a version was trained."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Self
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from spanfit.learning.networks.base import State
from spanfit.learning.problem import Matrix
from spanfit.modeling.features.inputs import Kind, Text
from spanfit.modeling.features.schema import PARSERS, FeatureSchema
from spanfit.modeling.features.times import time_of_day
from spanfit.modeling.features.words import sampled_piece
from spanfit.tables.cells import Cells
from spanfit.tables.parsing.words import fold

BINS = 10

Counts = NDArray[np.int64]  # features x bins: missing values first


@dataclass(frozen=True, slots=True)
class Profile:
    """Numbers fall between and on their deciles; categories are the commonest, or the rest."""

    edges: Matrix  # numbers x (BINS - 1)
    categories: list[list[int]]  # checksums, since a trend keeps them after their rows are gone
    counts: Counts  # numbers, then text
    kinds: list[str]  # of the text columns

    @classmethod
    def of(cls, cells: Cells, schema: FeatureSchema) -> Self:
        kinds: list[str] = [schema.kinds.get(name, Kind.CATEGORY) for name in schema.text_names]
        cells = _as_categories(cells, kinds)
        ordered = np.sort(cells.numbers.T)  # NaN goes last
        known = len(cells) - np.isnan(ordered).sum(axis=1, keepdims=True)
        above = known * np.arange(1, BINS) // BINS
        # Midway between two rows: on one, an edge would look like a value that recurs.
        low, high = (np.take_along_axis(ordered, at, 1) for at in ((above - 1).clip(0), above))
        edges = low / 2 + high / 2
        categories = [
            sorted(counts, key=lambda level: (-counts[level], level))[: 2 * BINS - 2]
            for counts in _level_counts(cells)
        ]
        return cls(edges, categories, _count(cells, ordered, edges, categories), kinds)

    def count(self, cells: Cells) -> Counts:
        cells = _as_categories(cells, self.kinds)
        return _count(cells, np.sort(cells.numbers.T), self.edges, self.categories)

    def state(self) -> State:
        return State(
            {"categories": self.categories, "kinds": self.kinds},
            {"edges": self.edges, "counts": self.counts},
        )

    @classmethod
    def from_state(cls, state: State) -> Self:
        categories, tensors = state.config["categories"], state.tensors
        if (kinds := state.config.get("kinds")) is None:  # release 0.1.0 stored the words
            kinds = [Kind.CATEGORY] * len(categories)
            categories = [[crc32(word.encode()) for word in words] for words in categories]
        return cls(tensors["edges"], categories, tensors["counts"], kinds)


def _as_categories(cells: Cells, kinds: list[str]) -> Cells:
    """Strings that seldom repeat are counted by something that does."""
    codes, levels = cells.codes.copy(), []
    for at, kind in enumerate(kinds):
        strings, codes[:, at] = Text(cells.levels[at], codes[:, at]).trimmed()
        levels.append(list(map(_CATEGORY_OF[kind], strings)) if kind in _CATEGORY_OF else strings)
    return Cells(cells.numbers, codes, levels)


_CATEGORY_OF: dict[str, Callable[[str], str]] = {
    Kind.TEXT: sampled_piece,
    Kind.TIME_OF_DAY: lambda text: str(time_of_day(text) // 7200),
    Kind.NUMBER: lambda text: f"{PARSERS[Kind.NUMBER](text):.0e}",
}


def _count(cells: Cells, ordered: Matrix, edges: Matrix, categories: list[list[int]]) -> Counts:
    # An edge has a bin of its own, or a 0/1 column with few ones would fall into a single bin.
    bounds = np.sort(np.hstack([edges, np.nextafter(edges, np.inf)]))
    bounds = np.hstack([bounds, np.full((len(edges), 1), np.nan)])
    counts = np.zeros((len(edges) + len(categories), 2 * BINS), np.int64)
    for at, values in enumerate(ordered):
        counts[at, 1:] = values.searchsorted(bounds[at])
    counts[: len(edges), 1:] = np.diff(counts[: len(edges)])
    for at, found in enumerate(_level_counts(cells)):
        common = [found.pop(level, 0) for level in categories[at]]
        counts[len(edges) + at, 1 : len(common) + 2] = [sum(found.values()), *common]
    counts[:, 0] = len(cells) - counts.sum(axis=1)
    return counts


def _level_counts(cells: Cells) -> Iterator[dict[int, int]]:
    for codes, levels in zip(cells.codes.T, cells.levels, strict=True):
        counts: dict[int, int] = {}
        for level, count in zip(levels, np.bincount(codes + 1)[1:].tolist(), strict=False):
            if count:
                folded = crc32(fold(level).encode())
                counts[folded] = counts.get(folded, 0) + count
        yield counts
