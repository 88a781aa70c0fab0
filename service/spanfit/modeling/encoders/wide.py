"""The encoder of `auto`: the scores of a wide linear model, and then the dense features.

The wide model has an effect for each cell of a few terms, such as a customer, a day, or a store
and a weekday; and for each piece of a word, and each pair of pieces, in some texts. Every one of
these is named by a whole number, and found by a search.
"""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from spanfit.learning.auto.plan import FEW_OUTPUTS
from spanfit.learning.networks.base import State
from spanfit.learning.networks.layers import Layer
from spanfit.learning.problem import Index, Matrix
from spanfit.memory import budget
from spanfit.modeling.encoders.base import Encoder
from spanfit.modeling.encoders.dense import DenseEncoder
from spanfit.modeling.features.inputs import GraphInputs, Inputs, Text
from spanfit.modeling.features.onnx_graph import Graph, Value
from spanfit.modeling.features.times import CALENDAR_PARTS, calendar
from spanfit.modeling.features.words import PIECE, in_every_case, piece_ids

Names = NDArray[np.int64]

KEY_RANGE = np.int64(2**31 - 1)  # with multipliers below 2**30, a cell's name cannot overflow
FARTHEST_KEY = 2.0**62
_PIECE_BYTES = 200  # of memory, while a text is scored
_KEY_BOUNDS = np.array(-FARTHEST_KEY), np.array(FARTHEST_KEY)
MISSING_KEY = -1009.0  # seldom a value, yet near the usual ones, whose range then stays small
ROUNDING = 1e-6  # of a step, so that 28.999999999999996 has the key of 29
PADDING = np.float32(20)  # added to a text's squared length, so that one common word counts less
NO_NAME = np.iinfo(np.int64).max


class Effects(NamedTuple):
    """What is known of each name. The last, NO_NAME, has zeros and stands for every other."""

    names: Names  # in order
    weights: Matrix  # names x outputs
    evidence: Matrix  # the sum of a feature's squares over the rows; for a cell, its rows
    rarity: Matrix  # the feature's value: a word's inverse document frequency, and 1 for a cell

    @classmethod
    def none(cls, outputs: int) -> Self:
        zero = np.zeros(1, np.float32)
        return cls(np.array([NO_NAME]), np.zeros((1, outputs), np.float32), zero, zero)

    def find(self, names: Names) -> Index:
        places = self.names.searchsorted(names)
        places[self.names.take(places) != names] = len(self.names) - 1
        return places

    def with_names(self, names: Names, rarity: Matrix) -> "Effects":
        """`names` are new, and in order."""
        at = self.names.searchsorted(names)
        added: Any = zip(self, (names, 0, 0, rarity), strict=True)
        return Effects(*(np.insert(old, at, new, axis=0) for old, new in added))

    def find_in_onnx(self, graph: Graph, names: Value) -> Value:
        return graph.position(names, self.names, len(self.names) - 1)


class Terms(NamedTuple):
    """Key k is floor(value[sources[k]] / steps[k]), of the numbers, codes and calendar parts."""

    times: Index  # the numbers whose calendar parts are read
    sources: Index
    steps: Matrix
    multipliers: Names  # terms x keys; 0 where a term lacks the key
    salts: Names  # terms x 1
    ridges: Matrix

    def keys(self, inputs: Inputs) -> Names:
        """Keys x rows. A missing value is a key of its own."""
        numbers, codes = inputs.numbers.T, inputs.codes.T
        parts = [part for at in self.times.tolist() for part in calendar(numbers[at])]
        first_part = len(numbers) + len(codes)
        values = np.empty((len(self.sources), len(inputs)))
        for key, at in enumerate(self.sources.tolist()):
            if at < first_part:
                values[key] = numbers[at] if at < len(numbers) else codes[at - len(numbers)]
            else:
                values[key] = parts[at - first_part]
        values /= self.steps[:, None]
        values += ROUNDING
        values[np.isnan(values)] = MISSING_KEY
        return np.floor(values, out=values).clip(*_KEY_BOUNDS, out=values).astype(np.int64)

    def inputs(self, count: int) -> Index:
        """For each key, which of so many numbers and codes it is made from."""
        return np.append(np.arange(count), self.times.repeat(CALENDAR_PARTS))[self.sources]

    def cells(self, keys: Names) -> Names:
        names: Names = self.multipliers @ (keys % KEY_RANGE) + self.salts
        return names

    def cells_in_onnx(self, graph: Graph, inputs: GraphInputs) -> Value:
        """Rows x terms."""
        columns = [*inputs.numbers, *(graph.cast(codes, float) for codes in inputs.codes)]
        columns += [part for at in self.times for part in calendar(columns[at])]
        values = graph.beside(*(columns[at] for at in self.sources)) / self.steps
        values = graph.op("Floor", values + np.array(ROUNDING))
        farthest = np.array(FARTHEST_KEY)
        known = graph.op("Where", graph.op("IsNaN", values), np.array(MISSING_KEY), values)
        keys = graph.cast(graph.clip(known, -farthest, farthest), np.int64)
        names: Value = graph.op("Mod", keys, KEY_RANGE) @ self.multipliers.T + self.salts.T
        return names


