"""What layered networks read: ramps over numbers, missing flags, one-hot categories."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from spanfit.learning.networks.base import State
from spanfit.learning.problem import Matrix
from spanfit.modeling.encoders.base import Encoder
from spanfit.modeling.features.inputs import GraphInputs, Inputs
from spanfit.modeling.features.onnx_graph import Graph, Value

LARGEST = 1e150  # numbers are cut off here, so that their squares exist
FARTHEST = 1e9  # spreads from the centre; keeps a wild input finite in single precision
MOST_LEVELS = 8192  # categories that get a column of their own, over all features


class Scaling(NamedTuple):
    """Per number: (x.clip(lowest, highest) - center) * scale, and 0 where it is missing."""

    lowest: Matrix
    highest: Matrix
    center: Matrix
    scale: Matrix

    @classmethod
    def around(cls, center: Matrix, spread: Matrix) -> Self:
        spread = np.where(spread > 1 / LARGEST, spread, 1)
        return cls(center - FARTHEST * spread, center + FARTHEST * spread, center, 1 / spread)

    def apply(self, numbers: Matrix) -> Matrix:
        """Numbers x rows, in single precision. What is missing is still NaN."""
        scaled = numbers.clip(self.lowest, self.highest)
        scaled -= self.center
        scaled *= self.scale
        return scaled.T.astype(np.float32, order="C")


class Ramps(NamedTuple):
    """Per ramp: (asinh(scaled[source]) * slope + shift).clip(floor, ceiling).

    All but `source` are ramps x 1, ready to meet a block of ramps x rows.
    """

    source: NDArray[np.intp]
    slope: Matrix
    shift: Matrix
    floor: Matrix
    ceiling: Matrix

    def write(self, scaled: Matrix, encoded: Matrix) -> None:
        np.arcsinh(scaled, out=scaled).take(self.source, axis=0, out=encoded, mode="clip")
        encoded *= self.slope
        encoded += self.shift
        encoded.clip(self.floor, self.ceiling, out=encoded)


class Levels(NamedTuple):
    """Code c of categorical feature f sets column `slots[offsets[f] + c]` of the one-hot part."""

    offsets: NDArray[np.intp]
    slots: NDArray[np.intp]

    @classmethod
    def learn(cls, inputs: Inputs, short_list: int = MOST_LEVELS, fewest_rows: float = 0) -> Self:
        """Rare levels of a long list share their feature's column for "unknown".

        So do the rarest of all, past MOST_LEVELS.
        """
        sizes = np.array(inputs.cardinalities, np.intp)
        offsets, slots = sizes.cumsum() - sizes, np.arange(sizes.sum())
        if len(slots) > MOST_LEVELS or (sizes > short_list + 1).any():
            features = zip(inputs.codes.T, inputs.cardinalities, strict=True)
            counts = np.concatenate([np.bincount(codes, minlength=n) for codes, n in features])
            counts[(counts < fewest_rows) & (sizes > short_list + 1).repeat(sizes)] = 0
            common = np.flatnonzero(counts)
            own = np.zeros(len(slots), bool)
            own[offsets] = own[common[np.argsort(-counts[common], kind="stable")[:MOST_LEVELS]]] = (
                True
            )
            slots = own.cumsum() - 1
            slots = np.where(own, slots, slots[offsets].repeat(sizes))
        return cls(offsets, slots)

    def of(self, feature: int) -> NDArray[np.intp]:
        """A view of one feature's slots, by code."""
        return np.split(self.slots, self.offsets[1:])[feature]

    def has_rare(self, feature: int, codes: int) -> bool:
        """Whether a level among its first so many codes shares the column for "unknown"."""
        slots = self.of(feature)
        return bool((slots[1:codes] == slots[0]).any())

    def grown(self, cardinalities: Sequence[int]) -> Self:
        """For vocabularies that have new levels at their ends. Those count as unknown."""
        parts = zip(np.split(self.slots, self.offsets[1:]), cardinalities, strict=False)
        slots = [np.append(old, np.full(size - len(old), old[0])) for old, size in parts]
        sizes = np.array(cardinalities, np.intp)
        return type(self)(sizes.cumsum() - sizes, np.concatenate([self.slots[:0], *slots]))

    def to_onnx(self, graph: Graph, codes: Value) -> Value:
        offsets, slots = (np.asarray(part, np.int64) for part in self)
        places = graph.op("Gather", slots, codes + offsets)
        rows, width = graph.op("Shape", codes, end=1), slots.max(keepdims=True) + 1
        zeros = graph.op("ConstantOfShape", graph.op("Concat", rows, width, axis=0))
        ones = graph.op("Expand", np.float32(1), graph.op("Shape", codes))
        return graph.op("ScatterElements", zeros, places, ones, axis=1)


