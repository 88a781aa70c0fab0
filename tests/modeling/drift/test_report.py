import json
import re
from dataclasses import replace

import numpy as np
import pytest
from msgspec import to_builtins

from spanfit.errors import ConflictError
from spanfit.modeling.drift.report import drift
from tests.modeling.generated import (
    XOR,
    bills,
    claims,
    customers,
    joined,
    loaded,
    retrain,
    sales,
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


@pytest.fixture(scope="module")
def fraud_model():
    return loaded(train(claims(6000)).artifact)


@pytest.mark.parametrize("seed", range(1, 4))
def test_a_weak_model_of_a_rare_class_is_found_to_have_lost_its_skill(fraud_model, seed):
    new = claims(2000, seed)
    assert not drift(fraud_model, table(new), all_new=True).drifted
    report = drift(fraud_model, table(with_shuffled_labels(new)), all_new=True)
    assert report.degraded
    assert "of the skill that it promises" in report.reason


def test_a_class_that_stops_coming_is_named_with_both_shares(fraud_model):
    report = drift(fraud_model, table(claims(2000, 1) | {"y": ["fine"] * 2000}), all_new=True)
    assert report.degraded
    assert re.search(r"0\.0% of the labels are 'fraud' where [45]\.\d% were", report.reason)


def test_costs_that_rise_by_half_are_found_among_far_larger_errors():
    version, new = loaded(train(bills(4000)).artifact), bills(2000, seed=1)
    assert not drift(version, table(new), all_new=True).drifted
    report = drift(version, table(new | {"y": new["y"] * 1.5}), all_new=True)
    assert f"'y' averages {1.5 * new['y'].mean():.4g} where 2" in report.reason


def test_noisier_numbers_are_found_though_skill_and_level_hold():
    version, new = loaded(train(sales(2000)).artifact), sales(500, seed=1)
    new["y"] += np.random.default_rng(0).normal(0, 20, 500)
    assert "clearly worse than on its holdout" in drift(version, table(new), all_new=True).reason


def reports_while_retraining(change, steps, **spec):
    data = sales(1000)
    champion = train(data, **spec).artifact
    for step in range(1, steps + 1):
        data = joined(data, change(sales(100, seed=step), step))
        outcome = retrain(data, champion)
        assert outcome.verdict.promoted
        champion = outcome.artifact
        nothing = replace(whole := table(data), frame=whole.frame.clear())
        yield drift(loaded(champion), nothing, all_new=True)


@pytest.mark.parametrize(
    ("name", "pace", "said"),
    [("unrelated", 0.1, "the values of 'unrelated' have shifted"), ("y", 1.5, "'y' averages")],
)
def test_a_slow_shift_shows_although_each_step_is_learnt_at_once(name, pace, said):
    def creep(rows, step):
        return rows | {name: rows[name] + pace * step}

    first, *_, last = reports_while_retraining(creep, 12, window=1000)
    assert (first.drifted, last.drifted, last.gradual, last.rows) == (False, True, True, 0)
    assert said in last.reason


def test_a_sudden_change_that_was_learnt_is_the_new_normal():
    def jump(rows, step):
        return rows | {"unrelated": rows["unrelated"] + 3 * (step > 2)}

    assert [report.drifted for report in reports_while_retraining(jump, 6)] == [False] * 6


@pytest.mark.parametrize("spec", [{}, {"order_by": "unrelated"}, {"key": "unrelated"}])
def test_corrected_labels_are_no_drift_and_do_not_hide_what_arrives_with_them(spec):
    version = loaded(train(DATA, **spec).artifact)
    fixed = DATA | {"y": np.where(DATA["b"] > 1, "stays", DATA["y"])}
    report = drift(version, table(fixed))
    assert (report.drifted, report.rows) == (False, np.sum(fixed["y"] != DATA["y"]))
    new = shop(200, seed=1)
    report = drift(version, table(joined(fixed, new | {"sale": np.arange(200) % 2 == 0})))
    assert [feature.name for feature in report.features if feature.drifted] == ["sale"]


def test_a_large_batch_is_no_drift_for_a_version_of_few_rows():
    assert not drift(loaded(train(shop(60)).artifact), table(shop(5000, 1)), all_new=True).drifted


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
