"""The size of errors, and the length of each tail, from rows that the network has not learnt."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from spanfit.learning.problem import Index, Matrix
from spanfit.modeling.ranges.fitting import TAILS, mean_size, upper_quantiles
from spanfit.modeling.ranges.model import (
    LEVELS,
    MEDIAN,
    Activations,
    Ranges,
    TargetRange,
    stretched,
)

PRIOR_ROWS = 25.0  # beyond a level, for its own stretch to count half
LONGEST_STRETCH = 3.0


class UnlearntErrors(NamedTuple):
    """Of one target."""

    truth: Matrix
    weights: Matrix
    predictions: Matrix
    scales: Matrix
    shapes: Matrix  # rows x LEVELS

    @classmethod
    def of(
        cls, target: TargetRange, at: int, rows: Activations, truth: Matrix, weights: Matrix
    ) -> Self:
        plain = target._replace(size=np.ones(()), stretches=np.ones(len(LEVELS)))
        (edges, shapes), predictions = plain.lookup(LEVELS.tolist()), rows.predictions[:, at]
        scales = target.scales(rows).astype(float)
        shapes = shapes[edges.searchsorted(predictions)]
        return cls(truth[:, at], weights, predictions, scales, shapes)

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        return cls._make(map(np.concatenate, zip(*parts, strict=True)))

    def take(self, rows: slice | Index) -> Self:
        return type(self)(*(field[rows] for field in self))

    def calibrate(self, *, ordered: bool) -> tuple[float, Matrix]:
        """The size, and for each level the conformal stretch, as far as the rows bear it out."""
        errors = (self.truth - self.predictions) / self.scales
        size = mean_size(errors, self.weights, self.predictions)
        if ordered:  # a stretch of time errs to one side, which says nothing of the next
            return size, np.ones(len(LEVELS))
        medians, sides = self.shapes[:, MEDIAN], np.where(LEVELS < 0.5, -1, 1)[:, None]
        reaches = np.maximum(np.abs(self.shapes.T - medians), 1e-9)
        needed = sides * (errors / size - medians) / reaches
        own = upper_quantiles(needed, self.weights, 1 - TAILS)
        evidence = TAILS * self.weights.sum() ** 2 / (self.weights @ self.weights)
        trust = evidence / (evidence + PRIOR_ROWS)
        return size, own.clip(1 / LONGEST_STRETCH, LONGEST_STRETCH) ** trust

    def crossed_quantiles(self, *, ordered: bool) -> Matrix:
        """Rows x LEVELS. Each half is calibrated on the other, so that coverage can be wrong."""
        middle, found = len(self.truth) // 2, []
        halves = [self.take(slice(middle)), self.take(slice(middle, None))]
        for own, other in zip(halves, halves[::-1], strict=True):
            size, stretches = other.calibrate(ordered=ordered)
            offsets = size * own.scales[:, None] * stretched(own.shapes, stretches)
            found.append(own.predictions[:, None] + offsets)
        return np.concatenate(found)


def calibrated(ranges: Ranges, errors: Sequence[UnlearntErrors], *, ordered: bool) -> Ranges:
    """The errors may be another network's: each one's scales are about 1 on its training rows."""
    targets = []
    for target, own in zip(ranges.targets, errors, strict=True):
        size, stretches = own.calibrate(ordered=ordered)
        lowest = target.lowest if target.lowest <= own.truth.min() else -np.inf
        highest = target.highest if target.highest >= own.truth.max() else np.inf
        targets.append(
            target._replace(
                size=np.array(size),
                stretches=stretches,
                lowest=np.array(lowest),
                highest=np.array(highest),
            )
        )
    return Ranges(tuple(targets), ranges.novelty)
