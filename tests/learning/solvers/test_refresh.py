import numpy as np
import pytest

from spanfit.learning.networks.layered import LayeredNetwork
from spanfit.learning.networks.layers import Layer
from spanfit.learning.problem import Targets, Task
from spanfit.learning.solvers import refresh as refreshing
from spanfit.learning.solvers.refresh import refresh
from tests.modeling.generated import XOR, customers, predict, retrain, taken, train


@pytest.mark.parametrize("most_cells", [refreshing.MOST_CELLS, 30_000], ids=["all", "sampled"])
def test_follows_a_new_target_with_the_same_hidden_layers(monkeypatch, most_cells):
    monkeypatch.setattr(refreshing, "MOST_CELLS", most_cells)
    rng = np.random.default_rng(0)
    hidden = Layer.from_matrix(rng.standard_normal((5, 16), np.float32), "relu")
    old, new = rng.standard_normal((2, 17, 1), np.float32)
    network = LayeredNetwork(Layer.from_matrix(old, "linear"), (hidden,))
    inputs = rng.standard_normal((3000, 4), np.float32)
    values = network.with_output(new).predict(inputs)

    refreshed, report = refresh(network, inputs, Targets(Task.REGRESSION, values, 1))

    assert refreshed.hidden[0] is hidden
    assert refreshed.predict(inputs) == pytest.approx(values, abs=0.02)
    assert (report.steps, report.stopped_by) == (1, "monitor")


@pytest.mark.parametrize("algorithm", ["auto", "backprop"])
@pytest.mark.parametrize("copies", [1, 250])
def test_a_truth_table_survives_a_refresh(algorithm, copies):
    columns = {name: cells * copies for name, cells in XOR.items()}
    champion = train(columns, algorithm=algorithm).artifact
    refreshed = retrain(columns, champion, mode="refresh").artifact
    assert refreshed.summary["mode"] == "refresh"
    assert predict(refreshed, XOR).predictions == XOR["y"]


def test_rows_that_are_known_already_do_no_harm():
    columns, unseen = customers(500, noise=1.5), customers(3000, seed=1, noise=1.5)
    champion = refreshed = train(taken(columns, slice(450))).artifact
    for rows in range(455, 501, 5):
        refreshed = retrain(taken(columns, slice(rows)), refreshed, mode="refresh").artifact

    def loss(artifact):
        answers = predict(artifact, unseen).probabilities[:, 1]
        return -np.log(np.where(unseen["y"] == "stays", answers, 1 - answers)).mean()

    assert loss(refreshed) < 1.03 * loss(champion)
