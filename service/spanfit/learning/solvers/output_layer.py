"""The monitor's solve, made to generalise: ridge least squares, reweighted for probabilities.

For numbers one solve is exact. For classes the same solve is a step of Newton's method on the
log loss, in which a row that is already right and sure has almost no weight.

Blocks are features x rows and outputs x rows; a layer is outputs x (features + 1), bias last.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import DTypeLike

from spanfit.learning.networks.layers import ACTIVATIONS
from spanfit.learning.problem import Loss, Matrix, Targets, Task
from spanfit.learning.solvers.ridge import Solver, choose_ridge, factor_gram

NEWTON_STEPS = 8
CONJUGATE_STEPS = 4
HALVINGS = 6
GRAM_BLOCK = 1024  # rows: they stay in the processor's cache, and their rounding stays small
SMALL_GAIN = 0.01  # of the objective; the step after such a one would gain far less
WRONG_WEIGHT = 0.1
FAR_WORSE = 2.0
# Rows in a time series are not independent, so cross-validation alone lets a layer wander.
LEAST_PULL = 0.5


def wanted_outputs(targets: Targets, rows: int, dtype: DTypeLike) -> Matrix:
    """Outputs x rows: the targets, with labels smoothed by one part in `rows` + 1."""
    wanted = targets.desired(dtype).T
    if targets.task is not Task.REGRESSION:
        doubt = 1 / (rows + 1)
        wanted *= 1 - doubt
        wanted += doubt / (targets.outputs if targets.task is Task.CLASSIFICATION else 2)
    return wanted


def solve_output(features: Matrix, targets: Targets) -> Matrix:
    """From rows x features to (features + 1) x outputs, with a ridge chosen from the data."""
    design = np.empty((features.shape[1] + 1, len(features)), features.dtype)
    design[:-1] = features.T
    wanted = wanted_outputs(targets, len(features), design.dtype)
    return OutputProblem(design, wanted, targets.loss).solve_in_place(None)


@dataclass(frozen=True, slots=True)
class OutputProblem:
    design: Matrix  # its last line is ones
    wanted: Matrix
    kind: Loss
    weights: Matrix | float = 1.0  # of the rows

    def outputs(self, layer: Matrix) -> Matrix:
        return ACTIVATIONS[self.kind]((layer @ self.design).T).T

    def loss(self, outputs: Matrix) -> float:
        """Half the squared error, half the Poisson deviance or the log loss, over all rows."""
        wanted = self.wanted
        if self.kind is Loss.SQUARED:
            return float((np.square(outputs - wanted) * self.weights).sum()) / 2
        losses = -wanted * np.log(outputs + 1e-30)
        if self.kind is Loss.LOGISTIC:
            losses -= (1 - wanted) * np.log(1 - outputs + 1e-30)
        elif self.kind is Loss.POISSON:
            losses += outputs + wanted * (np.log(wanted + 1e-30) - 1)
        return float((losses * self.weights).sum())

    def is_far_off(self, outputs: Matrix) -> bool:
        """Far worse than a layer of zeros: too sure and too wrong to start Newton's method from."""
        if self.kind is Loss.SQUARED:
            return False
        plain = ACTIVATIONS[self.kind](np.zeros((1, len(outputs)), outputs.dtype)).T
        return self.loss(outputs) > FAR_WORSE * self.loss(plain)

    def solve_in_place(self, start: Matrix | None) -> Matrix:
        """(Features + 1) x outputs, with a ridge chosen from the data. Overwrites the design.

        The ridge pulls towards `start`, if there is one: it changes only as far as the rows demand.
        """
        design = self.design
        design[-1] = 1
        mean = design[:-1] @ design[-1] / design.shape[1]
        design[:-1] -= mean[:, None]
        layer = np.zeros((len(self.wanted), len(design)), design.dtype)
        if start is not None:
            layer[:] = start.T
            layer[:, -1] += layer[:, :-1] @ mean
        outputs = self.outputs(layer)
        if start is not None and self.is_far_off(outputs):
            start, layer = None, np.zeros_like(layer)
            outputs = self.outputs(layer)
        pull = LEAST_PULL * (start is not None)
        ridge, noise = choose_ridge(design[:-1], self.wanted - outputs, pull)
        if self.kind is Loss.SQUARED:
            layer = self.solve(layer, ridge, steps=2)
        else:  # in Newton's method a row's weight is about the noise
            layer = self.solve(layer, ridge * noise, NEWTON_STEPS)
        layer[:, -1] -= layer[:, :-1] @ mean
        return layer.T

    def solve(self, start: Matrix, ridge: float, steps: int) -> Matrix:
        """The layer with the least loss + ridge/2 |layer - start|^2; never worse than `start`."""
        ridges = np.full(len(self.design), ridge, self.design.dtype)
        ridges[-1] = min(ridge, 0.01)  # the bias is all but free
        layer, outputs = start, self.outputs(start)
        objective = self.loss(outputs)
        for _ in range(steps):
            errors = (self.wanted - outputs) * self.weights
            descent = errors @ self.design.T - ridges * (layer - start)
            change, before = self._newton_change(outputs, descent, ridges), objective
            for _ in range(HALVINGS):
                trial = layer + change
                answers = self.outputs(trial)
                value = self.loss(answers) + float((ridges * (trial - start) ** 2).sum()) / 2
                if value < objective:
                    layer, outputs, objective = trial, answers, value
                    break
                change /= 2
            if before - objective <= SMALL_GAIN * objective:
                break
        return layer

    def _newton_change(self, outputs: Matrix, descent: Matrix, ridges: Matrix) -> Matrix:
        """All outputs share one weighted Gram matrix, which is exact for one or two classes."""
        if self.kind is Loss.SQUARED:
            scales = np.sqrt(np.ones(outputs.shape[1]) * self.weights)
            return _gram_solver(self.design, scales, ridges)(descent)
        slopes = outputs if self.kind is Loss.POISSON else outputs * (1 - outputs)
        coupled = self.kind is Loss.SOFTMAX
        free = max(len(outputs) - coupled, 1)  # classes' probabilities sum to one
        # A row that is sure and wrong has no slope, and would ask for a step without end.
        weights = np.maximum(slopes, WRONG_WEIGHT * np.abs(self.wanted - outputs)).sum(axis=0)
        solve = _gram_solver(self.design, np.sqrt(weights * self.weights / free), ridges)
        if free == 1:
            return solve(descent)

        def hessian(direction: Matrix) -> Matrix:
            net = direction @ self.design
            if coupled:
                net -= np.einsum("ij,ij->j", outputs, net)
            net *= (outputs if coupled else slopes) * self.weights
            return net @ self.design.T + ridges * direction

        return _conjugate_gradients(hessian, solve, descent)


