"""The points of a version's plots. Every version stores them, so they are few and short."""

from math import floor, log10

import numpy as np

from spanfit.learning.problem import Mask, Matrix
from spanfit.modeling.artifact.summary import CalibrationCurve, PlottedRows, PrecisionRecallCurve
from spanfit.modeling.features.selected_rows import subsample

DIGITS = 3
RECALLS = np.linspace(0.05, 1, 20)
CALIBRATION_BINS = 10
PLOTTED_ROWS = 200


def precision_recall(
    second: Matrix, positive_is_second: bool, positive: Mask, weights: Matrix
) -> PrecisionRecallCurve:
    """At thresholds for `?threshold=`, which is about the probability of the `second` class."""
    order = second.argsort()
    second, found = second[order], np.append(0, (weights * positive)[order].cumsum())
    chosen, total = np.append(0, weights[order].cumsum()), found[-1]
    if positive_is_second:  # the rows from a threshold on
        places = found.searchsorted((1 - RECALLS) * total, side="right") - 1
        found, chosen = total - found, chosen[-1] - chosen
    else:  # the rows below it
        places = found.searchsorted(RECALLS * total)
    # Halfway between two rows, where rounding seldom moves a row to the other side.
    edges = np.concatenate([[0], second, [1]])
    halfway = (edges[places] + edges[places + 1]) / 2
    thresholds = np.array(list(dict.fromkeys(map(rounded_probability, halfway.tolist()))))
    cuts = second.searchsorted(thresholds.astype(second.dtype))
    some = found[cuts] > 0
    hits, guesses = found[cuts[some]], chosen[cuts[some]]
    return PrecisionRecallCurve(
        thresholds[some].tolist(), _short(hits / guesses), _short(hits / total)
    )


def calibration(probabilities: Matrix, positive: Mask, weights: Matrix) -> CalibrationCurve:
    """In bins of about as many rows each, so that a rare class gets more than one point."""
    ordered = np.sort(probabilities)
    edges = ordered[np.arange(1, CALIBRATION_BINS) * len(ordered) // CALIBRATION_BINS]
    bins = edges.searchsorted(probabilities, side="right")
    rows, total, predicted, observed = (
        np.bincount(bins, each)
        for each in (None, weights, weights * probabilities, weights * positive)
    )
    some = total > 0
    return CalibrationCurve(
        _short(predicted[some] / total[some]),
        _short(observed[some] / total[some]),
        rows[some].tolist(),
    )


def plotted_rows(actual: Matrix, predicted: Matrix) -> PlottedRows:
    some = subsample(np.arange(len(actual)), PLOTTED_ROWS)
    return PlottedRows(_as_plotted(actual[some]), _as_plotted(predicted[some]))


def rounded_probability(probability: float) -> float:
    """To a few digits of its distance from 0 or 1, whichever is nearer."""
    distance = min(probability, 1 - probability)
    return round(probability, DIGITS - 1 - floor(log10(distance))) if distance > 0 else probability


def _as_plotted(values: Matrix) -> list[float]:
    """To a thousandth of their usual spread."""
    spread = float(np.median(np.abs(values - np.median(values))))
    digits = DIGITS - int(log10(spread)) if 0 < spread < np.inf else 15
    return [round(value, digits) for value in values.tolist()]


def _short(shares: Matrix) -> list[float]:
    return [float(f"{share:.{DIGITS}g}") for share in shares.tolist()]
