"""Which keys, alone or crossed, explain what a linear model of the dense features leaves.

A key is any column whose values repeat: a category, an id, a day. A term is up to three keys,
and its cells are the combinations of their values. A term is judged by how well the other rows
of each cell predict a row's residual, which has a closed form.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from spanfit.learning.auto.plan import Plan
from spanfit.learning.problem import Index, Matrix

FEW_VALUES = 12  # the dense features already tell so few apart
FEW_CELLS = 30  # and the network learns so small a cross by itself
MOST_DISTINCT = 0.8  # of the rows
RANKING_ROWS = 2048
EXPLAINED = 0.01  # with less than this share left, the dense features say all there is
LEAST_RIDGE = 0.3
OUTLYING = 8.0  # standard deviations, at which a residual is cut off for the search
DIRECTIONS = 2  # of the outputs; the search follows only the largest
SPELLING_EVIDENCE = 3.0  # standard errors
SIZE_BINS = 16
IDENTIFIER_SHARE = 0.25


class Key(NamedTuple):
    codes: Index
    size: int
    ordered: bool  # its codes rise with a number
    crossed: bool  # it may join other keys
    recurs: bool  # unlike a date, its values will come again


@dataclass(frozen=True, slots=True)
class Term:
    keys: tuple[int, ...]
    ridge: float  # the noise's variance over that of the cells' effects


def distinct(values: NDArray[np.int64]) -> tuple[NDArray[np.int64], Index]:
    """`np.unique` with its inverse, but without a sort where the range is small."""
    lowest = int(values.min())
    if int(values.max()) - lowest > 8 * len(values):
        return np.unique(values, return_inverse=True)
    shifted = values - lowest
    seen = np.bincount(shifted) > 0
    return np.flatnonzero(seen) + lowest, (seen.cumsum() - 1).take(shifted)


def leading(goals: Matrix, residuals: Matrix) -> tuple[Matrix, Matrix, float]:
    """Both along the residuals' main directions, and the share of the error that those hold."""
    share = 1.0
    if residuals.shape[1] > DIRECTIONS:
        spectrum, basis = np.linalg.eigh(residuals.T @ residuals)
        goals, residuals = goals @ basis[:, -DIRECTIONS:], residuals @ basis[:, -DIRECTIONS:]
        share = float(spectrum[-DIRECTIONS:].sum() / (spectrum.sum() + 1e-20))
    bound = OUTLYING * residuals.std()
    residuals = residuals.T.clip(-bound, bound, order="C")
    return goals.T, residuals - residuals.mean(axis=1, keepdims=True), share


