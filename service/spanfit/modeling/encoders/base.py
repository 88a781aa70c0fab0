"""What turns a version's inputs into the numbers or bits that its network reads."""

from abc import ABC, abstractmethod
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, Self

from numpy.typing import NDArray

from spanfit.learning.networks.base import State
from spanfit.learning.problem import Index, Matrix
from spanfit.modeling.features.inputs import GraphInputs, Inputs
from spanfit.modeling.features.onnx_graph import Graph, Value


class Encoder(ABC):
    worded: Collection[int] = ()  # the categories whose words it reads, so that none is unknown
    keyed: Collection[int] = ()  # those whose new levels it can learn without a new input

    @property
    @abstractmethod
    def width(self) -> int: ...

    @abstractmethod
    def encode(self, inputs: Inputs) -> NDArray[Any]:
        """Callers pass large tables a block of rows at a time."""

    @abstractmethod
    def state(self) -> State: ...

    @classmethod
    @abstractmethod
    def from_state(cls, state: State) -> Self: ...

    def to_onnx(self, graph: Graph, inputs: GraphInputs) -> Value:
        """`encode` in a graph, for algorithms that export."""
        raise NotImplementedError


@dataclass(frozen=True, slots=True)
class EncodedRows:
    """A matrix whose rows are encoded only when they are asked for."""

    encoder: Encoder
    inputs: Inputs

    @property
    def shape(self) -> tuple[int, ...]:
        return len(self.inputs), self.encoder.width

    def __getitem__(self, rows: slice | Index, /) -> Matrix:
        return self.encoder.encode(self.inputs.take(rows))
