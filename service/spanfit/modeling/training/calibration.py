"""What a version settles on rows that its network has not learnt."""

from dataclasses import replace

import numpy as np

from spanfit.modeling.artifact.predictor import Predictor
from spanfit.modeling.artifact.version import scored_rows
from spanfit.modeling.evaluation.curves import rounded_probability
from spanfit.modeling.features.selected_rows import subsample
from spanfit.modeling.training.training_set import TrainingSet

THRESHOLD_ROWS = 50_000


def calibrate(
    training: TrainingSet, scored: Predictor, served: Predictor
) -> tuple[Predictor, Predictor]:
    """Both, with what `scored` shows on the holdout. They stay one object if they were one."""
    if training.spec.costs and scored.labels.positive is not None:
        costs, threshold = training.spec.costs, _threshold(training, scored)
        own, other = (
            replace(each, labels=replace(each.labels, costs=costs, threshold=threshold))
            for each in (scored, served)
        )
        return own, own if served is scored else other
    return scored, served


def _threshold(training: TrainingSet, model: Predictor) -> float:
    assert training.spec.costs
    costs = training.spec.costs.for_second_class(model.labels.positive)
    if not len(rows := scored_rows(model, subsample(training.holdout, THRESHOLD_ROWS))):
        return rounded_probability(costs.break_even)
    second = model.outputs(training.cells(rows)).values[:, 1]
    weights = training.weights(rows)
    weights = np.ones(len(rows)) if weights is None else weights
    truth = training.truth(rows, model.labels) == 1
    return rounded_probability(costs.cheapest_threshold(second, truth, weights))
