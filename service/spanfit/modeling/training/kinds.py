"""What a column of strings holds: categories, free text, times of day, or only identifiers."""

from collections import defaultdict
from itertools import count

import numpy as np

from spanfit.errors import InvalidError
from spanfit.learning.problem import Matrix
from spanfit.modeling.features.inputs import Kind, Text
from spanfit.modeling.features.schema import PARSERS
from spanfit.modeling.features.times import time_of_day
from spanfit.modeling.features.words import WORDY, mean_pieces, piece_ids

FEW_TIMES = 12  # so few times of day are as well learnt one by one
SAMPLED_LEVELS = 64
MOSTLY = 0.9
DISTINCT_SHARE = 0.5  # of the rows, for phrases to be free text and not categories
SENTENCE = 10  # pieces of words, on average
TESTED_ROWS = 3000
DIRECTIONS = 4
SHUFFLES = 8
EVIDENCE = 5.0  # standard deviations


def infer_kind(text: Text, distinct_share: float, *, reads_text: bool) -> Kind:
    some = text.strings[:: len(text.strings) // SAMPLED_LEVELS + 1]
    if len(some) > FEW_TIMES and np.isfinite(list(map(time_of_day, some))).mean() >= MOSTLY:
        return Kind.TIME_OF_DAY
    varied = distinct_share > DISTINCT_SHARE and len(text.strings) > 1
    return Kind.TEXT if reads_text and varied and mean_pieces(some) > WORDY else Kind.CATEGORY


def check_readable(name: str, text: Text, kind: Kind) -> None:
    """A kind that the spec declares."""
    if kind in PARSERS and text.strings and all(np.isnan(PARSERS[kind](s)) for s in text.strings):
        raise InvalidError(
            "invalid_types",
            f"`types` calls {name!r} a {kind}, and none of its values is one, such as "
            f"{text.strings[0][:40]!r}.",
        )


def words_tell(text: Text, goals: Matrix) -> bool:
    """Whether phrases that all differ are worth reading, unlike people's names or addresses.

    Sentences are. Shorter ones are if rows that share a word have more alike goals than chance.
    """
    if mean_pieces(text.strings) >= SENTENCE:
        return True
    rng = np.random.default_rng(0)
    rows = rng.permutation(np.flatnonzero(text.rows >= 0))[:TESTED_ROWS]
    texts = [text.strings[at] for at in text.rows[rows].tolist()]
    ids, starts = piece_ids(texts, defaultdict[str, int](count(1).__next__).__getitem__)
    owners = np.arange(len(rows)).repeat(np.diff([*starts, len(ids)]))
    ids, owners = np.divmod(np.unique((ids * len(rows) + owners)[ids > 0]), len(rows))
    goals, shares = goals[rows], 1 / np.bincount(ids).clip(1)
    if goals.shape[1] > DIRECTIONS:
        goals = goals @ rng.standard_normal((goals.shape[1], DIRECTIONS))
    goals = goals - goals.mean(axis=0)

    def agreement(goals: Matrix) -> float:
        lines = goals[owners].T
        return sum((np.bincount(ids, g) ** 2 - np.bincount(ids, g**2)) @ shares for g in lines)

    chance = [agreement(rng.permutation(goals)) for _ in range(SHUFFLES)]
    return bool(agreement(goals) > np.mean(chance) + EVIDENCE * np.std(chance))
