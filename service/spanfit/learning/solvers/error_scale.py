"""How large a row's error tends to be: the weights W for which E|error| = exp(A W + b).

It is a gamma regression with a log link. Fisher scoring gives every row the same weight there, so
one Gram matrix serves all steps and all targets.
"""

from collections.abc import Sequence

import numpy as np

from spanfit.learning.problem import Matrix
from spanfit.learning.solvers.ridge import factor_gram

MOST_COLUMNS = 80
RIDGE = 4000.0  # in rows: so many would have to say otherwise to halve a column's weight
FREEING = 1.0  # how far a column's ridge gives way as its weight grows, so that clear effects pass
STEPS = 3
LARGEST_RATIO = 4.0  # of an error to its scale; an outlier counts as no more
DAMPING = 1e-4  # more than single precision's rounding, so that twin columns can be solved
LARGEST_LOG = 10.0
GLANCE_ROWS = 512
RARE_SPREAD = 0.3  # of the usual spread; a column that seldom varies is not blown up beyond this


def solve_error_scale(
    blocks: Sequence[Matrix], errors: Matrix, row_weights: Matrix
) -> tuple[list[Matrix], Matrix]:
    """The weights for each block of columns, as columns x targets, and each row's A W."""
    means = np.average(np.abs(errors), 0, row_weights)
    sizes = (np.abs(errors) / np.where(means > 0, means, 1)).astype(np.float32)
    weighed = (row_weights / row_weights.mean()).astype(np.float32)[:, None]
    spreads = np.concatenate([_spreads(block) for block in blocks])
    ends = np.cumsum([block.shape[1] for block in blocks])

    signal = weighed * np.minimum(sizes, LARGEST_RATIO)
    signal -= weighed * signal.mean(axis=0)
    relevance = np.concatenate([np.square(block.T @ signal).sum(axis=1) for block in blocks])
    chosen = np.sort(np.argsort(-relevance / spreads**2)[:MOST_COLUMNS])
    parts = zip(blocks, np.split(chosen, chosen.searchsorted(ends[:-1])), ends, strict=True)
    design = np.vstack([block.T[own - end + block.shape[1]] for block, own, end in parts])
    design = design.astype(np.float32, copy=False)
    design -= design @ weighed / len(weighed)
    design /= spreads[chosen, None]

    rooted = design if (weighed == 1).all() else design * np.sqrt(weighed.T)
    gram = (rooted @ rooted.T).astype(float)
    gram += np.diag(DAMPING * gram.diagonal())
    solved, logs = np.zeros((len(chosen), errors.shape[1]), np.float32), np.zeros_like(sizes)
    for _ in range(STEPS):
        ratios = sizes * np.exp(-logs)
        ratios /= np.maximum((weighed * ratios).mean(axis=0), 1e-30)
        pull = weighed * (np.minimum(ratios, LARGEST_RATIO) - 1)
        ridges = 1 / (1 / RIDGE + FREEING * np.square(solved).mean(axis=1, keepdims=True))
        solve = factor_gram(gram + np.diagflat(ridges), 0)
        solved += solve(design @ pull - ridges * solved)
        logs = (design.T @ solved).clip(-LARGEST_LOG, LARGEST_LOG)
    weights = np.zeros((len(spreads), errors.shape[1]), np.float32)
    weights[chosen] = solved / spreads[chosen, None]
    own = np.split(weights, ends[:-1])
    return own, np.sum([block @ part for block, part in zip(blocks, own, strict=True)], axis=0)


def _spreads(block: Matrix) -> Matrix:
    spreads = block[:: len(block) // GLANCE_ROWS + 1].std(axis=0, dtype=np.float32)
    usual = float(np.median(spreads[spreads > 0])) if spreads.any() else 1.0
    floored: Matrix = np.maximum(spreads, RARE_SPREAD * usual)
    return floored
