"""Spanfit's ranges and LightGBM's conformalised quantile models, and how ranges are scored."""

import warnings
from collections.abc import Callable
from typing import NamedTuple
from unittest.mock import patch

import numpy as np

from benchmarks.learner.peers import prepared
from benchmarks.learner.tables import Split, clock
from spanfit.modeling import pipeline
from spanfit.modeling.artifact.version import TrainedVersion
from spanfit.modeling.evaluation.coverage import COVERED_LEVELS, NOMINAL
from spanfit.modeling.training import candidate, fitting

MISSED = 1 - np.array(NOMINAL)
CALIBRATION_SHARE = 0.1  # as Spanfit's holdout


class Result(NamedTuple):
    """The first three have a value for the 80% range, and one for the 95% range."""

    score: np.ndarray  # in the target's standard deviations
    coverage: np.ndarray
    by_fifth: np.ndarray  # the coverage in each fifth of the predictions
    seconds: float  # spent on ranges
    other_seconds: float = 0  # the rest of the training

    @classmethod
    def of(cls, split: Split, centres: np.ndarray, ends: np.ndarray, *seconds: float) -> "Result":
        """`ends` is rows x targets x 4: the low and the high end of each range."""
        truth, low, high = split.truth[split.test, :, None], ends[..., ::2], ends[..., 1::2]
        missed_by = np.maximum(low - truth, 0) + np.maximum(truth - high, 0)
        score = (high - low + 2 / MISSED * missed_by) / split.truth.std(axis=0)[:, None]
        inside = missed_by == 0
        ranked = np.take_along_axis(inside, centres.argsort(axis=0)[..., None], axis=0)
        fifths = np.array([part.mean(axis=(0, 1)) for part in np.array_split(ranked, 5)])
        return cls(score.mean(axis=(0, 1)), inside.mean(axis=(0, 1)), fifths, *seconds)

    @classmethod
    def mean(cls, results: list["Result"]) -> "Result":
        return cls._make(np.mean(field, axis=0) for field in zip(*results, strict=True))

    @property
    def worst_fifth(self) -> np.ndarray:
        return np.abs(self.by_fifth - NOMINAL).max(axis=0)


def trained(split: Split, **spec: object) -> TrainedVersion:
    task = "regression" if split.regression else "classification"
    spec |= {"dataset": split.name, "target": split.targets, "seed": split.seed, "task": task}
    return pipeline.train(split.part(split.train), spec, None, lambda _: None).candidate.version


def spanfit(split: Split, **spec: object) -> Result:
    spent = []

    def timed(function: Callable) -> Callable:
        def call(*arguments: object) -> object:
            started, answer = clock(), function(*arguments)
            spent.append(clock() - started)
            return answer

        return call

    with (
        patch.object(pipeline, "perf_counter", clock),
        patch.object(candidate, "perf_counter", clock),
        patch.object(candidate, "calibrate", timed(candidate.calibrate)),
        patch.object(fitting, "with_error_model", timed(fitting.with_error_model)),
    ):
        version = trained(split, **spec)
    predictor, rest = version.predictor, version.summary.training.seconds - sum(spent)
    inputs = predictor.schema.inputs(split.part(split.test).cells(predictor.schema.names))
    centres, ends = predictor.with_quantiles(inputs, COVERED_LEVELS)
    return Result.of(split, centres, ends.reshape(*centres.shape, -1), sum(spent), rest)


def light_gbm(split: Split) -> Result:
    """Romano, Patterson and Candès's method, calibrated on the last of the training rows."""
    from lightgbm import LGBMRegressor

    numbers, codes, _ = prepared(split, [])
    matrix, categorical = np.hstack([codes, numbers]), list(range(codes.shape[1]))
    held = round(CALIBRATION_SHARE * split.train_rows)
    learnt, seconds = split.train_rows - held, 0.0
    ends = np.empty((len(matrix) - learnt, len(split.targets), len(COVERED_LEVELS)))
    for target, at in np.ndindex(ends.shape[1:]):
        model = LGBMRegressor(objective="quantile", alpha=COVERED_LEVELS[at], n_jobs=1, verbose=-1)
        truth, started = split.truth[:learnt, target], clock()
        with warnings.catch_warnings(action="ignore"):
            model.fit(matrix[:learnt], truth, categorical_feature=categorical)
            seconds += clock() - started
            ends[:, target, at] = model.predict(matrix[learnt:])
    truth = split.truth[learnt : split.train_rows, :, None]
    misses = np.sort(np.maximum(ends[:held, :, ::2] - truth, truth - ends[:held, :, 1::2]), axis=0)
    for at, nominal in enumerate(NOMINAL):
        margin = misses[min(int(np.ceil((held + 1) * nominal)), held) - 1, :, at]
        ends[..., 2 * at] -= margin
        ends[..., 2 * at + 1] += margin
    return Result.of(split, ends[held:, :, :2].mean(axis=2), ends[held:], seconds)
