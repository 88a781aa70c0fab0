import numpy as np
import pytest

from spanfit.learning.corners import packed

WIDTHS = [1, 63, 64, 65, 192, 256, 300]


@pytest.mark.parametrize("width", WIDTHS)
def test_distances_count_the_bits_that_differ(width):
    bits = np.random.default_rng(0).integers(0, 2, (9, width))
    bits[1] = 1 - bits[0]
    words = packed.pack(bits)
    np.testing.assert_array_equal(packed.unpack(words, width), bits)
    expected = (bits[:4, None] != bits).sum(axis=2)
    np.testing.assert_array_equal(packed.hamming(words[:4], words), expected)


@pytest.mark.parametrize("width", WIDTHS[1:])
def test_distinct_rows_keep_the_order_in_which_they_appear(width):
    bits = np.eye(width)[[width - 1, 0, width - 1, 5, 0]]
    first, which = packed.distinct(packed.pack(bits))
    assert (first.tolist(), which.tolist()) == ([0, 1, 3], [0, 1, 0, 2, 1])


@pytest.mark.parametrize("width", [1, 8, 9, 48, 49])
def test_narrowed_rows_are_as_far_apart(width):
    words = packed.pack(np.random.default_rng(0).integers(0, 2, (9, width)))
    narrow = packed.narrowed(words, width)
    np.testing.assert_array_equal(packed.hamming(narrow, narrow), packed.hamming(words, words))
