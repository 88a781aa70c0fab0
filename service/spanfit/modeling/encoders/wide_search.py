"""Which keys, crosses and texts the wide model gets, judged by what a linear model leaves."""

from collections.abc import Iterator
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np

from spanfit.learning.auto import terms
from spanfit.learning.auto.hyperparameters import Hyperparameters
from spanfit.learning.auto.plan import Plan
from spanfit.learning.parallel import in_order
from spanfit.learning.problem import Index, Matrix
from spanfit.modeling.encoders.dense import LARGEST
from spanfit.modeling.encoders.wide import Names, Terms
from spanfit.modeling.features.inputs import Inputs, Kind
from spanfit.modeling.features.times import CALENDAR_PARTS, PASSING_PARTS
from spanfit.modeling.features.words import WORDY, mean_pieces

GLANCE_ROWS = 1024
KEY_CELLS = 2**19
REPEATING = 0.9  # a fraction is a key if a glance shows fewer distinct values than this share
FRACTION_STEPS = 2**19.5  # in its range; irrational, so that round values lie on no edge
BANDED_VALUES = 24  # a number with more distinct values is also cut into bands
LONG_LIST = 32  # levels; in a shorter list, words say nothing that the levels do not


class Chosen(NamedTuple):
    terms: Terms
    texts: list[int]
    identifiers: list[int]  # the numbers whose size means nothing


def choose(
    inputs: Inputs, goals: Matrix, residuals: Matrix, plan: Plan, rng: np.random.Generator
) -> Chosen:
    candidates, fine = _candidates(inputs, plan.tuned)
    numbers, found_values = inputs.numbers.shape[1], _distinct_keys(candidates, inputs)
    first_fine = len(candidates.sources) - fine
    part = candidates.sources - numbers - inputs.codes.shape[1]
    recurs = (part < 0) | ~np.isin(part % CALENDAR_PARTS, PASSING_PARTS)
    keys = [
        terms.Key(codes, len(seen), candidates.sources[at] < numbers, at < first_fine, recurs[at])
        for at, (seen, codes) in enumerate(found_values)
    ]
    goals, residuals, share = terms.leading(goals, residuals)
    found = terms.search(keys, goals, residuals, share, plan)
    texts = [
        at
        for at, (text, role) in enumerate(zip(inputs.texts, inputs.roles[numbers:], strict=False))
        if role.kind is Kind.TEXT
        or (
            not role.declared
            and len(text.strings) > LONG_LIST
            and (
                mean_pieces(text.strings) > WORDY
                or terms.spelling_matters(text.strings, text.rows + 1, residuals)
            )
        )
    ]
    identifiers = [
        int(candidates.sources[key])
        for key, *others in (term.keys for term in found)
        if not others
        and candidates.sources[key] < numbers
        and inputs.roles[candidates.sources[key]].kind is Kind.NUMBER
        and candidates.steps[key] == 1
        and terms.is_identifier(keys[key], goals)
    ]
    return Chosen(
        _named(candidates, found, numbers + inputs.codes.shape[1], rng), texts, identifiers
    )


def _distinct_keys(candidates: Terms, inputs: Inputs) -> Iterator[tuple[Names, Index]]:
    """A few keys at a time, since all of a long table's together are larger than the table."""

    def some(chosen: slice) -> list[tuple[Names, Index]]:
        own = candidates._replace(
            sources=candidates.sources[chosen], steps=candidates.steps[chosen]
        )
        return list(map(terms.distinct, own.keys(inputs)))

    step = KEY_CELLS // len(inputs) + 1
    tasks = [partial(some, slice(at, at + step)) for at in range(0, len(candidates.sources), step)]
    return chain.from_iterable(in_order(tasks, ahead=min(len(tasks) - 1, 3)))


def _candidates(inputs: Inputs, tuned: Hyperparameters) -> tuple[Terms, int]:
    """Whole numbers, fractions that repeat, categories, calendar parts, and bands of numbers.

    The last so many are fine bands, which find a sharp threshold, but are too many to cross.
    """
    roles = inputs.roles[: inputs.numbers.shape[1]]
    times = [at for at, role in enumerate(roles) if role.kind in (Kind.DATETIME, Kind.TIME_OF_DAY)]
    glance = np.sort(np.nan_to_num(inputs.numbers[:GLANCE_ROWS].T).clip(-LARGEST, LARGEST))
    rows, distinct = glance.shape[1], (glance[:, 1:] > glance[:, :-1]).sum(axis=1)
    whole = (glance == np.floor(glance)).all(axis=1)
    free = np.array([not role.declared for role in roles], bool)
    exact = free & (whole | (distinct < REPEATING * rows))
    exact[times] = False
    steps = np.where(whole, 1, (glance[:, -1] - glance[:, 0]) / FRACTION_STEPS + 1e-100)
    middle = glance[:, 3 * rows // 4] - glance[:, rows // 4]
    banded = np.flatnonzero(free & (distinct > BANDED_VALUES) & (middle > 1e-100))
    others = np.ones(inputs.codes.shape[1] + CALENDAR_PARTS * len(times))
    sources = np.flatnonzero(np.append(exact, others))
    widths = np.outer([1 / tuned.bands, 1 / tuned.fine_bands], middle[banded]).ravel()
    steps = np.append(np.append(steps, others)[sources], widths)
    none = np.empty((0, 1), np.int64)
    sources = np.concatenate([sources, banded, banded])
    return Terms(np.array(times, np.intp), sources, steps, none, none, others[:0]), len(banded)


def _named(
    candidates: Terms, found: list[terms.Term], columns: int, rng: np.random.Generator
) -> Terms:
    """Only the keys that are in use, and a random way to name each term's cells."""
    used = sorted({at for term in found for at in term.keys})
    member = np.array([[at in term.keys for at in used] for term in found], np.int64)
    member = member.reshape(len(found), len(used))
    sources = candidates.sources[used]
    times = candidates.times[
        : max(sources.max(initial=0) - columns + CALENDAR_PARTS, 0) // CALENDAR_PARTS
    ]
    multipliers: Names = member * rng.integers(2**29, 2**30, member.shape)
    salts = rng.integers(2**60, size=(len(found), 1))
    ridges = np.array([term.ridge for term in found], np.float32)
    return Terms(times, sources, candidates.steps[used], multipliers, salts, ridges)
