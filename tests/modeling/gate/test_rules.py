import numpy as np
import pytest

from spanfit.modeling import pipeline
from spanfit.modeling.artifact.predictor import Predictor
from spanfit.modeling.gate.rules import judge
from spanfit.modeling.spec import Retrain
from tests.modeling.generated import (
    accuracy,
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


@pytest.mark.parametrize("mode", ["full", "refresh"])
def test_the_champion_predicts_each_new_row_once(champion, mode, monkeypatch):
    known, outputs, predicted = loaded(champion), Predictor.outputs, []

    def counting(predictor, cells):
        if predictor is known.predictor:
            predicted.append(len(cells))
        return outputs(predictor, cells)

    monkeypatch.setattr(Predictor, "outputs", counting)
    data = table(joined(DATA, customers(500, seed=1)))
    pipeline.retrain(data, known, Retrain(mode=mode), lambda _: None)
    assert sum(predicted) == 500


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


@pytest.mark.parametrize("seed", range(3))
def test_one_new_row_does_not_excuse_a_worse_spec(seed):
    data = claims(6000, seed)
    champion, grown = train(data).artifact, joined(data, claims(1, seed=9))
    assert not train(grown, champion, ignore=["a"]).verdict.promoted


def test_a_worse_spec_is_found_on_a_table_with_no_holdout():
    data = customers(150)
    champion, poor = train(data).artifact, train(data, features=["b", "plan"]).artifact
    verdict = train(data, champion, features=["b", "plan"]).verdict
    assert (verdict.promoted, verdict.challenger > verdict.champion) == (False, True)
    assert "It beats the champion" in train(data, poor).verdict.reason


def test_an_honest_holdout_is_not_held_to_a_flattering_one():
    data = sales(3000) | {"t": np.arange(3000)}
    data["y"] += np.repeat(np.random.default_rng(0).normal(0, 30, 30), 100)
    champion = train(data).artifact
    assert train(data, champion, order_by="t").verdict.promoted
    assert not train(data, champion, order_by="t", ignore=["a"]).verdict.promoted


def test_a_version_with_a_new_input_is_held_back_but_compared():
    champion = train(DATA, ignore=["b"]).artifact
    verdict = train(DATA, champion).verdict
    assert (verdict.promoted, verdict.challenger < verdict.champion) == (False, True)
    assert "new input 'b'" in verdict.reason
    assert "It beats the champion" in verdict.reason


def test_with_costs_the_cheaper_version_wins():
    data, costs = claims(6000), {"false_positive": 1, "false_negative": 30}
    plain = train(data).artifact
    verdict = train(data, plain, costs=costs).verdict
    assert (verdict.promoted, verdict.metric) == (True, "cost")
    assert verdict.challenger < verdict.baseline < verdict.champion


@pytest.mark.parametrize("label", [None, "fine"])
def test_noise_in_a_rare_class_is_held_back_unless_it_is_let_in(label):
    data, new = claims(6000), with_shuffled_labels(claims(3000, seed=1))
    champion, data = (
        train(data).artifact,
        joined(data, new | ({"y": [label] * 3000} if label else {})),
    )
    assert "The labels of 3,000 new rows look like noise" in retrain(data, champion).verdict.reason
    assert retrain(data, champion, let_in=True).verdict.promoted


def test_a_stuck_feed_is_not_excused_by_a_date_that_foretells_it():
    data = joined(DATA, customers(1000, seed=1) | {"y": ["stays"] * 1000})
    data["day"] = (np.datetime64("2015-01-01") + np.arange(4000)).astype(str)
    assert not retrain(data, train(taken(data, slice(3000))).artifact).verdict.promoted


def test_noise_that_comes_a_few_rows_at_a_time_is_soon_held_back(champion):
    data, promoted = DATA, []
    for seed in range(1, 13):
        data = joined(data, customers(12, seed) | {"y": customers(12, seed + 50)["y"]})
        outcome = retrain(data, champion, mode="refresh")
        champion = outcome.artifact if outcome.verdict.promoted else champion
        promoted.append(outcome.verdict.promoted)
    assert promoted[0]
    assert promoted[-3:] == [False] * 3


def test_rows_of_one_class_that_are_sent_by_themselves_are_no_noise(champion):
    new = customers(600, seed=1)
    assert retrain(joined(DATA, taken(new, new["y"] == "stays")), champion).verdict.promoted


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


@pytest.mark.parametrize(("factor", "promoted"), [(1.2, True), (100, False)])
def test_a_forecast_may_miss_a_turn_but_not_by_orders_of_magnitude(factor, promoted):
    data = sales(3000) | {"t": np.arange(3000)}
    champion = train(taken(data, slice(2000)), order_by="t", ignore=["t"]).artifact
    data["y"][2000:2700] *= factor
    verdict = retrain(data, champion, mode="full").verdict
    assert verdict.challenger > 2 * verdict.champion
    assert verdict.promoted == promoted


@pytest.mark.parametrize("seed", range(3))
def test_a_small_table_tells_a_real_change_from_noise(seed):
    """Only about ten of the new rows are held out, too few to show a change."""
    old, new = sales(150, seed), sales(100, seed + 10)
    champion = train(old).artifact
    changed = new | {"y": (500 + 85 * new["unrelated"]).round(2)}  # as spread as before
    assert "noise" not in retrain(joined(old, changed), champion).verdict.reason
    shuffled = joined(old, with_shuffled_labels(changed))
    assert "100 new rows look like noise" in retrain(shuffled, champion).verdict.reason
