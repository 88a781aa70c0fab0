"""An ONNX graph, written one operation at a time.

onnx is imported on first use: it is slow to load, and most processes never export.
"""

from collections.abc import Collection, Mapping
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

import spanfit

OPSETS = {"": 17, "ai.onnx.ml": 2}  # old enough for runtimes that are seldom upgraded
IR_VERSION = 8

Value = str  # the name of an input, or of an operation's result


class Graph:
    def __init__(self, reserved: Collection[str]) -> None:
        """`reserved` holds the inputs' names, which are the user's and may be anything."""
        import onnx

        self._onnx = onnx
        self._reserved = frozenset(reserved)
        self._names = (name for at in count() if (name := f"v{at}") not in self._reserved)
        self._nodes: list[Any] = []
        self._constants: list[Any] = []
        self._inputs: list[Any] = []
        self._outputs: list[Any] = []

    def input(self, name: str, dtype: DTypeLike) -> Value:
        self._inputs.append(self._tensor(name, dtype, 1))
        return name

    def output(self, name: str, value: Value, dtype: DTypeLike, *width: int) -> None:
        while name in self._reserved:
            name += "_"
        self._nodes.append(self._onnx.helper.make_node("Identity", [value], [name]))
        self._outputs.append(self._tensor(name, dtype, *width))

    def op(self, kind: str, *operands: Value | NDArray[Any] | np.generic, **settings: Any) -> Value:
        """An operand that is an array becomes a constant of the graph."""
        names = [each if isinstance(each, str) else self._constant(each) for each in operands]
        result = next(self._names)
        self._nodes.append(self._onnx.helper.make_node(kind, names, [result], **settings))
        return result

    def cast(self, value: Value, dtype: DTypeLike) -> Value:
        return self.op("Cast", value, to=self._type(dtype))

    def columns(self, value: Value, places: Any) -> Value:
        return self.op("Gather", value, np.array(places, np.int64), axis=1)

    def clip(self, value: Value, lowest: NDArray[Any], highest: NDArray[Any]) -> Value:
        return self.op("Min", self.op("Max", value, lowest), highest)

    def beside(self, *values: Value) -> Value:
        return self.op("Concat", *values, axis=1)

    def look_up(self, words: Value, codes: Mapping[str, int]) -> Value:
        """Each word's code, or 0."""
        codes = {"": 0, **codes}  # the operator refuses an empty table
        table = {"keys_strings": list(codes), "values_int64s": list(codes.values())}
        return self.op("LabelEncoder", words, domain="ai.onnx.ml", default_int64=0, **table)

    def serialise(self) -> bytes:
        helper = self._onnx.helper
        graph = helper.make_graph(
            self._nodes, "spanfit", self._inputs, self._outputs, self._constants
        )
        model = helper.make_model(
            graph,
            ir_version=IR_VERSION,
            opset_imports=[helper.make_opsetid(*opset) for opset in OPSETS.items()],
            producer_name="spanfit",
            producer_version=spanfit.__version__,
        )
        file: bytes = model.SerializeToString()
        return file

    def _constant(self, array: NDArray[Any] | np.generic) -> Value:
        name = next(self._names)
        self._constants.append(self._onnx.numpy_helper.from_array(np.asarray(array), name))
        return name

    def _type(self, dtype: DTypeLike) -> int:
        return int(self._onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))

    def _tensor(self, name: str, dtype: DTypeLike, *width: int) -> Any:
        return self._onnx.helper.make_tensor_value_info(name, self._type(dtype), ["rows", *width])