def _gram_solver(design: Matrix, scales: Matrix, ridges: Matrix) -> Solver:
    """Of the rows times their scales, in whose precision each block is multiplied."""
    gram = np.zeros((len(design), len(design)))
    for at in range(0, len(scales), GRAM_BLOCK):
        block = design[:, at : at + GRAM_BLOCK] * scales[at : at + GRAM_BLOCK]
        gram += block @ block.T
    # Where features repeat each other, rounding on either side must not be blown up.
    damping = max(1e-5, 8 * len(gram) * float(np.finfo(scales.dtype).eps))
    gram.flat[:: len(gram) + 1] += ridges + damping * gram.diagonal()
    solve = factor_gram(gram, 1e-12)
    return lambda right: solve(right.T).T.astype(design.dtype)


def _conjugate_gradients(
    hessian: Callable[[Matrix], Matrix], precondition: Solver, right: Matrix
) -> Matrix:
    solution, direction, previous = np.zeros_like(right), np.zeros_like(right), 1.0
    for _ in range(CONJUGATE_STEPS):
        guess = precondition(right)
        size = float(np.vdot(right, guess))
        direction = guess + size / previous * direction
        bent = hessian(direction)
        curvature = float(np.vdot(direction, bent))
        if min(size, curvature) <= 1e-20:
            break
        solution += size / curvature * direction
        right, previous = right - size / curvature * bent, size
    return solution
