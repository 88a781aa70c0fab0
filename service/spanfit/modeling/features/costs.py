"""What each kind of mistake between two classes costs, and the threshold that costs least."""

from typing import Annotated

import numpy as np
from marshmallow import validate
from msgspec import Struct

from spanfit.learning.problem import Mask, Matrix
from spanfit.schema_fields import real

_PRICE = validate.Range(1e-12, 1e12)
SHIFTS = np.linspace(-10, 10, 401)  # of the log-odds, from the break-even point
USUAL_SHIFT = 0.3  # how far off a network's log-odds tend to be
EVIDENCE = 0.5  # the log-likelihood that it is worth to save one mistake of each kind


class Costs(Struct, frozen=True):
    """Of each kind of mistake. Only their ratio moves the threshold."""

    false_positive: Annotated[float, real("Of taking a row for the positive class.", _PRICE)]
    false_negative: Annotated[float, real("Of missing a row of the positive class.", _PRICE)]

    @property
    def break_even(self) -> float:
        """The cheapest threshold, if probabilities are exact."""
        return self.false_positive / (self.false_positive + self.false_negative)

    def for_second_class(self, positive: int | None) -> "Costs":
        """A threshold is about the second class, even where the positive one is the first."""
        return self if positive else Costs(self.false_negative, self.false_positive)

    def of(self, chosen: Mask, positive: Mask) -> Matrix:
        prices = np.where(positive, self.false_negative, self.false_positive)
        return np.where(chosen == positive, 0.0, prices)

    def cheapest_threshold(self, probabilities: Matrix, positive: Mask, weights: Matrix) -> float:
        """The break-even point, moved as far as these unlearnt rows show it to be wrong.

        The threshold that is cheapest on a few hundred rows is mostly chance. So this is the mean
        of all thresholds, each weighed by its saving and by its nearness to the break-even point.
        """
        even, order = np.log(self.false_positive / self.false_negative), probabilities.argsort()
        saved = np.append(0, (weights * (self.break_even - positive))[order].cumsum())
        refused = probabilities[order].searchsorted(1 / (1 + np.exp(-even - SHIFTS)))
        merits = EVIDENCE * saved[refused] - np.abs(SHIFTS) / USUAL_SHIFT
        shift = np.average(SHIFTS, weights=np.exp(merits - merits.max()))
        return float(1 / (1 + np.exp(-even - shift)))
