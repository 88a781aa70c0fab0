import numpy as np
import pytest
import safetensors.numpy

from spanfit.errors import InvalidError
from spanfit.modeling.artifact import fingerprint
from spanfit.modeling.gate import refresh_policy
from tests.modeling.generated import (
    accuracy,
    customers,
    ignored,
    joined,
    predict,
    retrain,
    sales,
    taken,
    train,
)

DATA, MORE = customers(2000), customers(300, seed=1)


@pytest.fixture(scope="module")
def champion():
    return train(DATA).artifact


@pytest.fixture
def slow_trainings(monkeypatch):
    monkeypatch.setattr(refresh_policy, "CHEAP_SECONDS", 0)


def mode_of(outcome):
    return outcome.artifact.summary["mode"], outcome.artifact.summary["mode_reason"]


def test_a_training_that_is_cheap_is_done_in_full_and_equals_a_fresh_one(champion, monkeypatch):
    monkeypatch.setattr(refresh_policy, "CHEAP_SECONDS", 60)
    data = joined(DATA, taken(MORE, slice(10)))
    outcome = retrain(data, champion)
    assert (mode_of(outcome)[0], outcome.verdict.promoted) == ("full", True)
    assert outcome.artifact.weights == train(data).artifact.weights


@pytest.mark.usefixtures("slow_trainings")
def test_a_slow_training_waits_until_a_tenth_of_its_rows_are_new(champion):
    reasons = []
    for rows in 70, 140, 210, 280:
        outcome = retrain(joined(DATA, taken(MORE, slice(rows))), champion)
        assert outcome.verdict.promoted
        champion, reasons = outcome.artifact, [*reasons, mode_of(outcome)]
    assert [mode for mode, _ in reasons] == ["refresh", "refresh", "full", "refresh"]
    assert reasons[2][1] == "210 rows have arrived since the last full training, on 2,000."


@pytest.mark.parametrize("algorithm", ["auto", "backprop", "quickprop", "cascade"])
def test_a_refresh_changes_only_the_output_layer_and_follows_the_target(algorithm):
    champion = train(sales(500), algorithm=algorithm).artifact
    later = sales(500, seed=1)
    later["y"] += 300
    outcome = retrain(later, champion, mode="refresh")
    before, after = (safetensors.numpy.load(a.weights) for a in (champion, outcome.artifact))
    changed = [name for name in before if before[name].tobytes() != after[name].tobytes()]
    in_network = [name for name in changed if not name.startswith(("encoder.cells", "ranges."))]
    assert len(in_network) == 2  # its weights and its bias
    assert outcome.verdict.promoted
    assert np.abs(predict(outcome.artifact, later).predictions - later["y"]).mean() < 20


@pytest.mark.parametrize("mode", ["auto", "refresh"])
@pytest.mark.parametrize("rows", [30, 300])
def test_a_new_class_is_learnt_in_full(champion, mode, rows):
    new = customers(rows, seed=1) | {"y": ["paused"] * rows}
    new["unrelated"] += 8
    outcome = retrain(joined(DATA, new), champion, mode=mode)
    assert mode_of(outcome) == ("full", "A refresh cannot learn the new class 'paused'.")
    assert outcome.verdict.promoted
    assert accuracy(outcome.artifact, new) > 0.9


def test_a_class_that_has_left_the_window_does_not_stop_a_refresh():
    old = customers(100, seed=2) | {"y": ["paused"] * 100}
    champion = train(joined(old, DATA)).artifact
    outcome = retrain(joined(old, DATA, MORE), champion, mode="refresh", window=2000)
    assert accuracy(outcome.artifact, MORE) > 0.85


@pytest.mark.usefixtures("slow_trainings")
@pytest.mark.parametrize("algorithm", ["auto", "backprop"])
def test_a_new_category_is_learnt_by_a_refresh_or_else_in_full(algorithm):
    new = customers(190, seed=1) | {"plan": ["trial"] * 190, "y": ["leaves"] * 190}
    outcome = retrain(joined(DATA, new), train(DATA, algorithm=algorithm).artifact)
    assert ("new category 'trial' of 'plan'" in mode_of(outcome)[1]) == (algorithm != "auto")
    assert outcome.verdict.promoted
    assert accuracy(outcome.artifact, new) > 0.95


@pytest.mark.usefixtures("slow_trainings")
def test_hidden_layers_that_no_longer_fit_are_trained_again(champion, monkeypatch):
    monkeypatch.setattr(refresh_policy, "NEW_SHARE", 2)
    later = customers(2000, seed=1)
    later["y"] = np.where(np.sin(4 * later["unrelated"]) > 0, "stays", "leaves")
    outcome = retrain(joined(DATA, later), champion, window=2000)
    assert "A refresh was tried first" in mode_of(outcome)[1]
    assert accuracy(outcome.artifact, later) > 0.9


