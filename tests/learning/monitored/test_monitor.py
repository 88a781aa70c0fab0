import numpy as np
import pytest

from spanfit.learning.monitored.monitor import goals_of, solve_paper, solve_relaxed
from spanfit.learning.problem import Targets, Task
from spanfit.learning.solvers.ridge import with_bias


def test_goals_are_plus_and_minus_rho():
    classes = Targets(Task.CLASSIFICATION, np.array([2, 0]), 3)
    labels = Targets(Task.MULTILABEL, np.array([[1.0, 0.0]]), 2)
    assert goals_of(classes.desired(), 4).tolist() == [[-4, -4, 4], [4, -4, -4]]
    assert goals_of(labels.desired(), 4).tolist() == [[4, -4]]


def test_goals_within_the_span_are_met_even_with_dependent_columns():
    rng = np.random.default_rng(0)
    design = np.repeat(rng.normal(size=(30, 4)), 2, axis=1)
    goals = design @ rng.normal(size=(8, 2))
    np.testing.assert_allclose(design @ solve_paper(design, goals), goals, atol=1e-6)


@pytest.mark.parametrize(
    ("difference", "size", "precision"),
    [
        (1, 1, np.float32),
        (1e-3, 1, np.float64),
        (1e-3, 1e3, np.float64),
        (0, 1, np.float64),
        (1, 1e25, np.float64),
    ],
)
@pytest.mark.parametrize("wide", [False, True])
@pytest.mark.filterwarnings("ignore:overflow")
def test_single_precision_gives_way_where_it_plainly_fails(difference, size, precision, wide):
    """The last column differs from the first by little, or its squares overflow."""
    rng = np.random.default_rng(0)
    design = rng.normal(size=(40, 5))
    design[:, -1] = size * (design[:, 0] + difference * design[:, -1])
    design = (design.T if wide else design).astype(np.float32)
    goals = design @ rng.normal(size=(design.shape[1], 2)).astype(np.float32)
    weights = solve_paper(design, goals)
    assert weights.dtype == precision
    np.testing.assert_allclose(design @ weights, goals, atol=1e-5 * np.abs(goals).max())


def test_relaxed_separates_what_least_squares_does_not():
    """Points far beyond their goal drag the least-squares plane across the near ones."""
    points = np.array([-2, -1.5, -1, -0.5, 0.5, 1, 8, 9, 10, 11])[:, None]
    design, goals = with_bias(points), 5 * np.sign(points)
    assert (design @ solve_paper(design, goals) / goals).min() < 0
    assert (design @ solve_relaxed(design, goals, 0.1) / goals).min() > 0.1


def test_relaxed_gives_the_papers_answer_where_no_plane_separates():
    rng = np.random.default_rng(0)
    design, goals = with_bias(rng.normal(size=(80, 3))), rng.choice([-5.0, 5.0], (80, 2))
    np.testing.assert_array_equal(solve_relaxed(design, goals, 0.1), solve_paper(design, goals))
