import numpy as np
import pytest

from spanfit.modeling.features.hashing import number_duplicates
from spanfit.modeling.features.selected_rows import SelectedRows
from spanfit.modeling.training.training_set import prepare
from tests.modeling.generated import (
    customers,
    joined,
    loaded,
    table,
    taken,
    train,
    with_shuffled_labels,
)


def split(columns, champion=None, **spec):
    """The values of `a` in the training rows, and in the holdout."""
    spec = {"dataset": "data", "target": "y", **spec}
    training = prepare(table(columns), spec, loaded(champion), retrain=False)
    a = training.data.values("a")
    return a[training.train].tolist(), a[training.holdout].tolist()


def numbered(rows, seed=0):
    return customers(rows, seed) | {"a": np.arange(rows) + rows * seed + 0.5}


def hashes(columns):
    return SelectedRows(table(columns)).hashes(columns)


def test_hashes_never_change():
    """Stored versions hold them: with other numbers, every holdout would be drawn anew."""
    columns = {"size": [1.5, 0, None], "city": ["Oslo", None, "Zürich"]}
    assert hashes(columns).tolist() == [
        15009390970304956131,
        16294208416658607535,
        5881303767389723508,
    ]


def test_hashes_ignore_how_a_value_is_written_but_not_where_it_stands():
    assert hashes({"a": [0, 3], "b": ["x", "y"]})[0] == hashes({"b": ["x"], "a": [-0.0]})[0]
    bits = np.arange(4096)[:, None] >> np.arange(12) & 1
    assert len(set(hashes({f"bit{at}": bits[:, at] for at in range(12)}))) == 4096


def test_copies_of_a_row_are_counted():
    few, more = (
        number_duplicates(np.array(values, np.uint64)) for values in ([7, 7], [7, 9, 7, 7])
    )
    assert len(set(more)) == 4
    assert set(few) < set(more)


def test_a_row_keeps_its_side_through_appends_reordering_and_relabelling():
    data = numbered(2000)
    held = set(split(data)[1])
    assert len(held) == pytest.approx(200, abs=40)
    changed = with_shuffled_labels(joined(data, numbered(2000, seed=1)))
    changed = taken(dict(reversed(changed.items())), np.random.default_rng(0).permutation(4000))
    assert {a for a in split(changed)[1] if a < 2000} == held


def test_a_model_keeps_its_holdout_when_its_features_change():
    data = numbered(600)
    champion = train(data).artifact
    assert split(data, champion, features=["a", "b"]) == split(data)
    assert split(data, features=["a", "b"]) != split(data)


def test_twins_stay_together_and_one_common_row_is_not_the_whole_holdout():
    data = numbered(500)
    held = split(data)[1]
    trained, still_held = split(joined(data, data, taken(data, [int(held[0])] * 1000)))
    assert not set(trained) & set(still_held)
    assert sorted(still_held) == sorted(held[1:] * 2)


@pytest.mark.parametrize("order", [{}, {"order_by": "a"}])
def test_an_entitys_rows_stay_on_one_side(order):
    data = numbered(1000) | {"customer": np.arange(1000) // 7}
    trained, held = split(data, key="customer", **order)
    assert 50 < len(held) < 200
    assert not {a // 7 for a in trained} & {a // 7 for a in held}


def test_order_by_holds_out_the_newest_rows():
    data = taken(numbered(500), np.random.default_rng(0).permutation(500))
    assert split(data, order_by="a")[1] == (np.arange(450, 500) + 0.5).tolist()


def test_every_class_keeps_a_training_row():
    data = numbered(500)
    lonely = split(data)[1][0]
    data["y"] = np.where(data["a"] == lonely, "rare", data["y"])
    assert lonely in split(data)[0]


def test_small_tables_and_memorisers_get_a_holdout_only_on_request():
    assert split(numbered(150))[1] == split(numbered(500), algorithm="cc2")[1] == []
    assert split(numbered(150), holdout=0.2)[1]
    assert split(numbered(500), algorithm="cc2", holdout=0.2)[1]
