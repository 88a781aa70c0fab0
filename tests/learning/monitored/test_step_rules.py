import numpy as np
import pytest

from spanfit.learning.monitored.step_rules import Momentum, Quickprop, diverged


def steps(rule, slopes):
    weights, taken = np.zeros(1), []
    for slope in slopes:
        before = weights[0]
        rule.update(weights, np.array([2.0 * slope]), rows=2)
        taken.append(weights[0] - before)
    return taken


def test_momentum_by_hand():
    assert steps(Momentum(0.1, 0.5), [1, 2]) == pytest.approx([-0.1, -0.25])


@pytest.mark.parametrize(
    ("slope", "expected"),
    [
        pytest.param(0.5, -0.1 * 0.5 / (1 - 0.5) - 0.05, id="flatter: parabola and gradient"),
        pytest.param(0.9, -0.1 * 1.75 - 0.09, id="hardly flatter: growth is capped"),
        pytest.param(1.0, -0.1 * 1.75 - 0.1, id="the same: no division by zero"),
        pytest.param(3.0, -0.1 * 1.75 - 0.3, id="steeper: still downhill"),
        pytest.param(-1.0, -0.1 * -1 / (1 + 1), id="overshot: parabola alone"),
        pytest.param(0.0, 0.0, id="at the bottom"),
    ],
)
def test_quickprop_by_hand(slope, expected):
    assert steps(Quickprop(0.1, 1.75, decay=0), [1, slope]) == pytest.approx([-0.1, expected])


def test_quickprop_decays_weights_that_have_no_gradient():
    weights = np.array([2.0])
    Quickprop(1.0, 1.75, decay=0.1).update(weights, np.zeros(1), rows=1)
    assert weights == pytest.approx([1.8])


def test_huge_and_undefined_weights_have_diverged():
    assert [diverged(np.array([w])) for w in (50, 1e7, np.inf, np.nan)] == [False, True, True, True]
