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
        return np.hstack([inputs, self._units(self.direct.net(inputs))])

    def first_layer(self) -> Layer:
        """The units' direct weights, then the output layer's."""
        direct, output = self.direct, self.output
        weights = np.hstack([direct.weights, output.weights[: len(direct.weights)]])
        return Layer(weights, np.append(direct.bias, output.bias), "linear")

    def output_nets(self, first_nets: Matrix) -> Matrix:
        units, direct = np.split(first_nets, [len(self.lateral)], axis=-1)
        nets: Matrix = direct + self._units(units) @ self.output.weights[len(self.direct.weights) :]
        return nets

    def _units(self, direct: Matrix) -> Matrix:
        units = np.ascontiguousarray(direct.mT)
        for index in range(len(self.lateral)):
            unit = units[..., index, :]
            unit += self.lateral[index, :index] @ units[..., :index, :]
            np.tanh(unit, out=unit)
        return units.mT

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
