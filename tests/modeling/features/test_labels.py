from dataclasses import replace

import numpy as np
import pytest

from spanfit.errors import InvalidError
from spanfit.modeling.artifact import tensor_file
from tests.modeling.generated import XOR, customers, predict, retrain, train


def two_groups(low, high):
    return {"x": [0.1, 0.2, 0.3, 5.1, 5.2, 5.3] * 3, "y": ([low] * 3 + [high] * 3) * 3}


@pytest.mark.parametrize(
    "labels", [(0, 1), (-1, 7), ("No", "Yes"), (False, True), ("2", "3"), ("=1+1", "prix €")]
)
def test_labels_come_back_as_they_were_uploaded(labels):
    artifact = train(two_groups(*labels)).artifact
    for returned in artifact.summary["classes"], predict(artifact, {"x": [0.2, 5.2]}).predictions:
        assert [(type(label), label) for label in returned] == [(type(x), x) for x in labels]


def test_case_and_padding_do_not_make_a_class():
    data = two_groups("fire", "not fire")
    data["y"][:2], data["y"][3] = ["Fire", "fire  "], "NOT  fire"
    assert train(data).artifact.summary["classes"] == ["fire", "not fire"]


@pytest.mark.parametrize("other", ["No", "Maybe"])
def test_a_stray_spelling_joins_its_class_and_the_version_says_so(other):
    data = two_groups("Yes", other)
    data["y"][0] = "yes"
    summary = train(data).artifact.summary
    assert sorted(summary["classes"]) == [other, "Yes"]
    assert any("['yes']" in warning for warning in summary["warnings"])


@pytest.mark.parametrize("labels", [("a", "A"), ("AA", "Aa")])
def test_spellings_in_regular_use_are_different_classes(labels):
    artifact = train(two_groups(*labels)).artifact
    assert predict(artifact, {"x": [0.2, 5.2]}).predictions == list(labels)


@pytest.mark.parametrize(("codes", "task"), [(20, "classification"), (100, "regression")])
def test_quoted_codes_that_repeat_are_classes(codes, task):
    y = [str(100 + i % codes) for i in range(120)]
    assert (
        train({"x": [i % codes / 7 for i in range(120)], "y": y}).artifact.summary["task"] == task
    )


def test_classes_keep_the_spelling_that_callers_know():
    champion = train(two_groups("cat", "dog")).artifact
    retrained = retrain(two_groups("CAT", "Dog"), champion, mode="full").artifact
    assert retrained.summary["classes"] == ["cat", "dog"]


@pytest.mark.parametrize(
    ("y", "task"),
    [
        (np.arange(60) % 3, "classification"),
        (np.arange(60) % 30, "regression"),
        (np.arange(60) % 3 / 2, "regression"),
        (np.arange(6) * 10, "regression"),
    ],
)
def test_only_a_few_repeated_whole_numbers_are_taken_for_classes(y, task):
    summary = train(customers(len(y)) | {"y": y}).artifact.summary
    assert summary["task"] == task
    assert ("set `task`" in summary["warnings"][0]) == (task == "classification")


def count_table(draw, rows=2000):
    columns = customers(rows)
    return columns | {"y": draw(np.random.default_rng(0), np.exp(columns["a"] / 2))}


COUNTS = {
    "mostly zero": lambda rng, level: rng.poisson(0.4 * level).clip(0, 8),
    "rare": lambda rng, level: rng.poisson(0.04 * level),
    "capped": lambda rng, level: rng.negative_binomial(0.4, 1 / (1 + 3 * level)).clip(0, 8),
    "extra zeros": lambda rng, level: rng.binomial(8, 0.4, len(level)) * (level > 1.2),
    "from one": lambda rng, level: 1 + rng.poisson(level).clip(0, 7),
}


@pytest.mark.parametrize("kind", COUNTS)
def test_a_count_is_a_quantity_and_keeps_its_total(kind):
    data = count_table(COUNTS[kind])
    artifact = train(data).artifact
    assert artifact.summary["task"] == "regression"
    assert "set `task` to classification" in artifact.summary["warnings"][0]
    assert predict(artifact, data).predictions.sum() == pytest.approx(data["y"].sum(), rel=0.15)


@pytest.mark.parametrize(
    "shares", [[60, 25, 15], [10] * 10, [36, 48, 6, 1, 2, 4, 3], [33, 35, 8, 6, 4, 14]]
)
def test_uneven_class_codes_are_classes(shares):
    y = np.repeat(np.arange(len(shares)), 20 * np.array(shares))
    assert train(customers(len(y)) | {"y": y}).artifact.summary["task"] == "classification"


def test_a_doubtful_task_stays_the_one_that_callers_know():
    data = count_table(COUNTS["mostly zero"])
    champion = train(data, task="classification").artifact
    assert train(data, champion).artifact.summary["task"] == "classification"


