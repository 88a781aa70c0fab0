"""What cascade-correlation builds: each tanh unit reads the inputs and every earlier unit."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from spanfit.learning.networks.base import SolvableNetwork, State
from spanfit.learning.networks.layers import Layer
from spanfit.learning.problem import Matrix


@dataclass(frozen=True)
class CascadeNetwork(SolvableNetwork):
    direct: Layer  # inputs x units, linear
    lateral: Matrix  # lateral[j, i] weighs unit i in unit j, for i < j

    def features(self, inputs: Matrix) -> Matrix:
        """The output layer reads the inputs, then the units."""
        units = np.ascontiguousarray(self.direct.apply(inputs).T)
        for index, unit in enumerate(units):
            unit += np.dot(self.lateral[index, :index], units[:index])
            np.tanh(unit, out=unit)
        return np.hstack([inputs, units.T])

    def state(self) -> State:
        tensors = {
            "direct.weights": self.direct.weights,
            "direct.bias": self.direct.bias,
            "lateral": self.lateral,
            "output.weights": self.output.weights,
            "output.bias": self.output.bias,
        }
        return State({"kind": "cascade", "activations": ["tanh", self.output.activation]}, tensors)

    @classmethod
    def from_state(cls, state: State) -> Self:
        tensors, activation = state.tensors, state.config["activations"][-1]
        direct = Layer(tensors["direct.weights"], tensors["direct.bias"], "linear")
        output = Layer(tensors["output.weights"], tensors["output.bias"], activation)
        return cls(output, direct, tensors["lateral"])
