"""What a caller may ask of a prediction, in the same words whatever the protocol."""

from typing import Any

from spanfit.api.resources.monitoring import ThresholdSchema
from spanfit.modeling.artifact.predictor import PredictionOptions


class OutputsSchema(ThresholdSchema):
    """For the protocols that can answer with more than one output."""


def take_options(query: dict[str, Any]) -> PredictionOptions:
    """Removes them from a validated query."""
    given = [name for name in PredictionOptions._fields if name in query]
    return PredictionOptions(**{name: query.pop(name) for name in given})
