"""quantile = prediction + scale(row) * offset(prediction, level), within the target's bounds.

The scale is positive and offsets rise with the level, so quantiles never cross.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import inf
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from spanfit.learning.networks.base import SolvableNetwork
from spanfit.learning.problem import Matrix
from spanfit.modeling.features.inputs import Inputs
from spanfit.modeling.features.labels import Labels
from spanfit.modeling.ranges.novelty import Novelty

PREFIX = "ranges."
# Offsets are stored at these levels, and interpolated between them.
LEVELS = np.array([0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95, 0.975, 0.99])
MEDIAN = len(LEVELS) // 2
STEPS = 16  # into which the way from one centre to the next is cut
VARIANCE = np.pi / 2  # of a normal error whose mean size is 1

Levels = tuple[float, ...]


class Activations(NamedTuple):
    """Rows on their way through a network."""

    inputs: Inputs
    encoded: Matrix
    hidden: Matrix
    predictions: Matrix  # rows x targets, in the user's units

    @classmethod
    def of(cls, inputs: Inputs, encoded: Matrix, network: SolvableNetwork, labels: Labels) -> Self:
        hidden = network.features(encoded)
        return cls(inputs, encoded, hidden, labels.in_units(network.output.apply(hidden)))


class TargetRange(NamedTuple):
    """All are arrays, even the single numbers. Calibration sets only the last four."""

    # The logarithm of a row's scale is linear, and is held within what it was in training.
    input_weights: Matrix
    hidden_weights: Matrix
    bias: Matrix
    least_log: Matrix
    most_log: Matrix
    centres: Matrix  # of groups of rows with like predictions
    shapes: Matrix  # centres x LEVELS: quantiles of error / scale, whose mean size is 1
    size: Matrix  # of the error at a scale of 1, in the user's units
    stretches: Matrix  # of each level's distance from the median
    lowest: Matrix  # the ends of the target's scale, if it has any
    highest: Matrix

    def scales(self, rows: Activations) -> Matrix:
        logs: Matrix = rows.encoded.dot(self.input_weights)
        logs += rows.hidden.dot(self.hidden_weights)
        logs += self.bias
        return np.exp(np.minimum(np.maximum(logs, self.least_log), self.most_log))

    def within(self, lowest: float, highest: float) -> tuple[float, float]:
        return float(np.fmax(self.lowest, lowest)), float(np.fmin(self.highest, highest))

    def lookup(self, levels: Sequence[float]) -> tuple[Matrix, Matrix]:
        """Edges between predictions, and the offsets at these levels before each and after all."""
        shapes = stretched(self.shapes, self.stretches)
        by_level = np.array([np.interp(_logit(levels), _logit(LEVELS), row) for row in shapes])
        places = np.arange(len(self.centres))
        steps = np.arange(places[-1] * STEPS + 1) / STEPS
        below, share = steps.astype(int), steps[:, None] % 1
        above = np.minimum(below + 1, places[-1])
        offsets = self.size * ((1 - share) * by_level[below] + share * by_level[above])
        return np.interp(steps[1:] - 0.5 / STEPS, places, self.centres), offsets


@dataclass(frozen=True)
class Ranges:
    targets: tuple[TargetRange, ...]
    novelty: Novelty

    def widened(self, width: int) -> Self:
        """For an encoder that has gained inputs at its end."""
        new = width - len(self.targets[0].input_weights)
        targets = (
            t._replace(input_weights=np.pad(t.input_weights, (0, new))) for t in self.targets
        )
        return replace(self, targets=tuple(targets))

    def tensors(self) -> dict[str, NDArray[Any]]:
        by_field = zip(TargetRange._fields, zip(*self.targets, strict=True), strict=True)
        own = {name: np.stack(arrays) for name, arrays in by_field} | self.novelty._asdict()
        return {PREFIX + name: tensor for name, tensor in own.items()}

    @classmethod
    def take_from(cls, tensors: dict[str, NDArray[Any]]) -> Self | None:
        """Removes its own from a version's tensors."""
        own = {n.removeprefix(PREFIX): tensors.pop(n) for n in [*tensors] if n.startswith(PREFIX)}
        if not own:
            return None
        by_target = zip(*(own[name] for name in TargetRange._fields), strict=True)
        targets = tuple(TargetRange._make(map(np.asarray, arrays)) for arrays in by_target)
        return cls(targets, Novelty._make(own[name] for name in Novelty._fields))


class QuantileFunction:
    """A version's ranges, made ready for some levels."""

    def __init__(self, ranges: Ranges, labels: Labels, levels: Levels) -> None:
        self._novelty, self._log_link = ranges.novelty, labels.log_link
        self._targets = [
            (target, *target.lookup(levels), *target.within(*bounds))
            for target, *bounds in zip(ranges.targets, *labels.bounds, strict=True)
        ]

    def __call__(self, rows: Activations) -> Matrix:
        """Rows x levels; for several targets, rows x targets x levels."""
        variances, found = self._novelty.variances(rows.inputs), []
        for at, (target, edges, offsets, lowest, highest) in enumerate(self._targets):
            predictions, scales = rows.predictions[:, at], target.scales(rows)
            if variances is not None:
                unit = predictions if self._log_link else 1
                scales = np.hypot(scales, np.sqrt(variances[:, at] / VARIANCE) * unit / target.size)
            values = offsets.take(edges.searchsorted(predictions), axis=0)
            values *= scales[:, None]
            values += predictions[:, None]
            if lowest > -inf:
                values = np.maximum(values, lowest)
            found.append(np.minimum(values, highest) if highest < inf else values)
        return found[0] if len(found) == 1 else np.stack(found, axis=1)


def stretched(shapes: Matrix, stretches: Matrix) -> Matrix:
    medians = shapes[:, [MEDIAN]]
    return np.sort(medians + (shapes - medians) * stretches)


def _logit(levels: Any) -> Matrix:
    odds: Matrix = np.log(np.divide(levels, np.subtract(1, levels)))
    return odds