@pytest.mark.usefixtures("slow_trainings")
@pytest.mark.parametrize(("effect", "mode"), [(0, "refresh"), (150, "full")])
def test_a_new_category_that_is_unlike_all_others_is_learnt_in_full(effect, mode):
    data, new = sales(4000), sales(150, seed=1) | {"plan": ["trial"] * 150}
    new["y"] += effect
    outcome = retrain(joined(data, new), train(data).artifact)
    assert (mode_of(outcome)[0], outcome.verdict.promoted) == (mode, True)
    assert abs(np.mean(predict(outcome.artifact, new).predictions - new["y"])) < 10


@pytest.mark.usefixtures("slow_trainings")
def test_rows_that_are_gone_take_a_full_training(champion):
    fewer = joined(taken(DATA, slice(1800)), taken(MORE, slice(50)))
    assert "200 of the champion's rows" in mode_of(retrain(fewer, champion))[1]


def test_a_nightly_upload_in_another_order_is_recognised(champion):
    rng, data = np.random.default_rng(0), DATA
    same = retrain(taken(data, rng.permutation(2000)), champion).verdict
    assert (same.new_rows, same.rows) == (0, champion.summary["metrics"]["rows"])
    for night in range(1, 4):
        data = joined(data, customers(200, seed=night))
        data = taken(dict(reversed(data.items())), rng.permutation(len(data["y"])))
        outcome = retrain(data, champion)
        assert (outcome.verdict.promoted, outcome.verdict.new_rows) == (True, 200)
        assert outcome.verdict.rows == outcome.artifact.summary["metrics"]["rows"]
        champion = outcome.artifact
    assert champion.summary["features"] == ["a", "b", "unrelated", "plan"]


def test_a_large_table_is_remembered_in_part_and_still_compared_fairly(monkeypatch):
    whole = train(DATA).artifact
    monkeypatch.setattr(fingerprint, "MOST_REMEMBERED", 500)
    champion, data = train(DATA).artifact, joined(DATA, MORE)
    assert len(champion.fingerprint) < len(whole.fingerprint) - 10_000
    assert retrain(data, champion).verdict.new_rows == 300
    assert retrain(joined(MORE, DATA), champion).verdict.new_rows == 300
    reordered = retrain(taken(data, np.random.default_rng(0).permutation(2300)), champion)
    assert 40 < reordered.verdict.new_rows < 120
    assert reordered.verdict.rows == reordered.artifact.summary["metrics"]["rows"]


@pytest.mark.parametrize("algorithm", ["auto", "cc2", "cc4"])
def test_a_thirty_row_table_keeps_up_with_its_data(algorithm):
    data = customers(45, noise=0.1)
    champion = train(taken(data, slice(30)), algorithm=algorithm).artifact
    for rows in 31, 35, 45:
        outcome = retrain(taken(data, slice(rows)), champion)
        assert (outcome.verdict.promoted, mode_of(outcome)[0]) == (True, "full")
        champion = outcome.artifact
    assert champion.summary["training"]["rows"] == 45


def test_a_new_column_that_gives_the_label_away_is_left_out(champion):
    data = joined(DATA, MORE)
    data["closed"] = [label == "leaves" for label in data["y"]]
    for _ in range(2):
        champion = retrain(data, champion, mode="full").artifact
        assert ignored(champion)["closed"].startswith("new since")
        assert accuracy(champion, MORE) > 0.85


def test_a_column_that_was_constant_joins_last_and_is_optional():
    old, new = {"region": ["north"] * 2000} | DATA, {"region": ["south"] * 300} | MORE
    outcome = retrain(joined(old, new), train(old).artifact)
    assert "new feature 'region'" in mode_of(outcome)[1]
    assert outcome.verdict.promoted
    assert outcome.artifact.summary["features"] == ["a", "b", "unrelated", "plan", "region"]
    assert accuracy(outcome.artifact, MORE) > 0.85


@pytest.mark.parametrize("cell", [1.5, None])
def test_a_feature_that_turns_constant_keeps_its_place_and_returns(champion, cell):
    stuck = retrain(DATA | {"b": [cell] * 2000}, champion, mode="full").artifact
    assert stuck.summary["features"] == champion.summary["features"]
    moved = predict(stuck, MORE | {"b": MORE["b"] + 50})
    assert moved.predictions == predict(stuck, MORE).predictions
    assert "new feature 'b'" in mode_of(retrain(DATA, stuck))[1]


def test_a_lost_or_retyped_feature_fails_by_name(champion):
    with pytest.raises(InvalidError, match="'b' is no longer in the dataset"):
        retrain({name: cells for name, cells in DATA.items() if name != "b"}, champion)
    with pytest.raises(InvalidError, match="'b' was of type number and is now of type text"):
        retrain(DATA | {"b": DATA["plan"]}, champion)


def test_an_ignored_column_may_disappear():
    champion = train(DATA | {"note": DATA["b"]}, ignore=["note"]).artifact
    assert retrain(joined(DATA, MORE), champion).verdict.promoted


def test_a_column_stays_out_however_its_reason_was_worded():
    data = customers(400)
    champion = train(data).artifact
    data["leak"] = data["y"]
    champion = retrain(data, champion).artifact
    champion.summary["ignored"][0]["reason"] = "Worded otherwise."
    assert "leak" not in retrain(data, champion).artifact.summary["features"]