@pytest.mark.parametrize("algorithm", ["auto", "backprop", "cascade"])
@pytest.mark.parametrize("sign", [1, -1])
def test_predictions_keep_the_sign_that_the_target_always_has(algorithm, sign):
    data, rows = customers(400), customers(1000, seed=1)
    data["y"] = sign * np.where(data["a"] > 0.5, np.exp(2 * data["a"]), 0)
    version = train(data, algorithm=algorithm).artifact
    assert (sign * predict(version, rows).predictions).min() == 0
    refreshed = retrain(data, version, mode="refresh").artifact
    assert (sign * predict(refreshed, rows).predictions).min() == 0
    crossed = retrain(data | {"y": data["y"] - 9 * sign}, version, mode="refresh").artifact
    assert (sign * predict(crossed, rows).predictions).min() < -5


def rare_and_common(rare, common, rows=1500):
    data = customers(rows)
    return data | {"y": [rare if a > 1.3 else common for a in data["a"] + data["unrelated"] / 4]}


@pytest.mark.parametrize(
    ("rare", "common", "spec", "positive"),
    [
        ("fraud", "legit", {}, "fraud"),
        ("No", "Yes", {}, "Yes"),
        ("unknown", "TRUE", {}, "TRUE"),
        (0, 1, {}, 1),
        (3, 7, {}, 3),
        ("fraud", "legit", {"positive": "Legit"}, "legit"),
        ("No", "Yes", {"positive": "no"}, "No"),
        ("No", "Yes", {"positive": False}, "No"),
        (0, 1, {"positive": 0}, 0),
        (0, 1, {"positive": "0"}, 0),
    ],
)
def test_the_positive_class_is_second_and_the_metrics_describe_it(rare, common, spec, positive):
    data = rare_and_common(rare, common)
    artifact = train(data, **spec).artifact
    summary, metrics = artifact.summary, artifact.summary["metrics"]
    assert summary["classes"][1] == summary["positive"] == metrics["positive"] == positive
    assert metrics["average_precision"] == metrics["per_class"][1]["average_precision"]
    assert np.mean(np.array(predict(artifact, data).predictions) == data["y"]) > 0.95
    eager, strict = (predict(artifact, data, t).predictions.count(positive) for t in (0.1, 0.9))
    assert eager > strict


def test_classes_keep_their_order_until_positive_is_named():
    champion = train(rare_and_common("a", "b")).artifact
    turned = rare_and_common("b", "a")
    assert champion.summary["classes"] == ["b", "a"]
    assert train(turned, champion).artifact.summary["classes"] == ["b", "a"]
    assert retrain(turned, champion, mode="full").artifact.summary["classes"] == ["b", "a"]
    named = train(turned, champion, positive="b").artifact
    assert named.summary["classes"] == ["a", "b"]
    turned["y"][:30] = ["c"] * 30
    assert retrain(turned, named).artifact.summary["positive"] is None


def test_a_version_that_stores_no_positive_class_keeps_its_order_and_scores_the_rare_one():
    data = rare_and_common("fraud", "legit")
    champion = train(data, positive="legit").artifact
    stored = tensor_file.unpack(champion.weights)
    del stored.config["targets"]["positive"]
    summary = retrain(data, replace(champion, weights=tensor_file.pack(stored))).artifact.summary
    assert (summary["classes"], summary["positive"]) == (["fraud", "legit"], "fraud")
    metrics = summary["metrics"]
    assert metrics["average_precision"] == metrics["per_class"][0]["average_precision"]


@pytest.mark.parametrize("algorithm", ["auto", "cc2"])
def test_several_binary_targets_are_a_vector(algorithm):
    data = XOR | {"both": [False, False, False, True]}
    artifact = train(data, target=["both", "y"], algorithm=algorithm).artifact
    assert artifact.summary["task"] == "multilabel"
    assert repr(predict(artifact, XOR).predictions) == repr(
        [[False, 0], [False, 1], [False, 1], [True, 0]]
    )


@pytest.mark.parametrize(
    ("y", "spec", "message"),
    [
        (["a"] * 1199 + ["A"], {}, "only one value"),
        ([1.5] * 1200, {}, "only one value"),
        ([None] * 1200, {}, "No row has a value"),
        ([f"note {row}" for row in range(1200)], {}, "1,200 different values"),
        ([0, 1, 2] * 400, {"task": "multilabel"}, "holds 2"),
        (["a", "b"] * 600, {"positive": "c"}, "the classes are 'a' and 'b'"),
        (["a", "b", "c"] * 400, {"positive": "c"}, "the target has 3"),
        ([0, 1] * 600, {"positive": 1, "task": "regression"}, "has no classes"),
        ([1e200, 0.5] * 600, {}, r"holds 1e\+200"),
    ],
)
def test_a_target_that_cannot_be_learnt_is_refused_clearly(y, spec, message):
    with pytest.raises(InvalidError, match=message):
        train(customers(1200) | {"y": y}, **spec)
