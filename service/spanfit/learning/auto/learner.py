"""The default learner: two ReLU layers, a second-order trainer, and the monitor to stop it."""

from dataclasses import replace

import numpy as np

from spanfit.learning.auto.batches import BatchSource
from spanfit.learning.auto.ensemble import Trained, averaged
from spanfit.learning.auto.kfac import KfacOptimizer
from spanfit.learning.auto.monitor import Monitor
from spanfit.learning.auto.plan import Plan
from spanfit.learning.auto.small_tables import train_small
from spanfit.learning.problem import Check, Matrix, Progress, Report, Rows, StoppedBy, Targets

CURVE_POINTS = 10
ATTEMPTS = 7
TOLERANCE = 0.4  # as in the 40-20-40 criterion


def train(
    rows: Rows, targets: Targets, plan: Plan, rng: np.random.Generator, progress: Progress
) -> Trained:
    """On shuffled rows. The report's steps and units are all members'; the rest is the first's."""
    if plan.cross_validates:
        return train_small(rows, targets, plan, rng)
    members: list[tuple[list[Matrix], list[Matrix], Report]] = []
    for at in range(plan.members):
        batches = BatchSource(rows, targets, plan.tuned, at * targets.trained // plan.members)
        members.append(
            _train_member(
                batches, plan, rng, lambda share: progress((len(members) + share) / plan.members)
            )
        )
    scored, served, reports = zip(*members, strict=True)
    steps, units = sum(report.steps for report in reports), 2 * plan.units * plan.members
    report = replace(reports[0], steps=steps, hidden_units=units)
    return Trained(averaged(scored, targets.loss), averaged(served, targets.loss), report)


def memorise(
    rows: Rows, targets: Targets, plan: Plan, rng: np.random.Generator, progress: Progress
) -> Trained:
    """For a truth table: no rows are reserved, and the steps double until every answer is right."""
    plan, desired = replace(plan, checks=(), reserved=0, decay=0), targets.desired()
    for attempt in range(ATTEMPTS):
        trained = train(rows, targets, plan, rng, lambda _: None)
        if np.abs(trained.network.predict(rows[:]) - desired).max() < TOLERANCE:
            return trained._replace(report=replace(trained.report, stopped_by="criterion"))
        plan = replace(plan, steps=2 * plan.steps)
        progress(2 ** (attempt + 1 - ATTEMPTS))
    return trained


def _train_member(
    batches: BatchSource, plan: Plan, rng: np.random.Generator, progress: Progress
) -> tuple[list[Matrix], list[Matrix], Report]:
    """Its layers before the holdout, and after."""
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
        elif (plan.steps - step) % max(plan.steps // CURVE_POINTS, 1) == 0:
            history.append(Check(round(epochs, 2), trainer.loss))

    def finish(rows: int) -> list[Matrix]:
        entry, *later = monitor.finish(trainer.layers, trainer.loss, rows, stopped=stopped)
        return [batches.for_raw_inputs(entry), *(layer.copy() for layer in later)]

    layers = served = finish(batches.count)
    if batches.total > (start := batches.count):
        for rate in () if stopped else plan.last_rates():
            end = plan.batch_end(start, batches.total)
            trainer.step(batches.batch(start, end), rate)
            start = end % batches.total
        served = finish(batches.total)
    stopped_by: StoppedBy = "monitor" if stopped else "budget"
    report = Report(round(epochs), trainer.steps, 2 * plan.units, stopped_by, history)
    return layers, served, report
