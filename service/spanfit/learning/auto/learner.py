"""The default learner: two ReLU layers, a second-order trainer, and the monitor to stop it."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from spanfit.learning.auto.batches import BatchSource, MoreRows, Recipe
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
    rows: Rows,
    targets: Targets,
    plan: Plan,
    rng: np.random.Generator,
    progress: Progress,
    more: MoreRows | None = None,
) -> Trained:
    """On shuffled rows. The report's steps and units are all members'; the rest is the first's."""
    if plan.cross_validates:
        return train_small(rows, targets, plan, rng)
    members: list[tuple[list[Matrix], list[Matrix], Report]] = []
    for at in range(plan.members):
        batches = BatchSource(rows, targets, plan.tuned, at * targets.trained // plan.members, more)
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
    for_epochs, for_holdout = rng.spawn(2)  # how far ahead they draw depends on the cores
    history, epochs, stopped = [], 0.0, False
    for step, batch in enumerate(batches.made(_epochs(batches, plan, for_epochs)), 1):
        trainer.step(batch, plan.rate(step))
        epochs += len(batch.weights) / batches.epoch
        progress(step / plan.steps)
        if step in plan.checks:
            trainer.unseen_loss, stopped = monitor.check(trainer.layers, trainer.loss)
            history.append(Check(round(epochs, 2), trainer.loss, trainer.unseen_loss))
            if stopped:
                break
        elif (plan.steps - step) % max(plan.steps // CURVE_POINTS, 1) == 0:
            history.append(Check(round(epochs, 2), trainer.loss))

    def finish(rows: int) -> list[Matrix]:
        entry, *later = monitor.finish(trainer.layers, trainer.loss, rows, stopped=stopped)
        return [batches.for_raw_inputs(entry), *(layer.copy() for layer in later)]

    layers = served = finish(batches.count)
    if batches.total > batches.count:
        rates = [] if stopped else plan.last_rates()
        for rate, batch in zip(
            rates, batches.made(_holdout(batches, plan, for_holdout)), strict=False
        ):
            trainer.step(batch, rate)
        served = finish(batches.total)
    stopped_by: StoppedBy = "monitor" if stopped else "budget"
    report = Report(round(epochs), trainer.steps, 2 * plan.units, stopped_by, history)
    return layers, served, report


def _epochs(batches: BatchSource, plan: Plan, rng: np.random.Generator) -> Iterator[Recipe]:
    """A batch for each step. The rows in memory end each epoch, since they are the best mixed."""
    streamed = batches.streamed(plan.batch, rng, held=False, passes=plan.steps)
    steps, own_steps = (max(round(rows / plan.batch), 1) for rows in (batches.epoch, batches.count))
    first = start = plan.reserved
    for step in range(1, plan.steps + 1):
        if (plan.steps - step) % steps >= own_steps and (recipe := next(streamed, None)):
            yield recipe
        else:
            end = plan.batch_end(start, batches.count)
            yield partial(batches.batch, start, end)
            start = end if end < batches.count else first
        if step in plan.checks[-1:]:
            first = start = 0


def _holdout(batches: BatchSource, plan: Plan, rng: np.random.Generator) -> Iterator[Recipe]:
    """The holdout's batches, and then all of those in memory without end."""
    yield from batches.streamed(plan.batch, rng, held=True, passes=1)
    start = batches.count
    while True:
        end = plan.batch_end(start, batches.total)
        yield partial(batches.batch, start, end)
        start = end % batches.total
