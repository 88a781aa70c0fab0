import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression, PoissonRegressor, Ridge

from spanfit.learning.networks.layers import softmax
from spanfit.learning.problem import Loss, Targets, Task
from spanfit.learning.solvers.output_layer import OutputProblem, solve_output


def design_of(features):
    return np.vstack([features.T, np.ones(len(features))])


def probabilities(features, weights):
    return softmax(features @ weights[:-1] + weights[-1])


def classes(rng, rows, count):
    """Features, labels drawn from a softmax of them, and that softmax."""
    features = rng.normal(size=(rows, 8))
    chances = softmax(features @ rng.normal(size=(8, count)))
    labels = (chances.cumsum(axis=1) > rng.random((rows, 1))).argmax(axis=1)
    return features, labels, chances


def test_numbers_are_solved_as_ridge_regression_in_one_step():
    rng = np.random.default_rng(0)
    features, values = rng.normal(size=(200, 6)), rng.normal(size=(200, 2))
    problem = OutputProblem(design_of(features), values.T, Loss.SQUARED)
    layer = problem.solve(np.zeros((2, 7)), ridge=30.0, steps=1)
    assert layer[:, :-1] == pytest.approx(Ridge(30.0).fit(features, values).coef_, abs=1e-4)


@pytest.mark.parametrize("count", [2, 3, 26])
def test_classes_are_solved_as_logistic_regression(count):
    features, labels, _ = classes(np.random.default_rng(0), 2000, count)
    problem = OutputProblem(design_of(features), np.eye(count)[labels].T, Loss.SOFTMAX)
    outputs = problem.outputs(problem.solve(np.zeros((count, 9)), ridge=1.0, steps=20))
    peer = LogisticRegression(C=2 if count == 2 else 1, max_iter=1000).fit(features, labels)
    assert np.abs(outputs.T - peer.predict_proba(features)).mean() < 0.003


def test_labels_are_solved_as_one_logistic_regression_each():
    rng = np.random.default_rng(0)
    features = rng.normal(size=(1000, 5))
    labels = features[:, :2] + rng.normal(size=(1000, 2)) > [0, 2]
    problem = OutputProblem(design_of(features), labels.T * 1.0, Loss.LOGISTIC)
    outputs = problem.outputs(problem.solve(np.zeros((2, 6)), ridge=1.0, steps=20))
    for answers, label in zip(outputs, labels.T, strict=True):
        peer = LogisticRegression().fit(features, label).predict_proba(features)[:, 1]
        assert np.abs(answers - peer).mean() < 0.005


def test_the_chosen_ridge_gives_calibrated_probabilities():
    features, labels, chances = classes(np.random.default_rng(1), 3000, 4)
    weights = solve_output(features, Targets(Task.CLASSIFICATION, labels, 4))
    assert np.abs(probabilities(features, weights) - chances).mean() < 0.02


def test_noise_is_not_memorised_even_where_it_could_be():
    rng = np.random.default_rng(0)
    features, labels = rng.normal(size=(100, 90)), rng.integers(2, size=100)
    weights = solve_output(features, Targets(Task.CLASSIFICATION, labels, 2))
    assert probabilities(features, weights).max() < 0.75


def test_a_start_that_is_sure_and_wrong_is_corrected():
    features = np.random.default_rng(0).normal(size=(500, 3)).astype(np.float32)
    labels = (features[:, 0] > 0).astype(int)
    start = np.zeros((4, 2))
    start[0] = 15, -15
    design = design_of(features).astype(np.float32, order="C")
    wanted = np.eye(2, dtype=np.float32)[:, labels]
    weights = OutputProblem(design, wanted, Loss.SOFTMAX).solve_in_place(start)
    assert (probabilities(features, weights).argmax(axis=1) == labels).mean() > 0.95


@pytest.mark.parametrize("features", [np.zeros((40, 3)), np.ones((40, 3)), np.zeros((40, 0))])
def test_useless_features_give_the_classes_shares(features):
    targets = Targets(Task.CLASSIFICATION, np.repeat([0, 1], [30, 10]), 2)
    weights = solve_output(features.astype(np.float32), targets)
    assert probabilities(features, weights)[0] == pytest.approx([0.75, 0.25], abs=0.02)


def test_weighted_counts_are_solved_as_poisson_regression():
    rng = np.random.default_rng(0)
    features, weights = rng.normal(size=(800, 4)), rng.uniform(0.1, 2, 800)
    counts = rng.poisson(np.exp(features @ [0.5, -0.3, 0, 0.1]))
    problem = OutputProblem(design_of(features), counts[None] * 1.0, Loss.POISSON, weights)
    layer = problem.solve(np.zeros((1, 5)), ridge=1e-3, steps=20)
    peer = PoissonRegressor(alpha=0).fit(features, counts, sample_weight=weights)
    assert layer[0] == pytest.approx([*peer.coef_, peer.intercept_], abs=0.02)
