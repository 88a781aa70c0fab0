"""The words of a text that count most, by the wide model's weights."""

from collections import defaultdict
from itertools import islice

from spanfit.learning.problem import Matrix
from spanfit.modeling.features.words import word_spans

MOST_WORDS = 3
FAINT = 0.2  # of the most telling word's weight; a word below this is not named


def telling_words(text: str, of_pieces: Matrix) -> list[str]:
    """As they are written, the most telling first. Only a positive weight tells.

    In a script without spaces each character is a word, so telling neighbours are joined.
    """
    pieces = iter(of_pieces.tolist())
    words = [(start, end, sum(islice(pieces, count))) for start, end, count in word_spans(text)]
    least = FAINT * max([0, *(weight for _, _, weight in words)])
    joined: list[tuple[int, int, float]] = []
    for start, end, weight in (word for word in words if word[2] > least):
        first, _, before = joined.pop() if joined and joined[-1][1] == start else (start, 0, 0)
        joined.append((first, end, before + weight))
    totals, spellings = defaultdict[str, float](float), dict[str, str]()
    for start, end, weight in joined:
        totals[spellings.setdefault(text[start:end].lower(), text[start:end])] += weight
    return sorted(totals, key=totals.__getitem__, reverse=True)[:MOST_WORDS]
