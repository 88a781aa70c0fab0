"""CC4: CC2's units widened to fire within a Hamming radius, and voting. It generalises."""

import numpy as np
from numpy.typing import NDArray

from spanfit.learning.corners import packed
from spanfit.learning.corners.network import CornerNetwork
from spanfit.learning.corners.samples import Samples
from spanfit.learning.corners.voting import VoteCounter, shares
from spanfit.learning.problem import Matrix, Targets, Task
from spanfit.learning.solvers.ridge import with_bias

TRIAL_ROWS = 1000
PILOT_ROWS = 25
NEIGHBOURHOODS = (1, 2, 4, 6, 10, 16, 25, 40, 64, 100, 160)  # sizes that the trial radii aim at


def build_cc4(samples: Samples, radius: int) -> CornerNetwork:
    radius = min(radius, samples.width)
    corners, votes = samples.corners, samples.votes
    return CornerNetwork(samples.width, "vote", corners, votes, _prior(samples), radius)


def trial_rows(samples: Samples, rng: np.random.Generator) -> NDArray[np.intp]:
    """Rows to leave out in turn. Where twins are the exception, they would flatter radius 0."""
    rows = rng.permutation(len(samples.corner_of))
    if samples.repeated_share() < 0.5:
        rows = rows[samples.votes[samples.corner_of[rows], -1] == 1]
    return rows[:TRIAL_ROWS]


def choose_radius(samples: Samples, targets: Targets, rows: NDArray[np.intp]) -> tuple[float, int]:
    """The least squared error on `rows`, each left out in turn, and the radius that gives it."""
    if len(samples.corners) == 1:
        return np.inf, 0
    own = samples.corner_of[rows]
    truths = with_bias(targets.take(rows).desired())  # each row's own votes
    corners, prior = samples.corners, _prior(samples)
    counter = VoteCounter(corners, samples.votes, samples.width)
    positions = counter.positions(own)
    radii = _trial_radii(samples, own[:PILOT_ROWS])
    errors = np.zeros(len(radii))
    for block in packed.blocks(len(rows), len(corners)):
        distances = counter.distances(corners[own[block]])
        alone = samples.votes[own[block], -1] == 1
        distances[alone, positions[block][alone]] = np.iinfo(distances.dtype).max
        itself = truths[block] * ~alone[:, None]
        for trial, radius in enumerate(radii):
            totals = counter.count(distances, radius)[0] - itself
            errors[trial] += np.square(shares(totals, prior) - truths[block, :-1]).sum()
    return float(errors.min()), radii[errors.argmin()]


def _prior(samples: Samples) -> Matrix:
    """A lone neighbour's class is not certain, but its number is the best guess there is."""
    return samples.prior() * (samples.task is not Task.REGRESSION)


def _trial_radii(samples: Samples, pilots: NDArray[np.intp]) -> list[int]:
    corners = samples.corners
    ranks = np.minimum(NEIGHBOURHOODS, len(corners) - 1)
    reaches = [
        np.sort(packed.hamming(corners[[p]], corners)[0], kind="stable")[ranks] for p in pilots
    ]
    return sorted({0, *np.median(reaches, axis=0).astype(int).tolist()})
