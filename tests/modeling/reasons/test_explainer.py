from dataclasses import replace
from functools import cache
from itertools import product
from math import comb

import numpy as np
import pytest

from spanfit import limits
from spanfit.errors import InvalidError
from spanfit.modeling.artifact.predictor import Predictor
from spanfit.tables.prediction_input.batches import CellReader
from tests.modeling import business
from tests.modeling.generated import (
    XOR,
    customers,
    document,
    joined,
    predict,
    retrain,
    sales,
    taken,
    train,
)


def shops(rows, seed=0):
    """A pair of columns with an effect of its own, an id, a date, a text, and some gaps."""
    rng, fixed = np.random.default_rng(seed), np.random.default_rng(9)
    (shop, item), x = rng.integers(12, size=(2, rows)), rng.normal(size=rows).round(2)
    visits, reviews = business.visits(rows, seed, levels=40), business.reviews(rows, seed)
    days = np.datetime64("2020-01-01") + rng.integers(700, size=rows)
    y = visits["y"] + fixed.normal(0, 25, (12, 12))[shop, item] + 15 * x
    y += 30 * np.is_busday(days) - 40 * (reviews["y"] == "angry")
    return {
        "shop": np.char.add("s", shop.astype(str)),
        "item": np.char.add("i", item.astype(str)),
        "user": visits["user"],
        "day": days.astype(str),
        "review": reviews["review"],
        "x": np.where(rng.random(rows) < 0.1, None, x),
        "y": y.round(2),
    }


def with_target(make, change):
    return lambda rows, seed=0: (table := make(rows, seed)) | change(table)


def bands(table):
    return {"y": np.array(["low", "mid", "high"])[np.digitize(table["y"], [170, 220])]}


SHOPS = {"types": {"review": "text"}}
CASES = {
    "wide": (shops, SHOPS),
    "classes": (with_target(shops, bands), SHOPS),
    "two classes": (customers, {}),
    "log link": (with_target(sales, lambda t: {"y": np.exp(1.5 * t["a"] - t["b"])}), {}),
    "zeros": (with_target(shops, lambda t: {"y": np.floor(np.exp(t["y"] / 15 - 12))}), SHOPS),
    "clipped": (with_target(sales, lambda t: {"y": np.maximum(t["y"] - 500, 0)}), {}),
    "targets": (with_target(sales, lambda t: {"z": t["b"] ** 2}), {"target": ["y", "z"]}),
    "labels": (
        with_target(sales, lambda t: {"y": t["a"] > 0, "z": t["a"] > t["b"]}),
        {"target": ["y", "z"]},
    ),
    "ensemble": (lambda rows, seed=0: customers(min(rows, 200), seed), {}),
    "cascade": (lambda rows, seed=0: sales(min(rows, 200), seed), {"algorithm": "cascade"}),
    "backprop": (lambda rows, seed=0: customers(min(rows, 200), seed), {"algorithm": "backprop"}),
}


@cache
def trained(case):
    make, spec = CASES[case]
    return train(make(2500 if "types" in spec else 600), **spec).artifact


def new_rows(case, rows=30):
    return CASES[case][0](rows, 1)


def totals(answer):
    base = answer.base.reshape(len(answer.base), -1)
    return base + answer.reason_effects.reshape(*base.shape, -1).sum(axis=2)


def by_feature(answer, names):
    rows = zip(answer.reasons, answer.reason_effects, strict=True)
    return np.array([[effects[row.index(name)] for name in names] for row, effects in rows])


def test_the_cases_reach_what_they_are_named_for():
    wide, log_link, ensemble = (
        Predictor.load(trained(case).weights) for case in ("wide", "log link", "ensemble")
    )
    assert wide.encoder.words
    assert {1, 2} <= set(np.count_nonzero(wide.encoder.terms.multipliers, axis=1))
    assert log_link.labels.log_link
    assert (ensemble.network.hidden[1].weights == 0).mean() > 0.5
    assert 0 in predict(trained("clipped"), new_rows("clipped")).predictions


@pytest.mark.parametrize("case", CASES)
def test_effects_add_up_and_are_the_same_alone(case):
    rows = new_rows(case)
    answer = predict(trained(case), rows, explain="all")
    if answer.probabilities is None:
        assert totals(answer).ravel() == pytest.approx(answer.predictions.ravel(), abs=1e-10)
    else:
        chances = answer.probabilities
        wanted = {"labels": chances, "classes": chances.max(axis=1)}.get(case, chances[:, 1])
        assert 1 / (1 + np.exp(-totals(answer).ravel())) == pytest.approx(
            wanted.ravel(), rel=1e-4, abs=1e-7
        )
    sizes = np.abs(answer.reason_effects).reshape(totals(answer).size, -1)
    assert (np.diff(sizes) <= 0).all()

    alone = predict(trained(case), taken(rows, [17]), explain="all")
    assert alone.reasons[0] == answer.reasons[17]
    assert (alone.base[0] == answer.base[17]).all()
    rounding = 0 if answer.probabilities is not None else 1e-5 * np.abs(answer.predictions).max()
    assert alone.reason_effects[0] == pytest.approx(answer.reason_effects[17], abs=rounding, rel=0)


