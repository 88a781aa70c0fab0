"""Which rows have the larger errors, and of what shape, from rows that the network learnt.

Their errors are too small, so only proportions are taken from them. Calibration finds the size.
"""

import numpy as np

from spanfit.learning.problem import Mask, Matrix
from spanfit.learning.solvers.error_scale import LARGEST_LOG, LARGEST_RATIO, solve_error_scale
from spanfit.modeling.ranges.model import LEVELS, Activations, TargetRange

MOST_GROUPS = 8
FEWEST_GROUP_ROWS = 100
TAILS = np.minimum(LEVELS, 1 - LEVELS)
LOGISTIC = np.log(LEVELS / (1 - LEVELS)) / np.log(4)  # quantiles of an error of mean size 1
PRIOR_ROWS = 2.0  # beyond a level, for its own quantile to count half
SIZE_STEPS = 4
LEAST_SIZE = 1e-14  # of the predictions
PAST_THE_END = 1.25
HEAP_SHARE, HEAP_ROWS = 0.02, 5


def fit_targets(rows: Activations, truth: Matrix, weights: Matrix) -> tuple[TargetRange, ...]:
    errors = truth - rows.predictions
    (by_input, by_unit), logs = solve_error_scale([rows.encoded, rows.hidden], errors, weights)
    targets = []
    for at, (own, predictions) in enumerate(zip(logs.T, rows.predictions.T, strict=True)):
        bias = -own.mean()
        centred = (own + bias).clip(-LARGEST_LOG, LARGEST_LOG)
        ratios = errors[:, at] / np.exp(centred)
        size = mean_size(ratios, weights, predictions)
        lowest, highest = _heaps(truth[:, at])
        ends = np.array([truth[:, at] == lowest, truth[:, at] == highest])
        centres, shapes = _shapes(predictions, ratios / size, weights, ends)
        targets.append(
            TargetRange(
                input_weights=by_input[:, at].copy(),
                hidden_weights=by_unit[:, at].copy(),
                bias=np.array(bias),
                least_log=np.array(centred.min()),
                most_log=np.array(centred.max()),
                centres=centres,
                shapes=shapes,
                size=np.array(size),
                stretches=np.ones(len(LEVELS)),
                lowest=np.array(lowest),
                highest=np.array(highest),
            )
        )
    return tuple(targets)


def mean_size(errors: Matrix, weights: Matrix, predictions: Matrix) -> float:
    """Above zero, and with no error counted as more than a few times the result."""
    sizes, shares = np.abs(errors), weights / weights.sum()
    size = float(shares @ sizes)
    for _ in range(SIZE_STEPS):
        size = float(shares @ np.minimum(sizes, LARGEST_RATIO * size))
    return max(size, LEAST_SIZE * float(np.abs(predictions).max()) or LEAST_SIZE)


def upper_quantiles(values: Matrix, weights: Matrix, levels: Matrix) -> Matrix:
    """Of one line of values at every level, or of a line for each.

    A new value falls below them about as often as the level says, even if the values are few.
    """
    order = values.argsort()
    passed = weights[order].cumsum(axis=-1)
    wanted = levels * (weights.sum() + weights.mean()) - weights.mean() / 2
    places = np.count_nonzero(passed[:, :-1] < wanted[:, None], axis=1)
    lines = np.arange(len(values))
    found: Matrix = values[lines, order[lines, places]]
    return found


def _shapes(
    predictions: Matrix, errors: Matrix, weights: Matrix, ends: Mask
) -> tuple[Matrix, Matrix]:
    """A count's error is skewed near zero, and a rating's at both ends: each has its own shape."""

    def drawn_to(prior: Matrix, rows: Matrix, row_weights: Matrix) -> Matrix:
        evidence = len(rows) * TAILS
        own = upper_quantiles(rows[None], row_weights, LEVELS)
        return np.sort(prior + (own - prior) * evidence / (evidence + PRIOR_ROWS))

    overall = drawn_to(LOGISTIC, errors, weights)
    count = min(max(len(errors) // FEWEST_GROUP_ROWS, 1), MOST_GROUPS)
    groups = np.array_split(predictions.argsort(), count)
    centres = np.array([predictions[group[len(group) // 2]] for group in groups])
    shapes = [drawn_to(overall, errors[group], weights[group]) for group in groups]
    for shape, group in zip(shapes, groups, strict=True):
        # Where most rows lie at an end of the scale, so do their quantiles: these reach past it.
        low, high = ends[:, group] @ weights[group] / weights[group].sum()
        if low > 0.5:
            shape[low > LEVELS] = PAST_THE_END * min(errors[group].min(), shape[0], 0)
        elif high > 0.5:
            shape[1 - high < LEVELS] = PAST_THE_END * max(errors[group].max(), shape[-1], 0)
    return centres, np.array(shapes, np.float32)


def _heaps(values: Matrix) -> tuple[float, float]:
    """An extreme that many rows share is the end of a scale, such as five stars."""
    lowest, highest, many = values.min(), values.max(), max(HEAP_SHARE * len(values), HEAP_ROWS)
    return (
        float(lowest) if np.count_nonzero(values == lowest) >= many else -np.inf,
        float(highest) if np.count_nonzero(values == highest) >= many else np.inf,
    )
