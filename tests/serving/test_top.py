from types import SimpleNamespace

import numpy as np
import pytest

from spanfit.learning.problem import Task
from spanfit.serving.top import TopRows, taken

FIRST_IS_POSITIVE = SimpleNamespace(task=Task.CLASSIFICATION, positive=0, outputs=2)


@pytest.mark.parametrize("count", [1, 7, 120, 5000])
@pytest.mark.parametrize("rising", [False, True])
def test_slices_give_what_a_stable_sort_would_and_few_rows_are_held(count, rising):
    scores = np.random.default_rng(0).integers(0, 40, 1000) / 40
    scores = np.sort(scores) if rising else scores
    top = TopRows(count, FIRST_IS_POSITIVE)
    for rows in np.array_split(np.arange(1000), 13):
        outputs = {"rows": rows, "probabilities": np.c_[scores[rows], 1 - scores[rows]]}
        if len(chosen := top.contenders(outputs)):
            top.add(taken(outputs, chosen), {"id": list(map(str, rows[chosen]))})
        assert top.held < 2 * count
    outputs, kept = top.result()
    assert outputs["rows"].tolist() == np.argsort(-scores, kind="stable")[:count].tolist()
    assert kept["id"] == list(map(str, outputs["rows"]))