@dataclass(frozen=True)
class Words:
    source: int  # among the inputs' texts
    pieces: dict[str, int]  # ids, from 1
    texts: int  # how many it has learnt from
    effects: Effects

    def scores(self, text: Text) -> Matrix:
        """Rows x outputs: the effects times the text's tf-idf vector, whose length is under 1."""
        strings, rows = text.trimmed()
        ids, starts = piece_ids([*strings, ""], self._ids.__getitem__)
        budget.need(len(ids) * _PIECE_BYTES, "Reading so much text at once")
        places, starts = self.effects.find(gram_names(ids).ravel()), 2 * starts
        sums = np.add.reduceat(self._table.take(places, axis=0), starts)
        scores: Matrix = sums[:, :-1] / np.sqrt(sums[:, -1:] + PADDING)
        return scores.take(rows, axis=0)

    def of_pieces(self, text: str) -> Matrix:
        """Pieces x outputs: what each adds to the text's scores, but for a common factor.

        The two pieces of a pair have half of its effect each.
        """
        ids, _ = piece_ids([text, ""], self._ids.__getitem__)
        own, pairs = self._table.take(self.effects.find(gram_names(ids)[1:].T), axis=0)[..., :-1]
        shares: Matrix = own[:-1] + (pairs[:-1] + pairs[1:]) / 2
        return shares

    def to_onnx(self, graph: Graph, text: Value) -> Value:
        known = {form: at for piece, at in self.pieces.items() for form in in_every_case(piece)}
        ids = graph.op(
            "Pad", graph.look_up(graph.tokens(text, PIECE), known), np.array([0, 1, 0, 1])
        )
        pairs = _pair(graph.slice(ids, 0, -1), graph.slice(ids, 1, NO_NAME))
        places = self.effects.find_in_onnx(graph, graph.beside(ids, pairs))
        sums = graph.sum(graph.op("Gather", self._table, places))
        length = graph.op("Sqrt", graph.slice(sums, -1, NO_NAME) + PADDING)
        return graph.op("Div", graph.slice(sums, 0, -1), length)

    @cached_property
    def _ids(self) -> "_Ids":
        return _Ids(self.pieces)

    @cached_property
    def _table(self) -> Matrix:
        rarity = self.effects.rarity[:, None]
        return np.hstack([self.effects.weights * rarity, rarity**2])


class _Ids(dict[str, int]):
    def __missing__(self, piece: str) -> int:
        return 0


def gram_names(ids: Names) -> Names:
    """Pieces x 2: each piece's own name, and that of its pair with the one before."""
    names = np.zeros((len(ids), 2), np.int64)
    names[:, 0], names[1:, 1] = ids, _pair(ids[:-1], ids[1:])
    return names


def _pair(first: Any, second: Any) -> Any:
    return (first + np.int64(1)) * KEY_RANGE + second


class Linear(NamedTuple):
    """The wide model's weights for the dense features, and the scales on either side of it."""

    weights: Matrix  # outputs x features
    bias: Matrix  # outputs x 1
    gains: Matrix  # scores x 1
    count_share: Matrix  # of a cell's rows that a fold had, as the network has learnt them
    # It is solved for (target - center) / spread, or with a log link for log(target + offset).
    center: Matrix
    spread: Matrix
    offset: Matrix

    def scores(self, dense: Matrix) -> Matrix:
        return self.weights @ dense[: self.weights.shape[1]] + self.bias


class Unfolded(NamedTuple):
    """A layer that reads the wide model's scores, as weights for what the scores are sums of."""

    bias: Matrix
    dense: Matrix  # features x units
    words: Matrix  # texts x outputs x units, for `Words.scores`
    terms: Matrix  # terms x (outputs + 1) x units, for `cell_features`


