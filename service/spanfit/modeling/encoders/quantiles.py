"""How `auto` encodes numbers: each once as a whole, and again as a soft thermometer code.

The thermometer is Kak's code made continuous: one ramp between each pair of neighbouring
quantiles. It lets the first layer cut a single feature as sharply as a tree does.
"""

import numpy as np

from spanfit.learning.auto.hyperparameters import Hyperparameters
from spanfit.learning.auto.plan import Plan
from spanfit.learning.problem import Matrix
from spanfit.modeling.encoders.dense import (
    LARGEST,
    DenseEncoder,
    Levels,
    Ramps,
    Scaling,
    gaps,
    moments,
)
from spanfit.modeling.features.inputs import Inputs

SAMPLE_ROWS = 2048
QUANTILES = (0.01, 0.16, 0.5, 0.84, 0.99)  # the inner three are a normal's mean and spread


def learn_encoder(inputs: Inputs, plan: Plan, rng: np.random.Generator) -> DenseEncoder:
    numbers, tuned = inputs.numbers, plan.tuned
    sample = numbers
    if len(numbers) > SAMPLE_ROWS:
        sample = numbers[rng.integers(len(numbers), size=SAMPLE_ROWS)]
    ordered = np.array(sample.T, order="C")
    ordered.sort()
    scaling, softness = _scaling(numbers, ordered, tuned)
    squashed = np.arcsinh(scaling.apply(ordered.T))
    whole, steps = _whole(squashed, softness, tuned), _thermometer(squashed, plan.bins, tuned)
    source, *rest = map(np.concatenate, zip(whole, steps, strict=True))
    ramps = Ramps(source.astype(np.intp), *(part.astype(np.float32)[:, None] for part in rest))
    levels = Levels.learn(inputs, tuned.short_list, max(2, tuned.common_share * len(inputs)))
    return DenseEncoder(scaling, ramps, gaps(numbers), levels)


def _scaling(numbers: Matrix, ordered: Matrix, tuned: Hyperparameters) -> tuple[Scaling, Matrix]:
    """A scaling that outliers cannot spoil, and the softness by which it also divides.

    asinh is a line near 0 and a logarithm beyond 1, so a soft number stays on the line.
    """
    lowest, highest = (
        np.nan_to_num(extreme.reduce(numbers)).clip(-LARGEST, LARGEST)
        for extreme in (np.fmin, np.fmax)
    )
    last = np.maximum((ordered == ordered).sum(axis=1) - 1, 0)
    ranks = np.rint(np.outer(QUANTILES, last)).astype(np.intp)
    quantiles = ordered[np.arange(len(ordered)), ranks]
    far_low, low, center, high, far_high = np.fmin(np.fmax(quantiles, lowest), highest)
    spread = (high - low) / 2
    for wider in (far_high - far_low, highest - lowest):  # for a number that is mostly one value
        spread = np.where(spread > 0, spread, wider / tuned.light_tail)
    reach = np.maximum(highest - center, center - lowest) / np.maximum(spread, 1 / LARGEST)
    softness = (tuned.light_tail / reach.clip(1, tuned.light_tail)) ** 2
    scaling, margin = Scaling.around(center, spread * softness), tuned.margin * (highest - lowest)
    return scaling._replace(
        lowest=np.maximum(scaling.lowest, lowest - margin),
        highest=np.minimum(scaling.highest, highest + margin),
    ), softness


def _whole(squashed: Matrix, softness: Matrix, tuned: Hyperparameters) -> Ramps:
    """One long ramp for each number, gentler if it is still wide after compression."""
    slope = tuned.whole_gain / np.maximum(1 / softness, moments(squashed.T.astype(np.float64))[1])
    ends = np.full(len(slope), tuned.whole_reach * tuned.whole_gain)
    return Ramps(np.arange(len(slope)), slope, np.zeros(len(slope)), -ends, ends)


def _thermometer(ordered: Matrix, bins: int, tuned: Hyperparameters) -> Ramps:
    """Ramps between quantiles of the distinct values, so that a common value takes only one."""
    first = ordered == ordered  # NaN sorts last, and is no value
    first[:, 1:] &= ordered[:, 1:] > ordered[:, :-1]
    values, counts = ordered[first], first.sum(axis=1)
    few = (counts <= tuned.few_values) & (len(counts) <= tuned.fully_binned)
    own = np.where(few, tuned.few_values, bins)[:, None]
    ranks = np.rint((counts[:, None] - 1) * np.minimum(np.arange(own.max(initial=1) + 1) / own, 1))
    ranks = ranks.astype(np.intp)
    useful = (counts > 2) & (own[:, 0] > 1)  # else its one ramp would repeat the whole number
    source, step = np.nonzero((ranks[:, 1:] > ranks[:, :-1]) & useful[:, None])
    start = (counts.cumsum() - counts)[source]
    foot, top = ranks[source, step], ranks[source, step + 1]
    low, high = values[start + foot].astype(np.float64), values[start + top]
    slope = tuned.ramp_gain / np.maximum(high - low, 1e-6)
    floor = np.where(foot == 0, -tuned.overrun, 0) * tuned.ramp_gain
    ceiling = np.where(top == counts[source] - 1, 1 + tuned.overrun, 1) * tuned.ramp_gain
    return Ramps(source, slope, -low * slope, floor, ceiling)
