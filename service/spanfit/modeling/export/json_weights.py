"""A version's weights as a JSON document."""

from typing import Any

from spanfit.modeling.artifact.predictor import ENCODER_PREFIX, Predictor


def weights_document(predictor: Predictor) -> dict[str, Any]:
    state = predictor.state()
    tensors = {name: t for name, t in state.tensors.items() if name.startswith(ENCODER_PREFIX)}
    tensors |= predictor.network.readable_weights()
    return {"tensors": {name: tensor.tolist() for name, tensor in tensors.items()}, **state.config}
