"""One request of the Open Inference Protocol: from its tensors to a batch, and back."""

from typing import Any
from wsgiref.types import WSGIEnvironment

import numpy as np
from marshmallow import ValidationError

from spanfit.api.http import bodies, replies
from spanfit.api.http.replies import Reply
from spanfit.api.predict import tensors, writing
from spanfit.api.predict.options import OutputsSchema
from spanfit.api.predict.tensors import Tensor, check_parameters, invalid, parameter
from spanfit.errors import InvalidError, UnparsableError, excerpt
from spanfit.modeling.artifact.predictor import Output
from spanfit.serving.prediction import Scorer
from spanfit.tables.formats.detection import unpack
from spanfit.tables.formats.json_text import load_json
from spanfit.tables.parsing.words import writable
from spanfit.tables.prediction_input.batches import Batch, CellReader
from spanfit.temporary import loaded

JSON_LENGTH = "Inference-Header-Content-Length"
_OPTIONS = OutputsSchema()
_REQUEST_PARAMETERS = {
    **dict.fromkeys(_OPTIONS.fields, ()),
    "binary_data_output": (True, False),
    "content_type": ("np", "pd", "str"),
    # These change no answer: hints for Triton's queue, and what MLServer passes between models.
    "priority": (),
    "timeout": (),
    "headers": (),
}
_OUTPUT_PARAMETERS = {"binary_data": (True, False), "content_type": ("np", "str")}
_OPTIONAL_OUTPUTS: dict[str, tuple[str, Any]] = {
    "quantiles": ("quantiles", (0.1, 0.5, 0.9)),
    "reasons": ("explain", "all"),
}
_DATATYPES = {str: tensors.TEXT, float: "FP64", np.float32: "FP32", int: "INT64", bool: "BOOL"}
_TENSOR_NAMES = {"predictions": "predict", "probabilities": "predict_proba"}  # as MLServer's


def translate(environ: WSGIEnvironment, limit: int, scorer: Scorer) -> Reply:
    version = scorer.version
    if environ.get("HTTP_CONTENT_ENCODING", "gzip") not in ("gzip", "identity"):
        raise UnparsableError("unknown_encoding", "The only Content-Encoding is gzip.")
    body = loaded(unpack(bodies.receive(environ, limit)), "Reading these tensors", times=4)
    head, binary = _split(body, environ)
    match request := load_json(head):
        case {"inputs": [_, *_] as sent}:
            inputs = [tensors.read(described, binary) for described in sent]
        case _:
            raise invalid("The body must be a JSON object with `inputs`: a list of tensors.")
    if "parameters" in request:
        _take_parameters(request, scorer)
    if isinstance(request.get("outputs"), list):
        _imply_options(request["outputs"], scorer)
    offered = describe_outputs(scorer.signature)
    wanted = _wanted(request, offered)
    batch = _batch(version.reader, inputs)
    prediction = next(scorer.in_slices([batch]))[1] if scorer.options.top else scorer.at_once(batch)

    values = {_tensor_name(name): each for name, each in prediction.outputs.items()}
    written = [tensors.write(_output(offered[name], values[name]), wanted[name]) for name in wanted]
    response: dict[str, Any] = {"model_name": version.model, "model_version": str(version.number)}
    if "id" in request:
        response["id"] = writable(request["id"])
    if warnings := scorer.warnings:
        response["parameters"] = {"warnings": " ".join(warnings)}
    response["outputs"] = [described for described, _ in written]
    head = writing.encode(response)
    if not any(wanted.values()):
        return replies.whole(head)
    body = b"".join([head, *(data for _, data in written)])
    return replies.whole(body, "application/octet-stream", [(JSON_LENGTH, str(len(head)))])


def describe_outputs(signature: list[Output]) -> dict[str, Tensor]:
    """The tensors that a version gives, without values, and with -1 for the number of rows."""
    described = {}
    for output in signature:
        name = _tensor_name(output.name)
        shape = [-1, *(output.shape or [len(output.parts)])] if output.parts else [-1]
        described[name] = Tensor(name, _DATATYPES[output.kind], shape)
    return described


def _tensor_name(output: str) -> str:
    return _TENSOR_NAMES.get(output, output)


