"""A version's weights as a JSON document."""

from typing import Any

from spanfit.modeling.artifact.predictor import Predictor


def weights_document(predictor: Predictor) -> dict[str, Any]:
    state = predictor.state()
    packed = predictor.network.state().tensors
    tensors = {name: tensor for name, tensor in state.tensors.items() if name not in packed}
    tensors |= predictor.network.readable_weights()
    return {"tensors": {name: tensor.tolist() for name, tensor in tensors.items()}, **state.config}
