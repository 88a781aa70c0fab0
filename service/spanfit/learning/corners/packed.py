"""Binary vectors packed 64 to a word: corners of the cube, and the distances between them."""

from collections.abc import Iterator
from functools import reduce
from operator import iadd
from typing import Any

import numpy as np
from numpy.typing import NDArray

Words = NDArray[np.uint64]  # rows x words

BLOCK_BYTES = 2**22  # so that the work on a block of rows stays in the CPU's cache
FEW_BYTES = 6  # numpy counts the bits of many bytes at once, but of one word at a time


def pack(bits: NDArray[Any]) -> Words:
    rows, width = bits.shape
    words = max(1, -(-width // 64))
    padded = np.zeros((rows, 64 * words), dtype=bool)
    padded[:, :width] = bits
    return np.packbits(padded).view(np.uint64).reshape(rows, words)


def unpack(words: Words, width: int) -> NDArray[np.uint8]:
    return np.unpackbits(np.ascontiguousarray(words).view(np.uint8), axis=1, count=width)


def keys(words: Words) -> NDArray[Any]:
    """One sortable value for each row."""
    if words.shape[1] == 1:
        return words[:, 0]
    return np.ascontiguousarray(words).view(f"V{words.shape[1] * words.itemsize}")[:, 0]


def distinct(words: Words) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Where each distinct row first appears, in that order, and which of them each row is."""
    _, first, inverse = np.unique(keys(words), return_index=True, return_inverse=True)
    order = np.argsort(first)
    rank = np.empty_like(order)
    rank[order] = np.arange(len(order))
    return first[order], rank[inverse]


def blocks(rows: int, columns: int) -> Iterator[slice]:
    """Slices of rows, for work that takes up to eight bytes a cell."""
    step = max(1, BLOCK_BYTES // 8 // max(columns, 1))
    return (slice(start, start + step) for start in range(0, rows, step))


def narrowed(words: Words, width: int) -> NDArray[Any]:
    """The same rows for `hamming`, which is quicker on a few bytes than on a whole word."""
    used = max(1, -(-width // 8))
    return np.ascontiguousarray(words).view(np.uint8)[:, :used] if used <= FEW_BYTES else words


@np.errstate()  # restores the buffer size
def hamming(rows: Words, corners: Words) -> NDArray[np.unsignedinteger[Any]]:
    """Rows x corners. Fastest when `corners` is in column order."""
    np.setbufsize(256)  # numpy copies rows shorter than its buffer, which triples the time
    words = corners.shape[1]
    size = np.min_scalar_type(8 * corners.itemsize * words)
    counts = (
        np.bitwise_count(rows[:, word, None] ^ corners[:, word]).astype(size, copy=False)
        for word in range(words)
    )
    distances: NDArray[np.unsignedinteger[Any]] = reduce(iadd, counts)
    return distances
