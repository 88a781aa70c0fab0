"""An ONNX graph, written one operation at a time.

onnx is imported on first use: it is slow to load, and most processes never export.
"""

from collections.abc import Collection, Mapping
from itertools import count
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin
from numpy.typing import DTypeLike, NDArray

import spanfit

OPSETS = {"": 17, "ai.onnx.ml": 2}  # old enough for runtimes that are seldom upgraded
IR_VERSION = 8
_TOKENIZER = {"com.microsoft": 1}  # onnxruntime's own, so it is imported only for text
_OPERATORS: dict[Any, str] = {
    np.add: "Add",
    np.subtract: "Sub",
    np.multiply: "Mul",
    np.divide: "Div",
    np.minimum: "Min",
    np.maximum: "Max",
    np.matmul: "MatMul",
    np.equal: "Equal",
    np.greater: "Greater",
    np.floor: "Floor",
    np.sqrt: "Sqrt",
    np.log: "Log",
    np.exp: "Exp",
    np.arcsinh: "Asinh",
    np.isnan: "IsNaN",
}


class Value(NDArrayOperatorsMixin):
    """An input, or an operation's result. Arithmetic on it adds operations to its graph.

    So a formula that is written for arrays can be exported as it stands. A plain Python number
    becomes a double.
    """

    def __init__(self, graph: "Graph", name: str) -> None:
        self.graph, self.name = graph, name

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Any, **_: Any) -> "Value":
        typed = (np.float64(each) if type(each) in (int, float) else each for each in operands)
        return self.graph.op(_OPERATORS[ufunc], *typed)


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
        self._opsets = dict(OPSETS)

    def input(self, name: str, dtype: DTypeLike) -> Value:
        self._inputs.append(self._tensor(name, dtype, 1))
        return Value(self, name)

    def output(self, name: str, value: Value, dtype: DTypeLike, *width: int) -> None:
        while name in self._reserved:
            name += "_"
        self._nodes.append(self._onnx.helper.make_node("Identity", [value.name], [name]))
        self._outputs.append(self._tensor(name, dtype, *width))

    def op(self, kind: str, *operands: Value | NDArray[Any] | np.generic, **settings: Any) -> Value:
        """An operand that is an array becomes a constant of the graph."""
        names = [
            each.name if isinstance(each, Value) else self._constant(each) for each in operands
        ]
        result = next(self._names)
        self._nodes.append(self._onnx.helper.make_node(kind, names, [result], **settings))
        return Value(self, result)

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

    def position(self, values: Value, among: NDArray[Any], absent: int) -> Value:
        """Where each value is `among` those, which are whole numbers or single-precision floats."""
        keys = "keys_floats" if among.dtype.kind == "f" else "keys_int64s"
        table = {keys: among.tolist(), "values_int64s": list(range(len(among)))}
        return self.op("LabelEncoder", values, domain="ai.onnx.ml", default_int64=absent, **table)

    def tokens(self, texts: Value, pattern: str) -> Value:
        """Rows x the pattern's matches, after a start mark, and padded with an end mark and ""."""
        self._opsets |= _TOKENIZER
        rows = self.op("Reshape", texts, np.array([-1]))
        options = {"tokenexp": pattern, "mark": 1, "mincharnum": 1, "pad_value": ""}
        return self.op("Tokenizer", rows, domain="com.microsoft", **options)

    def slice(self, value: Value, start: int, stop: int) -> Value:
        """Of the columns."""
        return self.op("Slice", value, np.array([start]), np.array([stop]), np.array([1]))

    def sum(self, value: Value, *, keep: bool = False) -> Value:
        """Over the second axis."""
        return self.op("ReduceSum", value, np.array([1]), keepdims=int(keep))

    def serialise(self) -> bytes:
        helper = self._onnx.helper
        graph = helper.make_graph(
            self._nodes, "spanfit", self._inputs, self._outputs, self._constants
        )
        model = helper.make_model(
            graph,
            ir_version=IR_VERSION,
            opset_imports=[helper.make_opsetid(*opset) for opset in self._opsets.items()],
            producer_name="spanfit",
            producer_version=spanfit.__version__,
        )
        file: bytes = model.SerializeToString()
        return file

    def _constant(self, array: NDArray[Any] | np.generic) -> str:
        name = next(self._names)
        self._constants.append(self._onnx.numpy_helper.from_array(np.asarray(array), name))
        return name

    def _type(self, dtype: DTypeLike) -> int:
        return int(self._onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))

    def _tensor(self, name: str, dtype: DTypeLike, *width: int) -> Any:
        return self._onnx.helper.make_tensor_value_info(name, self._type(dtype), ["rows", *width])
