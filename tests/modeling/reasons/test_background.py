import numpy as np
import pytest

from spanfit.modeling.features.inputs import Inputs, Kind, Role
from spanfit.modeling.reasons.background import Background


def background_of(numbers):
    roles = [Role(f"x{at}", Kind.NUMBER, False) for at in range(numbers.shape[1])]
    return Background.of(Inputs(numbers, np.empty((len(numbers), 0), np.int32), [], (), roles))


@pytest.mark.parametrize("rows", [12, 100, 1024])
def test_no_row_is_mostly_one_persons(rows):
    numbers = np.random.default_rng(0).normal(size=(rows, 12))
    made = background_of(numbers).numbers
    assert (made[:, None] == numbers).sum(axis=2).max() <= 6


def test_columns_keep_their_spread_their_gaps_and_how_they_go_together():
    a, noise, other = np.random.default_rng(0).normal(size=(3, 1024))
    numbers = np.column_stack([a, 0.1 * noise - a, np.where(other > 0.67, np.nan, other)])
    made = background_of(numbers).numbers
    assert np.nanmean(made, axis=0) == pytest.approx(np.nanmean(numbers, axis=0), abs=0.02)
    assert np.nanstd(made, axis=0) == pytest.approx(np.nanstd(numbers, axis=0), rel=0.03)
    assert np.isnan(made).mean() == pytest.approx(np.isnan(numbers).mean(), abs=0.005)
    assert np.corrcoef(made[:, :2].T)[0, 1] < -0.9
