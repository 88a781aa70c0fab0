"""Retraining in milliseconds: keep the hidden layers, and solve the output layer again."""

from typing import TypeVar

import numpy as np

from spanfit.learning.networks.base import SolvableNetwork
from spanfit.learning.problem import Report, Rows, Targets
from spanfit.learning.solvers.output_layer import solve_in_place

Solvable = TypeVar("Solvable", bound=SolvableNetwork)

BLOCK_ROWS = 1024
MOST_CELLS = 2**24  # of features and outputs; beyond this, more rows would change nothing


def refresh(network: Solvable, inputs: Rows, targets: Targets) -> tuple[Solvable, Report]:
    output = network.output
    units, rows = len(output.weights), inputs.shape[0]
    most = MOST_CELLS // (units + targets.outputs)
    sample = None
    if rows > most:
        sample = np.sort(np.random.default_rng(0).choice(rows, most, replace=False))
        rows, targets = most, targets.take(sample)
    design = np.empty((units + 1, rows), output.weights.dtype)
    for at in range(0, rows, BLOCK_ROWS):
        block = slice(at, at + BLOCK_ROWS)
        design[:-1, block] = network.features(inputs[block if sample is None else sample[block]]).T
    weights = solve_in_place(design, targets, np.vstack([output.weights, output.bias]))
    report = Report(epochs=0, steps=1, hidden_units=units, stopped_by="monitor")
    return network.with_output(weights), report
