import numpy as np
import pytest
from msgspec import to_builtins

from spanfit.learning.networks.base import Outputs
from spanfit.learning.problem import Task
from spanfit.modeling.evaluation.metrics import measure
from spanfit.modeling.evaluation.sums import Answers, Sums
from spanfit.modeling.features.costs import Costs
from spanfit.modeling.features.labels import Labels
from spanfit.tables.table import Column, ColumnType

ROWS = 3000
NONE = np.zeros(0)


def columns(count):
    return tuple(Column(f"y{at}", ColumnType.NUMBER) for at in range(count))


def classes(count, **more):
    random = np.random.default_rng(count)
    values = random.dirichlet(np.ones(count) / 2, ROWS).astype(np.float32)
    truth = (values.cumsum(axis=1) < random.random((ROWS, 1))).sum(axis=1).clip(max=count - 1)
    truth[:5] = count  # of no known class
    shares = np.arange(1, count + 1) / sum(range(count + 1))
    labels = Labels(Task.CLASSIFICATION, columns(1), [*range(count)], shares, NONE, NONE, **more)
    return labels, values, truth


def flags():
    random = np.random.default_rng(0)
    values, half = random.random((ROWS, 3)).astype(np.float32), np.array([0.2, 0.4, 0.7])
    labels = Labels(Task.MULTILABEL, columns(3), [], half, half, half)
    return labels, values, (random.random((ROWS, 3)) < values).astype(float)


def numbers(count):
    random = np.random.default_rng(0)
    values, center = 1e9 + random.normal(size=(ROWS, count)), np.full(count, 1e9 + 1)
    labels = Labels(Task.REGRESSION, columns(count), [], center, center, np.ones(count))
    return labels, values, values + random.normal(size=values.shape)


def flat(value, path=()):
    if isinstance(value, dict | list):
        items = value.items() if isinstance(value, dict) else enumerate(value)
        return {k: v for key, inner in items for k, v in flat(inner, (*path, key)).items()}
    return {path: value}


@pytest.mark.parametrize(
    "case",
    [
        classes(2, positive=1),
        classes(2, positive=0, costs=Costs(1, 7), threshold=0.8),
        classes(5),
        flags(),
        numbers(1),
        numbers(2),
    ],
)
def test_sums_of_parts_give_the_metrics_of_the_whole(case):
    labels, values, truth = case
    choices = np.zeros(ROWS) if labels.task is Task.REGRESSION else labels.choose(values)
    parts = [slice(0, 1), slice(1, 1), slice(1, 700), slice(700, None)]
    stored = [Sums.of(labels, Answers(values[p], choices[p]), truth[p]).dump() for p in parts]
    summed = flat(to_builtins(Sums.total(map(Sums.load, stored)).metrics(labels)))
    exact = flat(to_builtins(measure(labels, Outputs(values), truth, None)))
    exact.pop(("threshold",), None)  # each request may have had its own

    assert summed.keys() == exact.keys()
    for path, value in exact.items():
        margin = {"roc_auc": 1e-3, "average_precision": 5e-3}.get(path[-1], 1e-6)
        assert summed[path] == pytest.approx(value, abs=margin), path


def test_targets_that_never_vary_have_no_r2():
    labels, values, truth = numbers(1)
    sums = Sums.of(labels, Answers(values, np.zeros(ROWS)), np.full_like(truth, 1e9 + 0.3))
    assert sums.metrics(labels).r2 is None
