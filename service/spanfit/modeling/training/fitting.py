"""Running an algorithm on some rows: from the start, or only to solve the output layer again."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from spanfit.errors import InvalidError
from spanfit.learning.networks.base import SolvableNetwork
from spanfit.learning.problem import Index, Progress, Report, TrainingError
from spanfit.learning.solvers.refresh import refresh
from spanfit.modeling.artifact.predictor import Predictor
from spanfit.modeling.features.encoder import EncodedRows
from spanfit.modeling.features.schema import FeatureSchema
from spanfit.modeling.training.training_set import TrainingSet


def fit(
    training: TrainingSet, rows: Index, progress: Progress, schema: FeatureSchema | None = None
) -> tuple[Predictor, Report]:
    spec, features, labels = training.spec, training.features, training.labels
    cells, truth = training.cells(rows), training.truth(rows, labels)
    whole_table = training.truth_table and len(rows) == len(training.train)
    targets = replace(labels.targets(truth), truth_table=whole_table)
    schema = schema or FeatureSchema.learn(
        features.columns,
        cells,
        targets,
        features.optional,
        features.idle,
        every_level=spec.learner.memorises,
    )
    rng = np.random.default_rng(spec.seed)
    with _failing_clearly():
        fitted = spec.learner.fit(schema.inputs(cells), targets, spec.options, rng, progress)
    predictor = Predictor(schema, labels.with_constant(truth), fitted.encoder, fitted.network)
    return _checked(predictor), fitted.report


def solve_again(training: TrainingSet, rows: Index, parent: Predictor) -> tuple[Predictor, Report]:
    assert isinstance(parent.network, SolvableNetwork)
    truth = training.truth(rows, parent.labels)
    labels = parent.labels.with_constant(truth)
    inputs = parent.schema.inputs(training.data.cells(parent.columns, rows))
    with _failing_clearly():
        network, report = refresh(
            parent.network, EncodedRows(parent.encoder, inputs), labels.targets(truth)
        )
    return _checked(replace(parent, labels=labels, network=network)), report


@contextmanager
def _failing_clearly() -> Iterator[None]:
    try:
        yield
    except TrainingError as error:
        raise InvalidError("training_failed", str(error)) from error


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
