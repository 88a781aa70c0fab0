import numpy as np
import pytest
from scipy.sparse import csr_array, random_array

from spanfit.learning.solvers.sparse_ridge import DenseDesign, SparseDesign, solve_sets


def test_each_set_gets_the_ridge_solution_of_its_own_rows():
    rng = np.random.default_rng(0)
    features, goals = (
        rng.standard_normal((3, 200), np.float32) + 2,
        rng.standard_normal((200, 2), np.float32),
    )
    cells = csr_array(np.eye(30, dtype=np.float32)[rng.integers(30, size=200)])
    contents = random_array((30, 12), density=0.3, format="csr", dtype=np.float32, rng=rng)
    weights = rng.uniform(0.5, 2, 200).astype(np.float32)
    masks = weights[:, None] * (np.arange(200)[:, None] % 3 != np.arange(3))
    dense, ridges = DenseDesign(features, weights, 2.0), np.linspace(0.5, 3, 12, dtype=np.float32)
    solved = solve_sets(dense, SparseDesign(cells, contents, ridges), goals, masks, steps=25)

    design = np.hstack([features.T - dense.mean, (cells @ contents).toarray()])
    for mask, own in zip(masks.T, np.split(solved, 3, axis=1), strict=True):
        gram = design.T * mask @ design + np.diag([2, 2, 2, *ridges])
        assert own == pytest.approx(np.linalg.solve(gram, design.T * mask @ goals), abs=1e-3)
