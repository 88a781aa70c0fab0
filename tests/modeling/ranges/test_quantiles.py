from functools import cache

import numpy as np
import pytest

from spanfit.errors import ConflictError, InvalidError
from tests.modeling.generated import customers, joined, predict, retrain, sales, train

EVERY_LEVEL = tuple(np.arange(1, 100) / 100)


def drawn(rows, seed, target):
    rng = np.random.default_rng(seed)
    a, b = rng.uniform(-1, 1, (2, rows)).round(4)
    shop = rng.choice(["north", "south", "east"], rows)
    return {"a": a, "b": b, "shop": shop, "y": target(rng, a, b, shop)}


def uneven(rng, a, b, shop):
    """`b` tells nothing of the mean, and all of the noise."""
    return 5 * a + 6 * (shop == "east") + np.exp(1.2 * b - 1) * rng.normal(size=len(a))


@cache
def uneven_model():
    return train(drawn(6000, 0, uneven)).artifact


def inside(artifact, rows, levels=(0.1, 0.9)):
    low, high = predict(artifact, rows, quantiles=levels).quantiles.T
    return (low <= rows["y"]) & (rows["y"] <= high)


def width(artifact, rows):
    return np.diff(predict(artifact, rows, quantiles=(0.1, 0.9)).quantiles).mean()


def test_each_level_has_its_share_of_new_rows_below_it_and_none_cross():
    fresh = drawn(4000, 1, uneven)
    answer = predict(uneven_model(), fresh, quantiles=EVERY_LEVEL)
    assert (fresh["y"][:, None] < answer.quantiles).mean(0) == pytest.approx(EVERY_LEVEL, abs=0.05)
    assert (np.diff(answer.quantiles) >= 0).all()
    assert (answer.predictions == predict(uneven_model(), fresh).predictions).all()
    two = predict(uneven_model(), fresh, quantiles=(0.9, 0.07)).quantiles
    assert (two == answer.quantiles[:, [89, 6]]).all()


def test_ranges_follow_the_noise_and_the_version_reports_their_coverage():
    fresh = drawn(4000, 1, uneven)
    covered = inside(uneven_model(), fresh)
    for part in (fresh["b"] < -0.5, fresh["b"] > 0.5):
        assert covered[part].mean() == pytest.approx(0.8, abs=0.06)
    reported = uneven_model().summary["metrics"]["coverage"]
    assert [each["nominal"] for each in reported] == [0.8, 0.95]
    assert [each["observed"] for each in reported] == pytest.approx([0.8, 0.95], abs=0.05)
    assert reported[0]["width"] == pytest.approx(width(uneven_model(), fresh), rel=0.15)


@pytest.mark.parametrize("unknown", [{"a": None}, {"shop": "west"}, {"a": 4}, {"a": -1e300}])
def test_a_row_unlike_any_in_training_gets_a_wider_range(unknown):
    fresh = drawn(50, 1, uneven)
    changed = fresh | {name: [value] * 50 for name, value in unknown.items()}
    assert 3 < width(uneven_model(), changed) / width(uneven_model(), fresh) < 50


def test_mostly_zero_amounts_have_a_median_of_zero():
    def claims(rng, a, b, shop):
        return (rng.random(len(a)) < 0.15 + 0.1 * a) * rng.lognormal(5 + b)

    fresh, artifact = drawn(3000, 1, claims), train(drawn(4000, 0, claims)).artifact
    low, median, high = predict(artifact, fresh, quantiles=(0.01, 0.5, 0.95)).quantiles.T
    assert low.min() == 0
    assert (median == 0).mean() > 0.95
    assert (fresh["y"] > high).mean() == pytest.approx(0.05, abs=0.02)


def test_ratings_stay_on_their_scale():
    def stars(rng, a, b, shop):
        return (3 + 2 * a + rng.normal(size=len(a))).round().clip(1, 5)

    artifact = train(drawn(1000, 0, stars), task="regression").artifact
    quantiles = predict(artifact, drawn(500, 1, stars), quantiles=(0.01, 0.99)).quantiles
    assert (quantiles.min(), quantiles.max()) == (1, 5)