def search(
    keys: Sequence[Key], goals: Matrix, residuals: Matrix, share: float, plan: Plan
) -> list[Term]:
    """Greedily: single keys, then pairs of the likeliest keys, then the best pairs with a third."""
    rows = residuals.shape[1]
    if residuals.var() < EXPLAINED * goals.var():
        return []
    usable = [at for at, key in enumerate(keys) if 1 < key.size < MOST_DISTINCT * rows]
    terms: list[Term] = []
    gains: dict[tuple[int, ...], float] = {}

    def accept(candidates: list[tuple[int, ...]], least: float) -> list[tuple[int, ...]]:
        nonlocal residuals
        least, before = least / share + plan.tuned.chance_gain / rows, len(terms)
        for candidate in candidates:
            some = rows if len(candidate) == 1 else min(rows, plan.tuned.cross_rows)
            gain = _left_out(_cells(keys, candidate, some), residuals[:, :some]).gain
            gains[candidate] = gain * (rows / some) ** 0.5  # fuller cells will gain more
        # What a holiday explains must not be put down to single days, which tell nothing later.
        promising = [candidate for candidate in candidates if gains[candidate] >= least]
        promising.sort(key=lambda term: (not all(keys[at].recurs for at in term), -gains[term]))
        for candidate in promising:
            if len(terms) >= plan.effort.most_terms:
                break
            trial = _left_out(_cells(keys, candidate, rows), residuals)
            if trial.gain < least:
                continue
            smooth = _product_fit([keys[at] for at in candidate], residuals)
            if np.vdot(smooth, smooth) > plan.tuned.smooth * trial.gain * np.vdot(
                residuals, residuals
            ):
                residuals = residuals - smooth  # the network learns a product better than cells do
            else:
                terms.append(Term(candidate, trial.ridge * plan.tuned.term_ridge))
                residuals = residuals - trial.guesses
        return [term.keys for term in terms[before:]]

    def promise(at: int) -> float:
        some = slice(min(rows, RANKING_ROWS))
        return _left_out(
            keys[at].codes[some], goals[:, some]
        ).gain + plan.tuned.novelty * gains.get((at,), 0)

    accept([(at,) for at in usable if keys[at].size > FEW_VALUES], plan.tuned.key_gain)
    ranked = sorted((at for at in usable if keys[at].crossed), key=promise, reverse=True)[
        : plan.crosses
    ]
    places = sorted(combinations(range(len(ranked)), 2), key=lambda p: (p[0] + 1) * (p[1] + 1))
    pairs: list[tuple[int, ...]] = [(ranked[a], ranked[b]) for a, b in places]
    pairs = [(a, b) for a, b in pairs if keys[a].size * keys[b].size > FEW_CELLS]
    best = accept(pairs[: plan.crosses], plan.effort.cross_gain)[:2]
    triples = [(*pair, at) for at in ranked for pair in best if at not in pair]
    accept(triples[: plan.crosses // 2], plan.effort.cross_gain)
    return terms


def spelling_matters(levels: Sequence[str], codes: NDArray[np.int32], residuals: Matrix) -> bool:
    """Whether levels that are neighbours in the alphabet have like residuals, as postcodes do."""
    order = 1 + np.array(sorted(range(len(levels)), key=levels.__getitem__))
    sums = np.stack([np.bincount(codes, line, len(levels) + 1) for line in residuals])
    signs = np.sign(sums[:, order])
    signs -= signs.mean(axis=1, keepdims=True)
    alike = (signs[:, 1:] * signs[:, :-1]).sum(axis=0)
    return bool(alike.sum() > SPELLING_EVIDENCE * np.linalg.norm(alike))


def is_identifier(key: Key, goals: Matrix) -> bool:
    """Whether a number's exact value says far more than its size. Its codes are in that order."""
    by_size = _left_out(key.codes * SIZE_BINS // key.size, goals).gain
    return by_size < IDENTIFIER_SHARE * _left_out(key.codes, goals).gain


class _LeftOut(NamedTuple):
    gain: float
    ridge: float
    guesses: Matrix


def _cells(keys: Sequence[Key], term: tuple[int, ...], rows: int) -> Index:
    """Too many cells are hashed, which dilutes a gain a little; the solve tells them all apart."""
    cells, size = keys[term[0]].codes[:rows], keys[term[0]].size
    for at in term[1:]:
        cells, size = cells * keys[at].size + keys[at].codes[:rows], size * keys[at].size
    buckets = 4 << rows.bit_length()
    return cells if size <= buckets else (cells * 2654435761 >> 11) & (buckets - 1)


def _product_fit(keys: list[Key], residuals: Matrix) -> Matrix:
    """What the product of a cross's numbers explains of the residuals."""
    if len(keys) < 2 or not all(key.ordered for key in keys):
        return np.zeros(1, np.float32)
    product = np.prod([key.codes - key.codes.mean() for key in keys], axis=0, dtype=np.float32)
    product -= product.mean()
    return np.outer(residuals @ product / (product @ product + 1e-20), product)


def _left_out(cells: Index, residuals: Matrix) -> _LeftOut:
    """Each row guessed from the rest of its cell, shrunk as a random-effects model would."""
    sizes = np.bincount(cells).take(cells).astype(np.float32)
    others = np.array([np.bincount(cells, line).take(cells) for line in residuals], np.float32)
    others -= residuals
    total, shares = float(np.vdot(residuals, residuals)) + 1e-20, 1 / sizes
    shared = float(np.vdot(others * shares, residuals)) / (len(cells) - float(shares.sum()) + 1)
    ridge = max(total / len(cells) / max(shared, 1e-4 * total / len(cells)) - 1, LEAST_RIDGE)
    others /= sizes + (ridge - 1)
    gain = 2 * float(np.vdot(others, residuals)) - float(np.vdot(others, others))
    return _LeftOut(gain / total, ridge, others)
