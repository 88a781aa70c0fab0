"""What a caller may ask of a prediction, in the same words whatever the protocol."""

from typing import Any

from marshmallow import Schema, validate

from spanfit.modeling.artifact.predictor import PredictionOptions
from spanfit.schema_fields import real


class ThresholdSchema(Schema):
    threshold = real(
        "The probability from which the second of two classes is chosen.", validate.Range(0, 1)
    )


class OutputsSchema(ThresholdSchema):
    """For the protocols that can answer with more than one output."""


def take_options(query: dict[str, Any]) -> PredictionOptions:
    """Removes them from a validated query."""
    given = [name for name in PredictionOptions._fields if name in query]
    return PredictionOptions(**{name: query.pop(name) for name in given})
