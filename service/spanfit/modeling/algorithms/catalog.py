"""The table of algorithms, and the classes that their stored states name."""

from typing import Any

from spanfit.learning.corners.network import CornerNetwork
from spanfit.learning.networks.base import Network
from spanfit.learning.networks.cascade import CascadeNetwork
from spanfit.learning.networks.layered import LayeredNetwork
from spanfit.modeling.algorithms.auto import AUTO
from spanfit.modeling.algorithms.base import Algorithm
from spanfit.modeling.algorithms.corners import CC1, CC2, CC4
from spanfit.modeling.algorithms.monitored import BACKPROP, CASCADE, QUICKPROP
from spanfit.modeling.encoders.base import Encoder
from spanfit.modeling.encoders.bits import BitEncoder
from spanfit.modeling.encoders.dense import DenseEncoder
from spanfit.modeling.encoders.wide import WideEncoder

ALGORITHMS: dict[str, Algorithm[Any]] = {
    "auto": AUTO,
    "backprop": BACKPROP,
    "quickprop": QUICKPROP,
    "cascade": CASCADE,
    "cc1": CC1,
    "cc2": CC2,
    "cc4": CC4,
}

ENCODERS: dict[str, type[Encoder]] = {
    "dense": DenseEncoder,
    "wide": WideEncoder,
    "bits": BitEncoder,
}
NETWORKS: dict[str, type[Network]] = {
    "layered": LayeredNetwork,
    "cascade": CascadeNetwork,
    "corners": CornerNetwork,
}
