import numpy as np
import pytest

from spanfit.learning.corners import packed, voting
from spanfit.learning.corners.voting import VoteCounter

OUTPUTS = {
    "two classes": lambda rng, units: np.eye(2)[rng.integers(0, 2, units)],
    "nine classes": lambda rng, units: np.eye(9)[rng.integers(0, 9, units)],
    "a vector": lambda rng, units: rng.integers(0, 2, (units, 8)),
    "a number": lambda rng, units: rng.normal(size=(units, 1)),
    "a constant": lambda rng, units: np.full((units, 1), 0.3),
}


@pytest.mark.parametrize("kind", OUTPUTS)
@pytest.mark.parametrize("units", [1, 16, 1003])
@pytest.mark.parametrize("width", [12, 300])
@pytest.mark.parametrize("many_votes", [0, voting.MANY_VOTES])
def test_a_poll_sums_the_votes_within_the_radius_or_else_the_nearest(
    kind, units, width, many_votes, monkeypatch
):
    monkeypatch.setattr(voting, "MANY_VOTES", many_votes)
    rng = np.random.default_rng(0)
    corners, rows = rng.integers(0, 2, (units, width)), rng.integers(0, 2, (6, width))
    samples = 1 + (rng.random((units, 1)) < 0.05)
    votes = np.hstack([OUTPUTS[kind](rng, units) * samples, samples]).astype(np.float32)
    counter = VoteCounter(packed.pack(corners), votes, width)
    distances = (rows[:, None] != corners).sum(axis=2)
    nearest = distances.min(axis=1)
    for radius in (0, int(np.median(nearest)), width // 2, width):
        totals, matched = counter.count(counter.distances(packed.pack(rows)), radius)
        expected = (distances <= np.maximum(nearest, radius)[:, None]) @ votes.astype(float)
        np.testing.assert_allclose(totals, expected, rtol=1e-5, atol=1e-4)
        np.testing.assert_array_equal(matched, nearest <= radius)


def test_units_with_the_same_fingerprint_and_other_votes_are_counted_apart():
    votes = np.zeros((8, 8), np.float32)
    votes[:4, 0], votes[4:, 6], votes[:, -1] = 2, 1, 1  # 2 sqrt(2) = sqrt(8)
    corners = packed.pack(np.eye(8))
    counter = VoteCounter(corners, votes, 8)
    np.testing.assert_array_equal(counter.count(counter.distances(corners), 0)[0], votes)
