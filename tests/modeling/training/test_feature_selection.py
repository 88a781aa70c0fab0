import numpy as np
import pytest

from spanfit.errors import InvalidError
from tests.modeling.generated import customers, ignored, predict, sales, train

ROWS = 120
RNG = np.random.default_rng(0)


@pytest.mark.parametrize(
    ("name", "cells", "reason"),
    [
        ("email", [f"user{row}@example.com" for row in range(ROWS)], "identifier"),
        ("CustomerId", RNG.permutation(10_000)[:ROWS], "identifier"),
        ("order_id", RNG.permutation(10_000)[:ROWS], "identifier"),
        ("instant", np.arange(ROWS) + 1, "identifier"),
        ("country", ["NO"] * ROWS, "constant"),
        ("version", [2.5] * ROWS, "constant"),
        ("notes", [None] * ROWS, "constant"),
    ],
)
def test_identifiers_and_constants_are_left_out_unless_named(name, cells, reason):
    data = customers(ROWS) | {name: cells}
    artifact = train(data).artifact
    assert artifact.summary["features"] == ["a", "b", "unrelated", "plan"]
    assert ignored(artifact)[name].startswith(reason)
    named = train(data, features=[name, "a"]).artifact
    assert named.summary["features"] == [name, "a"]
    assert len(predict(named, data).predictions) == ROWS


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("amount_paid", RNG.permutation(10_000)[:ROWS]),
        ("store_id", np.arange(ROWS) % 5),
        ("flag", ["x" if row == 77 else None for row in range(ROWS)]),
        ("rare", [int(row == 77) for row in range(ROWS)]),
    ],
)
def test_their_lookalikes_stay(name, cells):
    assert name in train(customers(ROWS) | {name: cells}).artifact.summary["features"]


def test_a_counter_that_the_target_follows_is_a_feature():
    data = sales(ROWS) | {"year": np.arange(1900, 1900 + ROWS)}
    assert "year" in ignored(train(data).artifact)
    assert "year" not in ignored(train(data | {"y": data["y"] + 5 * data["year"]}).artifact)


def test_a_table_with_nothing_to_learn_from_says_why():
    data = {"name": [f"n{row}" for row in range(ROWS)], "y": customers(ROWS)["y"]}
    with pytest.raises(InvalidError, match=r"'name' \(identifier"):
        train(data)