@dataclass(frozen=True)
class WideEncoder(Encoder):
    dense: DenseEncoder
    linear: Linear
    terms: Terms
    cells: Effects
    words: tuple[Words, ...]

    @property
    def width(self) -> int:
        return len(self.linear.gains) + self.dense.width

    @cached_property
    def worded(self) -> Collection[int]:  # type: ignore[override]
        return [words.source for words in self.words]

    @cached_property
    def keyed(self) -> Collection[int]:  # type: ignore[override]
        categories = self.terms.sources - len(self.dense.scaling.center)
        return [at for at in categories.tolist() if 0 <= at < len(self.dense.levels.offsets)]

    def encode(self, inputs: Inputs) -> Matrix:
        dense = self.dense.encode(inputs).T
        return np.concatenate([self.scores(inputs, self.linear.scores(dense)), dense]).T

    def scores(self, inputs: Inputs, linear: Matrix) -> Matrix:
        """Scores x rows, given the dense features' part."""
        parts, counts = (
            [words.scores(inputs.texts[words.source])[None] for words in self.words],
            linear[:0],
        )
        if len(self.terms.ridges):
            places = self.cells.find(self.terms.cells(self.terms.keys(inputs)))
            parts.insert(0, self.cells.weights.take(places, axis=0))
            counts = self._log_counts.take(places)
        scores = score_lines(linear, np.concatenate(parts), counts)
        scores *= self.linear.gains
        return scores

    def cell_features(self, names: Names) -> Matrix:
        """Along a new last axis: each cell's effects, and its count."""
        places = self.cells.find(names)
        counts = self._log_counts.take(places)[..., None]
        return np.concatenate([self.cells.weights.take(places, axis=0), counts], axis=-1)

    def unfolded(self, layer: Layer) -> Unfolded:
        """Follows `score_lines` backwards."""
        linear, terms, outputs = self.linear, len(self.terms.ridges), len(self.linear.bias)
        scores, dense = np.split(layer.weights.copy(), [len(linear.gains)])
        totals, details, counts = np.split(scores * linear.gains, [outputs, len(scores) - terms])
        parts = np.tile(totals, (terms + len(self.words), 1, 1))
        if len(details):
            parts += details.reshape(parts.shape)
        dense[: linear.weights.shape[1]] += linear.weights.T @ totals
        of_terms = np.concatenate([parts[:terms], counts[:, None]], axis=1)
        return Unfolded(layer.bias + linear.bias[:, 0] @ totals, dense, parts[terms:], of_terms)

    def to_onnx(self, graph: Graph, inputs: GraphInputs) -> Value:
        dense, linear, parts, counts = self.dense.to_onnx(graph, inputs), self.linear, [], []
        if terms := len(self.terms.ridges):
            places = self.cells.find_in_onnx(graph, self.terms.cells_in_onnx(graph, inputs))
            parts = [
                graph.op("Gather", self.cells.weights, graph.columns(places, at))
                for at in range(terms)
            ]
            counts = [graph.op("Gather", self._log_counts, places)]
        parts += [words.to_onnx(graph, inputs.texts[words.source]) for words in self.words]
        own = graph.slice(dense, 0, linear.weights.shape[1]) @ linear.weights.T + linear.bias.T
        details = parts if len(linear.bias) <= FEW_OUTPUTS else []
        scores = graph.beside(graph.op("Sum", own, *parts), *details, *counts)
        return graph.beside(scores * linear.gains.T, dense)

    def state(self) -> State:
        dense = self.dense.state()
        records: dict[str, Any] = {"linear": self.linear, "terms": self.terms, "cells": self.cells}
        records |= {f"words{at}": words.effects for at, words in enumerate(self.words)}
        tensors = {
            f"{name}.{field}": tensor
            for name, record in records.items()
            for field, tensor in record._asdict().items()
        }
        words = [{"source": w.source, "pieces": w.pieces, "texts": w.texts} for w in self.words]
        return State(dense.config | {"kind": "wide", "words": words}, dense.tensors | tensors)

    @classmethod
    def from_state(cls, state: State) -> Self:
        def load(name: str, record: Any) -> Any:
            return record._make(state.tensors[f"{name}.{field}"] for field in record._fields)

        words = (
            Words(**each, effects=load(f"words{at}", Effects))
            for at, each in enumerate(state.config["words"])
        )
        dense = DenseEncoder.from_state(state)
        return cls(
            dense,
            load("linear", Linear),
            load("terms", Terms),
            load("cells", Effects),
            tuple(words),
        )

    @cached_property
    def _log_counts(self) -> Matrix:
        return np.log1p(self.cells.evidence * self.linear.count_share)


def score_lines(linear: Matrix, parts: Matrix, counts: Matrix) -> Matrix:
    """Scores x rows: the totals, each term's and text's part if outputs are few, and the counts.

    `parts` is terms and texts x rows x outputs.
    """
    shares = parts.transpose(0, 2, 1)
    details = shares.reshape(-1, linear.shape[1]) if len(linear) <= FEW_OUTPUTS else linear[:0]
    return np.concatenate([linear + np.add.reduce(shares), details, counts])
