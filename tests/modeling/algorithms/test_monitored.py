from statistics import mean

import numpy as np
import pytest
from sklearn.datasets import load_wine

from benchmarks.papers import problems as problems
from spanfit.errors import InvalidError
from spanfit.modeling.algorithms import monitored
from spanfit.modeling.algorithms.monitored import BACKPROP, CASCADE, QUICKPROP
from tests.modeling.generated import XOR, accuracy, customers, predict, sales, train

LAYERED = ["backprop", "quickprop"]
every_trainer = pytest.mark.parametrize("algorithm", [*LAYERED, "cascade"])
every_monitor = pytest.mark.parametrize("monitor", ["off", "paper", "relaxed"])
CRITERION = {"stop": "40-20-40"}


def summary(columns, algorithm, options, **spec):
    return train(columns, algorithm=algorithm, options=options, **spec).artifact.summary


@every_trainer
@every_monitor
def test_classes_numbers_and_vectors_are_learned(algorithm, monitor):
    options = {"monitor": monitor}
    artifact = train(customers(600), algorithm=algorithm, options=options).artifact
    assert accuracy(artifact, customers(500, seed=1)) > 0.88
    columns = sales(400)
    columns |= {"z": columns["a"] * columns["b"], "p": columns["a"] > 0, "q": columns["b"] > 0}
    inputs = {"features": ["a", "b"], "holdout": 0.3}
    assert summary(columns, algorithm, options, target=["y", "z"], **inputs)["metrics"]["r2"] > 0.8
    vector = summary(columns, algorithm, options, target=["p", "q"], **inputs)
    assert vector["metrics"]["accuracy"] > 0.9


@every_trainer
@every_monitor
def test_meeting_the_criterion_holds_for_the_served_network(algorithm, monitor):
    numbers, labels = load_wine(return_X_y=True)
    columns = {f"x{index}": column for index, column in enumerate(numbers.T)}
    columns |= {f"is{label}": (labels == label).astype(int) for label in range(3)}
    spec = {"target": ["is0", "is1", "is2"], "options": {**CRITERION, "monitor": monitor}}
    artifact = train(columns, algorithm=algorithm, holdout=0, **spec).artifact
    stopped_by = artifact.summary["training"]["stopped_by"]
    assert stopped_by in (("criterion",) if monitor == "off" else ("monitor", "criterion"))
    errors = predict(artifact, columns).probabilities - np.eye(3)[labels]
    assert np.abs(errors).max() < 0.4


@every_trainer
def test_the_criterion_applies_to_numbers_as_well(algorithm):
    x = np.linspace(-1, 1, 40)
    result = summary({"x": x, "y": x**2}, algorithm, CRITERION, holdout=0, features=["x"])
    assert result["training"]["stopped_by"] == "monitor"
    assert result["metrics"]["r2"] > 1 - 0.4**2


@pytest.mark.parametrize("algorithm", LAYERED)
@pytest.mark.parametrize("monitor", ["paper", "relaxed"])
@pytest.mark.parametrize("scale", [True, False])
def test_a_monitor_solves_xor_in_one_epoch(algorithm, monitor, scale):
    options = {**CRITERION, "monitor": monitor, "hidden": [3], "scale": scale}
    for seed in range(5):
        artifact = train(XOR, algorithm=algorithm, options=options, seed=seed).artifact
        training = artifact.summary["training"]
        assert (training["epochs"], training["stopped_by"]) == (1, "monitor")
        assert accuracy(artifact, XOR) == 1


@every_trainer
@pytest.mark.parametrize("copies", [1, 20, 250])
def test_defaults_learn_xor(algorithm, copies):
    columns = {name: cells * copies for name, cells in XOR.items()}
    assert accuracy(train(columns, algorithm=algorithm).artifact, XOR) == 1


@every_trainer
@pytest.mark.parametrize("rows", [20, 100])
def test_defaults_learn_a_straight_line(algorithm, rows):
    x = np.linspace(0, 10, rows)
    artifact = train({"x": x, "y": 2 * x}, algorithm=algorithm, features=["x"]).artifact
    assert predict(artifact, {"x": [4.2]}).predictions[0] == pytest.approx(8.4, abs=0.1)


@pytest.mark.parametrize("algorithm", LAYERED)
def test_several_hidden_layers_learn_a_circle(algorithm):
    columns = customers(800)
    columns["y"] = np.hypot(columns["a"], columns["b"]) < 1.2
    result = summary(columns, algorithm, {"hidden": [12, 8], "monitor": "off"})
    assert result["training"]["hidden_units"] == 20
    assert result["metrics"]["accuracy"] > 0.9


@pytest.mark.parametrize("stop", ["validation", "40-20-40"])
@pytest.mark.parametrize("monitor", ["paper", "relaxed"])
def test_without_hidden_layers_there_is_one_solve(stop, monitor):
    x = np.random.default_rng(0).normal(size=100)
    options = {"hidden": [], "stop": stop, "monitor": monitor}
    artifact = train({"x": x, "y": 2 * x + 1}, algorithm="backprop", options=options).artifact
    assert [artifact.summary["training"][name] for name in ("epochs", "steps")] == [0, 1]
    assert predict(artifact, {"x": [1.5]}).predictions[0] == pytest.approx(4, abs=0.02)


@pytest.mark.parametrize("monitor", ["paper", "relaxed"])
def test_a_large_raw_input_does_not_drown_a_small_one(monitor):
    columns = sales(300)
    columns["unrelated"] *= 1e5
    options = {"hidden": [], "monitor": monitor, "scale": False}
    assert summary(columns, "backprop", options)["metrics"]["r2"] > 0.95


