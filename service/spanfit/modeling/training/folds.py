"""Which rows belong together in folds: a wide model's, or those of a table without a holdout."""

import numpy as np

from spanfit.learning.problem import Index, Matrix
from spanfit.modeling.features.selected_rows import SelectedRows
from spanfit.modeling.spec import Spec
from spanfit.modeling.training.training_set import TrainingSet

FOLDS = 5
STRETCHES = 100  # of time
GOLDEN_RATIO = 1.618034  # its multiples spread evenly over any number of folds


def groups(
    spec: Spec, data: SelectedRows, rows: Index, times: Matrix | None = None
) -> Matrix | None:
    """Folds at random would flatter whatever is learnt of an entity, or of a day.

    Rows that are in no order find their place among the `times` of some that are.
    """
    if spec.key is not None:
        return (data.hashes([spec.key])[rows] % np.uint64(2**20)) / 2**20
    if spec.order_by is None:
        return None
    if times is None:
        ranks, count = rows.argsort().argsort(), len(rows)
    else:
        ranks, count = times.searchsorted(data.times(spec.order_by)[rows]), len(times)
    # Short stretches, dealt out in turn. A fold without the whole newest part would have to
    # extrapolate to it, and the network would make up for an error that is gone when it serves.
    return ranks * STRETCHES // count * GOLDEN_RATIO % 1


def deal_folds(training: TrainingSet, rows: Index) -> Index:
    """Duplicates may fall in different folds: a table of a few repeated rows has nothing else."""
    if training.spec.key is not None:
        entities = np.unique(training.hashes.groups[rows], return_inverse=True)[1]
        if entities.any():
            return entities % FOLDS
    # Dealt out in the order of their targets, so that every fold is like the whole.
    truth = training.truth(rows, training.labels).reshape(len(rows), -1)[:, 0]
    folds = np.empty(len(rows), np.intp)
    folds[np.lexsort([training.hashes.rows[rows], truth])] = np.arange(len(rows)) % FOLDS
    return folds
