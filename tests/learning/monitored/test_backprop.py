import numpy as np
import pytest

from spanfit.learning.monitored import backprop
from spanfit.learning.monitored.backprop import Layers, train_layers
from spanfit.learning.monitored.output_units import OutputUnits
from spanfit.learning.monitored.step_rules import Momentum, Quickprop
from spanfit.learning.monitored.stopping import Criterion
from tests.learning.monitored.gradients import (
    INPUTS,
    ROWS,
    TARGETS,
    half_squared_error,
    numeric_gradient,
)


def error(flat, units, hidden):
    signals = INPUTS
    for width in [*hidden, len(units)]:
        layer, flat = np.split(flat, [(signals.shape[1] + 1) * width])
        layer = layer.reshape(-1, width)
        net = signals @ layer[:-1] + layer[-1]
        signals = np.tanh(net)
    return half_squared_error(net, units)


@pytest.mark.parametrize("kind", TARGETS)
@pytest.mark.parametrize("hidden", [[], [4], [4, 3, 2]])
@pytest.mark.parametrize("rule", [lambda: Momentum(1, 0.9), lambda: Quickprop(1, 1.75, decay=0)])
def test_the_first_step_follows_the_numeric_gradient(kind, hidden, rule):
    units, rng = OutputUnits(TARGETS[kind], flat_spot=0), np.random.default_rng(0)
    layers = Layers(INPUTS, units, hidden, rng)
    before = layers.weights.copy()
    layers.run_epoch(rule(), 1, rng)
    expected = numeric_gradient(lambda flat: error(flat, units, hidden), before)
    np.testing.assert_allclose((before - layers.weights) * ROWS, expected, atol=1e-5)


def test_first_weights_give_net_inputs_of_variance_one_around_small_biases():
    rng = np.random.default_rng(0)
    inputs = rng.normal(size=(ROWS, 301)).astype(np.float32)
    network = Layers(inputs, OutputUnits(TARGETS["numbers"]), [501], rng).network()
    layer = network.hidden[0]
    assert (inputs @ layer.weights).var() == pytest.approx(1, rel=0.1)
    assert abs(layer.weights.mean()) < 1e-3
    assert [layer.bias.min(), layer.bias.max()] == pytest.approx([-1, 1], abs=0.03)
    assert np.abs(network.output.weights).max() == pytest.approx(0.5 / 502**0.5, rel=0.03)


def test_blocks_of_rows_add_up_to_the_same_step(monkeypatch):
    whole = train("off", max_epochs=3)[0].weights
    monkeypatch.setattr(backprop, "BLOCK_ROWS", 5)
    np.testing.assert_allclose(train("off", max_epochs=3)[0].weights, whole, atol=1e-6)


@pytest.mark.parametrize("kind", ["two classes", "binary vector", "numbers"])
def test_the_served_network_gives_the_outputs_that_were_trained(kind):
    units = OutputUnits(TARGETS[kind])
    layers = Layers(INPUTS, units, [5, 4], np.random.default_rng(0))
    served = layers.network().predict(INPUTS)[:, -len(units) :]
    np.testing.assert_allclose(served.T, layers.errors() + units.desired, atol=1e-6)


def train(monitor, **settings):
    rng, rule = np.random.default_rng(0), Criterion(monitor, 5)
    layers = Layers(INPUTS, OutputUnits(TARGETS["three classes"]), [1], rng)
    train_layers(layers, Momentum(0.1, 0.9), rule, rng, lambda done: None, **settings)
    return layers, [check.epoch for check in rule.history if check.monitor_loss is not None]


@pytest.mark.parametrize("monitor", ["paper", "relaxed"])
def test_a_solve_that_fails_leaves_the_trainers_weights_alone(monitor):
    monitored, solved_in = train(monitor, max_epochs=10, check_every=3)
    assert solved_in == [1, 4, 7, 10, 11]
    np.testing.assert_array_equal(monitored.weights, train("off", max_epochs=10)[0].weights)


def test_early_solves_that_stand_no_chance_are_skipped():
    assert train("relaxed", max_epochs=200)[1] == [64, 128, 201]


@pytest.mark.parametrize("block_rows", [5, ROWS])
def test_decay_adds_each_weight_to_its_slope_and_spares_biases(block_rows, monkeypatch):
    monkeypatch.setattr(backprop, "BLOCK_ROWS", block_rows)
    units, after = OutputUnits(TARGETS["two classes"]), []
    for decay in (0, 3):
        rng = np.random.default_rng(0)
        layers = Layers(INPUTS, units, [4], rng)
        layers.decay, before = decay, layers.network().hidden[0]
        layers.run_epoch(Momentum(1, 0), 1, rng)
        after.append(layers.network().hidden[0])
    plain, decayed = after
    shrinkage = plain.weights - decayed.weights
    np.testing.assert_allclose(shrinkage, 3 / ROWS * before.weights, atol=1e-6)
    np.testing.assert_array_equal(plain.bias, decayed.bias)
