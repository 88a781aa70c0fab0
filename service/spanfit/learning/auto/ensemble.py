"""Several members as one network."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from spanfit.learning.networks.layered import LayeredNetwork
from spanfit.learning.networks.layers import Layer
from spanfit.learning.problem import Loss, Matrix, Report


class Trained(NamedTuple):
    network: LayeredNetwork  # has not seen the holdout
    served: LayeredNetwork
    report: Report


def averaged(members: Sequence[list[Matrix]], loss: Loss) -> LayeredNetwork:
    """Side by side, so that its net output is the mean of theirs."""
    entries, middles, outputs = zip(*members, strict=True)
    count, units = len(members), len(middles[0])
    middle = np.zeros((count * units, count * units + 1), np.float32)
    for at, layer in zip(range(0, len(middle), units), middles, strict=True):
        own = slice(at, at + units)
        middle[own, own], middle[own, -1] = layer[:, :-1], layer[:, -1]
    bias = sum(layer[:, -1:] for layer in outputs)
    output = np.hstack([*(layer[:, :-1] for layer in outputs), bias]) / count
    hidden = (Layer.from_matrix(layer.T, "relu") for layer in (np.vstack(entries), middle))
    return LayeredNetwork(Layer.from_matrix(output.T, loss), tuple(hidden))
