"""The monitor as `auto` uses it: would a solved output layer do better than at earlier checks?

It judges on rows that the trainer has not seen. On a noisy table the answer soon becomes no:
training stops, and the best hidden layers so far get their solved output layer.
"""

from typing import NamedTuple

import numpy as np

from spanfit.learning.auto.batches import BatchSource, MiniBatch
from spanfit.learning.auto.kfac import forward
from spanfit.learning.auto.plan import Plan
from spanfit.learning.problem import Loss, Matrix
from spanfit.learning.solvers.early_stopping import EarlyStopping
from spanfit.learning.solvers.output_layer import OutputProblem

CONFIDENCES = tuple(tenths / 10 for tenths in range(10, 0, -1))  # never 0: rows keep their order
BIAS_STEPS = 3


class _Checked(NamedTuple):
    layers: list[Matrix]
    unseen: OutputProblem

    def sharpness_beside(self, output: Matrix) -> float:
        """The spread of its net outputs as a share of another output layer's; at most 1."""
        own, other = (
            float((layer @ self.unseen.design).var(axis=1).sum())
            for layer in (self.layers[-1], output)
        )
        return (own / other) ** 0.5 if own < other else 1.0


class Monitor:
    """It judges on the first `reserved` batches. Losses are shares of a constant guess's."""

    def __init__(self, batches: BatchSource, plan: Plan) -> None:
        self._batches, self._reserved, self._tuned = batches, plan.reserved, plan.tuned
        self._stopping = EarlyStopping[_Checked]()

    def check(self, layers: list[Matrix], trainer_loss: float) -> tuple[float, bool]:
        """The loss with a solved output layer, and whether training has begun to do harm."""
        batches, reserved = self._batches, self._reserved
        *hidden, output = layers
        trained = batches.batch(reserved, min(reserved + self._tuned.check_rows, batches.count))
        output = self._solve_near(
            output, self._problem(hidden, trained), self._tuned.check_ridge, steps=1
        )
        unseen = self._problem(hidden, own := batches.batch(0, reserved))
        loss = batches.relative_loss(unseen.outputs(output) - own.wanted, own.weights)
        self._stopping.offer(loss, _Checked([layer.copy() for layer in (*hidden, output)], unseen))
        margin = self._tuned.stop_margin * max(1 - loss, 0) ** 2
        worse = loss > self._stopping.best_loss * (1 + margin)
        return loss, worse and trainer_loss < self._tuned.overfit * loss

    def finish(
        self, layers: list[Matrix], trainer_loss: float, rows: int, *, stopped: bool
    ) -> list[Matrix]:
        """After a stop, the best check's layers, solved on the reserved rows too; calibrated."""
        best = self._stopping.best
        *hidden, output = best.layers if best and stopped else layers
        kind = self._batches.kind
        regression = kind is Loss.SQUARED
        # Where most targets lie near the lowest, a slightly wrong bias spoils the totals.
        totals = kind is Loss.POISSON or (regression and self._batches.sample.wanted.min() > -1)
        solving = (
            stopped or kind is Loss.POISSON or (regression and trainer_loss < self._tuned.noiseless)
        )
        confidence, trust = self._judge(best) if best and not (regression or totals) else (1, 1)
        if not (solving or totals) and confidence == 1:
            return [*hidden, output]
        problem = self._problem(hidden, self._batches.head(rows))
        if solving:
            steps = 1 if regression else 2
            output = self._solve_near(output, problem, self._tuned.final_ridge, steps)
        if totals:
            output = _with_true_means(output, problem, steps=1)
        if best and confidence < 1:
            if stopped:  # this layer may be sharper than the check's, which was judged
                confidence *= best.sharpness_beside(output) ** (1 - trust)
            output = _with_true_means(
                tempered(output, confidence, self._batches), problem, BIAS_STEPS
            )
        return [*hidden, output]

    def _judge(self, checked: _Checked) -> tuple[float, float]:
        """The confidence that makes a check most honest on the reserved rows, and its trust.

        The rows are few, so the confidence leans towards the trust: 1 if the check as it stands
        clearly beats a constant guess, and near 0 if enough rows show that it does not.
        """
        unseen, output = checked.unseen, checked.layers[-1]
        losses = {
            c: unseen.loss(unseen.outputs(tempered(output, c, self._batches))) for c in CONFIDENCES
        }
        skill = max(1 - losses[1] / losses[min(losses)], 0)
        trust = min(
            skill / self._tuned.clear_skill + (self._tuned.few_rows / self._reserved) ** 2, 1
        )
        return min(losses, key=lambda c: losses[c] + self._tuned.doubt * (trust - c) ** 2), trust

    def _solve_near(
        self, output: Matrix, problem: OutputProblem, ridge: float, steps: int
    ) -> Matrix:
        """Held near the trainer's own layer, the more firmly the noisier the table."""
        errors = problem.outputs(output) - problem.wanted
        some = problem.design[:, : self._tuned.check_rows]
        sums, rows = some.sum(axis=1), some.shape[1]
        variance = max(float(np.vecdot(some, some).sum() - sums @ sums / rows), 0) / rows
        return problem.solve(output, ridge * variance * float(np.vdot(errors, errors)), steps)

    def _problem(self, hidden: list[Matrix], batch: MiniBatch) -> OutputProblem:
        design = forward(hidden, batch.inputs)[-1]
        return OutputProblem(design, batch.wanted, self._batches.kind, batch.weights)


def tempered(output: Matrix, confidence: float, batches: BatchSource) -> Matrix:
    """Drawn towards the classes' shares, and not towards even odds: a rare class stays rare."""
    drawn = confidence * output
    drawn[:, -1] += (1 - confidence) * batches.constant_net
    return drawn


def _with_true_means(output: Matrix, problem: OutputProblem, steps: int) -> Matrix:
    """Moves the biases until each output's mean is its target's, so that totals come out right.

    Tempering takes more from a rare class's few likely rows than it gives to all the others.
    """
    output, shares = output.copy(), (problem.wanted * problem.weights).mean(axis=1)
    for _ in range(steps):
        means = (problem.outputs(output) * problem.weights).mean(axis=1)
        linear = problem.kind is Loss.SQUARED
        output[:, -1] += shares - means if linear else np.log((shares + 1e-30) / (means + 1e-30))
    return output
