"""What a version settles on rows that its network has not learnt: its threshold, or its ranges."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from spanfit.learning.problem import Index
from spanfit.modeling.artifact.predictor import Predictor
from spanfit.modeling.artifact.summary import Coverage
from spanfit.modeling.artifact.version import scored_rows
from spanfit.modeling.evaluation.coverage import COVERED_LEVELS, coverage
from spanfit.modeling.evaluation.curves import rounded_probability
from spanfit.modeling.features.inputs import Inputs
from spanfit.modeling.features.selected_rows import subsample
from spanfit.modeling.ranges.calibration import UnlearntErrors, calibrated
from spanfit.modeling.ranges.model import LEVELS, Ranges
from spanfit.modeling.training.error_model import can_have_ranges, weights_of, with_error_model
from spanfit.modeling.training.fitting import fit
from spanfit.modeling.training.folds import FOLDS, deal_folds
from spanfit.modeling.training.training_set import TrainingSet

THRESHOLD_ROWS = 50_000
FEWEST_ROWS, MOST_ROWS = 15, 3_000  # that ranges are calibrated on
FEWEST_TO_FOLD = 10
ENOUGH_FOLDED = 60  # rows; each fold costs a training
MOST_FOLDED = 50_000  # rows that those trainings learn from


class Unlearnt(NamedTuple):
    """A network, and rows that it has not learnt."""

    model: Predictor
    rows: Index


class Calibrated(NamedTuple):
    holdout_model: Predictor
    served: Predictor  # the same object, if it was given as that
    coverage: list[Coverage] | None = None


def calibrate(
    training: TrainingSet, scored: Predictor, served: Predictor, parent: Unlearnt | None = None
) -> Calibrated:
    """By what `scored` shows on the holdout. A refresh without one asks its parent instead."""
    if can_have_ranges(served):
        return _with_ranges(training, scored, served, parent)
    if training.spec.costs and scored.labels.positive is not None:
        costs, threshold = training.spec.costs, _threshold(training, scored)
        own, other = (
            replace(each, labels=replace(each.labels, costs=costs, threshold=threshold))
            for each in (scored, served)
        )
        return Calibrated(own, own if served is scored else other)
    return Calibrated(scored, served)


def _threshold(training: TrainingSet, model: Predictor) -> float:
    assert training.spec.costs
    costs = training.spec.costs.for_second_class(model.labels.positive)
    if not len(training.holdout):
        return rounded_probability(costs.break_even)
    rows = scored_rows(model, subsample(training.scorable, THRESHOLD_ROWS))
    second = model.outputs(training.cells(rows)).values[:, 1]
    truth = training.truth(rows, model.labels) == 1
    return rounded_probability(costs.cheapest_threshold(second, truth, weights_of(training, rows)))


def _with_ranges(
    training: TrainingSet, scored: Predictor, served: Predictor, parent: Unlearnt | None
) -> Calibrated:
    same = served is scored
    if served.ranges is None:  # a refresh of a version that had none
        parent, scored = None, with_error_model(scored, training, training.train)
        served = scored if same else with_error_model(served, training, training.labelled)
    if len(training.holdout) >= FEWEST_ROWS and scored.ranges:
        trials = [Unlearnt(scored, training.scorable)]
    elif parent:
        if len(parent.rows) < FEWEST_ROWS:
            return Calibrated(scored, served)
        trials = [parent]
    elif len(training.labelled) < FEWEST_TO_FOLD or not (trials := list(_folds(training))):
        served = replace(served, ranges=None)
        return Calibrated(served if same else scored, served)
    ranges, covered = _calibrated_ranges(training, served, trials)
    served = replace(served, ranges=ranges)
    return Calibrated(served if same else scored, served, covered)


def _folds(training: TrainingSet) -> Iterator[Unlearnt]:
    """With `order_by`, the only fold is the newest rows."""
    rows, done = subsample(np.sort(training.labelled), MOST_FOLDED), 0
    if training.spec.order_by is None:
        folds = deal_folds(training, rows)
        parts = [folds == fold for fold in np.unique(folds)]
    else:
        parts = [np.arange(len(rows)) >= len(rows) - len(rows) // FOLDS]
    for left_out in parts:
        if done < ENOUGH_FOLDED:
            model = fit(training, rows[~left_out], lambda _: None).predictor
            if model.ranges:
                done += int(left_out.sum())
                yield Unlearnt(model, rows[left_out])


def _calibrated_ranges(
    training: TrainingSet, served: Predictor, trials: list[Unlearnt]
) -> tuple[Ranges, list[Coverage]]:
    assert served.ranges
    trials = [Unlearnt(model, subsample(rows, MOST_ROWS)) for model, rows in trials]
    ranges, by_trial = served.ranges, []
    for model, rows in trials:
        cells = training.data.cells(model.columns, rows)
        by_trial.append(_errors(training, model, rows, inputs := model.schema.inputs(cells)))
        inputs = inputs if model.schema is served.schema else served.schema.inputs(cells)
        ranges = replace(ranges, novelty=ranges.novelty.knowing(inputs))
    errors = [UnlearntErrors.join(parts) for parts in zip(*by_trial, strict=True)]
    ordered = training.spec.order_by is not None
    ranges = calibrated(ranges, errors, ordered=ordered)

    places, quantiles = LEVELS.searchsorted(COVERED_LEVELS), []
    for target, own, *bounds in zip(ranges.targets, errors, *served.labels.bounds, strict=True):
        crossed = own.crossed_quantiles(ordered=ordered)
        quantiles.append(crossed[:, places].clip(*target.within(*bounds)))
    truth = np.column_stack([own.truth for own in errors])
    return ranges, coverage(np.stack(quantiles, axis=1), truth, errors[0].weights)


def _errors(
    training: TrainingSet, model: Predictor, rows: Index, inputs: Inputs
) -> list[UnlearntErrors]:
    assert model.ranges
    activations = model.activations(inputs)
    truth, weights = training.truth(rows, model.labels), weights_of(training, rows)
    return [
        UnlearntErrors.of(target, at, activations, truth, weights)
        for at, target in enumerate(model.ranges.targets)
    ]
