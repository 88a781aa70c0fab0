"""A dense layer, and its activation functions."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from spanfit.learning.problem import Matrix

LARGEST_EXPONENT = 15.0
# Clipping between arrays is as quick as `maximum` for one row, and four times as quick for many.
_ZERO, _INFINITY = np.array(0, np.float32), np.array(np.inf, np.float32)


def sigmoid(net: Matrix) -> Matrix:
    """By way of tanh, which cannot overflow."""
    net *= 0.5
    np.tanh(net, out=net)
    net *= 0.5
    net += 0.5
    return net


def softmax(net: Matrix) -> Matrix:
    # numpy is slow along short rows, so a few classes are laid out column by column.
    work = np.asfortranarray(net) if net.shape[1] < 8 else net
    work -= np.maximum.reduce(work, axis=1, keepdims=True)
    np.exp(work, out=work)
    np.divide(work, np.add.reduce(work, axis=1, keepdims=True), out=net)
    return net


# Each overwrites its argument, and returns it.
ACTIVATIONS: dict[str, Callable[[Matrix], Matrix]] = {
    "linear": lambda net: net,
    "relu": lambda net: net.clip(_ZERO, _INFINITY, out=net),
    "tanh": lambda net: np.tanh(net, out=net),
    "sigmoid": sigmoid,
    "softmax": softmax,
    "exp": lambda net: np.exp(np.minimum(net, LARGEST_EXPONENT, out=net), out=net),
}


@dataclass(frozen=True, slots=True)
class Layer:
    weights: Matrix  # inputs x units
    bias: Matrix
    activation: str  # one of ACTIVATIONS

    @classmethod
    def from_matrix(cls, matrix: Matrix, activation: str) -> Self:
        """From (inputs + 1) x units, bias last. The layer keeps a copy."""
        matrix = matrix.copy()
        return cls(matrix[:-1], matrix[-1], activation)

    def with_matrix(self, matrix: Matrix) -> Self:
        """Other weights, in this layer's precision."""
        return self.from_matrix(matrix.astype(self.weights.dtype, copy=False), self.activation)

    def net(self, inputs: Matrix) -> Matrix:
        net: Matrix = inputs @ self.weights
        net += self.bias
        return net

    def apply(self, inputs: Matrix) -> Matrix:
        return ACTIVATIONS[self.activation](self.net(inputs))
