"""What cascade-correlation builds: each tanh unit reads the inputs and every earlier unit."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from spanfit.learning.layered import Layer
from spanfit.learning.network import State
from spanfit.learning.problem import Matrix


@dataclass(frozen=True, slots=True)
class CascadeNetwork:
    direct: Layer  # inputs x units, linear
    lateral: Matrix  # lateral[j, i] weighs unit i in unit j, for i < j
    output: Layer  # reads the inputs, then the units

    def features(self, inputs: Matrix) -> Matrix:
        units = np.ascontiguousarray(self.direct.apply(inputs).T)
        for index, unit in enumerate(units):
            unit += np.dot(self.lateral[index, :index], units[:index])
            np.tanh(unit, out=unit)
        return np.hstack([inputs, units.T])

    def predict(self, inputs: NDArray[Any]) -> Matrix:
        return self.output.apply(self.features(inputs))

    def with_output(self, weights: Matrix) -> Self:
        return replace(self, output=self.output.with_matrix(weights))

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
        return cls(direct, tensors["lateral"], output)
