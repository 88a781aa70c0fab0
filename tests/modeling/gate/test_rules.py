import numpy as np
import pytest

from spanfit.modeling.gate.rules import judge
from tests.modeling.generated import (
    accuracy,
    customers,
    joined,
    loaded,
    retrain,
    sales,
    train,
    with_shuffled_labels,
)

DATA = customers(3000)


@pytest.fixture(scope="module")
def champion():
    return train(DATA).artifact


def test_a_first_version_is_promoted_unless_told_not_to_be():
    assert train(customers(50)).verdict.promoted
    assert not train(customers(50), promote="never").verdict.promoted


def test_newer_rows_are_promoted_with_both_scores(champion):
    data = joined(DATA, customers(500, seed=1))
    outcome = retrain(data, champion)
    verdict = outcome.verdict
    assert verdict.promoted
    assert (verdict.metric, verdict.new_rows, verdict.champion_version) == ("log_loss", 500, 1)
    metrics = outcome.artifact.summary["metrics"]
    assert (verdict.rows, verdict.challenger) == (
        metrics["rows"],
        pytest.approx(metrics["log_loss"]),
    )
    assert max(verdict.challenger, verdict.champion) < verdict.baseline / 2
    assert judge(outcome.candidate, loaded(champion)) == verdict


@pytest.mark.parametrize("order", [{}, {"order_by": "t"}])
def test_on_the_same_rows_a_challenger_must_win(order):
    data = DATA | {"t": np.arange(3000)}
    good, poor = order | {"features": ["a", "b", "plan"]}, order | {"features": ["a"]}
    champion = train(data, **good).artifact
    tie = retrain(data, champion, mode="full").verdict
    assert (tie.promoted, tie.challenger, tie.new_rows) == (False, tie.champion, 0)
    assert "no newer rows than the champion, and ties with it" in tie.reason
    assert not train(data, champion, **poor).verdict.promoted
    weak = train(data, **good, algorithm="cc4", options={"radius": 1000}).artifact
    assert train(data, weak, **good).verdict.promoted


def test_newer_rows_do_not_excuse_a_much_worse_version(champion):
    verdict = train(joined(DATA, customers(500, seed=1)), champion, features=["a"]).verdict
    assert not verdict.promoted
    assert "significantly worse" in verdict.reason


def test_rows_that_the_champion_trained_on_are_not_compared(champion):
    outcome = train(DATA, champion, holdout=0.4)
    assert outcome.artifact.summary["metrics"]["rows"] > 1000
    assert outcome.verdict.rows == champion.summary["metrics"]["rows"]


@pytest.mark.parametrize("make", [customers, sales])
@pytest.mark.parametrize("spec", [{}, {"order_by": "t"}, {"algorithm": "cc4"}])
def test_shuffled_labels_leave_the_champion_in_place(make, spec):
    good = make(3000) | {"t": np.arange(3000)}
    noise = with_shuffled_labels(make(1000, seed=1)) | {"t": np.arange(3000, 4000)}
    champion = train(good, ignore=["t"], **spec).artifact
    for data in with_shuffled_labels(good), joined(good, noise):
        verdict = retrain(data, champion).verdict
        assert not verdict.promoted
        assert "constant guess" in verdict.reason or "significantly worse" in verdict.reason


@pytest.mark.parametrize("mode", ["auto", "refresh"])
@pytest.mark.parametrize("cell", [None, 0])
def test_an_export_that_blanks_a_feature_that_matters_is_rejected(champion, mode, cell):
    data = joined(DATA, customers(300, seed=1))
    verdict = retrain(data | {"b": [cell] * 3300}, champion, mode=mode).verdict
    assert not verdict.promoted
    assert "The values of 'b' are now all the same" in verdict.reason
    harmless = retrain(data | {"unrelated": [cell] * 3300}, champion, mode=mode).verdict
    assert "that neither trained on" in harmless.reason


def test_promote_overrules_the_gate_which_still_gives_its_view(champion):
    forced = retrain(with_shuffled_labels(DATA), champion, promote="always").verdict
    assert (forced.promoted, forced.passed) == (True, False)
    assert "look like noise" in forced.reason
    held_back = retrain(joined(DATA, customers(500, seed=1)), champion, promote="never").verdict
    assert (held_back.promoted, held_back.passed) == (False, True)


def test_a_real_change_of_concept_is_followed(champion):
    changed = customers(2000, seed=1)
    changed["y"] = np.where(changed["unrelated"] > 0, "stays", "leaves")
    outcome = retrain(joined(DATA, changed), champion, window=2000)
    assert outcome.verdict.promoted
    assert accuracy(outcome.artifact, changed) > 0.95


@pytest.mark.parametrize(
    ("changes", "spec", "cause"),
    [
        ({}, {"target": "plan"}, "its target is 'plan', not 'y'"),
        ({"extra": DATA["a"] ** 2}, {}, "the new input 'extra'"),
        ({"plan": DATA["b"] ** 2}, {}, "'plan' is of type number, not text"),
    ],
)
def test_a_version_that_would_break_callers_is_not_promoted(champion, changes, spec, cause):
    verdict = train(DATA | changes, champion, **spec).verdict
    assert not verdict.promoted
    assert cause in verdict.reason


def test_another_task_is_not_promoted():
    data = DATA | {"y": (DATA["y"] == "stays").astype(int)}
    verdict = train(data, train(data).artifact, task="regression").verdict
    assert (verdict.promoted, "its task is regression" in verdict.reason) == (False, True)


def test_a_champion_that_cannot_read_the_table_is_not_scored(champion):
    verdict = train({name: DATA[name] for name in ("a", "b", "y")}, champion).verdict
    assert (verdict.promoted, verdict.champion) == (True, None)
    assert "cannot read" in verdict.reason


def test_the_gate_says_when_positives_are_too_few_to_judge():
    data = customers(1500)
    data["y"] = np.where(data["a"] > 2.2, "fraud", "fine")
    verdict = retrain(data, train(data).artifact).verdict
    assert "The class 'fraud' has only" in verdict.reason


def test_a_small_table_of_noise_fails_its_cross_validation():
    data = customers(100)
    verdict = retrain(with_shuffled_labels(data), train(data).artifact).verdict
    assert not verdict.promoted


def test_a_change_in_the_newest_rows_that_no_model_foresaw_is_followed():
    data, later = sales(2000), sales(150, seed=1)
    data["t"], later["t"] = np.arange(2000), np.arange(2000, 2150)
    champion = train(data, order_by="t", ignore=["t"], window=1500).artifact
    later["y"] = 500 + (later["y"] - 500) / 3
    verdict = retrain(joined(data, later), champion, mode="full").verdict
    assert verdict.baseline < verdict.challenger
    assert verdict.promoted
