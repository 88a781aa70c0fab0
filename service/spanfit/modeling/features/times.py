"""The parts of a time. The formulas serve both arrays and values of an ONNX graph."""

import re
from dataclasses import dataclass, replace
from math import nan
from typing import Any

import numpy as np

from spanfit.learning.problem import Mask, Matrix, Targets
from spanfit.modeling.features.onnx_graph import Graph, Value
from spanfit.modeling.features.selected_rows import subsample

DAY = 86400.0
MARCH_2000 = 11017  # days; in a year that starts in March, a leap day moves no other day
CALENDAR_PARTS = 6
PASSING_PARTS = (3, 4)  # the day and the week, which never come again
CYCLES = ((1.0, DAY), (DAY, 7.0), (DAY, 365.2425))  # seconds in a step, and steps in a turn
FEWEST_TURNS = 1.5  # a cycle that has not repeated says no more than the time itself
TREND_LEAVES = 0.25  # of the variance; with more noise, a cycle could hide in it
FILL_ROWS = 2000
FILL_BINS = 28  # a multiple of the week's seven
_CLOCK = re.compile(r"([01]?\d|2[0-3]):([0-5]\d)(?::([0-5]\d)(?:\.\d+)?)? ?(?:([AaPp])\.?[Mm]\.?)?")


def calendar(seconds: Any) -> list[Any]:
    """Weekday, day of the year, hour, day, week, and the like of "fourth Thursday of November"."""
    day = np.floor(seconds / DAY)
    weekday, of_year = _modulo(day + 3, 7), np.floor(_modulo(day + (0.75 - MARCH_2000), 365.25))
    fifths = 5 * of_year + 2  # from March on, five months have 153 days
    week_of_month = 5 * np.floor(fifths / 153) + np.floor(_modulo(fifths, 153) / 35)
    hour, week = np.floor(seconds / 3600) - 24 * day, np.floor((day + 3) / 7)
    return [weekday, of_year, hour, day, week, 7 * week_of_month + weekday]


def _modulo(values: Any, turn: float) -> Any:
    return values - np.floor(values / turn) * turn


def time_of_day(text: str) -> float:
    """Seconds since midnight for the like of 8:05, 08:05:30 or 8:05 PM, and otherwise NaN."""
    if not (found := _CLOCK.fullmatch(text)):
        return nan
    hour, minute, second = (int(part or 0) for part in found.groups()[:3])
    if half := found[4]:
        hour = hour % 12 + 12 * (half in "Pp")
    return 3600 * hour + 60 * minute + second


def time_of_day_in_onnx(graph: Graph, text: Value) -> Value:
    tokens = graph.tokens(text, "[0-9]+|[AaPp]")
    digits = {form.format(n): n + 1 for n in range(60) for form in ("{}", "{:02}")}
    padded = graph.op("Pad", graph.look_up(tokens, digits), np.array([0, 0, 0, 4]))
    hour, minute, second = (graph.cast(graph.columns(padded, [at]), float) - 1 for at in (1, 2, 3))
    marks = graph.look_up(tokens, {"A": 1, "a": 1, "P": 2, "p": 2})
    half = graph.cast(graph.sum(marks, keep=True), float)
    hour = graph.op("Where", half > 0, _modulo(hour, 12) + 12 * (half - 1), hour)
    seconds = 3600 * hour + 60 * minute + np.maximum(second, 0)
    return graph.op("Where", minute > -1, seconds, np.float64(nan))


@dataclass(frozen=True, slots=True)
class Cycle:
    """The time of day, day of the week or day of the year: floor(seconds / step) mod turn."""

    source: int  # among the columns that are not text
    step: float
    turn: float
    # For a missing time. The middle of a cycle, such as a Sunday, may be anything but typical.
    fill: float | None = None

    def phases(self, seconds: Matrix) -> Matrix:
        phases: Matrix = _modulo(np.floor(seconds / self.step), self.turn)
        return phases if self.fill is None else np.where(np.isnan(phases), self.fill, phases)

    def to_onnx(self, graph: Graph, seconds: Any) -> Value:
        phases, fill = _modulo(np.floor(seconds / self.step), self.turn), self.fill
        return graph.op(
            "Where", np.isnan(seconds), np.float64(nan if fill is None else fill), phases
        )


def learn_cycles(source: int, seconds: Matrix, targets: Targets) -> list[Cycle]:
    known = np.flatnonzero(~np.isnan(seconds))
    span = np.ptp(seconds[known]) if len(known) else 0
    sample = subsample(known, FILL_ROWS)
    cycles = (Cycle(source, *cycle) for cycle in CYCLES if span >= FEWEST_TURNS * np.prod(cycle))
    desired, useful = targets.take(sample).desired(), []
    for cycle in (each for each in cycles if np.ptp(each.phases(seconds[known])) > 0):
        phases = cycle.phases(seconds[sample])
        parts = (phases / cycle.turn * FILL_BINS).astype(np.intp)
        members = parts == np.unique(parts)[:, None]
        if not _is_only_trend(members, seconds[sample], desired):
            useful.append(replace(cycle, fill=_typical_phase(members, phases, desired)))
    return useful


def _is_only_trend(members: Mask, seconds: Matrix, desired: Matrix) -> bool:
    """Such a cycle would take a share of the trend, and give it back at its next turn."""
    time, desired = seconds - seconds.mean(), desired - desired.mean(axis=0)
    left = desired - np.outer(time, time @ desired / (time @ time + 1e-20))
    by_part = np.square(members @ left).mean(axis=1) / members.sum(axis=1)
    return bool(left.var() < TREND_LEAVES * desired.var() and by_part.mean() < 2 * left.var())


def _typical_phase(members: Mask, phases: Matrix, desired: Matrix) -> float:
    """A phase from the part of the cycle whose targets are most like those of the whole."""
    means = members @ desired / members.sum(axis=1, keepdims=True)
    typical = np.sort(phases[members[np.square(means - desired.mean(axis=0)).sum(axis=1).argmin()]])
    return float(typical[len(typical) // 2])
