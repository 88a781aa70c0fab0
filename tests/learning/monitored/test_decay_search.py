from statistics import mean

import numpy as np
import pytest

from benchmarks.papers import problems as problems
from spanfit.learning.monitored import decay_search

layered = pytest.mark.parametrize("trainer", ["backprop", "Quickprop"])


def noisy_plane(seed):
    rng = np.random.default_rng(seed)
    inputs, train = rng.normal(size=(1120, 30)), np.arange(1120) < 120
    labels = (inputs.sum(axis=1) + rng.normal(0, 2, len(inputs)) > 0).astype(np.intp)
    return problems.split(inputs, labels, train, ~train)


@layered
def test_a_small_noisy_table_gains_from_it(trainer, monkeypatch):
    def accuracy():
        runs = [problems.run(trainer, noisy_plane(s), {"hidden": [12]}, s) for s in range(8)]
        return mean(run.accuracy for run in runs)

    searched = accuracy()
    monkeypatch.setattr(decay_search, "MOST_ROWS", 0)
    assert searched > accuracy() + 0.01


@layered
@pytest.mark.parametrize("rows", [52, 200])
def test_decay_does_not_crush_xor(trainer, rows):
    corners = np.arange(rows)[:, None] >> np.arange(2) & 1
    table = problems.whole(corners, corners.sum(axis=1) % 2)
    for seed in range(5):
        assert problems.run(trainer, table, {"hidden": [8], "monitor": "off"}, seed).accuracy == 1


@layered
@pytest.mark.parametrize("max_epochs", [10, 220, 250])
def test_both_parts_together_keep_to_the_budget(trainer, max_epochs):
    report = problems.run(trainer, problems.two_spirals(), {"max_epochs": max_epochs}, 0).report
    assert report.epochs <= max_epochs
