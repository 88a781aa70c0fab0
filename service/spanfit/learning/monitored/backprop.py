"""Back-propagation through tanh layers. Backprop and Quickprop differ only in their step rule."""

from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise

import numpy as np

from spanfit.learning.monitored.output_units import OutputUnits, signals_of
from spanfit.learning.monitored.step_rules import StepRule, diverged
from spanfit.learning.monitored.stopping import StoppingRule, TrainerResult
from spanfit.learning.networks.layered import LayeredNetwork
from spanfit.learning.networks.layers import Layer
from spanfit.learning.problem import Matrix, Progress

BLOCK_ROWS = 1024  # whose signals stay in the CPU's cache


class Layers:
    """A layered network in training. `weights` and `gradient` are flat, for the step rule."""

    def __init__(
        self, inputs: Matrix, units: OutputUnits, hidden: Sequence[int], rng: np.random.Generator
    ) -> None:
        self.units, self.inputs = units, signals_of(inputs)
        shapes = [(a + 1, b) for a, b in pairwise([inputs.shape[1], *hidden, len(units)])]
        self.weights, self._layers = _random_layers(shapes, rng)
        self.decay = 0.0  # half this times each squared weight is added to an epoch's error
        self._whole_pass: list[Matrix] | None = None
        self._whole_outputs: Matrix | None = None

    @cached_property
    def gradient(self) -> Matrix:
        return np.empty_like(self.weights)

    @cached_property
    def _slopes(self) -> list[Matrix]:
        return _views(self.gradient, [layer.shape for layer in self._layers])

    def forward(self, inputs: Matrix) -> list[Matrix]:
        """What feeds each layer."""
        signals = [inputs]
        for layer in self._layers[:-1]:
            signal = np.empty((layer.shape[1] + 1, inputs.shape[1]), layer.dtype)
            net = layer.T.dot(signals[-1], out=signal[:-1])
            np.tanh(net, out=net)
            signal[-1] = 1
            signals.append(signal)
        return signals

    def backward(self, signals: list[Matrix], outputs: Matrix, desired: Matrix) -> None:
        """Sets `gradient` to that of half the summed squared error, plus these rows' decay."""
        decay = self.decay * desired.shape[1] / self.inputs.shape[1]
        deltas = self.units.deltas(outputs, outputs - desired)
        for depth in reversed(range(len(self._layers))):
            np.dot(signals[depth], deltas.T, out=self._slopes[depth])
            if decay:  # biases are spared
                self._slopes[depth][:-1] += decay * self._layers[depth][:-1]
            if depth:
                deltas = np.dot(self._layers[depth][:-1], deltas)
                deltas *= 1 - np.square(signals[depth][:-1])

    def run_epoch(self, step: StepRule, batches: int, rng: np.random.Generator) -> None:
        rows, desired = self.inputs.shape[1], self.units.desired
        if batches == 1:
            step.update(self.weights, self._whole_gradient(), rows)
        else:
            order = rng.permutation(rows)
            for batch in (order[start::batches] for start in range(batches)):
                self._propagate(self.inputs.T.take(batch, axis=0).T, desired.take(batch, axis=1))
                step.update(self.weights, self.gradient, len(batch))
        self._whole_pass = self._whole_outputs = None

    def features(self) -> Matrix:
        return self._signals()[-1]

    def errors(self) -> Matrix:
        return self._outputs() - self.units.desired

    def network(self, output: Matrix | None = None) -> LayeredNetwork:
        hidden = tuple(Layer.from_matrix(layer, "tanh") for layer in self._layers[:-1])
        return LayeredNetwork(
            self.units.layer(self._layers[-1] if output is None else output), hidden
        )

    def _propagate(self, inputs: Matrix, desired: Matrix) -> None:
        signals = self.forward(inputs)
        self.backward(signals, self.units.respond(self._layers[-1], signals[-1]), desired)

    def _whole_gradient(self) -> Matrix:
        desired = self.units.desired
        if self.inputs.shape[1] <= BLOCK_ROWS:
            self.backward(self._signals(), self._outputs(), desired)
            return self.gradient
        total = np.zeros_like(self.gradient)
        for start in range(0, self.inputs.shape[1], BLOCK_ROWS):
            block = slice(start, start + BLOCK_ROWS)
            self._propagate(self.inputs[:, block], desired[:, block])
            total += self.gradient
        return total

    def _signals(self) -> list[Matrix]:
        """One pass over all the rows serves the stopping rule, the monitor and the gradient."""
        if self._whole_pass is None:
            self._whole_pass = self.forward(self.inputs)
        return self._whole_pass

    def _outputs(self) -> Matrix:
        if self._whole_outputs is None:
            self._whole_outputs = self.units.respond(self._layers[-1], self.features())
        return self._whole_outputs


def _random_layers(
    shapes: list[tuple[int, int]], rng: np.random.Generator
) -> tuple[Matrix, list[Matrix]]:
    """Flat weights, and a view for each layer. Sixteen random bits a weight are plenty."""
    count = sum(rows * columns for rows, columns in shapes)
    draws = rng.bit_generator.random_raw(count // 4 + 1).view(np.int16)  # within +-2**15
    weights = draws[:count].astype(np.float32)
    *hidden, output = layers = _views(weights, shapes)
    for layer in hidden:  # net inputs of variance 1, around biases within +-1
        incoming, bias = layer[:-1], layer[-1]
        incoming *= (3 / max(len(incoming), 1)) ** 0.5 / 2**15
        bias /= 2**15
    output *= len(output) ** -0.5 / 2**16
    return weights, layers


def _views(flat: Matrix, shapes: list[tuple[int, int]]) -> list[Matrix]:
    views, start = [], 0
    for rows, columns in shapes:
        views.append(flat[start : start + rows * columns].reshape(rows, columns))
        start += rows * columns
    return views


@np.errstate(over="ignore", invalid="ignore")  # a run that overflows is caught below
def train_layers(
    layers: Layers,
    step: StepRule,
    rule: StoppingRule,
    rng: np.random.Generator,
    progress: Progress,
    *,
    max_epochs: int,
    batches: int = 1,
    check_every: int | None = None,
) -> tuple[TrainerResult, int, int]:
    """The outcome, and the epochs and weight updates that it took.

    An epoch's forward pass is reviewed before its update, so the monitor first sees the hidden
    layers untrained.
    """
    for epoch in range(1, max_epochs + 1):
        due = (epoch - 1) % check_every == 0 if check_every else rule.is_due(layers, epoch)
        if rule.review(layers, epoch, solve=due):
            return rule.conclude(layers, "max_epochs"), epoch, (epoch - 1) * batches
        layers.decay = rule.decay(epoch)
        layers.run_epoch(step, batches, rng)
        if diverged(layers.weights):
            return rule.salvage(), epoch, epoch * batches
        progress(epoch / max_epochs)
    rule.review(layers, max_epochs + 1, solve=True)
    return rule.conclude(layers, "max_epochs"), max_epochs, max_epochs * batches
