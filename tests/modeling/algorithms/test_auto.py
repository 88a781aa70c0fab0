"""`auto` through the whole pipeline, on what real tables hold."""

import numpy as np
import pytest

from spanfit.modeling.algorithms.auto import EFFORTS
from tests.modeling.generated import XOR, accuracy, customers, predict, taken, train

every_effort = pytest.mark.parametrize("effort", EFFORTS)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def named(matrix):
    return {f"x{at}": column for at, column in enumerate(matrix.T)}


def learn_and_predict(columns, rows, **spec):
    """Trains on the first `rows` rows, and answers for the rest."""
    artifact = train(taken(columns, slice(rows)), **spec).artifact
    return predict(artifact, taken(columns, slice(rows, None)))


def share_right(prediction, labels):
    return np.mean(np.array(prediction.predictions) == labels)


def rmse(prediction, truth):
    return np.sqrt(np.mean((prediction.predictions - truth) ** 2))


@every_effort
@pytest.mark.parametrize("copies", [1, 250])
@pytest.mark.parametrize("seed", range(3))
def test_learns_xor(effort, copies, seed):
    columns = {name: cells * copies for name, cells in XOR.items()}
    artifact = train(columns, options={"effort": effort}, seed=seed).artifact
    assert predict(artifact, XOR).predictions == XOR["y"]


@every_effort
def test_learns_a_line_and_follows_it_just_beyond_the_range(effort):
    x = np.arange(1, 101)
    artifact = train({"x": x, "y": 2 * x}, options={"effort": effort}).artifact
    assert predict(artifact, {"x": x}).predictions == pytest.approx(2 * x, abs=2.5)
    beyond = predict(artifact, {"x": [-9, 0, 105, 110]}).predictions
    assert beyond == pytest.approx([0, 0, 210, 220], abs=5)  # it never saw a negative target


def test_follows_a_noisy_trend_just_beyond_the_range(rng):
    t, other = np.arange(2200.0), rng.normal(size=2200)
    trend = 0.05 * t + 5 * other
    columns = {"t": t + rng.random(2200), "other": other, "y": trend + rng.normal(0, 3, 2200)}
    flat = np.sqrt(np.mean((0.05 * (t[2000:] - 2000)) ** 2))  # the error of stopping at the edge
    assert rmse(learn_and_predict(columns, 2000), trend[2000:]) < flat / 2


def test_ten_rows_are_learnt_without_certainty(rng):
    x = np.r_[np.linspace(-2, 2, 10), rng.uniform(-2, 2, 200)]
    labels = np.where(x > 0, "up", "down")
    prediction = learn_and_predict({"x": x, "other": rng.normal(size=210), "y": labels}, 10)
    assert share_right(prediction, labels[10:]) > 0.85
    assert np.median(prediction.probabilities.max(axis=1)) < 0.98


def test_finds_five_columns_among_two_thousand(rng):
    x = rng.normal(size=(1000, 2000)).round(2)
    labels = x[:, :5].sum(axis=1) > 0
    assert share_right(learn_and_predict(named(x) | {"y": labels}, 800), labels[800:]) > 0.75


def test_a_category_with_fifty_thousand_levels(rng):
    shops = rng.permutation(np.r_[np.arange(50_000), rng.integers(50, size=50_000)])
    effect, x = np.r_[rng.normal(size=50), np.zeros(50_000)], rng.normal(size=len(shops))
    truth = effect[shops] + x
    noisy = truth + rng.normal(0, 0.3, len(x))
    columns = {"shop": [f"s{shop}" for shop in shops], "x": x, "y": noisy}
    prediction = learn_and_predict(columns, 98_000, features=["shop", "x"])
    assert rmse(prediction, truth[98_000:]) < 0.15


def test_rare_positives_get_honest_probabilities(rng):
    x = rng.normal(size=(20_000, 8))
    chance = 1 / (1 + np.exp(6.5 - 1.5 * x[:, 0] - 1.5 * x[:, 1]))
    labels = rng.random(len(x)) < chance
    assert labels.mean() == pytest.approx(0.01, abs=0.003)
    answers = learn_and_predict(named(x) | {"y": labels}, 10_000).probabilities[:, 1]
    chance = chance[10_000:]

    def loss(guess):
        return -np.mean(chance * np.log(guess) + (1 - chance) * np.log(1 - guess))

    assert answers.mean() == pytest.approx(chance.mean(), rel=0.25)
    assert loss(answers) < 1.1 * loss(chance) < loss(chance.mean())


