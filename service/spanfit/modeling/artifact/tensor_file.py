"""A JSON document and named arrays, as one safetensors file."""

from typing import Any

import numpy as np
import orjson
import safetensors.numpy

from spanfit.errors import ConflictError
from spanfit.learning.networks.base import State

FORMAT = 1


def pack(state: State) -> bytes:
    # One metadata key: safetensors writes several in any order, which would change the checksum.
    document = orjson.dumps({"format": FORMAT, **state.config}, option=orjson.OPT_SERIALIZE_NUMPY)
    tensors = {name: np.asarray(tensor, order="C") for name, tensor in state.tensors.items()}
    return safetensors.numpy.save(tensors, {"spanfit": document.decode()})


def unpack(file: bytes) -> State:
    # The library reads metadata only from a path. The header is JSON, after its 8-byte length.
    header = orjson.loads(file[8 : 8 + int.from_bytes(file[:8], "little")])
    config: dict[str, Any] = orjson.loads(header["__metadata__"]["spanfit"])
    if config["format"] != FORMAT:
        raise ConflictError(
            "unknown_weights_format",
            f"This version is stored in format {config['format']}, and this release of Spanfit "
            f"reads format {FORMAT}. Run the release that trained it, or train again.",
        )
    return State(config, safetensors.numpy.load(file))
