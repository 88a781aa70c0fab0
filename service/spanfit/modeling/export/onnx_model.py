"""A version as an ONNX model that takes raw columns, one input for each feature."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spanfit.errors import InvalidError
from spanfit.learning.networks.cascade import CascadeNetwork
from spanfit.learning.networks.layered import LayeredNetwork
from spanfit.learning.networks.layers import LARGEST_EXPONENT, Layer
from spanfit.learning.problem import Task
from spanfit.modeling.algorithms.catalog import ALGORITHMS
from spanfit.modeling.artifact.predictor import Predictor
from spanfit.modeling.features.labels import Labels
from spanfit.modeling.features.onnx_graph import Graph, Value

_OPERATORS = {
    "linear": "Identity",
    "relu": "Relu",
    "tanh": "Tanh",
    "sigmoid": "Sigmoid",
    "softmax": "Softmax",
    "exp": "Exp",
}


def to_onnx(predictor: Predictor, algorithm: str) -> bytes:
    if not ALGORITHMS[algorithm].exports:
        detail = f"{algorithm} has no ONNX form. Use ?format=json or ?format=safetensors."
        raise InvalidError("no_onnx_form", detail)
    graph, network = Graph(predictor.schema.names), predictor.network
    encoded = predictor.encoder.to_onnx(graph, predictor.schema.to_onnx(graph))
    _answer(graph, _NETWORKS[type(network)](graph, encoded, network), predictor.labels)
    return graph.serialise()


def _layered(graph: Graph, features: Value, network: LayeredNetwork) -> Value:
    for layer in (*network.hidden, network.output):
        features = _layer(graph, features, layer)
    return features


def _layer(graph: Graph, inputs: Value, layer: Layer) -> Value:
    net = graph.op("Gemm", inputs, layer.weights.astype(np.float32), layer.bias.astype(np.float32))
    if layer.activation == "exp":
        net = graph.op("Min", net, np.float32(LARGEST_EXPONENT))
    return graph.op(_OPERATORS[layer.activation], net)


def _cascade(graph: Graph, features: Value, network: CascadeNetwork) -> Value:
    """Each unit is a layer of its own, which reads everything before it."""
    for unit, lateral in enumerate(network.lateral):
        weights = np.concatenate([network.direct.weights[:, unit], lateral[:unit]])
        layer = Layer(weights[:, None], network.direct.bias[[unit]], "tanh")
        features = graph.beside(features, _layer(graph, features, layer))
    return _layer(graph, features, network.output)


_NETWORKS: dict[type, Callable[..., Value]] = {LayeredNetwork: _layered, CascadeNetwork: _cascade}


def _answer(graph: Graph, outputs: Value, labels: Labels) -> None:
    if labels.task is Task.CLASSIFICATION:
        classes = _of_one_type(labels.classes or [])
        if labels.threshold is None:
            place = graph.op("ArgMax", outputs, axis=1, keepdims=0)
        else:
            second = graph.columns(outputs, 1)
            reached = graph.op("GreaterOrEqual", second, np.float32(labels.threshold))
            place = graph.cast(reached, np.int64)
        graph.output("predictions", graph.op("Gather", classes, place), classes.dtype)
    else:
        dtype: type[np.generic] = np.float64
        if labels.task is Task.REGRESSION:
            values = graph.cast(outputs, dtype) * labels.spread + labels.center
            values = graph.clip(values, *labels.bounds)
        else:
            dtype = np.int64
            values = graph.cast(graph.op("Greater", outputs, np.float32(0.5)), dtype)
        if labels.outputs == 1:
            graph.output("predictions", graph.columns(values, 0), dtype)
        else:
            graph.output("predictions", values, dtype, labels.outputs)
    if labels.task is not Task.REGRESSION:
        graph.output("probabilities", outputs, np.float32, labels.outputs)


def _of_one_type(classes: list[Any]) -> NDArray[Any]:
    return np.array(classes, object if isinstance(classes[0], str) else None)
