"""A version's weights as a JSON document."""

from typing import Any

from spanfit.memory import budget
from spanfit.modeling.artifact.predictor import Predictor

_VALUE_BYTES = 80  # as a Python number, and as text


def weights_document(predictor: Predictor) -> dict[str, Any]:
    state = predictor.state()
    packed = predictor.network.state().tensors
    tensors = {name: tensor for name, tensor in state.tensors.items() if name not in packed}
    tensors |= predictor.network.readable_weights()
    values = sum(tensor.size for tensor in tensors.values())
    budget.need(values * _VALUE_BYTES, "Writing these weights as JSON")
    return {"tensors": {name: tensor.tolist() for name, tensor in tensors.items()}, **state.config}
