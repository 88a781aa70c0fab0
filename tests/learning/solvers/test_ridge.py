import numpy as np
import pytest
from sklearn.linear_model import Ridge

from spanfit.learning.problem import TrainingError
from spanfit.learning.solvers.ridge import choose_ridge, left_out_fit, ridge_solver, with_bias


@pytest.mark.parametrize(("rows", "columns"), [(40, 6), (6, 40)])
def test_tall_and_wide_systems_agree_with_scikit_learn(rows, columns):
    rng = np.random.default_rng(0)
    design, goals = rng.normal(size=(rows, columns)), rng.normal(size=(rows, 2))
    expected = Ridge(0.3, fit_intercept=False).fit(design, goals).coef_.T
    np.testing.assert_allclose(ridge_solver(design, 0.3)(goals), expected)


def test_left_out_outputs_are_those_of_refitting_without_each_row():
    rng = np.random.default_rng(0)
    design = with_bias(rng.normal(size=(15, 4)))
    goals = design[:, :2] + rng.normal(size=(15, 2))
    _, left_out = left_out_fit(design, goals, 0.3)
    for row in range(15):
        others = np.arange(15) != row
        refitted = ridge_solver(design[others], 0.3)(goals[others])
        np.testing.assert_allclose(left_out[row], design[row] @ refitted)


def test_noise_is_given_more_ridge_than_a_clean_signal():
    rng = np.random.default_rng(0)
    design = rng.normal(size=(60, 20))
    clean, noise = design @ rng.normal(size=(20, 1)), rng.normal(size=(60, 1))
    centred = (design - design.mean(axis=0)).T
    assert choose_ridge(centred, clean.T)[0] < 0.1 < 10 < choose_ridge(centred, noise.T)[0]


def test_a_singular_system_is_a_training_error():
    with pytest.raises(TrainingError, match="cannot be solved"):
        ridge_solver(np.zeros((5, 2)), 0)
