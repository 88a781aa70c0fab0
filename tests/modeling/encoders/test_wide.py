"""What `auto` makes of ids, text and dates, given only the target."""

import numpy as np
import polars as pl
import pytest

from spanfit.errors import InvalidError
from spanfit.modeling.drift.report import drift
from spanfit.modeling.encoders import wide_training
from spanfit.modeling.evaluation.importance import importance
from tests.modeling.business import SCRIPTS, daily_sales, effects, loads, reviews, visits
from tests.modeling.generated import (
    accuracy,
    customers,
    ignored,
    joined,
    loaded,
    predict,
    retrain,
    table,
    taken,
    train,
)


def rmse(artifact, columns):
    return np.sqrt(np.mean((predict(artifact, columns).predictions - columns["y"]) ** 2))


@pytest.mark.parametrize("script", SCRIPTS)
def test_free_text_is_read_in_any_script(script):
    artifact, unseen = train(reviews(400, script=script)).artifact, reviews(300, 1, script)
    assert artifact.summary["types"] == {"review": "text"}
    assert accuracy(artifact, unseen) > 0.97
    shouted = unseen | {"review": [text.upper() for text in unseen["review"]]}
    assert predict(artifact, shouted).predictions == predict(artifact, unseen).predictions
    assert predict(artifact, unseen).warnings == []


def test_a_text_is_read_alone_as_in_a_batch_and_may_be_missing():
    artifact, rows = train(reviews(400)).artifact, reviews(1500, seed=1)
    rows["review"][:3] = None, "?!", "entirely other words"
    together = predict(artifact, rows).probabilities
    for row in (0, 1, 2, 3, 1499):
        assert predict(artifact, taken(rows, [row])).probabilities[0] == pytest.approx(
            together[row], abs=1e-5
        )
    assert together[0] == pytest.approx(together[1], abs=1e-5)


def test_names_are_left_out_unless_their_words_tell():
    rng, data = np.random.default_rng(0), customers(600)
    names = ["".join(rng.choice(list("aeioubdklmn"), 6)) for _ in range(200)]
    people = [f"{rng.choice(names)} {rng.choice(names)}" for _ in range(600)]
    assert ignored(train(data | {"name": people}).artifact)["name"].startswith("identifier")
    titled = [
        f"{'Dr' if y == 'stays' else 'Mr'} {name}"
        for y, name in zip(data["y"], people, strict=True)
    ]
    assert train(data | {"name": titled}).artifact.summary["types"]["name"] == "text"


def test_words_inside_a_category_carry_over_to_a_level_never_seen():
    rng = np.random.default_rng(0)
    ranks, trades = (
        {"Junior": 40, "Senior": 80, "Chief": 120},
        [f"Trade{n} Officer" for n in range(30)],
    )
    rank = rng.choice(list(ranks), 900)
    titles = [f"{each} {rng.choice(trades)}" for each in rank]
    artifact = train({"title": titles, "y": [ranks[each] + rng.normal() for each in rank]}).artifact
    prediction = predict(artifact, {"title": ["Junior Baker", "Chief Baker"]})
    assert artifact.summary["types"] == {"title": "category"}
    assert prediction.predictions == pytest.approx([40, 120], abs=15)
    assert prediction.warnings == []


@pytest.mark.parametrize("form", [int, str, "u{}".format])
def test_an_id_is_a_category_however_it_is_written(form):
    artifact = train(visits(3000, form=form)).artifact
    assert artifact.summary["types"] == {"user": "category", "x": "number"}
    assert rmse(artifact, visits(1000, seed=1, form=form)) < 4
    strangers = predict(artifact, {"user": [form(5), form(99_999)], "x": [0, 0]}).predictions
    assert strangers == pytest.approx([200, 200], abs=8)


