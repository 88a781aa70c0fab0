import numpy as np
import pytest

from benchmarks.papers.problems import run, two_spirals
from spanfit.learning.monitored import cascade_correlation as module
from spanfit.learning.monitored.cascade_correlation import Cascade, score_candidates
from spanfit.learning.monitored.output_units import OutputUnits
from tests.learning.monitored.gradients import (
    INPUTS,
    ROWS,
    TARGETS,
    half_squared_error,
    numeric_gradient,
)


def grown(units, count):
    cascade, rng = Cascade(INPUTS, units, count), np.random.default_rng(0)
    for _ in range(count):
        cascade.add_unit(4, rng)
    return cascade


def test_candidates_climb_the_numeric_gradient_of_their_score():
    rng = np.random.default_rng(0)
    pool, features, errors = (rng.normal(size=shape) for shape in [(3, 4), (4, 20), (2, 20)])

    def score(pool):
        covariances = np.cov(np.tanh(pool @ features), errors, bias=True)[:3, 3:]
        return 20 * np.abs(covariances).sum()

    ascent = score_candidates(pool, features, errors - errors.mean(axis=1, keepdims=True))[2]
    np.testing.assert_allclose(ascent, numeric_gradient(score, pool), atol=1e-6)


@pytest.mark.parametrize("kind", TARGETS)
def test_outputs_descend_the_numeric_gradient(kind, monkeypatch):
    units = OutputUnits(TARGETS[kind], flat_spot=0)
    cascade = grown(units, 2)
    before, design = cascade.output.copy(), cascade.features().T
    monkeypatch.setattr(module, "PHASE_EPOCHS", 1)
    cascade.train_outputs(ROWS, until_criterion=False)
    expected = numeric_gradient(lambda weights: half_squared_error(design @ weights, units), before)
    np.testing.assert_allclose(before - cascade.output, expected, atol=1e-3)


def test_the_served_network_computes_the_frozen_units():
    cascade = grown(OutputUnits(TARGETS["numbers"]), 4)
    served = cascade.network().features(INPUTS)
    np.testing.assert_allclose(served, cascade.features()[:-1].T, atol=1e-4)


@pytest.mark.parametrize("monitor", ["off", "paper", "relaxed"])
@pytest.mark.parametrize("seed", range(3))
def test_two_spirals_need_twenty_units_at_most(monitor, seed):
    result = run("cascade", two_spirals(), {"stop": "40-20-40", "monitor": monitor}, seed)
    assert result.met
    assert result.accuracy == 1
    assert result.report.hidden_units <= 20


def test_the_monitor_solves_once_for_each_output_phase():
    options = {"stop": "40-20-40", "monitor": "paper", "max_hidden": 3}
    report = run("cascade", two_spirals(), options, 0).report
    assert sum(check.monitor_loss is not None for check in report.history) == 4
    assert (report.stopped_by, report.hidden_units) == ("budget", 3)
