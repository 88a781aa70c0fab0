"""A network's first net inputs as a sum: a part for each of the user's columns, and the crosses.

Every encoded feature belongs to one column, apart from the wide model's terms of two or three.
So a row that mixes the cells of two others needs no encoding: its parts are added up.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from spanfit.learning.networks.layers import Layer
from spanfit.learning.problem import Index, Mask, Matrix
from spanfit.modeling.encoders.base import Encoder
from spanfit.modeling.encoders.dense import DenseEncoder
from spanfit.modeling.encoders.wide import KEY_RANGE, Names, WideEncoder
from spanfit.modeling.features.inputs import Inputs
from spanfit.modeling.features.schema import FeatureSchema


class Separated(NamedTuple):
    """Rows, ready to be mixed."""

    features: Matrix  # rows x those that belong to one column, sorted by it
    keys: Names  # rows x the wide model's keys


class FirstLayer:
    def __init__(self, schema: FeatureSchema, encoder: Encoder, layer: Layer) -> None:
        self._wide = wide = encoder if isinstance(encoder, WideEncoder) else None
        dense = wide.dense if wide else encoder
        assert isinstance(dense, DenseEncoder)
        self._dense = dense
        places = {name: at for at, name in enumerate(schema.names)}
        column_of = np.array([places[role.name] for role in schema.roles])
        owners, weights = [column_of[dense.sources()]], [layer.weights]
        self.bias, self._crossed = layer.bias, np.zeros(0, bool)
        if wide:
            self.bias, of_dense, of_words, self._of_terms = wide.unfolded(layer)
            self._key_columns = column_of[wide.terms.inputs(len(column_of))]
            used = [set(self._key_columns[own != 0].tolist()) for own in wide.terms.multipliers]
            self._crossed = np.array([len(columns) > 1 for columns in used], bool)
            alone = np.flatnonzero(~self._crossed)
            worded = column_of[[len(dense.scaling.center) + words.source for words in wide.words]]
            owners += [worded.repeat(of_words.shape[1])]
            owners += [np.full(self._of_terms.shape[1], used[term].pop()) for term in alone]
            weights = [of_dense, *of_words, *self._of_terms[alone]]
        owner = np.concatenate(owners)
        self._order = owner.argsort(kind="stable")
        ends = owner[self._order].searchsorted(np.arange(len(places) + 1)).tolist()
        self._spans = [slice(*span) for span in pairwise(ends)]
        self._weights = np.split(np.vstack(weights)[self._order], ends[1:-1])

    def separate(self, inputs: Inputs) -> Separated:
        blocks, keys = [self._dense.encode(inputs)], np.empty((len(inputs), 0), np.int64)
        if wide := self._wide:
            blocks += [words.scores(inputs.texts[words.source]) for words in wide.words]
            if len(self._crossed):
                own = wide.terms.keys(inputs)
                cells = wide.cell_features(wide.terms.cells(own)[~self._crossed].T)
                blocks.append(cells.reshape(len(inputs), -1))
                keys = own.T % KEY_RANGE
        return Separated(np.concatenate(blocks, axis=1).take(self._order, axis=1), keys)

    def parts(self, features: Matrix) -> Matrix:
        """Rows x columns x units. Each row has its own products, so a batch rounds it as alone."""
        parts = np.empty((len(features), len(self._spans), 1, len(self.bias)), np.float32)
        rows = features[:, None]
        for part, span, weights in zip(
            parts.swapaxes(0, 1), self._spans, self._weights, strict=True
        ):
            np.matmul(rows[..., span], weights, out=part)
        return parts[:, :, 0]

    def crosses(self, background: Names, steps: Index) -> "Crosses | None":
        """`steps` is background rows x columns: when each gives way to the explained row's."""
        if not (self._wide and self._crossed.any()):
            return None
        weights = np.vstack(list(self._of_terms[self._crossed]))
        own = steps[:, self._key_columns] < np.arange(steps.shape[1] + 1)[:, None, None]
        return Crosses(self._wide, self._crossed, weights, background, own)


class Crosses:
    """What the crosses add, in fixed mixtures of any row with the background.

    A cell's name is linear in its keys. So a mixture's is a known multiple of the row's keys plus
    a known number, and mixtures that share both are looked up once.
    """

    def __init__(
        self, wide: WideEncoder, terms: Mask, weights: Matrix, background: Names, own: Mask
    ) -> None:
        """`own` is steps x background rows x keys: true where the key is the explained row's."""
        self._wide, self._weights = wide, weights
        multipliers = wide.terms.multipliers[terms]
        offsets = (background * ~own) @ multipliers.T + wide.terms.salts[terms, 0]
        # The multipliers are random, so their sum tells which of them take part.
        _, kinds = np.unique(own @ multipliers.T, return_inverse=True)
        _, ranks = np.unique(offsets, return_inverse=True)
        _, first, self._lookups = np.unique(
            kinds * ranks.size + ranks, return_index=True, return_inverse=True
        )
        step, row, term = np.unravel_index(first, offsets.shape)
        self._multipliers = (multipliers[term] * own[step, row]).T
        self._offsets = offsets[step, row, term]

    def nets(self, keys: Names) -> Matrix:
        """Steps x rows x background rows x units."""
        cells = self._wide.cell_features(keys @ self._multipliers + self._offsets)
        features = cells.take(self._lookups, axis=1)
        nets: Matrix = features.reshape(*features.shape[:3], -1).swapaxes(0, 1) @ self._weights
        return nets
