"""What a caller may ask of a prediction, in the same words whatever the protocol."""

import re
from typing import Any

from marshmallow import ValidationError, fields

from spanfit.api.resources.monitoring import ThresholdSchema
from spanfit.modeling.artifact.predictor import PredictionOptions

_COUNT = re.compile("^(all|[1-9][0-9]{0,4})$")


class _CountField(fields.String):
    def _deserialize(self, value: Any, *_: Any, **__: Any) -> Any:
        if not _COUNT.fullmatch(str(value)):
            raise ValidationError("Must be `all`, or a whole number of reasons from 1 to 99999.")
        return value if value == "all" else int(value)


class OutputsSchema(ThresholdSchema):
    """For the protocols that can answer with more than one output."""

    explain = _CountField(
        metadata={
            "description": "How many reasons to give for each row, or `all`.",
            "pattern": _COUNT.pattern,
        }
    )


def take_options(query: dict[str, Any]) -> PredictionOptions:
    """Removes them from a validated query."""
    given = [name for name in PredictionOptions._fields if name in query]
    return PredictionOptions(**{name: query.pop(name) for name in given})
