"""What a caller may ask of a prediction, in the same words whatever the protocol."""

import re
from typing import Any

from marshmallow import ValidationError, fields

from spanfit import limits
from spanfit.api.http.schemas import count_field
from spanfit.api.resources.monitoring import ThresholdSchema
from spanfit.modeling.artifact.predictor import PredictionOptions
from spanfit.modeling.ranges.model import LEVELS

MOST_LEVELS = 100
_COUNT = re.compile("^(all|[1-9][0-9]{0,4})$")


class _LevelsField(fields.String):
    """In a JSON body it may also be a number, or a list of them."""

    def _deserialize(self, value: Any, *_: Any, **__: Any) -> Any:
        given = value if isinstance(value, list) else str(value).split(",")
        try:
            levels = tuple(float(str(level)) for level in given)
        except ValueError:
            levels = ()
        if not levels or not all(LEVELS[0] <= level <= LEVELS[-1] for level in levels):
            raise ValidationError(
                f"Must be levels from {LEVELS[0]} to {LEVELS[-1]}, as in 0.1,0.9."
            )
        if len(set(levels)) < len(levels) or len(levels) > MOST_LEVELS:
            raise ValidationError(f"Must be at most {MOST_LEVELS} levels, none of them twice.")
        return levels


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
    quantiles = _LevelsField(
        metadata={"description": "For a regression: levels from 0.01 to 0.99, as in `0.1,0.9`."}
    )
    top = count_field(
        "Only so many rows: those with the highest value, or probability of the positive class.",
        limits.PREDICTION_ROWS,
    )


def take_options(query: dict[str, Any]) -> PredictionOptions:
    """Removes them from a validated query."""
    given = [name for name in PredictionOptions._fields if name in query]
    return PredictionOptions(**{name: query.pop(name) for name in given})
