"""Text as pieces of words.

A word is cut after every fourth letter, so "transfer" and "transferred" share two pieces, and a
postcode shares its first piece with its neighbours. In scripts without spaces each character is a
piece.
"""

import re
from collections.abc import Callable, Sequence
from functools import cache
from itertools import product
from math import ceil
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from spanfit.learning.problem import Index

# Plain ranges, which Python's `re` and onnxruntime's RE2 read alike.
_LETTERS = (
    "A-Za-z0-9\u00c0-\u0dff\u0f00-\u0fff\u10a0-\u177f\u1800-\u1fff\u2c00-\u2dff\ua500-\uabff"
    "\uac00-\ud7af\ufb00-\ufdff\ufe70-\ufefc"
)
_UNSPACED = (  # Thai, Lao, Burmese, Khmer, symbols, kana, Han, Yi, wide forms, emoji
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u2600-\u27bf\u3040-\ua4ff\uff10-\uffdc"
    "\U00010000-\U0003ffff"
)
PIECE_LETTERS = 4
PIECE = f"[{_LETTERS}]{{1,{PIECE_LETTERS}}}|[{_UNSPACED}]"
SAMPLED_TEXTS = 64
WORDY = 2.5  # pieces in a text, on average, for it to be a phrase

_pieces = re.compile(PIECE).findall
_words = re.compile(f"[{_LETTERS}]+|[{_UNSPACED}]").finditer


def piece_ids(texts: Sequence[str], id_of: Callable[[str], int]) -> tuple[NDArray[np.int64], Index]:
    """The ids of all pieces, with a 0 before each text's; and where those are."""
    ids: list[int] = []
    starts = []
    for text in texts:
        starts.append(len(ids))
        ids.append(0)
        ids += map(id_of, _pieces(_lower(text)))
    return np.array(ids, np.int64), np.array(starts, np.intp)


def word_spans(text: str) -> list[tuple[int, int, int]]:
    """Where each word starts and ends, and how many pieces it has."""
    spans = (word.span() for word in _words(_lower(text)))
    return [(start, end, ceil((end - start) / PIECE_LETTERS)) for start, end in spans]


def in_every_case(piece: str) -> list[str]:
    """ONNX cannot fold case without a locale, so an export lists them."""
    return sorted(map("".join, product(*(_spellings().get(letter, letter) for letter in piece))))


def _lower(text: str) -> str:
    """Letter by letter, which `str.lower` is not for Turkish i and Greek final sigma."""
    lower = text.replace("\u0130", "i").lower()
    return lower.replace("\u0131", "i").replace("\u03c2", "\u03c3")


@cache
def _spellings() -> dict[str, str]:
    """The characters that become each lower-case letter."""
    found: dict[str, str] = {}
    for letter in map(chr, range(0x20000)):
        if (lower := _lower(letter)) != letter:
            found[lower] = found.get(lower, lower) + letter
    return found


def mean_pieces(texts: Sequence[str]) -> float:
    """In a sample of the texts; 0 if they are single words or codes."""
    some = texts[:: len(texts) // SAMPLED_TEXTS + 1]
    phrases = sum(" " in text or not text.isascii() for text in some)
    return sum(len(_pieces(text)) for text in some) / len(some) if 4 * phrases > len(some) else 0


def sampled_piece(text: str) -> str:
    """One of a text's pieces, as if at random, but always the same."""
    pieces: list[str] = _pieces(_lower(text)) or [""]
    return pieces[crc32(text.encode()) % len(pieces)]
