"""The trainer of `auto`: a step for each layer that is close to a least-squares solve.

A layer's gradient G is multiplied on both sides, S^-1 G A^-1, where A is the Gram matrix of the
layer's inputs and S that of its error signals (K-FAC: Martens and Grosse, 2015). On the right
that is the monitor's own solve, applied to every layer. A hundred such steps do the work of
thousands of plain ones, and they are nearly all matrix products, at which numpy is fast.

A layer is one matrix of units x (inputs + 1), bias last.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from spanfit.learning.auto.batches import BatchSource, MiniBatch
from spanfit.learning.auto.hyperparameters import Hyperparameters
from spanfit.learning.auto.plan import Plan
from spanfit.learning.networks.layers import ACTIVATIONS
from spanfit.learning.problem import Loss, Matrix

LEAST_SIZE = 1e-4  # of the mean


def forward(hidden: Sequence[Matrix], inputs: Matrix) -> list[Matrix]:
    """The inputs, then each hidden layer's outputs; all with their line of ones."""
    values = [inputs]
    for layer in hidden:
        value = np.empty((len(layer) + 1, inputs.shape[1]), np.float32)
        np.matmul(layer, values[-1], out=value[:-1])
        value[-1] = 1
        values.append(value.clip(0, np.inf, out=value))  # twice as fast as np.maximum
    return values


class KfacOptimizer:
    def __init__(self, batches: BatchSource, plan: Plan, rng: np.random.Generator) -> None:
        self._tuned = tuned = plan.tuned
        self.layers = _starting_layers(batches, plan, rng)
        self.steps = 0
        self.loss = 1.0  # on recent batches, as a share of a constant guess's
        self.unseen_loss = 0.0  # the monitor's, once it has one
        self._batches, self._decay = batches, plan.decay
        self._activate = ACTIVATIONS[batches.kind]
        self._lengths = [*(rate * plan.units**0.5 for rate in tuned.rates[:2]), tuned.rates[2]]
        self._momenta = [np.zeros_like(layer) for layer in self.layers]
        self._features = _LowRankInverse(batches.sample.inputs, tuned, rng)
        self._inputs = [_RunningInverse(tuned.input_damping, tuned) for _ in self.layers[1:]]
        self._signals = [_RunningInverse(tuned.signal_damping, tuned) for _ in self.layers[:-1]]
        self._focus: Matrix = np.ones(batches.width + 1, np.float32)

    def step(self, batch: MiniBatch, rate: float) -> None:
        values = forward(self.layers[:-1], batch.inputs)
        signals = self._backward(values, batch)
        if self.steps % self._tuned.gram_every == 0 or self.steps in self._tuned.early_grams:
            for inverse, block in zip(
                self._inputs + self._signals, values[1:] + signals[:-1], strict=True
            ):
                inverse.observe(block[:, : self._tuned.gram_rows])
        if self.steps % self._tuned.regularise_every == 0:
            self._regularise(self._tuned.regularise_every * rate)
        for at, (layer, momentum) in enumerate(zip(self.layers, self._momenta, strict=True)):
            momentum *= self._tuned.momentum
            momentum += signals[at] @ values[at].T
            change = self._precondition(at, momentum)
            # Only the direction is trusted. The schedule sets the length, so nothing diverges.
            change *= rate * self._lengths[at] / (float(np.vdot(change, change)) ** 0.5 + 1e-20)
            layer -= change
        self.steps += 1

    def _backward(self, values: list[Matrix], batch: MiniBatch) -> list[Matrix]:
        """The error signal at each layer's net input."""
        signal = self._activate((self.layers[-1] @ values[-1]).T).T
        weights = batch.weights
        if self._batches.kind is Loss.POISSON:  # or the largest sizes would take every step
            weights = weights / (signal + LEAST_SIZE) ** self._tuned.size_power
        signal -= batch.wanted
        loss = min(self._batches.relative_loss(signal, batch.weights), 1.0)
        signal *= weights
        self.loss = self._tuned.loss_memory * self.loss + (1 - self._tuned.loss_memory) * loss
        signals = [signal]
        for layer, value in zip(self.layers[:0:-1], values[:0:-1], strict=True):
            signal = np.dot(layer[:, :-1].T, signal)
            signal *= value[:-1] > 0
            signals.append(signal)
        return signals[::-1]

    def _precondition(self, at: int, gradient: Matrix) -> Matrix:
        if at == 0:
            change = self._features.apply(gradient * self._focus)
            change *= self._focus
        else:
            change = gradient @ self._inputs[at - 1].matrix
        return self._signals[at].matrix @ change if at < len(self._signals) else change

    def _regularise(self, rate: float) -> None:
        """Decay all weights, and favour the inputs that are in use. Both grow with the noise."""
        noise = min(max(self.loss, self.unseen_loss), 1.0)
        kept = 1 - rate * self._decay * noise**0.5
        for layer in self.layers:
            layer[:, :-1] *= kept
        weights = self.layers[0][:, :-1]
        use = np.sqrt(np.einsum("ij,ij->j", weights, weights)) + 1e-9
        use /= use.mean()
        weights *= np.maximum(0, 1 - rate * self._tuned.pruning * noise**0.25 / use)  # group lasso
        self._focus[:-1] = (use + self._tuned.focus_floor) ** self._tuned.focus


