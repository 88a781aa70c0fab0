import json
from dataclasses import replace

import numpy as np
import pytest
from msgspec import to_builtins

from spanfit.errors import ConflictError
from spanfit.modeling.evaluation.drift import drift
from tests.modeling.generated import (
    XOR,
    customers,
    joined,
    loaded,
    table,
    taken,
    train,
    with_shuffled_labels,
)


def shop(rows, seed=0):
    rng = np.random.default_rng([seed, 2])
    return customers(rows, seed) | {"sale": rng.random(rows) < 0.04}


DATA = shop(2000)


@pytest.fixture(scope="module")
def artifact():
    return train(DATA).artifact


def drift_after(artifact, new):
    report = drift(loaded(artifact), table(joined(DATA, new)))
    json.dumps(to_builtins(report), allow_nan=False)
    return report


def test_without_new_rows_there_is_nothing_to_report(artifact):
    report = drift(loaded(artifact), table(taken(DATA, slice(None, None, -1))))
    assert (report.rows, report.drifted, report.metrics) == (0, False, None)


@pytest.mark.parametrize("rows", [1, 10, 30, 100, 1000])
def test_batches_like_the_old_rows_raise_no_alarm(artifact, rows):
    reports = [drift_after(artifact, shop(rows, seed)) for seed in range(1, 11)]
    assert [report.drifted for report in reports] == [False] * 10
    assert reports[0].rows == reports[0].metrics.rows == rows


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("unrelated", lambda cells: cells + 1),
        ("unrelated", lambda cells: cells * 3),
        ("unrelated", lambda cells: np.where(cells > 0.5, None, cells)),
        ("plan", lambda cells: np.where(cells == "plus", "gold", cells)),
        ("sale", lambda cells: np.arange(len(cells)) % 2 == 0),
    ],
)
def test_the_feature_that_shifted_is_named_even_without_labels(artifact, name, change):
    new = shop(200, seed=1) | {"y": [None] * 200}
    report = drift_after(artifact, new | {name: change(new[name])})
    assert (report.drifted, report.metrics) == (True, None)
    assert [feature.name for feature in report.features if feature.drifted] == [name]
    assert name in report.reason


def test_worse_predictions_are_drift_although_no_feature_moved(artifact):
    report = drift_after(artifact, with_shuffled_labels(shop(200, seed=1)))
    assert report.drifted is report.degraded is True
    assert report.metrics.accuracy < 0.6
    assert {feature.drifted for feature in report.features} == {False}


def test_the_passing_of_time_is_not_drift():
    days = (np.datetime64("2020-01-01") + np.arange(2300)).astype(str)
    artifact = train(DATA | {"day": days[:2000]}).artifact
    report = drift(loaded(artifact), table(joined(DATA, shop(300, seed=1)) | {"day": days}))
    assert {feature.drifted for feature in report.features} == {False}


def test_rows_before_the_window_are_not_new():
    artifact = train(DATA, window=500).artifact
    assert drift_after(artifact, shop(50, seed=1)).rows == 50
    with_a_gap = taken(joined(DATA, shop(50, seed=1)), np.arange(2050) != 1800)
    assert drift(loaded(artifact), table(with_a_gap)).rows == 50


def test_more_copies_of_old_rows_are_new():
    artifact = train(joined(*[XOR] * 10)).artifact
    assert drift(loaded(artifact), table(taken(XOR, np.repeat(np.arange(4), 25)))).rows == 60


def test_rows_that_are_known_to_be_new_count_even_if_they_repeat_old_ones(artifact):
    repeated = table(taken(DATA, slice(100)))
    assert drift(loaded(artifact), repeated).rows == 0
    assert drift(loaded(artifact), repeated, all_new=True).rows == 100
    none = replace(repeated, frame=repeated.frame.clear())
    assert drift(loaded(artifact), none, all_new=True).rows == 0


def test_a_lost_feature_is_named(artifact):
    with pytest.raises(ConflictError, match="'a'"):
        drift(loaded(artifact), table({name: cells for name, cells in DATA.items() if name != "a"}))
