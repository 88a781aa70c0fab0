"""Running an algorithm on cells: from the start, or only to solve the output layer again."""

from dataclasses import replace
from typing import Any

import numpy as np

from spanfit.errors import InvalidError
from spanfit.learning.problem import Progress, Report, TrainingError
from spanfit.learning.refresh import refresh
from spanfit.modeling.algorithms import ALGORITHMS
from spanfit.modeling.dense import EncodedRows
from spanfit.modeling.labels import Labels, Truth
from spanfit.modeling.layout import Layout
from spanfit.modeling.predictor import Predictor
from spanfit.modeling.spec import Spec
from spanfit.tables.cells import Cells


def fit(
    layout: Layout,
    labels: Labels,
    cells: Cells,
    truth: Truth,
    spec: Spec,
    progress: Progress,
    *,
    truth_table: bool = False,
) -> tuple[Predictor, Report]:
    algorithm, rng = ALGORITHMS[spec["algorithm"]], np.random.default_rng(spec["seed"])
    targets = replace(labels.targets(truth), truth_table=truth_table)
    try:
        fitted = algorithm.fit(layout.inputs(cells), targets, spec["options"], rng, progress)
    except TrainingError as error:
        raise InvalidError("training_failed", str(error)) from error
    predictor = Predictor(layout, labels.with_constant(truth), fitted.encoder, fitted.network)
    return _checked(predictor), fitted.report


def solve_again(predictor: Predictor, cells: Cells, truth: Truth) -> tuple[Predictor, Report]:
    encoder: Any = predictor.encoder
    network: Any = predictor.network
    labels = predictor.labels.with_constant(truth)
    rows = EncodedRows(encoder, predictor.layout.inputs(cells))
    try:
        solved, report = refresh(network, rows, labels.targets(truth))
    except TrainingError as error:
        raise InvalidError("training_failed", str(error)) from error
    return _checked(replace(predictor, labels=labels, network=solved)), report


def _checked(predictor: Predictor) -> Predictor:
    if not all(
        np.isfinite(weights).all() for weights in predictor.network.state().tensors.values()
    ):
        raise InvalidError(
            "training_failed",
            "The training diverged: some weights are not finite. Use the default options, or "
            "look for extreme values in the table.",
        )
    return predictor