def test_pure_noise_gets_no_confident_answers(rng):
    columns = named(rng.normal(size=(1500, 20))) | {"y": rng.random(1500) < 0.5}
    answers = learn_and_predict(columns, 1000).probabilities
    assert -np.log(answers).mean() < np.log(2) + 0.05


def test_a_class_with_one_row_is_kept_and_harms_no_other():
    columns = customers(600, noise=0.1)
    columns["y"] = ["unique", *columns["y"][1:].tolist()]
    artifact = train(columns).artifact
    answers = predict(artifact, customers(500, seed=1)).probabilities
    assert answers.shape == (500, 3)
    assert 0 < answers[:, 2].mean() < 0.01
    assert accuracy(artifact, customers(500, seed=1, noise=0.1)) > 0.94


def test_two_hundred_classes(rng):
    labels = rng.integers(200, size=5000)
    x = rng.normal(size=(200, 12))[labels] + rng.normal(0, 0.3, (5000, 12))
    prediction = learn_and_predict(named(x) | {"y": labels}, 4000, task="classification")
    assert share_right(prediction, labels[4000:]) > 0.95


def test_heavy_tails_in_the_features(rng):
    z = rng.normal(size=(3000, 3))
    x = np.column_stack([np.exp(4 * z[:, 0]), np.sinh(3 * z[:, 1]), z[:, 2]])
    x[[5, 6, 2500], 2] = 1e300, -1e300, 1e300
    truth = z.sum(axis=1)
    assert rmse(learn_and_predict(named(x) | {"y": truth}, 2000), truth[2000:]) < 0.25 * truth.std()


@pytest.mark.parametrize("tail", ["skewed", "outliers"])
def test_heavy_tails_in_the_target(rng, tail):
    x = rng.normal(size=(5000, 5))
    if tail == "skewed":
        truth = np.exp(x[:, 0] + 0.5)
        noisy = np.exp(x[:, 0] + rng.normal(size=5000))
    else:
        truth = 3 * x[:, 0] + 2 * np.abs(x[:, 1])
        noisy = truth + rng.standard_t(1.5, 5000)
    prediction = learn_and_predict(named(x) | {"y": noisy}, 4000)
    assert rmse(prediction, truth[4000:]) < 0.4 * truth.std()


def test_dates_give_their_weekday_and_season(rng):
    days = rng.integers(3 * 365, size=2500)
    dates = np.datetime64("2021-01-01") + days
    truth = 3.0 * np.is_busday(dates) + 2 * np.sin(2 * np.pi * days / 365.25)
    columns = {"day": dates.astype(str), "y": truth + rng.normal(0, 0.3, len(days))}
    assert rmse(learn_and_predict(columns, 2000), truth[2000:]) < 0.2


def test_a_column_that_is_almost_all_missing_still_counts(rng):
    x, rare = rng.normal(size=(2, 9000))
    known = rng.random(9000) < 0.01
    truth = x + 3 * rare * known
    columns = {"x": x, "rare": np.where(known, rare, None), "y": truth + rng.normal(0, 0.1, 9000)}
    errors = learn_and_predict(columns, 6000).predictions - truth[6000:]
    assert np.abs(errors[known[6000:]]).mean() < 0.5
    assert np.abs(errors[~known[6000:]]).mean() < 0.05


def test_several_labels_at_once(rng):
    x = rng.normal(size=(1500, 4))
    labels = np.column_stack([x[:, 0] > 1, x[:, 1] * x[:, 2] > 0]).astype(int)
    columns = named(x) | {"p": labels[:, 0], "q": labels[:, 1]}
    prediction = learn_and_predict(columns, 1000, target=["p", "q"])
    assert share_right(prediction, labels[1000:]) > 0.96


@every_effort
def test_the_seed_settles_the_weights(effort):
    first, again, other = (
        train(customers(300), options={"effort": effort}, seed=seed).artifact.weights
        for seed in (1, 1, 2)
    )
    assert first == again != other


@pytest.mark.parametrize("rows", [40, 100, 250])
def test_probabilities_on_a_small_table_of_noise_are_modest(rows):
    losses = []
    for seed in range(5):
        noise = customers(rows, seed) | {
            "y": np.random.default_rng(seed + 50).choice(["p", "q"], rows)
        }
        losses.append(
            -np.log(predict(train(noise).artifact, customers(500, 9)).probabilities).mean()
        )
    assert np.mean(losses) < np.log(2) + 0.06
