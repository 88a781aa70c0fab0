"""Shapley values by sampling permutations (Strumbelj and Kononenko).

Each background row turns into the explained row one column at a time, in an order of its own. A
column's effect is the mean change that it makes. The changes of one order add up to the whole
difference, whatever lies between the columns and the explained quantity. The orders are fixed, so
nothing depends on chance or on the other rows of a request.
"""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from spanfit.learning.networks.base import SolvableNetwork
from spanfit.learning.problem import Index, Matrix
from spanfit.modeling.encoders.base import Encoder
from spanfit.modeling.features.inputs import Inputs
from spanfit.modeling.features.schema import FeatureSchema
from spanfit.modeling.reasons.background import MOST_RUNS
from spanfit.modeling.reasons.first_layer import FirstLayer

BLOCK_VALUES = 2**18  # net inputs that are worked on at once, so that they stay in the cache

# From outputs x steps x rows x background rows of net inputs, for these rows, to what is explained:
# the same with quantities in place of outputs.
Scale = Callable[[Matrix, slice], Matrix]


class Permutations:
    def __init__(
        self, schema: FeatureSchema, encoder: Encoder, network: SolvableNetwork, background: Inputs
    ) -> None:
        self._network = network
        if 2 * len(background) * len(schema.names) <= MOST_RUNS:  # each can take both orders
            background = background.take(np.arange(len(background)).repeat(2))
        self._first = first = FirstLayer(schema, encoder, network.first_layer())
        columns, each = len(schema.names), np.arange(len(background))
        steps = _steps(len(background), columns)
        features, keys = first.separate(background)
        parts, order = first.parts(features), steps.argsort().T
        self._start = parts.sum(axis=1) + first.bias
        self._replaced = parts[each, order][:, None]
        self._crosses = first.crosses(keys, steps)
        self._changes = steps.T * len(each) + each
        self._block = max(BLOCK_VALUES // parts.size, 1)
        self._sources = order[:, None] + columns * np.arange(self._block)[:, None]

    def effects(self, inputs: Inputs, scale: Scale) -> tuple[Matrix, Matrix]:
        """Rows x quantities x columns, and rows x quantities of the bases that they add to."""
        features, keys = self._first.separate(inputs)
        parts, effects, bases = self._first.parts(features), [], []
        for start in range(0, len(parts), self._block):
            rows = slice(start, start + self._block)
            nets = self._first_nets(parts[rows])
            if self._crosses:
                nets += self._crosses.nets(keys[rows])
            values = scale(np.moveaxis(self._network.output_nets(nets), -1, 0), rows)
            values = np.ascontiguousarray(values.transpose(2, 0, 1, 3))
            changes = (values[:, :, 1:] - values[:, :, :-1]).reshape(*values.shape[:2], -1)
            effects.append(changes.take(self._changes, axis=2).sum(axis=-1))
            bases.append(values[:, :, 0].sum(axis=-1))
        return np.concatenate(effects) / len(self._start), np.concatenate(bases) / len(self._start)

    def _first_nets(self, parts: Matrix) -> Matrix:
        """Steps x rows x background rows x units, from the background to the row itself."""
        rows, columns, units = parts.shape
        nets = np.empty((columns + 1, rows, *self._start.shape), np.float32)
        nets[0] = self._start
        parts.reshape(-1, units).take(self._sources[:, :rows], axis=0, out=nets[1:], mode="clip")
        nets[1:] -= self._replaced
        for before, after in pairwise(nets):
            after += before
        return nets


def _steps(rows: int, columns: int) -> Index:
    """Background rows x columns: when each is replaced.

    Neighbours take opposite orders, which shares out exactly what two columns do together.
    """
    half = np.random.default_rng(0).random((rows // 2, columns)).argsort()
    return np.stack([half, columns - 1 - half], axis=1).reshape(rows, columns)