def _take_parameters(request: dict[str, Any], scorer: Scorer) -> None:
    """Those that the native route has in its query."""
    check_parameters(request, _REQUEST_PARAMETERS)
    given = {name: v for name in _OPTIONS.fields if (v := parameter(request, name)) is not None}
    if not given:
        return
    try:
        scorer.ask(scorer.options._replace(**_OPTIONS.load(given)))
    except ValidationError as error:
        name, (message, *_) = error.messages_dict.popitem()
        detail = f"The parameter {name} is {excerpt(given[name])}. {message}"
        raise InvalidError("invalid_parameter", detail) from None


def _imply_options(outputs: list[Any], scorer: Scorer) -> None:
    """To name an optional output is to ask for it."""
    named = [output.get("name") for output in outputs if isinstance(output, dict)]
    for name, (option, usual) in _OPTIONAL_OUTPUTS.items():
        if name in named and not getattr(scorer.options, option):
            scorer.ask(scorer.options._replace(**{option: usual}))


def _split(body: bytes, environ: WSGIEnvironment) -> tuple[bytes, tensors.BinaryData]:
    """The request's JSON, and the binary tensors after it."""
    declared = environ.get("HTTP_INFERENCE_HEADER_CONTENT_LENGTH") or str(len(body))
    if not (declared.isdecimal() and len(declared) < 19 and int(declared) <= len(body)):
        detail = f"{JSON_LENGTH} is {excerpt(declared)}, but the body has {len(body):,} bytes."
        raise UnparsableError("bad_binary", detail)
    binary = tensors.BinaryData(body)
    return binary.read(int(declared)), binary


def _batch(reader: CellReader, inputs: list[Tensor]) -> Batch:
    first = inputs[0]
    is_column = first.shape[1:] in ([], [1]) and any(c.name == first.name for c in reader.columns)
    if len(inputs) == 1 and not is_column:
        return reader.read_document({"rows": _rows(first, len(reader.columns))})
    columns = {tensor.name: tensor.values for tensor in inputs}
    if len(columns) < len(inputs):
        raise invalid("Two inputs have the same name.")
    for tensor in inputs:
        if tensor.shape[0] != first.shape[0] or len(tensor.values) != first.shape[0]:
            raise invalid(
                f"Input {tensor.name!r} has the shape {tensor.shape}. With a tensor for each "
                f"column, all must be [{first.shape[0]}] or [{first.shape[0]}, 1]."
            )
    return reader.read_columns(columns)


def _rows(matrix: Tensor, features: int) -> Any:
    """A vector is one row, unless there is only one feature."""
    values = matrix.values
    width = max(matrix.shape[-1], 1) if len(matrix.shape) == 2 or features > 1 else 1
    if isinstance(values, np.ndarray):
        return values.reshape(-1, width)
    return [values[start : start + width] for start in range(0, len(values), width)]


def _wanted(request: dict[str, Any], offered: dict[str, Tensor]) -> dict[str, bool]:
    """The outputs to send, and whether each is to be binary."""
    all_binary = parameter(request, "binary_data_output") is True
    if not (asked := request.get("outputs")):
        return dict.fromkeys(offered, all_binary)
    wanted = {}
    for output in asked if isinstance(asked, list) else [asked]:
        match output:
            case {"name": str(name)} if name in offered:
                check_parameters(output, _OUTPUT_PARAMETERS)
                as_binary = parameter(output, "binary_data")
                wanted[name] = all_binary if as_binary is None else as_binary is True
            case _:
                names = ", ".join(offered)
                raise invalid(f"{excerpt(output)} names no output. This version has: {names}.")
    return wanted


def _output(described: Tensor, values: Any) -> Tensor:
    name, datatype, shape, _ = described
    shape = [len(values), *shape[1:]]
    if isinstance(values, np.ndarray):
        return Tensor(name, datatype, shape, values.ravel())
    if len(shape) == 2:
        values = [label for row in values for label in row or [None] * shape[1]]
    if datatype == tensors.TEXT:  # a tensor has no null, for the rows that a corner network skips
        return Tensor(name, datatype, shape, ["" if v is None else str(v) for v in values])
    if None in values:
        datatype = "FP64"
    return Tensor(name, datatype, shape, np.array(values, tensors.DTYPES[datatype]))
