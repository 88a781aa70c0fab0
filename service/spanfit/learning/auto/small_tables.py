"""Classes from a table that cannot spare enough rows for the monitor to tell noise from skill.

A few members train in step, each without its own part of the rows. Every row then judges when to
stop, and how sure the probabilities may be.
"""

import numpy as np

from spanfit.learning.auto.batches import BatchSource
from spanfit.learning.auto.ensemble import Trained, averaged
from spanfit.learning.auto.kfac import KfacOptimizer, forward
from spanfit.learning.auto.monitor import tempered
from spanfit.learning.auto.plan import Plan
from spanfit.learning.problem import Check, Matrix, Report, Rows, Targets
from spanfit.learning.solvers.early_stopping import EarlyStopping
from spanfit.learning.solvers.output_layer import OutputProblem
from spanfit.learning.solvers.refresh import Anchors, refresh

CONFIDENCES = np.geomspace(0.03, 3, 12)


def train_small(rows: Rows, targets: Targets, plan: Plan, rng: np.random.Generator) -> Trained:
    count, reserved = targets.trained, targets.trained // plan.members
    sources = [BatchSource(rows, targets, plan.tuned, at * reserved) for at in range(plan.members)]
    members = [(KfacOptimizer(batches, plan, rng), batches) for batches in sources]
    stopping, history = EarlyStopping[list[list[Matrix]]](plan.tuned.small_patience), []
    for step in range(1, plan.steps + 1):
        for trainer, batches in members:
            trainer.step(batches.batch(reserved, count), plan.rate(step))
        if step in plan.checks or step == plan.steps:
            loss, confidence = _calibrate(members, reserved)
            stopping.offer(loss, [_layers(*member, confidence) for member in members])
            stopping.end_check()
            history.append(Check(step, trainer.loss, loss))
            for trainer, _ in members:
                trainer.unseen_loss = loss
            if stopping.exhausted:
                break
    assert stopping.best
    network = served = averaged(stopping.best, targets.loss)
    if targets.holdout:
        held = slice(count, None)
        served, _ = refresh(network, rows[held], targets.take(held), Anchors(rows[:count], 1))
    units, early = 2 * plan.units * plan.members, step < plan.steps
    report = Report(step, step * plan.members, units, "monitor" if early else "budget", history)
    return Trained(network, served, report)


def _calibrate(
    members: list[tuple[KfacOptimizer, BatchSource]], reserved: int
) -> tuple[float, float]:
    """The log loss on unseen rows, as a share of a constant guess's, and the confidence for it.

    That is the mean of the confidences, each weighed by how likely it makes those rows.
    """
    own = [batches.batch(0, reserved) for _, batches in members]
    _, wanted, weights = map(np.hstack, zip(*own, strict=True))
    nets = np.hstack(
        [
            t.layers[-1] @ forward(t.layers[:-1], batch.inputs)[-1]
            for (t, _), batch in zip(members, own, strict=True)
        ]
    )
    batches = members[0][1]
    problem = OutputProblem(
        np.vstack([nets, np.ones_like(nets[:1])]), wanted, batches.kind, weights
    )
    same = np.eye(len(nets), len(nets) + 1, dtype=np.float32)
    constant, *each = (
        problem.loss(problem.outputs(tempered(same, c, batches)))
        for c in (0, *CONFIDENCES.tolist())
    )
    losses = np.array(each)
    return min(each) / constant, float(
        np.average(CONFIDENCES, weights=np.exp(losses.min() - losses))
    )


def _layers(trainer: KfacOptimizer, batches: BatchSource, confidence: float) -> list[Matrix]:
    entry, middle, output = trainer.layers
    return [batches.for_raw_inputs(entry), middle.copy(), tempered(output, confidence, batches)]