@pytest.mark.parametrize("kept_cells", [2**25, 2**20], ids=["whole", "in blocks"])
def test_a_category_may_have_100_000_levels(kept_cells, monkeypatch):
    monkeypatch.setattr(wide_training, "KEPT_CELLS", kept_cells)
    options = {"levels": 100_000, "form": "u{}".format}
    artifact = train(visits(300_000, **options), options={"effort": "fast"}).artifact
    assert rmse(artifact, visits(2000, seed=1, **options)) < 7  # one user in twenty is unknown
    assert len(artifact.weights) < 5_000_000


@pytest.mark.parametrize(("shops", "odd"), [(1, 0), (10, 300)])
def test_christmas_is_foreseen_in_one_shop_or_beside_an_odder_day(shops, odd):
    data = daily_sales(365 * 4, shops=shops)
    data["y"][data["day"] == "2020-06-10"] += odd
    rows = {"day": ["2023-12-25"], "shop": ["s0"]}
    # One training's answer moves by 10 with its seed, and with the CPU's rounding.
    answers = [predict(train(data, seed=seed).artifact, rows).predictions for seed in range(3)]
    assert np.mean(answers) == pytest.approx(10, abs=30)


def test_a_trend_goes_on_past_the_new_year():
    days = np.arange(760)
    dates, y = np.datetime64("2019-01-01") + days, 100 + 0.2 * days
    noise = np.random.default_rng(0).normal(size=730)
    artifact = train({"day": dates[:730].astype(str), "y": y[:730] + noise}).artifact
    later = predict(artifact, {"day": dates[730:].astype(str)}).predictions
    assert later == pytest.approx(y[730:], abs=2)


def test_a_blank_text_gets_about_the_shares_of_the_classes():
    answer = predict(train(reviews(3000, 1)).artifact, {"review": [None]})
    assert answer.probabilities[0] == pytest.approx([0.5, 0.5], abs=0.15)


def test_a_holiday_is_foreseen_and_an_odd_day_remembered():
    data = daily_sales(365 * 4)
    data["y"][data["day"] == "2020-06-10"] += 80
    rows = {"day": ["2023-12-25", "2023-12-12", "2023-12-16", "2020-06-10"], "shop": ["s1"] * 4}
    *future, odd = predict(train(data).artifact, rows).predictions
    assert future == pytest.approx([10, 100, 70], abs=15)
    assert odd == pytest.approx(180, abs=40)


@pytest.mark.parametrize("algorithm", ["auto", "cascade"])
@pytest.mark.parametrize("form", ["{:%H:%M}", "{:%H:%M:%S}", "{:%I:%M %p}"])
def test_a_time_of_day_is_a_quantity(algorithm, form):
    artifact = train(loads(600, form=form), algorithm=algorithm).artifact
    assert artifact.summary["types"] == {"time": "time_of_day"}
    assert rmse(artifact, loads(300, seed=1)) < 2.5
    assert "'noon'" in predict(artifact, {"time": ["noon"]}).warnings[0]


@pytest.mark.parametrize("algorithm", ["auto", "backprop"])
def test_types_override_a_guess(algorithm):
    data = visits(1500, levels=20)
    data["x"] = [*map(str, data["x"][:700]), *["not given"] * 800]
    types = {"user": "category", "x": "number"}
    artifact = train(data, types=types, algorithm=algorithm).artifact
    assert artifact.summary["types"] == artifact.summary["spec"]["types"] == types
    assert rmse(artifact, visits(500, seed=1, levels=20)) < 4
    assert "'7' in 'user'" in predict(artifact, {"user": [7], "x": [0]}).warnings[0]
    as_number = train(visits(3000), types={"user": "number"}).artifact
    assert as_number.summary["types"]["user"] == "number"
    assert rmse(as_number, visits(500, seed=1)) > 15


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ({"types": {"a": "text"}}, "Use category or number"),
        ({"types": {"plan": "number"}}, "none of its values"),
        ({"types": {"plan": "text"}, "algorithm": "cc4"}, "cc4 cannot read 'plan'"),
        ({"types": {"pan": "text"}}, "Did you mean 'plan'"),
    ],
)
def test_a_type_that_cannot_hold_is_refused(spec, message):
    with pytest.raises(InvalidError, match=message):
        train(customers(100), **spec)


