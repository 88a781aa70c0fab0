"""The Open Inference Protocol's tensors, as JSON or in Triton's binary extension."""

import io
import json
import struct
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import chain
from math import prod
from typing import Any, NamedTuple

import numpy as np

from spanfit import limits
from spanfit.errors import InvalidError, TooLargeError, UnparsableError, excerpt
from spanfit.memory import budget

TEXT = "BYTES"
DTYPES = {
    "BOOL": np.dtype(bool),
    **{f"INT{8 * size}": np.dtype(f"<i{size}") for size in (1, 2, 4, 8)},
    **{f"UINT{8 * size}": np.dtype(f"<u{size}") for size in (1, 2, 4, 8)},
    **{f"FP{8 * size}": np.dtype(f"<f{size}") for size in (2, 4, 8)},
}
# A content type is how MLServer's clients name the Python type that a tensor stands for.
_INPUT_PARAMETERS = {"binary_data_size": (), "content_type": ("np", "str", "datetime")}
_LENGTH = struct.Struct("<I")  # comes before each string
# Of memory, once it is read: a value of a matrix stays in an array, and others become objects.
_MATRIX_VALUE_BYTES, _COLUMN_VALUE_BYTES, _STRING_BYTES = 32, 64, 128
invalid = partial(InvalidError, "invalid_tensor")
_bad_parameter = partial(InvalidError, "invalid_parameter")


class Tensor(NamedTuple):
    name: str
    datatype: str
    shape: list[int]
    values: Any = None  # flat, in row-major order: a list or an array

    def metadata(self) -> dict[str, Any]:
        return {"name": self.name, "datatype": self.datatype, "shape": self.shape}


class BinaryData(io.BytesIO):
    """A request's binary tensors, which follow each other. A byte of them can be a whole value."""

    _needed = 0

    def need_memory(self, size: int) -> None:
        self._needed += size
        budget.need(self._needed, "Holding the values of these tensors")


def parameter(holder: dict[str, Any], name: str) -> Any:
    parameters = holder.get("parameters")
    return parameters.get(name) if isinstance(parameters, dict) else None


def check_parameters(
    holder: dict[str, Any], known: Mapping[str, Sequence[object]]
) -> dict[str, Any]:
    """Refuses parameters that would be ignored. `known` lists each one's values, if it has few."""
    parameters = holder.get("parameters") or {}
    if not isinstance(parameters, dict):
        raise _bad_parameter(f"`parameters` is {excerpt(parameters)}, but must be an object.")
    for name, value in parameters.items():
        if value is None:  # how MLServer's client writes what is not set
            continue
        if name not in known:
            listed = ", ".join(known)
            raise _bad_parameter(
                f"The parameter {excerpt(name)} is not supported. These are: {listed}."
            )
        if known[name] and value not in known[name]:
            listed = " or ".join(map(json.dumps, known[name]))
            raise _bad_parameter(f"The parameter {name} is {excerpt(value)}. Use {listed}.")
    return parameters


def read(described: object, binary: BinaryData) -> Tensor:
    """One of a request's `inputs`."""
    if not isinstance(described, dict) or not isinstance(name := described.get("name"), str):
        raise invalid("Each input must be an object with a name, a shape, a datatype and data.")
    size = None
    if "parameters" in described:
        size = check_parameters(described, _INPUT_PARAMETERS).get("binary_data_size")
    datatype = described.get("datatype")
    shape: Any = described.get("shape")
    if not isinstance(datatype, str) or (datatype != TEXT and datatype not in DTYPES):
        known = ", ".join([TEXT, *DTYPES])
        raise invalid(f"Input {name!r} has the datatype {excerpt(datatype)}. Use one of {known}.")
    # Not `match`, which for a row of thirty tensors costs as much as the network.
    rows, width = (*shape, 1)[:2] if type(shape) is list and 0 < len(shape) <= 2 else (None, None)
    if type(rows) is not int or type(width) is not int or rows < 0 or width < 1:
        raise invalid(f"Input {name!r} has the shape {excerpt(shape)}. Use [N] or [N, D].")
    if rows > limits.PREDICTION_ROWS:
        detail = f"Input {name!r} has over {limits.PREDICTION_ROWS:,} rows. Send it in parts."
        raise TooLargeError("too_many_rows", detail)

    if size is not None:
        values = _unpacked(name, datatype, size, binary, rows, width)
    elif type(values := described.get("data")) is not list:
        raise invalid(f"Input {name!r} needs `data`: a list of its values.")
    elif values and type(values[0]) is list:
        values = _flattened(name, values, shape)
    if len(values) != rows * width:
        raise invalid(f"Input {name!r} has {len(values):,} values, but its shape is {shape}.")
    return Tensor(name, datatype, shape, values)


def write(tensor: Tensor, as_binary: bool) -> tuple[dict[str, Any], bytes]:
    """One of a response's `outputs`, and its part of the binary data."""
    if not as_binary:
        return tensor.metadata() | {"data": tensor.values}, b""
    if tensor.datatype == TEXT:
        packed = {text: _packed(text.encode()) for text in set(tensor.values)}
        data = b"".join(map(packed.__getitem__, tensor.values))
    else:
        data = np.asarray(tensor.values, DTYPES[tensor.datatype]).tobytes()
    return tensor.metadata() | {"parameters": {"binary_data_size": len(data)}}, data


def _packed(text: bytes) -> bytes:
    return _LENGTH.pack(len(text)) + text


def _flattened(name: str, rows: list[Any], shape: list[int]) -> list[Any]:
    width = prod(shape[1:])
    if set(map(type, rows)) != {list} or set(map(len, rows)) != {width}:
        raise invalid(f"Input {name!r} has the shape {shape}, so each row needs {width} values.")
    return list(chain.from_iterable(rows))


def _unpacked(
    name: str, datatype: str, size: object, binary: BinaryData, rows: int, width: int
) -> Any:
    data = binary.read(size) if isinstance(size, int) and 0 <= size <= limits.BODY_BYTES else b""
    if len(data) != size:
        raise _broken(name, f"{excerpt(size)} bytes are declared, but not sent")
    if datatype == TEXT:
        binary.need_memory(min(rows * width, len(data) // _LENGTH.size) * _STRING_BYTES)
        return _strings(name, data, rows * width)
    if len(data) % DTYPES[datatype].itemsize:
        raise _broken(name, f"{size} bytes are not a whole number of {datatype} values")
    values = np.frombuffer(data, DTYPES[datatype])
    binary.need_memory(len(values) * (_MATRIX_VALUE_BYTES if width > 1 else _COLUMN_VALUE_BYTES))
    return values


def _strings(name: str, data: bytes, count: int) -> list[str]:
    strings: list[str] = []
    end = 0
    try:
        for _ in range(count):
            start = end + _LENGTH.size
            end = start + _LENGTH.unpack_from(data, end)[0]
            strings.append(data[start:end].decode())
    except UnicodeDecodeError:
        raise _broken(name, f"string {len(strings) + 1} is not UTF-8") from None
    except struct.error:
        end = -1
    if end != len(data):
        raise _broken(name, f"they are not {count:,} strings, each after its length in 4 bytes")
    return strings


def _broken(name: str, reason: str) -> UnparsableError:
    return UnparsableError("bad_binary", f"The binary data of input {name!r} are broken: {reason}.")
