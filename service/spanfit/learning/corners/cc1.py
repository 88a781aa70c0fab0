"""Kak's CC1 (section 4): a perceptron for each corner, trained against all the other corners."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from spanfit.learning.corners import packed
from spanfit.learning.corners.cc2 import build_cc2
from spanfit.learning.corners.network import CornerNetwork, corner_weights
from spanfit.learning.corners.samples import Samples
from spanfit.learning.problem import Matrix, Progress

STRETCH = 64  # samples that the perceptrons are tried on at once
WORK = 4 * 10**11  # multiplications, some ten seconds' worth, before CC2 takes over what is left
MAX_PASSES = 2000
SINGLE_PRECISION_BITS = 2000  # net inputs grow as the square of this, and must stay exact


@dataclass(frozen=True, slots=True)
class PerceptronReport:
    passes: int
    updates: int
    unfinished: int  # units that took CC2's weights because their perceptron had not converged


def build_cc1(
    samples: Samples,
    rng: np.random.Generator | None,
    progress: Progress,
    *,
    binary: bool,
    margin: int = 0,
) -> tuple[CornerNetwork, PerceptronReport]:
    """CC2's units and wiring, with learned weights. Without `rng` they start from zeros."""
    network = build_cc2(samples, binary=binary)
    units, width = len(network.corners), samples.width
    own = packed.distinct(np.vstack([samples.corners, network.corners]))[1][len(samples.corners) :]
    precision = np.float32 if width <= SINGLE_PRECISION_BITS else np.float64
    inputs = np.ones((len(samples.corners), width + 1), precision)
    inputs[:, :-1] = packed.unpack(samples.corners, width)
    weights = np.zeros((units, width + 1), precision)
    if rng:  # section 6: the range that CC2's weights take
        weights[:] = rng.integers(1 - width, 1, weights.shape, endpoint=True)

    learning = np.arange(units)
    passes, updates, work = 0, _leap(weights, own, inputs, margin), 0
    while len(learning) and passes < MAX_PASSES and work < WORK:
        moving, corrected = weights[learning], np.zeros(len(learning), bool)
        for changed in sweep(moving, own[learning], inputs, margin):
            corrected[changed] = True
            updates += len(changed)
        weights[learning] = moving
        passes, work = passes + 1, work + len(learning) * inputs.size
        learning = learning[corrected]
        progress(max(1 - len(learning) / units, work / WORK, passes / MAX_PASSES))

    learned = weights.astype(np.int32)
    learned[learning] = corner_weights(inputs[own[learning], :-1]) * (2 * margin + 1)
    learned[learning, -1] -= margin
    return replace(network, learned=learned), PerceptronReport(passes, updates, len(learning))


def _leap(weights: Matrix, own: NDArray[np.intp], inputs: Matrix, margin: int) -> int:
    """Makes at once the updates of the first passes, in which a unit fires for no sample.

    A random start is far below zero, and each such pass only adds the unit's own sample.
    """
    updates = 0
    for block in packed.blocks(len(weights), len(inputs)):
        gains, room = inputs[own[block]] @ inputs.T, -margin - weights[block] @ inputs.T
        passes = np.floor((room / gains).min(axis=1, keepdims=True)).clip(0)
        weights[block] += passes * inputs[own[block]]
        updates += int(passes.sum(dtype=np.float64))
    return updates


def sweep(
    weights: Matrix, own: NDArray[np.intp], inputs: Matrix, margin: int
) -> Iterator[NDArray[np.intp]]:
    """One pass of the perceptron rule, in place. Yields the units of each round of updates.

    Unit u must exceed `margin` on sample own[u], and be at most -margin on all the others. It
    meets the samples in order and carries on after each update, exactly as if it trained alone.
    """
    for start in range(0, len(inputs), STRETCH):
        stretch = inputs[start : start + STRETCH]
        positions = np.arange(len(stretch))
        units, last, net = np.arange(len(weights)), None, weights @ stretch.T
        while True:
            wrong = net > -margin
            home = own[units] - start
            here = np.flatnonzero((home >= 0) & (home < len(stretch)))
            wrong[here, home[here]] = net[here, home[here]] <= margin
            if last is not None:
                wrong &= positions > last[:, None]
            first = wrong.argmax(axis=1)
            erring = np.flatnonzero(wrong[np.arange(len(units)), first])
            if not len(erring):
                break
            units, last = units[erring], first[erring]
            signs = np.where(last == home[erring], np.float32(1), np.float32(-1))
            weights[units] = updated = weights[units] + signs[:, None] * stretch[last]
            yield units
            net = updated @ stretch.T
