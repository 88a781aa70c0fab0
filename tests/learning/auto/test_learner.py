"""The parts of the default learner, on plain matrices."""

from dataclasses import replace

import numpy as np
import pytest

from spanfit.learning.auto import kfac, learner
from spanfit.learning.auto.batches import BatchSource
from spanfit.learning.auto.ensemble import averaged
from spanfit.learning.auto.hyperparameters import TUNED
from spanfit.learning.auto.kfac import KfacOptimizer, forward
from spanfit.learning.auto.plan import Plan
from spanfit.learning.problem import Loss, Targets, Task
from spanfit.learning.solvers.output_layer import OutputProblem


def problem(rows, noise):
    rng = np.random.default_rng(0)
    inputs = rng.standard_normal((rows, 20), np.float32) + 3
    signal = (inputs[:, 0] - 3) * (inputs[:, 1] - 2) + noise * rng.normal(size=rows)
    return inputs, Targets(Task.CLASSIFICATION, (signal > 0).astype(int), 2)


def fit(inputs, targets, progress=lambda _: None, **changes):
    plan = replace(Plan.of(TUNED, TUNED.balanced, inputs.shape[1], targets), **changes)
    return learner.train(inputs, targets, plan, np.random.default_rng(0), progress)[1:]


def test_error_signals_give_the_gradient_of_the_loss():
    rng = np.random.default_rng(0)
    batches = BatchSource(*problem(40, 1), TUNED)
    plan = replace(Plan.of(TUNED, TUNED.fast, 20, problem(40, 1)[1]), units=7)
    trainer, batch = KfacOptimizer(batches, plan, rng), batches.kept
    trainer.layers = [rng.standard_normal(w.shape, np.float32) / 3 for w in trainer.layers]
    values = forward(trainer.layers[:-1], batch.inputs)
    signals = trainer._backward(values, batch)

    def loss(layers):
        top = OutputProblem(forward(layers[:-1], batch.inputs)[-1], batch.wanted, batches.kind)
        return top.loss(top.outputs(layers[-1]))

    for at, (signal, value) in enumerate(zip(signals, values, strict=True)):
        gradient = signal @ value.T
        nudge = 1e-3 * gradient / np.linalg.norm(gradient)
        up, down = (
            loss([w + sign * nudge if i == at else w for i, w in enumerate(trainer.layers)])
            for sign in (1, -1)
        )
        assert (up - down) / 2e-3 == pytest.approx(np.linalg.norm(gradient), rel=0.02)


def test_the_low_rank_inverse_is_exact_for_a_code_of_low_rank():
    rng = np.random.default_rng(0)
    code = (rng.normal(size=(200, 10)) @ rng.normal(size=(10, 500))).astype(np.float32)
    gram, gradient = code @ code.T, rng.standard_normal((4, 200), np.float32)
    damped = np.eye(200) + gram / (TUNED.feature_damping * gram.trace() / 200)
    approximate = kfac._LowRankInverse(code, TUNED, rng).apply(gradient.copy())
    assert approximate == pytest.approx(gradient @ np.linalg.inv(damped), abs=1e-3)


def test_the_monitor_stops_a_noisy_table_early_and_for_the_better():
    inputs, targets = problem(6000, noise=2)
    rows, unseen = slice(1000), slice(1000, None)
    watched, report = fit(inputs[rows], targets.take(rows))
    alone, full_report = fit(inputs[rows], targets.take(rows), checks=(), reserved=0)

    def loss(network):
        return -np.log(
            network.predict(inputs[unseen])[np.arange(5000), targets.values[unseen]]
        ).mean()

    assert (report.stopped_by, full_report.stopped_by) == ("monitor", "budget")
    assert report.steps < 0.7 * full_report.steps
    assert loss(watched) < 0.95 * loss(alone)
    assert any(check.monitor_loss for check in report.history)


def test_a_large_table_is_read_in_blocks_to_the_same_effect(monkeypatch):
    inputs, targets = problem(12_000, noise=0)
    asked = []

    class Watched:
        shape = inputs.shape

        def __getitem__(self, rows):
            asked.append(len(inputs[rows]))
            return inputs[rows]

    whole, _ = fit(inputs, targets, checks=(), reserved=0)
    monkeypatch.setattr("spanfit.learning.auto.batches.KEPT_CELLS", 50_000)
    in_blocks, _ = fit(Watched(), targets, checks=(), reserved=0)
    assert max(asked) < len(inputs) / 4
    assert np.abs(in_blocks.predict(inputs) - whole.predict(inputs)).mean() < 0.01


def test_members_side_by_side_give_their_mean():
    rng = np.random.default_rng(0)
    shapes = [(4, 6), (4, 5), (2, 5)]
    members = [[rng.standard_normal(shape, np.float32) for shape in shapes] for _ in range(3)]
    inputs = np.vstack([rng.normal(size=(5, 9)), np.ones(9)]).astype(np.float32)

    def net(layers):
        return layers[-1] @ forward(layers[:-1], inputs)[-1]

    mean = np.mean([net(member) for member in members], axis=0)
    assert pytest.approx(mean, abs=1e-4) == averaged(members, Loss.SQUARED).predict(inputs[:-1].T).T


def test_progress_only_rises():
    shares = []
    fit(*problem(400, noise=0), shares.append, members=3)
    assert shares == sorted(shares)
    assert shares[-1] == 1


@pytest.mark.parametrize("effort", [TUNED.fast, TUNED.balanced, TUNED.best])
@pytest.mark.parametrize("rows", [2, 49, 50, 333, 4000, 40_000, 5_000_000])
def test_a_plan_reaches_every_row_after_the_monitor_gives_its_own_back(effort, rows):
    plan = Plan.of(TUNED, effort, 10, Targets(Task.REGRESSION, np.broadcast_to(0, (rows, 1)), 1))
    start, steps = 0, max(plan.checks, default=0)
    while start < rows:
        start, steps = plan.batch_end(start, rows), steps + 1
    assert start == rows
    assert steps <= plan.steps * 1.01
    assert all(plan.rate(step) > 0 for step in (1, plan.steps))
