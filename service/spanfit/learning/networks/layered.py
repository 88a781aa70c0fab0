"""Dense layers in a row: the network that backprop, Quickprop and `auto` produce."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Self

from spanfit.learning.networks.base import SolvableNetwork, State
from spanfit.learning.networks.layers import ACTIVATIONS, Layer
from spanfit.learning.problem import Matrix


@dataclass(frozen=True)
class LayeredNetwork(SolvableNetwork):
    hidden: tuple[Layer, ...]

    def features(self, inputs: Matrix) -> Matrix:
        for layer in self.hidden:
            inputs = layer.apply(inputs)
        return inputs

    def first_layer(self) -> Layer:
        return (*self.hidden, self.output)[0]

    def output_nets(self, first_nets: Matrix) -> Matrix:
        nets = first_nets
        for before, layer in pairwise((*self.hidden, self.output)):
            nets = layer.net(ACTIVATIONS[before.activation](nets))
        return nets

    def state(self) -> State:
        layers = (*self.hidden, self.output)
        tensors = {}
        for index, layer in enumerate(layers):
            tensors[f"layer{index}.weights"] = layer.weights
            tensors[f"layer{index}.bias"] = layer.bias
        activations = [layer.activation for layer in layers]
        return State({"kind": "layered", "activations": activations}, tensors)

    @classmethod
    def from_state(cls, state: State) -> Self:
        tensors = state.tensors
        *hidden, output = (
            Layer(tensors[f"layer{index}.weights"], tensors[f"layer{index}.bias"], activation)
            for index, activation in enumerate(state.config["activations"])
        )
        return cls(output, tuple(hidden))
