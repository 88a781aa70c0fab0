"""A regression's ranges before calibration, from a bounded sample of its training rows."""

from dataclasses import replace

import numpy as np

from spanfit.learning.networks.base import SolvableNetwork
from spanfit.learning.problem import Index, Matrix, Rows, Task
from spanfit.modeling.artifact.predictor import Predictor
from spanfit.modeling.features.inputs import Inputs
from spanfit.modeling.features.selected_rows import subsample
from spanfit.modeling.ranges.fitting import fit_targets
from spanfit.modeling.ranges.model import Activations, Ranges
from spanfit.modeling.ranges.novelty import Novelty
from spanfit.modeling.training.training_set import TrainingSet

FEWEST_ROWS = 8
SHARE = 0.25  # of a table's rows, so that this stays a small part of its training
USUAL_ROWS, MOST_ROWS = 2_500, 20_000
MOST_CELLS = 2**22  # of encoded rows


def can_have_ranges(model: Predictor) -> bool:
    return model.task is Task.REGRESSION and isinstance(model.network, SolvableNetwork)


def with_error_model(
    model: Predictor, training: TrainingSet, rows: Index, encoded: Rows | None = None
) -> Predictor:
    """`encoded` has those `rows`, shuffled, as the network saw them.

    To encode them again would let a wide model give away each row's own target.
    """
    if not can_have_ranges(model) or len(rows) < FEWEST_ROWS:
        return model
    assert isinstance(model.network, SolvableNetwork)
    count = min(max(int(SHARE * len(rows)), USUAL_ROWS), MOST_ROWS, len(rows))
    count = min(count, MOST_CELLS // model.encoder.width)
    places = subsample(np.arange(len(rows)), count) if encoded is None else np.arange(count)
    if training.spec.order_by is not None:
        # Calibration tells how the newest rows differ, and that must not be counted twice.
        older = ~np.isin(rows[places], training.holdout)
        places = places[older] if np.count_nonzero(older) >= FEWEST_ROWS else places
    rows = rows[places]
    inputs = model.schema.inputs(training.data.cells(model.columns, rows))
    if encoded is None:
        features = model.encoder.encode(inputs)
    else:
        features = encoded[slice(count) if len(places) == count else places]
    activations = Activations.of(inputs, features, model.network, model.labels)
    targets = fit_targets(
        activations, training.truth(rows, model.labels), weights_of(training, rows)
    )

    def predict(probes: Inputs) -> Matrix:
        return model.activations(probes).predictions

    novelty = Novelty.learn(inputs, predict, relative=model.labels.log_link)
    return replace(model, ranges=Ranges(targets, novelty))


def weights_of(training: TrainingSet, rows: Index) -> Matrix:
    weights = training.weights(rows)
    return np.ones(len(rows)) if weights is None else weights
