"""What a row's range gains where the row is unlike any that the network learnt.

No past error tells of a gap in a column that had none, a new category, or a number far out. So
each adds as much variance as that column is worth to the prediction.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from spanfit.learning.problem import Mask, Matrix
from spanfit.modeling.features.inputs import Inputs, Text

FAMILIAR_SHARE = 0.02  # of rows with a gap, from which past errors do tell
MARGIN = 0.25  # of a column's range, beyond either end
FARTHEST = 4.0  # margins
PROBED_ROWS = 384  # in all
FEWEST_PROBES, MOST_PROBES = 4, 32  # for each column
MOST_GROUPS = 96  # more columns than this are probed several at a time
LARGEST = 1e300


class Novelty(NamedTuple):
    floors: Matrix  # 1 x numbers, with the margin
    ceilings: Matrix
    worth: Matrix  # numbers, then categories x targets: the squared change if one is blanked
    unusual_gaps: Mask  # of the same columns

    @classmethod
    def learn(cls, inputs: Inputs, predict: Callable[[Inputs], Matrix], *, relative: bool) -> Self:
        """With `relative`, changes are shares of the prediction."""
        columns = inputs.numbers.shape[1] + inputs.codes.shape[1]
        groups = min(columns, MOST_GROUPS)
        count = min(max(PROBED_ROWS // max(groups, 1), FEWEST_PROBES), MOST_PROBES, len(inputs))
        group = np.arange(columns) % max(groups, 1)
        blank = np.arange(-1, groups).repeat(count)[:, None] == group
        rows = np.tile(np.arange(count) * len(inputs) // count, groups + 1)
        probed = predict(_blanked(inputs.take(rows), blank)).reshape(groups + 1, count, -1)
        worth = np.square(probed[1:] - probed[0]).mean(axis=1) / np.bincount(group)[:, None]
        if relative:
            worth /= np.square(probed[0]).mean(axis=0) + 1 / LARGEST
        unusual = _gap_shares(inputs) < FAMILIAR_SHARE
        return cls(*_reach(inputs.numbers), worth[group], unusual)

    def knowing(self, inputs: Inputs) -> Self:
        """After the network has learnt these rows too."""
        lowest, highest = _reach(inputs.numbers)
        return self._replace(
            floors=np.fmin(self.floors, lowest), ceilings=np.fmax(self.ceilings, highest)
        )

    def variances(self, inputs: Inputs) -> Matrix | None:
        """Rows x targets, or None if every row is of the usual kind."""
        numbers, codes = inputs.numbers, inputs.codes
        inside = np.fmin(np.fmax(numbers, self.floors), self.ceilings)
        if inside.tobytes() == numbers.tobytes() and np.count_nonzero(codes) == codes.size:
            return None
        margins = (self.ceilings - self.floors) * (MARGIN / (1 + 2 * MARGIN)) + 1 / LARGEST
        beyond = np.minimum(np.abs(numbers - inside), FARTHEST * margins) / margins
        doubts = np.concatenate([np.isnan(numbers), codes == 0], axis=1) * self.unusual_gaps * 1.0
        doubts[:, : numbers.shape[1]] += np.fmax(beyond, 0) ** 2
        variances: Matrix = doubts @ self.worth
        return variances


def _reach(numbers: Matrix) -> tuple[Matrix, Matrix]:
    """NaN for a column that is always missing."""
    lowest, highest = (
        extreme.reduce(numbers, keepdims=True).clip(-LARGEST, LARGEST)
        for extreme in (np.fmin, np.fmax)
    )
    margin = MARGIN * (highest - lowest)
    return lowest - margin, highest + margin


def _gap_shares(inputs: Inputs) -> Matrix:
    """A level that occurs once counts too, since it was new to the folds that scored its row."""
    once = (np.count_nonzero(np.bincount(codes)[1:] == 1) for codes in inputs.codes.T)
    unknown = (inputs.codes == 0).sum(axis=0) + np.fromiter(once, int)
    gaps: Matrix = np.concatenate([np.isnan(inputs.numbers).sum(axis=0), unknown])
    return gaps / len(inputs)


def _blanked(inputs: Inputs, blank: Mask) -> Inputs:
    numbers, codes = np.split(blank, [inputs.numbers.shape[1]], axis=1)
    texts = [
        Text(text.strings, np.where(codes[:, at], np.int32(-1), text.rows))
        for at, text in enumerate(inputs.texts)
    ]
    return replace(
        inputs,
        numbers=np.where(numbers, np.nan, inputs.numbers),
        codes=inputs.codes * ~codes,
        texts=texts,
    )
