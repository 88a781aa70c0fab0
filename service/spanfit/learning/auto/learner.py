"""The default learner: two ReLU layers, a second-order trainer, and the monitor to stop it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from spanfit.learning.auto.batches import BatchSource
from spanfit.learning.auto.kfac import KfacOptimizer
from spanfit.learning.auto.monitor import Monitor
from spanfit.learning.auto.plan import Plan
from spanfit.learning.networks.layered import LayeredNetwork
from spanfit.learning.networks.layers import OUTPUT_ACTIVATION, Layer
from spanfit.learning.problem import Check, Matrix, Progress, Report, Rows, Targets

CURVE_POINTS = 10
ATTEMPTS = 7
TOLERANCE = 0.4  # as in the 40-20-40 criterion


def train(
    rows: Rows, targets: Targets, plan: Plan, rng: np.random.Generator, progress: Progress
) -> tuple[LayeredNetwork, Report]:
    """The report's steps and units are those of all members; the rest is the first one's."""
    members: list[list[Matrix]] = []
    reports = []
    for _ in range(plan.members):
        layers, report = _train_member(
            BatchSource(rows, targets, plan.tuned, rng),
            plan,
            rng,
            lambda share: progress((len(members) + share) / plan.members),
        )
        members.append(layers)
        reports.append(report)
    *hidden, output = _side_by_side(members)
    network = LayeredNetwork(
        Layer.from_matrix(output.T, OUTPUT_ACTIVATION[targets.task]),
        tuple(Layer.from_matrix(layer.T, "relu") for layer in hidden),
    )
    steps, units = sum(report.steps for report in reports), sum(map(len, hidden))
    return network, replace(reports[0], steps=steps, hidden_units=units)


def memorise(
    rows: Rows, targets: Targets, plan: Plan, rng: np.random.Generator, progress: Progress
) -> tuple[LayeredNetwork, Report]:
    """For a truth table: no rows are reserved, and the steps double until every answer is right."""
    plan, desired = replace(plan, checks=(), reserved=0, decay=0), targets.desired()
    for attempt in range(ATTEMPTS):
        network, report = train(rows, targets, plan, rng, lambda _: None)
        if np.abs(network.predict(rows[:]) - desired).max() < TOLERANCE:
            return network, replace(report, stopped_by="criterion")
        plan = replace(plan, steps=2 * plan.steps)
        progress(2 ** (attempt + 1 - ATTEMPTS))
    return network, report


def _train_member(
    batches: BatchSource, plan: Plan, rng: np.random.Generator, progress: Progress
) -> tuple[list[Matrix], Report]:
    trainer = KfacOptimizer(batches, plan, rng)
    monitor = Monitor(batches, plan)
    first = start = plan.reserved
    history, epochs, stopped = [], 0.0, False
    for step in range(1, plan.steps + 1):
        end = plan.batch_end(start, batches.count)
        trainer.step(batches.batch(start, end), plan.rate(step))
        epochs += (end - start) / batches.count
        start = end if end < batches.count else first
        progress(step / plan.steps)
        if step in plan.checks:
            trainer.unseen_loss, stopped = monitor.check(trainer.layers, trainer.loss)
            history.append(Check(round(epochs, 2), trainer.loss, trainer.unseen_loss))
            if stopped:
                break
            if step == plan.checks[-1]:
                first = start = 0
        elif (plan.steps - step) % (plan.steps // CURVE_POINTS) == 0:
            history.append(Check(round(epochs, 2), trainer.loss))
    layers = monitor.finish(trainer.layers, trainer.loss, stopped=stopped)
    layers[0] = batches.for_raw_inputs(layers[0])
    return layers, Report(
        round(epochs), trainer.steps, 2 * plan.units, "monitor" if stopped else "budget", history
    )


def _side_by_side(members: Sequence[list[Matrix]]) -> list[Matrix]:
    """One network whose net output is the mean of the members'."""
    entries, middles, outputs = zip(*members, strict=True)
    count, units = len(members), len(middles[0])
    middle = np.zeros((count * units, count * units + 1), np.float32)
    for at, layer in zip(range(0, len(middle), units), middles, strict=True):
        own = slice(at, at + units)
        middle[own, own], middle[own, -1] = layer[:, :-1], layer[:, -1]
    bias = sum(layer[:, -1:] for layer in outputs)
    output = np.hstack([*(layer[:, :-1] for layer in outputs), bias]) / count
    return [np.vstack(entries), middle, output]
