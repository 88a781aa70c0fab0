"""What turns a version's inputs into the numbers or bits that its network reads."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from spanfit.learning.networks.base import State
from spanfit.learning.problem import Index, Matrix
from spanfit.modeling.features.onnx_graph import Graph, Value


@dataclass(frozen=True, slots=True)
class Inputs:
    """Feature values in a version's own terms: dates expanded, categories in its vocabulary."""

    numbers: NDArray[np.float64]  # rows x numeric features; NaN is missing
    codes: NDArray[np.int32]  # rows x categorical features; 0 is missing, rare or unseen
    cardinalities: Sequence[int]  # how many codes each categorical feature has, counting 0

    def __len__(self) -> int:
        return len(self.numbers)

    def take(self, rows: slice | Index) -> Self:
        return replace(self, numbers=self.numbers[rows], codes=self.codes[rows])


class Encoder(ABC):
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

    def to_onnx(self, graph: Graph, numbers: Sequence[Value], codes: Sequence[Value]) -> Value:
        """`encode`, from a value for each column of `Inputs`. For algorithms that export."""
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