@pytest.mark.parametrize(
    ("algorithm", "rows", "options"),
    [
        ("backprop", 15, {"hidden": []}),
        ("backprop", 2000, {"hidden": [], **CRITERION}),
        ("cascade", 2000, CRITERION),
    ],
)
@pytest.mark.parametrize("seed", range(3))
def test_a_small_difference_of_large_columns_is_found(algorithm, rows, options, seed):
    revenue, profit, fee = np.random.default_rng(seed).normal(0, [300, 10, 0.2], (rows, 3)).T
    columns = {"revenue": revenue, "cost": revenue - profit, "net": profit - fee, "y": fee}
    assert summary(columns, algorithm, options, holdout=0)["metrics"]["r2"] > 0.9999


def test_a_line_through_raw_years_is_found():
    years = np.tile(np.arange(2015, 2025), 10)
    options = {"hidden": [], "scale": False, **CRITERION}
    result = summary({"year": years, "y": 0.7 * (years - 2000)}, "backprop", options, holdout=0)
    assert result["metrics"]["r2"] > 0.9999


@pytest.mark.parametrize("monitor", ["paper", "relaxed"])
def test_a_layer_wider_than_the_table_is_long_is_solved(monitor):
    options = {"hidden": [400], "monitor": monitor, "max_epochs": 1}
    result = summary(sales(200), "quickprop", options, holdout=0.3)
    assert result["metrics"]["r2"] > 0.95


@every_monitor
@pytest.mark.parametrize("stop", ["validation", "40-20-40"])
@pytest.mark.parametrize("outputs", [[0, 0, 0, 1], [0, 1, 1, 1], [0, 0, 1, 1]])
def test_a_single_layer_learns_a_separable_truth_table(monitor, stop, outputs):
    columns, options = XOR | {"y": outputs}, {"hidden": [], "monitor": monitor, "stop": stop}
    assert accuracy(train(columns, algorithm="backprop", options=options).artifact, columns) == 1


@pytest.mark.parametrize(
    ("algorithm", "options", "advice"),
    [
        ("backprop", {"hidden": [1], "max_epochs": 20}, "max_epochs"),
        ("quickprop", {"hidden": []}, "hidden"),
        ("cascade", {"max_hidden": 0}, "max_hidden"),
    ],
)
def test_an_unmet_criterion_is_told(algorithm, options, advice):
    warnings = summary(XOR, algorithm, CRITERION | options)["warnings"]
    assert any("was not met" in warning and advice in warning for warning in warnings)


@every_trainer
@pytest.mark.parametrize("stop", ["validation", "40-20-40"])
def test_a_diverging_run_fails(algorithm, stop):
    with pytest.raises(InvalidError, match="learning_rate"):
        summary(sales(200), algorithm, {"learning_rate": 1e6, "monitor": "off", "stop": stop})


@every_trainer
def test_the_monitor_saves_a_diverging_run_and_says_so(algorithm):
    result = summary(sales(200), algorithm, {"learning_rate": 1e6})
    assert result["metrics"]["r2"] > 0.9
    assert any("diverged" in warning for warning in result["warnings"])


@every_trainer
def test_the_seed_decides_the_weights(algorithm):
    columns = {name: cells * 20 for name, cells in XOR.items()}
    first, again, other = (train(columns, algorithm=algorithm, seed=s).artifact for s in (1, 1, 2))
    assert first.weights == again.weights != other.weights


def test_a_long_history_is_thinned_and_keeps_its_end():
    options = {**CRITERION, "hidden": [1], "max_epochs": 900}
    history = summary(XOR, "backprop", options)["training"]["history"]
    assert 100 < len(history) <= 200
    assert history[-1]["epoch"] == 901


@pytest.mark.parametrize(
    ("algorithm", "rows", "options"),
    [
        (BACKPROP, 100, {"hidden": [8000, 8000]}),
        (QUICKPROP, 1_000_000, {"hidden": [2000]}),
        (CASCADE, 20_000_000, {}),
    ],
)
def test_a_run_that_would_not_fit_is_refused_with_a_better_choice(algorithm, rows, options):
    assert algorithm.excess(500_000, 30, algorithm.options()) is None
    assert "auto" in algorithm.excess(rows, 30, algorithm.options(**options))


def test_twelve_units_reach_the_published_accuracy_on_sonar(shared_data):
    folds = problems.sonar_folds(shared_data, scale=False)
    options = {**CRITERION, "hidden": [12], "monitor": "off"}
    runs = [problems.run("backprop", folds(seed), options, seed) for seed in range(26)]
    assert mean(run.accuracy for run in runs) > 0.82


@pytest.mark.parametrize("trainer", problems.TRAINERS)
def test_defaults_come_near_the_bayes_rate_on_waveform(trainer, shared_data):
    assert problems.run(trainer, problems.waveform(shared_data, 3000)(0), {}, 0).accuracy > 0.84


@pytest.mark.parametrize("trainer", ["backprop", "Quickprop"])
def test_defaults_do_well_on_300_rows_of_waveform(trainer, shared_data):
    draw = problems.waveform(shared_data)
    assert mean(problems.run(trainer, draw(s), {}, s).accuracy for s in range(10)) > 0.835


@every_trainer
@pytest.mark.parametrize("monitor", ["off", "relaxed"])
def test_a_long_table_is_sampled_for_whole_batch_steps_and_that_is_told(
    algorithm, monitor, monkeypatch
):
    monkeypatch.setattr(monitored, "BATCH_ROWS", 500)
    result = summary(sales(2000), algorithm, {"monitor": monitor})
    told = any("sample of 500 rows" in warning for warning in result["warnings"])
    assert told == (algorithm != "backprop" and monitor != "off")
    assert result["metrics"]["r2"] > 0.9
