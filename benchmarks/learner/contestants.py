"""Spanfit and its peers behind one call: train on a split, and score on the rest of it."""

from collections.abc import Callable
from functools import partial
from unittest.mock import patch

import numpy as np

from benchmarks.learner import peers
from benchmarks.learner.tables import Score, Split, clock
from spanfit.modeling import pipeline
from spanfit.modeling.training import candidate


def spanfit(split: Split, effort: str) -> Score:
    """The service's own pipeline, told only the task. The time is `training.seconds`."""
    spec = {"dataset": split.name, "target": split.targets, "seed": split.seed}
    spec |= {
        "task": "regression" if split.regression else "classification",
        "options": {"effort": effort},
    }
    rows = split.part(split.train)
    with (
        patch.object(pipeline, "perf_counter", clock),
        patch.object(candidate, "perf_counter", clock),
    ):
        version = pipeline.train(rows, spec, None, lambda _: None).candidate.version
    predictor, seconds = version.predictor, version.summary.training.seconds
    answers = predictor.outputs(split.part(split.test).cells(predictor.schema.names)).values
    if not split.regression:  # from Spanfit's order of the classes to that of `truth`
        places = predictor.labels.truth(split.table.cells(split.targets))
        ordered = np.empty(split.truth.max() + 1, np.intp)
        ordered[split.truth] = places
        answers = np.pad(answers, ((0, 0), (0, 1)))[:, ordered]
    return split.score(seconds, answers)


CONTESTANTS: dict[str, Callable[[Split], Score]] = {
    "MLP": peers.mlp,
    "LightGBM": peers.light_gbm,
    "CatBoost": peers.cat_boost,
    "Linear": peers.linear,
    **{effort: partial(spanfit, effort=effort) for effort in ("balanced", "fast", "best")},
}