class DenseEncoder(Encoder):
    """Columns, in order: the ramps (without any, the scaled numbers), missing flags, levels."""

    def __init__(
        self, scaling: Scaling, ramps: Ramps | None, flagged: NDArray[np.intp], levels: Levels
    ) -> None:
        self.scaling, self.ramps, self.flagged, self.levels = scaling, ramps, flagged, levels
        self._first_flag = len(ramps.source if ramps else scaling.center)
        self.first_level = self._first_flag + len(flagged)
        self._width = self.first_level + int(levels.slots.max(initial=-1)) + 1

    @property
    def width(self) -> int:
        return self._width

    @classmethod
    def plain(cls, inputs: Inputs, *, scale: bool = True) -> Self:
        """Impute, standardise and one-hot. Without `scale`, numbers pass as they are."""
        count = inputs.numbers.shape[1]
        center, spread = moments(inputs.numbers) if scale else (np.zeros(count), np.ones(count))
        return cls(Scaling.around(center, spread), None, gaps(inputs.numbers), Levels.learn(inputs))

    def with_levels(self, levels: Levels) -> Self:
        return type(self)(self.scaling, self.ramps, self.flagged, levels)

    def sources(self) -> NDArray[np.intp]:
        """For each of its columns, which of the numbers and codes it is made from."""
        numbers, (offsets, slots) = len(self.scaling.center), self.levels
        of_levels = np.empty(self.width - self.first_level, np.intp)
        of_levels[slots] = numbers + offsets.searchsorted(np.arange(len(slots)), "right") - 1
        of_numbers = self.ramps.source if self.ramps else np.arange(numbers)
        return np.concatenate([of_numbers, self.flagged, of_levels])

    def encode(self, inputs: Inputs) -> Matrix:
        """Built a column at a time, which is the order in which numpy works fastest."""
        rows = len(inputs.numbers)
        encoded = np.empty((self.width, rows), np.float32)
        if self._first_flag:
            self._write_numbers(inputs.numbers, encoded)
        if self.width > self.first_level:
            one_hot = encoded[self.first_level :]
            one_hot.fill(0)
            cells = self.levels.slots.take(inputs.codes + self.levels.offsets)
            cells *= rows
            cells += np.arange(rows)[:, None]
            one_hot.ravel()[cells] = 1
        return encoded.T

    def _write_numbers(self, numbers: Matrix, encoded: Matrix) -> None:
        scaled = self.scaling.apply(numbers)
        missing = np.isnan(scaled)
        scaled[missing] = 0
        if self.ramps:
            self.ramps.write(scaled, encoded[: self._first_flag])
        else:
            encoded[: self._first_flag] = scaled
        if len(self.flagged):
            encoded[self._first_flag : self.first_level] = missing.take(self.flagged, axis=0)

    def to_onnx(self, graph: Graph, inputs: GraphInputs) -> Value:
        parts = (
            self._numbers_to_onnx(graph, graph.beside(*inputs.numbers)) if inputs.numbers else []
        )
        if inputs.codes:
            parts.append(self.levels.to_onnx(graph, graph.beside(*inputs.codes)))
        return graph.beside(*parts)

    def _numbers_to_onnx(self, graph: Graph, numbers: Value) -> list[Value]:
        scaling, missing = self.scaling, graph.op("IsNaN", numbers)
        known = graph.clip(graph.op("Where", missing, scaling.center, numbers), *scaling[:2])
        encoded = graph.cast((known - scaling.center) * scaling.scale, np.float32)
        if ramps := self.ramps:
            lines = graph.columns(graph.op("Asinh", encoded), ramps.source) * ramps.slope.T
            encoded = graph.clip(lines + ramps.shift.T, ramps.floor.T, ramps.ceiling.T)
        if not len(self.flagged):
            return [encoded]
        return [encoded, graph.columns(graph.cast(missing, np.float32), self.flagged)]

    def state(self) -> State:
        tensors = {"flagged": self.flagged, **self.scaling._asdict(), **self.levels._asdict()}
        ramps = self.ramps._asdict() if self.ramps else {}
        return State({"kind": "dense", "ramps": bool(ramps)}, tensors | ramps)

    @classmethod
    def from_state(cls, state: State) -> Self:
        tensors = state.tensors
        return cls(
            Scaling._make(tensors[name] for name in Scaling._fields),
            Ramps._make(tensors[name] for name in Ramps._fields) if state.config["ramps"] else None,
            tensors["flagged"],
            Levels._make(tensors[name] for name in Levels._fields),
        )


def gaps(numbers: Matrix) -> NDArray[np.intp]:
    """The columns in which something is missing."""
    return np.flatnonzero(np.isnan(numbers.min(axis=0)))


def moments(numbers: Matrix) -> tuple[Matrix, Matrix]:
    """Each column's mean and standard deviation, over what is not missing; zeros if all is."""
    missing = np.isnan(numbers)
    known = np.maximum(len(numbers) - missing.sum(axis=0), 1)
    values = numbers.clip(-LARGEST, LARGEST)
    lowest, highest = np.fmin.reduce(values), np.fmax.reduce(values)
    values[missing] = 0
    # Rounding must not move the mean of a constant column, or it would seem to have a spread.
    mean = np.fmax(np.fmin(values.sum(axis=0) / known, highest), lowest)
    values -= mean
    values[missing] = 0
    return mean, np.sqrt(np.einsum("ij,ij->j", values, values) / known)
