"""Retraining in milliseconds: keep the hidden layers, and solve the output layer again."""

from typing import NamedTuple, TypeVar

import numpy as np

from spanfit.learning.networks.base import SolvableNetwork
from spanfit.learning.problem import Matrix, Report, Rows, Targets
from spanfit.learning.solvers.output_layer import OutputProblem, wanted_outputs

Solvable = TypeVar("Solvable", bound=SolvableNetwork)

BLOCK_ROWS = 1024
MOST_CELLS = 2**24  # of features and outputs; beyond this, more rows would change nothing


class Anchors(NamedTuple):
    """A sample of the rows that were learnt before, on which the answers should stay as they are.

    It stands in for all of them, so that a refresh costs only its new rows.
    """

    inputs: Matrix
    weight: float  # the rows that each stands for


def refresh(
    network: Solvable, inputs: Rows, targets: Targets, anchors: Anchors | None = None
) -> tuple[Solvable, Report]:
    output = network.output
    units, rows = len(output.weights), inputs.shape[0]
    most = MOST_CELLS // (units + targets.outputs)
    sample, weights = None, targets.row_weights()
    if rows > most:
        sample = np.sort(np.random.default_rng(0).choice(rows, most, replace=False))
        rows, targets, weights = most, targets.take(sample), weights[sample] * (rows / most)
    kept = network.features(anchors.inputs) if anchors else np.empty((0, units), np.float32)
    design = np.empty((units + 1, rows + len(kept)), output.weights.dtype)
    for at in range(0, rows, BLOCK_ROWS):
        block = slice(at, min(at + BLOCK_ROWS, rows))
        design[:-1, block] = network.features(inputs[block if sample is None else sample[block]]).T
    design[:-1, rows:] = kept.T
    weights = np.append(weights, np.full(len(kept), anchors.weight if anchors else 0, np.float32))
    wanted = wanted_outputs(targets, int(weights.sum()), design.dtype)
    problem = OutputProblem(
        design, np.hstack([wanted, output.apply(kept).T]), targets.loss, weights
    )
    solved = problem.solve_in_place(np.vstack([output.weights, output.bias]))
    return network.with_output(solved), Report(0, 1, units, "monitor")
