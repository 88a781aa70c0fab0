"""What a trained network offers, whichever algorithm made it."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from types import MappingProxyType
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from spanfit.learning.networks.layers import Layer
from spanfit.learning.problem import Mask, Matrix


@dataclass(frozen=True, slots=True)
class State:
    """All that is stored of a network or an encoder. `config` is JSON, and names its `kind`."""

    config: dict[str, Any]
    tensors: dict[str, NDArray[Any]]


class Outputs(NamedTuple):
    values: Matrix  # rows x outputs: a probability per class or label, or numbers
    flags: Mapping[str, Mask] = MappingProxyType({})  # those that the network declares
    unanswered: Mask | None = None  # the rows that get no prediction, if the network abstains

    @classmethod
    def join(cls, parts: Iterable["Outputs"]) -> "Outputs":
        values, flags, unanswered = zip(*parts, strict=True)
        return cls(
            np.concatenate(values),
            {name: np.concatenate([each[name] for each in flags]) for name in flags[0]},
            None if unanswered[0] is None else np.concatenate(unanswered),
        )

    def take(self, rows: NDArray[np.intp]) -> "Outputs":
        flags = {name: flag[rows] for name, flag in self.flags.items()}
        unanswered = None if self.unanswered is None else self.unanswered[rows]
        return Outputs(self.values[rows], flags, unanswered)


class Network(ABC):
    flags: ClassVar[tuple[str, ...]] = ()  # yes/no outputs that come with each prediction
    most_scored_rows: ClassVar[int | None] = None  # for metrics, if prediction is slow

    @abstractmethod
    def run(self, inputs: NDArray[Any]) -> Outputs:
        """For encoded rows. Numbers come standardised."""

    def predict(self, inputs: NDArray[Any]) -> Matrix:
        return self.run(inputs).values

    @abstractmethod
    def state(self) -> State: ...

    @classmethod
    @abstractmethod
    def from_state(cls, state: State) -> Self: ...

    def readable_weights(self) -> dict[str, NDArray[Any]]:
        return self.state().tensors


@dataclass(frozen=True)
class SolvableNetwork(Network):
    """A network whose output layer the monitor can solve."""

    output: Layer

    @abstractmethod
    def features(self, inputs: Matrix) -> Matrix:
        """Everything that feeds the output layer, without the bias column."""

    @abstractmethod
    def first_layer(self) -> Layer:
        """All that reads the inputs. The rest of the network knows only its net inputs."""

    @abstractmethod
    def output_nets(self, first_nets: Matrix) -> Matrix:
        """The output layer's net inputs from the first layer's, which it may overwrite.

        Units are the last of any number of axes.
        """

    def run(self, inputs: NDArray[Any]) -> Outputs:
        return Outputs(self.output.apply(self.features(inputs)))

    def with_output(self, weights: Matrix) -> Self:
        """The same hidden layers under new output weights: (features + 1) x outputs, bias last."""
        return replace(self, output=self.output.with_matrix(weights))
