"""Kak's paper, exactly, and CC4."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from spanfit.learning.corners import cc1, packed
from spanfit.learning.corners.cc1 import build_cc1, sweep
from spanfit.learning.corners.cc2 import build_cc2
from spanfit.learning.corners.cc4 import build_cc4, choose_radius, trial_rows
from spanfit.learning.corners.samples import Samples
from spanfit.learning.problem import Targets, Task

XOR_INPUTS = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
XOR_OUTPUTS = np.array([[0], [1], [1], [0]])


def cube(width):
    return (np.arange(2**width)[:, None] >> np.arange(width)) & 1


def samples_of(inputs, outputs):
    targets = Targets(Task.MULTILABEL, outputs, outputs.shape[1])
    return Samples.merge(packed.pack(inputs), inputs.shape[1], targets)


def learn(inputs, outputs, rng=None, margin=0):
    samples = samples_of(inputs, outputs)
    return build_cc1(samples, rng, lambda done: None, binary=True, margin=margin)


def net_inputs(network, inputs):
    hidden = network.readable_weights()["hidden"]
    return inputs @ hidden[:, :-1].T + hidden[:, -1]


def by_equation_1(network, inputs):
    return (net_inputs(network, inputs) > 0) @ network.readable_weights()["output"] > 0.5


@st.composite
def mappings(draw):
    width, outputs = draw(st.integers(1, 70)), draw(st.integers(1, 4))
    codes = draw(st.lists(st.integers(0, 2**width - 1), min_size=1, max_size=80, unique=True))
    inputs = np.array([[code >> bit & 1 for bit in range(width)] for code in codes])
    return inputs, draw(arrays(bool, (len(codes), outputs), fill=st.nothing()))


@pytest.mark.parametrize(
    ("corner", "trace"),
    [
        (1, [[0, 1, 1], [-1, 1, 0]]),
        (2, [[1, 0, 1], [0, -1, 0], [1, -1, 1], [0, -2, 0], [1, -2, 1], [1, -2, 0]]),
    ],
)
def test_cc1_takes_the_papers_steps_on_xor(corner, trace):
    inputs, weights = np.column_stack([XOR_INPUTS, np.ones(4)]), np.zeros((1, 3))
    passes = (sweep(weights, np.array([corner]), inputs, 0) for _ in range(10))
    assert [weights[0].tolist() for updates in passes for _ in updates] == trace


def test_cc1_solves_xor_in_eight_updates():
    network, effort = learn(XOR_INPUTS, XOR_OUTPUTS)
    assert network.readable_weights()["hidden"].tolist() == [[-1, 1, 0], [1, -2, 0]]
    assert effort.updates == 8


def test_cc2_has_the_papers_weights_on_xor():
    weights = build_cc2(samples_of(XOR_INPUTS, XOR_OUTPUTS), binary=True).readable_weights()
    assert weights["hidden"].tolist() == [[-1, 1, 0], [1, -1, 0]]
    assert weights["output"].tolist() == [[1], [1]]


@settings(max_examples=40, deadline=None, derandomize=True)
@given(mappings())
def test_any_mapping_is_realised_with_the_theorems_number_of_units(mapping):
    inputs, outputs = mapping
    betas, gammas = outputs.sum(axis=0), np.maximum(outputs.sum(axis=1) - 1, 0)
    for network in (
        build_cc2(samples_of(inputs, outputs), binary=True),
        learn(inputs, outputs)[0],
        learn(inputs, outputs, np.random.default_rng(0))[0],
    ):
        assert len(network.readable_weights()["hidden"]) == betas.sum() - gammas.sum()
        np.testing.assert_array_equal(network.predict(packed.pack(inputs)), outputs)
        np.testing.assert_array_equal(by_equation_1(network, inputs), outputs)


def test_packed_prediction_is_the_papers_network_on_unseen_rows_too():
    rng = np.random.default_rng(0)
    inputs, outputs = rng.permutation(cube(8))[:60], rng.integers(0, 2, (60, 3))
    exact, learned = (
        build_cc2(samples_of(inputs, outputs), binary=True),
        learn(inputs, outputs, rng)[0],
    )
    everything = packed.pack(cube(8))
    for network in exact, learned:
        np.testing.assert_array_equal(network.predict(everything), by_equation_1(network, cube(8)))
    assert exact.match(everything)[1].sum() == len(exact.corners)
    assert learned.match(everything)[1].sum() > 2 * len(exact.corners)


@pytest.mark.parametrize("random", [False, True])
def test_perceptrons_trained_together_match_one_trained_alone(random):
    inputs = np.random.default_rng(0).permutation(cube(8))[:150]
    network, _ = learn(inputs, np.ones((150, 1)), np.random.default_rng(1) if random else None)
    hidden = network.readable_weights()["hidden"]
    starts = np.random.default_rng(1).integers(-7, 1, (150, 9), endpoint=True) * random
    for corner in range(0, 150, 10):
        weights, settled = starts[corner], False
        while not settled:
            settled = True
            for row, sample in enumerate(np.column_stack([inputs, np.ones(150)])):
                if mistake := int(row == corner) - int(weights @ sample > 0):
                    weights, settled = weights + mistake * sample, False
        np.testing.assert_array_equal(hidden[corner], weights)


@pytest.mark.parametrize(("max_passes", "unfinished"), [(cc1.MAX_PASSES, 0), (1, 16)])
def test_the_margin_holds_even_where_cc2_has_to_take_over(max_passes, unfinished, monkeypatch):
    monkeypatch.setattr(cc1, "MAX_PASSES", max_passes)
    network, effort = learn(cube(4), np.ones((16, 1)), margin=3)
    net, own = net_inputs(network, cube(4)), np.eye(16, dtype=bool)
    assert (net[own] > 3).all()
    assert (net[~own] <= -3).all()
    assert effort.unfinished == unfinished


def test_cc4_votes_within_its_radius_or_else_among_the_nearest():
    rng = np.random.default_rng(0)
    inputs, outputs = rng.integers(0, 2, (400, 12)), rng.integers(0, 2, (400, 2))
    network = build_cc4(samples_of(inputs, outputs), radius=1)
    seen = set()
    for row in rng.integers(0, 2, (40, 1, 12)):
        distances = (row != inputs).sum(axis=1)
        voters = outputs[distances <= max(1, distances.min())]
        shares, matched = network.match(packed.pack(row))
        expected = (voters.sum(axis=0) + outputs.mean(axis=0)) / (len(voters) + 1)
        np.testing.assert_allclose(shares[0], expected)
        votes = (net_inputs(network, row) > 0) @ network.readable_weights()["output"]
        assert (votes == (2 * outputs[distances <= 1] - 1).sum(axis=0)).all()
        assert matched[0] == (distances.min() <= 1)
        seen.add(bool(matched[0]))
    assert seen == {False, True}


@pytest.mark.parametrize(("copies", "noisy"), [(1, True), (4, False)])
def test_cc4_widens_its_radius_for_noise_but_not_for_repeated_exact_rows(copies, noisy):
    rng = np.random.default_rng(0)
    inputs = np.tile(cube(9), (copies, 1))
    labels = (inputs.sum(axis=1) > 4) ^ (rng.random(len(inputs)) < 0.2 * noisy)
    targets = Targets(Task.CLASSIFICATION, labels.astype(int), 2)
    samples = Samples.merge(packed.pack(inputs), 9, targets)
    _, radius = choose_radius(samples, targets, trial_rows(samples, rng))
    assert radius >= 2 if noisy else radius == 0


def test_a_few_twins_do_not_narrow_cc4s_radius():
    rng = np.random.default_rng(0)
    inputs, outputs = rng.integers(0, 2, (500, 30)), rng.integers(0, 2, (500, 1))
    twinned = np.concatenate([np.arange(500), np.arange(150)])
    samples = samples_of(inputs[twinned], outputs[twinned])
    targets = Targets(Task.MULTILABEL, outputs[twinned], 1)
    assert choose_radius(samples, targets, trial_rows(samples, rng))[1] >= 10
