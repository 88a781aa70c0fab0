"""Which features a version relies on: how much its loss grows when one is shuffled."""

import numpy as np

from spanfit.errors import ConflictError
from spanfit.learning.problem import Index
from spanfit.modeling.artifact.summary import Record
from spanfit.modeling.artifact.version import TrainedVersion
from spanfit.modeling.evaluation.metrics import losses
from spanfit.modeling.evaluation.version_on_data import VersionOnData
from spanfit.modeling.features.selected_rows import subsample
from spanfit.tables.table import Table

FEWEST_ROWS = 20
MOST_ROWS = 1_000
MOST_WORK = 1_000_000_000  # rows x features x bytes of weights / 8: about a second


class FeatureImportance(Record, frozen=True):
    """A feature's share of the loss that shuffling each feature in turn adds."""

    name: str
    importance: float


def importance(version: TrainedVersion, table: Table) -> list[FeatureImportance]:
    """Largest first."""
    bound = VersionOnData.bind(version, table, windowed=True)
    predictor, labels = version.holdout_model, version.holdout_model.labels
    rows = _sample(bound)
    cells, truth = bound.cells(rows), bound.truth(rows)

    def loss() -> float:
        return float(losses(labels, predictor.outputs(cells), truth, bound.weights(rows)).mean())

    intact, rng = loss(), np.random.default_rng(0)
    growth = {}
    names = predictor.schema.block_names
    for name, column in zip(names, [*cells.numbers.T, *cells.codes.T], strict=True):
        original = column.copy()
        rng.shuffle(column)
        growth[name] = max(loss() - intact, 0.0)
        column[:] = original
    total = sum(growth.values()) or 1.0
    ranked = sorted(growth, key=lambda name: -growth[name])
    return [FeatureImportance(name, growth[name] / total) for name in ranked]


def _sample(bound: VersionOnData) -> Index:
    """Rows that it did not train on, unless there are hardly any. Few rows are used repeatedly."""
    rows, predictor = bound.labelled, bound.version.holdout_model
    if not len(rows):
        raise ConflictError("no_labels", "The dataset no longer has a row with a target.")
    unlearnt = rows[bound.unseen(rows)]
    network = sum(tensor.nbytes for tensor in predictor.network.state().tensors.values())
    affordable = 8 * MOST_WORK // (len(predictor.columns) * network)
    count = min(max(affordable, FEWEST_ROWS), MOST_ROWS)
    return np.resize(subsample(unlearnt if len(unlearnt) >= FEWEST_ROWS else rows, count), count)
