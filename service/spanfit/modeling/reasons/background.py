"""The typical rows that a prediction is compared with. They are made up, and are nobody's.

A sample is divided into groups of similar rows. A background row takes each column from another
member of one group, which keeps the ways in which columns go together. Each column's values then
move to its evenly spaced quantiles, so that a few rows spread as the whole table does.
"""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from spanfit.learning.problem import Index, Matrix
from spanfit.modeling.features.inputs import Inputs, Text
from spanfit.modeling.features.schema import FeatureSchema

PREFIX = "background."
SAMPLE_ROWS = 1024
FEWEST_MEMBERS = 8  # of a group
# Explaining a row runs the network once for each column and background row.
SIZES = (128, 64, 32)
MOST_RUNS = 1280
POWER_STEPS = 2


class Background(NamedTuple):
    """As `Inputs`, without strings. Neighbouring rows are alike."""

    numbers: NDArray[np.float64]
    codes: NDArray[np.int32]

    @classmethod
    def of(cls, sample: Inputs) -> Self:
        rng, rows = np.random.default_rng(0), len(sample)
        names = [role.name for role in sample.roles]
        _, first, column_of = np.unique(names, return_index=True, return_inverse=True)
        values = np.vstack([sample.numbers.T, sample.codes.T])[first]
        order = values.argsort()
        size = next((size for size in SIZES if size * len(first) <= MOST_RUNS), SIZES[-1])

        groups, columns = _groups(_scaled_ranks(values, order), size, rng), np.arange(len(first))
        shuffled = rng.permuted(groups.repeat(size // len(groups), axis=0), axis=1)
        members, columns = shuffled.take(columns, axis=1, mode="wrap").T, columns[:, None]
        ranks = values[columns, members].argsort().argsort()
        sources = order[columns, (2 * ranks + 1) * rows // (2 * size)][column_of].T
        of_numbers, of_codes = np.hsplit(sources, [sample.numbers.shape[1]])
        return cls(
            np.take_along_axis(sample.numbers, of_numbers, axis=0),
            np.take_along_axis(sample.codes, of_codes, axis=0),
        )

    def tensors(self) -> dict[str, NDArray[Any]]:
        return {PREFIX + name: tensor for name, tensor in self._asdict().items()}

    @classmethod
    def take_from(cls, tensors: dict[str, NDArray[Any]]) -> Self | None:
        """Removes its own. A version of release 0.1.0 has none."""
        names = [PREFIX + name for name in cls._fields]
        return cls._make(map(tensors.pop, names)) if names[0] in tensors else None

    def inputs(self, schema: FeatureSchema) -> Inputs:
        """A text that is too rare for the vocabulary is blank."""
        texts = [
            Text(levels, codes - 1)
            for levels, codes in zip(schema.vocabularies, self.codes.T, strict=True)
        ]
        return Inputs(self.numbers, self.codes, schema.cardinalities, texts, schema.roles)


def _scaled_ranks(values: Matrix, order: Index) -> Matrix:
    """Rows x columns: each value's place among its column's distinct values, from 0 to 1."""
    ordered = np.take_along_axis(values, order, axis=1)
    rises = np.zeros(values.shape, np.float32)
    rises[:, 1:] = (ordered[:, 1:] != ordered[:, :-1]) & ~np.isnan(ordered[:, :-1])
    places = rises.cumsum(axis=1)
    np.put_along_axis(rises, order, places / np.maximum(places[:, -1:], 1), axis=1)
    return np.ascontiguousarray(rises.T)


def _groups(points: Matrix, most: int, rng: np.random.Generator) -> Index:
    """Groups x members. Every group is halved across its principal axis, again and again."""
    count = min(most, 2 ** (max(len(points) // FEWEST_MEMBERS, 1).bit_length() - 1))
    groups = rng.permutation(len(points))[None, : len(points) // count * count]
    while len(groups) < count:
        members = points.take(groups, axis=0)
        along = members @ rng.standard_normal((points.shape[1], 1), np.float32)
        for _ in range(POWER_STEPS):
            along = members @ (members.mT @ (along - along.mean(axis=1, keepdims=True)))
        groups = np.take_along_axis(groups, along[..., 0].argsort(), axis=1)
        groups = groups.reshape(2 * len(groups), -1)
    return groups
