"""How often the truth lies within a version's ranges."""

import numpy as np

from spanfit.learning.problem import Matrix
from spanfit.modeling.artifact.summary import Coverage

NOMINAL = (0.8, 0.95)
COVERED_LEVELS = (0.1, 0.9, 0.025, 0.975)  # the ends of each of those ranges


def coverage(quantiles: Matrix, truth: Matrix, weights: Matrix | None) -> list[Coverage]:
    """From the quantiles at `COVERED_LEVELS`. Several targets are averaged."""
    quantiles = quantiles.reshape(*truth.shape, -1)
    lows, highs = quantiles[..., ::2], quantiles[..., 1::2]
    inside = (lows <= truth[..., None]) & (truth[..., None] <= highs)
    observed, widths = (
        np.average(each.mean(axis=1), 0, weights).tolist() for each in (inside, highs - lows)
    )
    return [
        Coverage(nominal, round(share, 4), float(f"{width:.4g}"))
        for nominal, share, width in zip(NOMINAL, observed, widths, strict=True)
    ]