@pytest.mark.parametrize("case", ["wide", "log link", "cascade"])
def test_effects_are_near_shapley_values_from_plain_predictions(case):
    """A wrong sum inside the network would hide in the largest effect, but not from this."""
    predictor, rows = Predictor.load(trained(case).weights), new_rows(case, 6)
    schema, names = predictor.schema, predictor.schema.names
    answer = predict(trained(case), rows, explain="all")
    own, background = schema.inputs(cells_of(predictor, rows)), predictor.background.inputs(schema)
    exact = np.zeros((len(own), len(names)))
    for coalition in map(np.array, product([False, True], repeat=len(names))):
        mixed = mixtures(
            own, background, {n for n, has in zip(names, coalition, strict=True) if has}
        )
        values = predictor.labels.in_units(
            predictor.network.predict(predictor.encoder.encode(mixed))
        )
        others = coalition.sum() - coalition
        weights = np.where(coalition, 1, -1) / [
            len(names) * comb(len(names) - 1, n) for n in others
        ]
        exact += np.outer(values.reshape(len(own), -1).mean(axis=1), weights)
    assert np.abs(by_feature(answer, names) - exact).sum() < 0.12 * np.abs(exact).sum()
    assert answer.predictions - answer.base == pytest.approx(exact.sum(axis=1), rel=1e-3, abs=1e-3)


def mixtures(own, background, names):
    """Each row with each background row, from which it takes all but the named columns."""
    rows, others = np.divmod(np.arange(len(own) * len(background)), len(background))
    own, background = own.take(rows), background.take(others)
    of_numbers, of_codes = np.split([r.name in names for r in own.roles], [own.numbers.shape[1]])
    texts = [(own if of_codes[at] else background).texts[at] for at in range(len(own.texts))]
    return replace(
        own,
        numbers=np.where(of_numbers, own.numbers, background.numbers),
        codes=np.where(of_codes, own.codes, background.codes),
        texts=texts,
    )


def cells_of(predictor, rows):
    return CellReader(predictor.columns).read_document(document(rows)).cells


def test_effects_are_those_that_made_the_table():
    rows = new_rows("clipped", 50)
    answer = predict(train(sales(2000)).artifact, rows, explain="all")
    true = np.column_stack([80 * rows["a"], -30 * rows["b"], np.zeros((50, 2))])
    assert np.abs(by_feature(answer, ["a", "b", "unrelated", "plan"]) - true).mean() < 3
    assert answer.base == pytest.approx(500, abs=8)


def test_values_are_the_users_and_a_date_is_one_reason():
    row = {"shop": "NEW", "item": None, "user": 1e30, "day": "2021-03-06", "review": "", "x": 0.25}
    answer = predict(trained("wide"), {name: [cell] for name, cell in row.items()}, explain=99)
    given = dict(zip(answer.reasons[0], answer.reason_values[0], strict=True))
    assert given == row | {"review": None, "user": str(int(1e30))}
    assert by_feature(answer, ["day"]) == pytest.approx(-30 * 5 / 7, abs=8)


def test_the_date_that_stands_for_never_is_spelt_out():
    row = new_rows("wide", 1) | {"day": ["9999-12-31T23:59:59.999999"]}
    answer = predict(trained("wide"), row, explain="all")
    assert answer.reason_values[0][answer.reasons[0].index("day")].startswith("9999-12-31")


def test_a_few_reasons_are_the_first_of_all():
    few, every = (predict(trained("wide"), new_rows("wide"), explain=n) for n in (2, "all"))
    assert few.reasons == [row[:2] for row in every.reasons]
    assert (few.reason_effects == every.reason_effects[:, :2]).all()


@pytest.mark.parametrize("script", business.SCRIPTS)
def test_a_text_names_the_word_that_decided(script):
    artifact, rows = (
        train(business.reviews(400, 0, script)).artifact,
        business.reviews(20, 1, script),
    )
    answer = predict(artifact, rows, explain=1)
    angry, happy, *_ = business.SCRIPTS[script]
    for [words], text, label in zip(answer.reason_words, rows["review"], rows["y"], strict=True):
        assert words.split()[0] in text
        assert words.split()[0] in (angry if label == "angry" else happy)
    whole = [words.split()[0] in f"{angry} {happy}".split() for [words] in answer.reason_words]
    assert np.mean(whole) >= 0.5


def test_both_sides_of_an_exclusive_or_get_its_sign():
    answer = predict(train(XOR).artifact, XOR, explain="all")
    assert (np.sign(answer.reason_effects).T == [-1, 1, 1, -1]).all()


def test_a_refresh_keeps_the_background_and_explains_a_new_level():
    later = shops(600, 2)
    later |= {"shop": ["opened"] * 600, "y": later["y"] + 100}
    parent = trained("wide")
    child = retrain(joined(shops(2500), later), parent, mode="refresh").artifact
    before, after = (Predictor.load(each.weights).background for each in (parent, child))
    np.testing.assert_array_equal(before.numbers, after.numbers)
    answer = predict(child, taken(later, slice(30)), explain="all")
    assert by_feature(answer, ["shop"]).mean() > 50


def test_refusals_say_why(monkeypatch):
    with pytest.raises(InvalidError, match="corner network gives no reasons"):
        predict(train(XOR, algorithm="cc4").artifact, XOR, explain=1)
    monkeypatch.setattr(limits, "EXPLAINING_BYTES", 1000)
    with pytest.raises(InvalidError, match="fewer features"):
        predict(trained("wide"), new_rows("wide"), explain=1)
