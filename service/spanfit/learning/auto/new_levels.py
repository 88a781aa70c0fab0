"""An input for a category that is new since training, learnt while all other weights stay fixed."""

from dataclasses import replace

import numpy as np

from spanfit.learning.networks.layered import LayeredNetwork
from spanfit.learning.problem import Index, Loss, Matrix, Targets
from spanfit.learning.solvers.output_layer import OutputProblem, wanted_outputs

STEPS = 24
FIRST_RATE = 0.3
NOISE = (
    0.1  # assumed of standardised numbers or relative sizes, to weigh their rows against the prior
)


def with_level(
    network: LayeredNetwork, siblings: Index, inputs: Matrix, targets: Targets
) -> LayeredNetwork:
    """The network with one more input, which is 1 in these rows.

    Its weights are the mean of its `siblings`' plus a mixture of their differences, with a
    standard normal prior: the new level is expected to differ as the known ones do.
    """
    first, *later = network.hidden
    known = first.weights[siblings]
    mean = known.mean(axis=0)
    basis = (known - mean) / len(known) ** 0.5
    nets = inputs @ first.weights + first.bias + mean
    wanted = wanted_outputs(targets, len(inputs) ** 2, np.float32)
    noises = {Loss.SQUARED: NOISE, Loss.POISSON: NOISE * float(wanted.mean()) + 1e-6}
    weights = targets.row_weights() / noises.get(targets.loss, 1)
    problem = OutputProblem(nets[:0], wanted, targets.loss, weights)

    def objective(mixture: Matrix) -> tuple[float, Matrix]:
        values = [np.maximum(nets + mixture @ basis, 0)]
        for layer in later:
            values.append(layer.apply(values[-1]))
        outputs = network.output.apply(values[-1]).T
        signal = ((outputs - wanted) * weights).T
        for layer, value in zip([network.output, *later[::-1]], values[::-1], strict=True):
            signal = signal @ layer.weights.T * (value > 0)
        prior = float(mixture @ mixture) / 2
        return problem.loss(outputs) + prior, basis @ signal.sum(axis=0) + mixture

    mixture, rate = np.zeros(len(basis), np.float32), FIRST_RATE
    loss, gradient = objective(mixture)
    for _ in range(STEPS):
        trial = mixture - rate * gradient / (np.linalg.norm(gradient) + 1e-20)
        its_loss, its_gradient = objective(trial)
        rate *= 1.5 if its_loss < loss else 0.4
        if its_loss < loss:
            mixture, loss, gradient = trial, its_loss, its_gradient
    first = replace(first, weights=np.vstack([first.weights, mean + mixture @ basis]))
    return replace(network, hidden=(first, *later))
