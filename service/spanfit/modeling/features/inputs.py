"""Feature values in a version's own terms: times expanded, and categories in its vocabulary."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from spanfit.learning.problem import Index, Targets
from spanfit.modeling.features.onnx_graph import Value


class Kind(StrEnum):
    """How a column is learnt from."""

    NUMBER = "number"
    CATEGORY = "category"
    TEXT = "text"
    BOOLEAN = "boolean"
    DATETIME = "datetime"
    TIME_OF_DAY = "time_of_day"


class Role(NamedTuple):
    """What one column of `numbers` or `codes` is."""

    name: str
    kind: Kind
    declared: bool  # so an encoder may not read it in any other way


class Text(NamedTuple):
    strings: list[str]
    rows: NDArray[np.int32]  # which of them each row has, or -1

    def compact(self) -> "Text":
        """With only the strings that occur, in order of appearance."""
        first = np.full(len(self.strings) + 1, len(self.rows))
        first[self.rows[::-1]] = np.arange(len(self.rows))[::-1]
        present = first[:-1].argsort()[: np.count_nonzero(first[:-1] < len(self.rows))]
        renumbered = np.full(len(first), -1, np.int32)
        renumbered[present] = np.arange(len(present))
        return Text([self.strings[at] for at in present.tolist()], renumbered.take(self.rows))

    def trimmed(self) -> "Text":
        """Some rows of a large table need not pay for the strings of all the others."""
        return self.compact() if len(self.strings) > len(self.rows) else self


class Texts(Sequence[Text]):
    """Columns side by side, so that a single row needs no array for each."""

    def __init__(self, strings: list[list[str]], rows: NDArray[np.int32]) -> None:
        self.strings, self.rows = strings, rows

    def __len__(self) -> int:
        return len(self.strings)

    def __getitem__(self, at: int) -> Text:  # type: ignore[override]
        return Text(self.strings[at], self.rows[:, at])


@dataclass(frozen=True, slots=True)
class Inputs:
    numbers: NDArray[np.float64]  # rows x numeric features; NaN is missing
    codes: NDArray[np.int32]  # rows x categorical features; 0 is missing, rare or unseen
    cardinalities: Sequence[int]  # how many codes each categorical feature has, counting 0
    texts: Sequence[Text] = ()  # the strings behind the first columns of `codes`
    roles: Sequence[Role] = ()  # of the numbers, and then of the codes

    def __len__(self) -> int:
        return len(self.numbers)

    def take(self, rows: slice | Index) -> "Inputs":
        texts = [Text(text.strings, text.rows[rows]) for text in self.texts]
        numbers, codes = _taken(self.numbers, rows), _taken(self.codes, rows)
        return Inputs(numbers, codes, self.cardinalities, texts, self.roles)


def _taken(block: NDArray[Any], rows: slice | Index) -> NDArray[Any]:
    """A block that is laid out by columns is several times quicker to gather by columns."""
    if isinstance(rows, slice) or not block.flags.f_contiguous or rows.dtype == bool:
        return block[rows]
    return block.T.take(rows, axis=1).T


class Block(NamedTuple):
    """Some rows to learn from."""

    inputs: Inputs
    targets: Targets
    order: Index  # those of them that count, well mixed


class GraphInputs(NamedTuple):
    """`Inputs` in an ONNX graph: a value of rows x 1 for each column."""

    numbers: list[Value]
    codes: list[Value]
    texts: list[Value]