@pytest.mark.parametrize("spec", [{"key": "customer"}, {"order_by": "customer"}])
def test_what_only_repeats_within_an_entity_or_a_stretch_of_time_is_not_trusted(spec):
    data = visits(4000, levels=200, form="u{}".format)
    data["customer"] = [int(user[1:]) for user in data["user"]]
    data["y"] += 15 * data["x"]
    artifact = train(data, ignore=["customer"], **spec).artifact
    assert artifact.summary["metrics"]["r2"] < 0.65
    strangers = visits(2000, 1, 200, 200, "u{}".format)
    assert rmse(artifact, strangers | {"y": strangers["y"] + 15 * strangers["x"]}) < 23


def test_a_time_series_is_not_overshot_after_its_level_has_risen(shared_data):
    """The last 4,000 hours end in the first months of a busier year."""
    hours = pl.read_csv(shared_data / "suite/bike-sharing-hourly.csv.gz").rename({"cnt": "y"})
    past, future = (
        hours.drop("casual", "registered")[a:b] for a, b in [(7000, 11_000), (11_000, 12_000)]
    )
    artifact = train(past.to_dict(as_series=False), order_by="instant", ignore=["instant"]).artifact
    predictions = predict(artifact, future.to_dict(as_series=False)).predictions
    assert predictions.mean() < 1.5 * future["y"].mean()


def test_refreshes_follow_a_series_whose_cells_all_have_as_many_rows(shared_data):
    """Each hour's count of rows grows with every refresh, far past those that were trained on."""
    hours = pl.read_csv(shared_data / "suite/bike-sharing-hourly.csv.gz").rename({"cnt": "y"})
    hours = hours.drop("casual", "registered")
    spec = {"order_by": "instant", "ignore": ["instant"], "window": 4000, "seed": 1}
    artifact = train(hours[:9000].to_dict(as_series=False), **spec).artifact
    for end in range(10_000, 16_000, 1000):
        artifact = retrain(hours[:end].to_dict(as_series=False), artifact, mode="refresh").artifact
    assert artifact.summary["mode"] == "refresh"
    future = hours[15_000:16_000]
    predictions = predict(artifact, future.to_dict(as_series=False)).predictions
    assert predictions.mean() == pytest.approx(future["y"].mean(), rel=0.25)


@pytest.mark.parametrize("unit", [0.01, 1])
def test_a_repeated_number_keeps_its_effect_through_a_rounding_error(unit):
    dose = np.arange(3030) % 101
    data = {
        "dose": dose * unit,
        "y": effects(101)[dose] + np.random.default_rng(0).normal(size=3030),
    }
    assert rmse(train(data).artifact, data | {"dose": data["dose"] * (1 - 1e-15)}) < 2


def demand(rare_items, out_of_stock, seed):
    """Of 300 items over 100 days; the rarely sold ones come first. Also each item's mean."""
    rng, item = np.random.default_rng(seed), np.arange(30_000) % 300
    means = np.where(np.arange(300) < rare_items, 0.1, rng.lognormal(5, 1.5, 300))
    sold = rng.poisson(means[item] * rng.gamma(10, 0.1, len(item)))
    data = {"item": [f"k{n * 7919 % 10_007}" for n in item]}
    return data | {"y": sold * (rng.random(len(item)) >= out_of_stock)}, means * (1 - out_of_stock)


@pytest.mark.parametrize(("rare", "out_of_stock", "slack"), [(9, 0, 0.6), (30, 0.1, 0.3)])
def test_rarely_sold_items_keep_their_level_beside_large_ones(rare, out_of_stock, slack):
    tables = (demand(rare, out_of_stock, seed) for seed in range(3))
    ratios = np.array(
        [
            predict(train(t).artifact, taken(t, slice(300))).predictions / means
            for t, means in tables
        ]
    )
    assert ratios[:, :rare].mean() == pytest.approx(1, abs=slack)
    assert np.abs(ratios[:, rare:] - 1).mean() < 0.1


