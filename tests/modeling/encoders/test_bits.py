import numpy as np

from spanfit.learning.corners import packed
from spanfit.modeling.encoders.bits import BitEncoder, all_binary
from spanfit.modeling.features.inputs import Inputs


def numbers(*columns):
    return Inputs(np.array(columns, float).T, np.zeros((len(columns[0]), 0), np.int32), [])


def bits(encoder, inputs):
    encoder = BitEncoder.from_state(encoder.state())
    return ["".join(map(str, row)) for row in packed.unpack(encoder.encode(inputs), encoder.width)]


def test_zeros_and_ones_pass_unchanged_even_when_constant():
    inputs = numbers([0, 1, 1], [1, 0, 0], [0, 0, 0])
    encoder = BitEncoder.fit(inputs, 16)
    assert all_binary(inputs)
    assert bits(encoder, inputs) == ["010", "100", "100"]
    assert bits(encoder, numbers([np.nan], [np.nan], [1])) == ["101"]


def test_numbers_get_a_thermometer_over_quantiles():
    encoder = BitEncoder.fit(numbers(np.arange(100) ** 3), 4)
    asked = numbers([-1e300, 24**3, 25**3, 60**3, 1e300])
    assert bits(encoder, asked) == ["000", "000", "100", "110", "111"]


def test_rare_values_of_a_short_scale_keep_their_own_bits():
    encoder = BitEncoder.fit(numbers([1] * 98 + [2, 3]), 4)
    assert bits(encoder, numbers([1, 2, 3])) == ["00", "10", "11"]


def test_a_gap_is_the_median_and_a_flag():
    inputs = numbers([1, 2, 3, np.nan])
    assert not all_binary(numbers([0, 1, np.nan]))
    assert bits(BitEncoder.fit(inputs, 4), inputs) == ["000", "100", "110", "101"]


def test_categories_are_one_hot():
    inputs = Inputs(np.zeros((3, 0)), np.array([[1, 0], [2, 1], [0, 1]], np.int32), [3, 2])
    assert not all_binary(inputs)
    assert bits(BitEncoder.fit(inputs, 4), inputs) == ["01010", "00101", "10001"]
