import numpy as np
import pytest

from spanfit.learning.solvers.error_scale import solve_error_scale

RNG = np.random.default_rng(0)
COLUMNS = RNG.normal(size=(3000, 200)).astype(np.float32)
ERRORS = np.exp(0.8 * COLUMNS[:, [150]]) * RNG.normal(size=(3000, 1))


def test_it_finds_the_one_column_that_sets_the_size_of_errors():
    blocks = [COLUMNS[:, :120], COLUMNS[:, 120:]]
    weights = np.vstack(solve_error_scale(blocks, ERRORS, np.ones(3000))[0])
    assert weights[150, 0] == pytest.approx(0.8, abs=0.06)
    assert np.abs(np.delete(weights, 150)).max() < 0.05


def test_twin_columns_with_a_wild_value_are_solved():
    wild = COLUMNS[:, 148:152].copy()
    wild[1, :2] = 1e9
    weights, _ = solve_error_scale([wild, wild], ERRORS, np.ones(3000))
    assert sum(weights)[2, 0] == pytest.approx(0.8, abs=0.06)