def test_the_served_version_has_learnt_the_holdout_and_its_metrics_have_not():
    data = visits(3000, levels=1500, form="u{}".format)
    outcome = train(data)
    held = taken(data, outcome.candidate.training.holdout)
    held["y"] = held["y"].astype(float)
    summary = outcome.artifact.summary
    assert summary["training"]["rows"] == 3000
    assert rmse(outcome.artifact, held) < 0.6 * summary["metrics"]["rmse"]
    unseen = rmse(outcome.artifact, visits(3000, 1, 1500, form="u{}".format))
    assert summary["metrics"]["rmse"] == pytest.approx(unseen, rel=0.25)


@pytest.mark.parametrize(("levels", "form"), [(300, int), (300, "u{}".format), (8, "u{}".format)])
def test_a_refresh_learns_new_levels(levels, form):
    old, arrived = visits(3000, levels=levels, form=form), visits(90, 1, 3, levels, form)
    champion, unseen = train(old).artifact, visits(300, 2, 3, levels, form)
    refreshed = retrain(joined(old, arrived), champion, mode="refresh").artifact
    assert refreshed.summary["mode"] == "refresh"
    assert rmse(refreshed, unseen) < min(5, rmse(champion, unseen) / 2)
    assert rmse(refreshed, visits(500, 3, levels, form=form)) < 4
    assert predict(refreshed, unseen).warnings == []


def test_a_refresh_learns_a_level_that_arrives_row_by_row():
    data = visits(2000, levels=8, form="u{}".format)
    version = train(data).artifact
    for seed in range(1, 7):
        data = joined(data, visits(2, seed, 1, 8, "u{}".format))
        version = retrain(data, version, mode="refresh").artifact
    assert predict(version, {"user": ["u10008"], "x": [0]}).predictions == pytest.approx(
        200 + effects(9)[8], abs=6
    )


def test_a_refresh_learns_new_words():
    old, unseen = reviews(1000), reviews(200, 2, angry_words="scam fraud")
    champion = train(old).artifact
    refreshed = retrain(
        joined(old, reviews(200, 1, angry_words="scam fraud")), champion, mode="refresh"
    ).artifact
    assert refreshed.summary["mode"] == "refresh"
    assert accuracy(refreshed, unseen) > 0.97
    assert accuracy(refreshed, reviews(200, 3)) > 0.97
    now, before = (
        predict(v, unseen).probabilities.min(axis=1).mean() for v in (refreshed, champion)
    )
    assert now < before / 3


def test_text_that_the_champion_left_out_is_not_asked_of_its_callers():
    data = customers(400) | {"review": reviews(400)["review"]}
    champion = train(data, algorithm="backprop").artifact
    champion.summary["requested_spec"]["algorithm"] = "auto"
    for later in (retrain(data, champion, mode="full"), train(data, champion)):
        assert later.artifact.summary["features"] == champion.summary["features"]
    assert "review" in train(data, champion, types={"review": "text"}).artifact.summary["features"]


def test_importance_and_drift_see_text_and_times_of_day():
    def rows(count, seed, script="latin"):
        return loads(count, seed + 50) | reviews(count, seed, script)

    data = rows(1000, 0)
    version = loaded(train(data).artifact)
    top = importance(version, table(data))[0]
    assert (top.name, top.importance) == ("review", pytest.approx(1, abs=0.05))

    def shifted(new):
        return {
            shift.name
            for shift in drift(version, table(joined(data, new))).features
            if shift.drifted
        }

    assert shifted(rows(300, 1)) == set()
    assert shifted(rows(300, 1, "cyrillic")) == {"review"}
    assert shifted(rows(300, 1) | {"time": [f"03:{n % 60:02}" for n in range(300)]}) == {"time"}


def test_text_with_too_many_rows_and_classes_is_refused_and_not_ignored(monkeypatch):
    monkeypatch.setattr(wide_training, "MOST_SCORES", 1000)
    with pytest.raises(InvalidError, match="'review' can be learnt from 500 rows at most"):
        train(reviews(600))
    assert accuracy(train(reviews(600), window=500).artifact, reviews(100, 1)) > 0.95
