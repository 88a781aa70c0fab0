from dataclasses import replace

import numpy as np
import pytest

from spanfit.learning.auto.hyperparameters import TUNED
from spanfit.learning.auto.plan import Plan
from spanfit.learning.problem import Targets, Task
from spanfit.modeling.encoders import dense
from spanfit.modeling.encoders.base import EncodedRows
from spanfit.modeling.encoders.dense import DenseEncoder
from spanfit.modeling.encoders.quantiles import learn_encoder
from spanfit.modeling.features.inputs import Inputs

NAN = np.nan


def numbers(*columns):
    matrix = np.array(columns, float).T
    return Inputs(matrix, np.zeros((len(matrix), 0), np.int32), [])


def ramped(inputs, bins=4):
    plan = replace(
        Plan.of(TUNED, TUNED.balanced, 1, Targets(Task.REGRESSION, inputs.numbers, 1)), bins=bins
    )
    return learn_encoder(inputs, plan, np.random.default_rng(0))


def test_the_plain_code_by_hand():
    inputs = Inputs(np.array([[1, 0.1], [NAN, 0.1], [5, 0.1]]), np.int32([[2], [0], [1]]), [3])
    expected = [[-1, 0, 0, 0, 0, 1], [0, 0, 1, 1, 0, 0], [1, 0, 0, 0, 1, 0]]
    assert DenseEncoder.plain(inputs).encode(inputs).tolist() == expected


def test_raw_numbers_pass_as_they_are():
    inputs = numbers([0, 1, 250])
    assert DenseEncoder.plain(inputs, scale=False).encode(inputs).tolist() == [[0], [1], [250]]


def test_ramps_make_a_thermometer():
    encoder = ramped(numbers(range(9)))
    ramps = encoder.encode(numbers([0, 2, 3, 8]))[:, 1:] / TUNED.ramp_gain
    expected = [[0, 0, 0, 0], [1, 0, 0, 0], [1, 0.5, 0, 0], [1, 1, 1, 1]]
    assert ramps == pytest.approx(np.array(expected), abs=0.01)


def test_a_common_value_takes_no_ramps_from_the_others():
    assert ramped(numbers([0] * 900 + list(range(1, 101)))).width == 1 + 4


def test_a_value_too_rare_for_the_sample_is_still_told_apart():
    column = np.zeros(500_000)
    column[7] = 1
    usual, rare = ramped(numbers(column)).encode(numbers([0, 1]))
    assert np.abs(rare - usual).max() > 0.5


@pytest.mark.parametrize("learn", [DenseEncoder.plain, ramped])
@pytest.mark.parametrize(
    "column",
    [[NAN] * 4, [7] * 4, [NAN, NAN, NAN, 3], [-1.7e308, 0, 1, 1.7e308], [0, 1e-320, 2e-320, 0]],
)
def test_any_number_gives_a_finite_code(learn, column):
    with np.errstate(over="raise", invalid="raise", divide="raise"):
        code = learn(numbers(column)).encode(numbers([*column, NAN, 1.7e308, -1.7e308, 0]))
    assert np.isfinite(code).all()


def test_large_numbers_that_differ_little_stay_apart():
    inputs = numbers(1.7e15 + np.arange(100))
    assert len(np.unique(ramped(inputs).encode(inputs)[:, 0])) == 100


def test_the_rarest_levels_share_a_column_when_there_are_too_many(monkeypatch):
    monkeypatch.setattr(dense, "MOST_LEVELS", 3)
    codes = np.int32([[1, 1], [1, 1], [1, 1], [2, 1], [2, 1], [3, 2], [0, 0]])
    inputs = Inputs(np.zeros((7, 0)), codes, [4, 3])
    code = DenseEncoder.plain(inputs).encode(inputs)
    assert code[[0, 3, 5, 6]].tolist() == [[0, 1, 0, 0, 1], [0, 0, 1, 0, 1], *[[1, 0, 0, 1, 0]] * 2]


@pytest.mark.parametrize("learn", [DenseEncoder.plain, ramped])
def test_a_row_has_one_code_alone_in_a_block_and_after_storage(learn):
    rng = np.random.default_rng(0)
    cells = np.where(rng.random((50, 3)) < 0.1, NAN, rng.normal(size=(50, 3)))
    inputs = Inputs(cells, rng.integers(3, size=(50, 2), dtype=np.int32), [3, 3])
    encoder = learn(inputs)
    code, rows = (
        encoder.encode(inputs),
        EncodedRows(DenseEncoder.from_state(encoder.state()), inputs),
    )
    assert rows.shape == code.shape
    assert np.array_equal(np.vstack([rows[at : at + 1] for at in range(50)]), code)
    assert np.array_equal(rows[np.array([9, 2])], code[[9, 2]])