class _RunningInverse:
    """The damped inverse of a Gram matrix of recent batches."""

    def __init__(self, damping: float, tuned: Hyperparameters) -> None:
        self._damping, self._memory = damping, tuned.gram_memory
        self._gram: Matrix = np.zeros((), np.float32)
        self.matrix = self._gram

    def observe(self, block: Matrix) -> None:
        from scipy.linalg.lapack import spotrf, strtri

        self._gram = self._memory * self._gram + block @ block.T
        damped = self._gram * (len(block) / (float(self._gram.trace()) + 1e-20))
        damped.flat[:: len(damped) + 1] += self._damping
        factor, _ = spotrf(damped.T, lower=True, overwrite_a=True)
        root, _ = strtri(factor, lower=True, overwrite_c=True)
        self.matrix = root.T @ root


class _LowRankInverse:
    """The same for the features, which may be thousands, from their leading directions alone.

    With a sketch Q = C R of the Gram matrix C, Nystrom's approximation and Woodbury's identity
    give (I + C / d)^-1 ~ I - Q (Q'Q + d R'Q)^-1 Q'.
    """

    def __init__(self, inputs: Matrix, tuned: Hyperparameters, rng: np.random.Generator) -> None:
        width = len(inputs)
        probe = rng.standard_normal((width, min(width, tuned.feature_rank)), np.float32)
        sketch = inputs @ (inputs.T @ probe)
        sketch *= width / np.vecdot(inputs, inputs).sum()
        self._sketch, exact = sketch, sketch.astype(np.float64)
        core = exact.T @ (exact + tuned.feature_damping * probe)
        core.flat[:: len(core) + 1] += 1e-5 * core.trace() / len(core)
        self._solved = np.linalg.solve(core, exact.T).astype(np.float32)

    def apply(self, gradient: Matrix) -> Matrix:
        gradient -= gradient @ self._sketch @ self._solved
        return gradient


def _starting_layers(batches: BatchSource, plan: Plan, rng: np.random.Generator) -> list[Matrix]:
    units = plan.units
    shapes = pairwise([batches.width, units, units, batches.outputs])
    energies = (float(batches.variance.sum()) or 1.0, units, units)
    layers: list[Matrix] = []
    for (inputs, outputs), energy, spread in zip(shapes, energies, plan.tuned.spreads, strict=True):
        layer = rng.standard_normal((outputs, inputs + 1), np.float32) * (spread / energy**0.5)
        layer[:, -1] = 0
        layers.append(layer)
    # An input that never varies, such as "unseen category", would keep its random weights.
    layers[0][:, :-1] *= batches.variance > 0
    layers[-1][:, -1] = batches.constant_net
    return layers
