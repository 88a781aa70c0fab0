"""Which rows belong together in the folds of a wide model."""

import numpy as np

from spanfit.learning.problem import Index, Matrix
from spanfit.modeling.features.selected_rows import SelectedRows
from spanfit.modeling.spec import Spec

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