@pytest.mark.parametrize(
    ("rows", "spec"),
    [
        (150, {}),
        (2000, {"holdout": 0}),
        (2000, {"algorithm": "backprop"}),
        (2000, {"algorithm": "cascade"}),
    ],
)
def test_any_layered_network_is_calibrated_with_or_without_a_holdout(rows, spec):
    versions = (train(sales(rows, seed), **spec).artifact for seed in range(6 if rows < 200 else 1))
    covered = [inside(artifact, sales(2000, 9)) for artifact in versions]
    assert np.mean(covered) == pytest.approx(0.8, abs=0.07)


def test_each_of_several_targets_has_its_own():
    def both(rows, seed):
        return sales(rows, seed) | {"z": np.random.default_rng([seed, 2]).normal(0, 1e-3, rows)}

    fresh = both(1000, 1)
    artifact = train(both(3000, 0), target=["y", "z"]).artifact
    quantiles = predict(artifact, fresh, quantiles=(0.25, 0.9)).quantiles
    for at, name in enumerate("yz"):
        below = (fresh[name][:, None] < quantiles[:, at]).mean(axis=0)
        assert below == pytest.approx([0.25, 0.9], abs=0.07)


def test_rows_count_by_their_weight():
    rows, rng = sales(4000), np.random.default_rng(5)
    light = rng.random(4000) < 0.5
    rows |= {"y": rows["y"] + light * rng.normal(0, 100, 4000), "w": np.where(light, 0.001, 1)}
    covered = inside(train(rows, weight="w").artifact, sales(2000, 1))
    assert covered.mean() == pytest.approx(0.8, abs=0.07)


def series(start, stop, noisy_from):
    rng, day = np.random.default_rng(start), np.arange(start, stop)
    a, noise = rng.normal(size=(2, len(day))).round(4)
    return {"day": day, "a": a, "y": 3 * a + np.where(day < noisy_from, 1, 4) * noise}


def test_with_order_by_the_newest_rows_set_the_width():
    artifact = train(series(0, 4000, 3600), order_by="day").artifact
    assert inside(artifact, series(4000, 4600, 3600)).mean() == pytest.approx(0.8, abs=0.08)


@pytest.mark.parametrize("spec", [{"order_by": "day"}, {"holdout": 0, "ignore": ["day"]}])
def test_ranges_follow_a_refresh(spec):
    first, later = series(0, 3000, 3000), series(4000, 4600, 3000)
    champion = train(first, **spec).artifact
    refreshed = retrain(joined(first, series(3000, 4000, 3000)), champion, mode="refresh").artifact
    assert refreshed.summary["mode"] == "refresh"
    assert inside(champion, later).mean() < 0.6
    assert inside(refreshed, later).mean() == pytest.approx(0.8, abs=0.08)


def test_a_category_that_a_refresh_has_learnt_is_no_longer_doubted():
    def west(rows, seed):
        return drawn(rows, seed, lambda *a: uneven(*a[:3], np.array("east"))) | {
            "shop": ["west"] * rows
        }

    grown = joined(drawn(6000, 0, uneven), west(500, 2))
    refreshed = retrain(grown, uneven_model(), mode="refresh").artifact
    assert width(refreshed, west(200, 3)) < width(uneven_model(), west(200, 3)) / 2


@pytest.mark.parametrize(
    ("rows", "spec", "error", "words"),
    [
        (customers(50), {}, InvalidError, "is for numbers"),
        (sales(50), {"algorithm": "cc4"}, InvalidError, "corner network"),
        (sales(9), {}, ConflictError, "fewer than 10 rows"),
    ],
)
def test_a_version_without_quantiles_says_why(rows, spec, error, words):
    with pytest.raises(error, match=words):
        predict(train(rows, **spec).artifact, rows, quantiles=(0.5,))
