"""Honest outputs for a version that has no holdout: from networks trained without each row."""

import numpy as np

from spanfit.learning.networks.base import Outputs
from spanfit.learning.problem import Index
from spanfit.modeling.artifact.version import scored_rows
from spanfit.modeling.training.candidate import Candidate
from spanfit.modeling.training.fitting import fit, solve_again
from spanfit.modeling.training.folds import deal_folds

ENOUGH_ROWS = 1_000  # once this many are scored, the other folds are not worth their time


def cross_validate(candidate: Candidate) -> tuple[Index, Outputs]:
    """The rows that were scored, and their outputs."""
    training, version = candidate.training, candidate.version
    rows = np.sort(training.labelled)
    folds, scored, outputs = deal_folds(training, rows), [], []
    for fold in np.unique(folds):
        if version.summary.mode == "refresh":
            model, _ = solve_again(training, rows[folds != fold], version.predictor)
        else:
            model = fit(training, rows[folds != fold], lambda _: None).predictor
        scored.append(scored_rows(model, rows[folds == fold]))
        outputs.append(model.outputs(training.cells(scored[-1])))
        if sum(map(len, scored)) >= ENOUGH_ROWS:
            break
    return np.concatenate(scored), Outputs.join(outputs)
