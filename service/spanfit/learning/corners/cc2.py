"""Kak's main algorithm (section 3) with the weights of CC2 (section 5), which need no training."""

import numpy as np

from spanfit.learning.corners.network import CornerNetwork, Readout
from spanfit.learning.corners.samples import Samples
from spanfit.learning.problem import Task


def build_cc2(samples: Samples, *, binary: bool) -> CornerNetwork:
    """A unit for each corner, wired with weight 1 to the outputs that are 1 there.

    On a `binary` mapping, one from 0/1 to 0/1, corners whose outputs are all 0 need no unit:
    the paper's theorem. On any other table they do, to tell a known row from an unknown one.
    """
    outputs, prior, corners = samples.majority(), samples.prior(), samples.corners
    readout: Readout = "exact"
    if binary:
        readout = "or"
        if samples.task is Task.CLASSIFICATION:
            readout, outputs, prior = "or2", outputs[:, 1:], prior[1:]
        needed = outputs.any(axis=1)
        outputs, corners = outputs[needed], corners[needed]
    votes = np.column_stack([outputs, np.ones(len(outputs), np.float32)])
    return CornerNetwork(samples.width, readout, corners, votes, prior)
