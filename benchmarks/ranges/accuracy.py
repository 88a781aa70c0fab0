"""Coverage, interval scores and costs on the public tables."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np

from benchmarks.learner.tables import Split, catalogue, splits
from benchmarks.markdown import print_table
from benchmarks.ranges.contestants import Result, light_gbm, spanfit, trained
from spanfit.learning.solvers import error_scale
from spanfit.modeling.evaluation.coverage import NOMINAL
from spanfit.modeling.features.costs import Costs
from spanfit.modeling.ranges import calibration, fitting
from spanfit.tables.table import ColumnType

ORIGINS, HORIZON = np.arange(45, 100, 5) / 100, 0.05  # shares of a time series
COSTS = (Costs(1, 20), Costs(1, 5), Costs(4, 1))
TUNED = {
    error_scale: ("RIDGE", "FREEING", "MOST_COLUMNS", "LARGEST_RATIO"),
    fitting: ("MOST_GROUPS", "PRIOR_ROWS"),
    calibration: ("PRIOR_ROWS",),
}

Pair = tuple[Result, Result]  # Spanfit's, and LightGBM's


def ranges(data: Path) -> None:
    pairs: dict[str, Pair] = {}
    for name, entry in _tables(data, "regression").items():
        parts = list(splits(data, entry))
        pairs[name] = tuple(Result.mean([*map(each, parts)]) for each in (spanfit, light_gbm))
    print_table("Each table: 80% / 95% († held back)", (_row(n, [p]) for n, p in pairs.items()))
    groups = {"All": ("", "†"), "Used in tuning": ("",), "Held back": ("†",)}
    chosen = {
        title: [pair for name, pair in pairs.items() if "†" * name.endswith("†") in marks]
        for title, marks in groups.items()
    }
    print_table("Means", (_row(f"{title} ({len(own)})", own) for title, own in chosen.items()))


def series(data: Path) -> None:
    def rows() -> Iterator[dict]:
        for name, entry in _tables(data, "regression").items():
            whole = next(splits(data, entry))
            if times := [c.name for c in whole.table.columns if c.type is ColumnType.DATETIME]:
                parts = list(_forecasts(whole, times[0]))
                own = Result.mean([spanfit(part, order_by=times[0]) for part in parts])
                yield _row(name, [(own, Result.mean([*map(light_gbm, parts)]))])

    print_table("With order_by, on the rows that come next", rows())


def costs(data: Path) -> None:
    def rows() -> Iterator[dict]:
        for name, entry in _tables(data, "classification").items():
            if (parts := list(splits(data, entry)))[0].truth.max() == 1:
                means = [np.mean([_costs(part, each) for part in parts], 0) for each in COSTS]
                yield {"Table": name} | {
                    f"{each.false_positive} : {each.false_negative}": _figures(own, "{:.3f}")
                    for each, own in zip(COSTS, means, strict=True)
                }

    print_table("Cost a row: stored / 0.5 / break-even / best in hindsight", rows())


def tune(data: Path) -> None:
    """Each constant at half and at twice its value, without the tables that are held back."""
    entries = [entry for entry in _tables(data, "regression").values() if not entry["held_back"]]
    tables = [list(splits(data, entry))[:3] for entry in entries]

    def row(title: str) -> dict:
        own = [Result.mean([*map(spanfit, parts)]) for parts in tables]
        return {
            "Setting": title,
            "Interval score": f"{_geometric_mean([each.score for each in own]).mean():.4f}",
            "Worst fifth": _figures(100 * np.mean([each.worst_fifth for each in own], axis=0)),
        }

    def rows() -> Iterator[dict]:
        yield row("As shipped")
        for module, names in TUNED.items():
            for name in names:
                usual = getattr(module, name)
                for value in (type(usual)(usual / 2), usual * 2):
                    with patch.object(module, name, value):
                        yield row(f"{module.__name__.rpartition('.')[2]}.{name} = {value}")

    print_table("Tuning", rows())


def _tables(data: Path, task: str) -> dict[str, dict]:
    entries = catalogue(data, "suite") | catalogue(data, "business")
    return {name + " †" * e["held_back"]: e for name, e in entries.items() if e["task"] == task}


def _forecasts(whole: Split, time: str) -> Iterator[Split]:
    frame = whole.table.frame.sort(time, maintain_order=True)
    for origin in ORIGINS:
        table = replace(whole.table, frame=frame.head(round((origin + HORIZON) * len(frame))))
        yield replace(whole, table=table, train_rows=round(origin * len(frame)))


def _costs(split: Split, prices: Costs) -> list[float]:
    predictor = trained(split, costs=prices).predictor
    rows, labels = split.part(split.test), predictor.labels
    scores = predictor.outputs(rows.cells(predictor.schema.names)).values[:, 1]
    positive = labels.truth(rows.cells(split.targets)) == 1
    tried = [labels.threshold, 0.5, prices.break_even, *np.unique(scores[positive]), 2]
    each = [prices.of(scores >= threshold, positive).mean() for threshold in tried]
    return [*each[:3], min(each)]


def _row(title: str, pairs: list[Pair]) -> dict:
    own, peer = zip(*pairs, strict=True)
    return {
        "Table": title,
        "Coverage": _figures(100 * np.mean([each.coverage for each in own], axis=0)),
        "Points off": _figures(100 * np.mean([abs(r.coverage - NOMINAL) for r in own], axis=0)),
        "In the worst fifth": _figures(100 * np.mean([each.worst_fifth for each in own], axis=0)),
        "LightGBM's worst": _figures(100 * np.mean([each.worst_fifth for each in peer], axis=0)),
        "Interval score to LightGBM's": _figures(
            _geometric_mean([mine.score / other.score for mine, other in pairs]), "{:.2f}"
        ),
        "More training": f"{np.mean([each.seconds / each.other_seconds for each in own]):.0%}",
        "Times as fast": f"{_geometric_mean([_speed_up(*pair) for pair in pairs]):.0f}",
    }


def _speed_up(own: Result, peer: Result) -> float:
    return peer.seconds / (own.seconds + own.other_seconds)


def _geometric_mean(values: list) -> np.ndarray:
    return np.exp(np.log(values).mean(axis=0))


def _figures(values: np.ndarray, form: str = "{:.1f}") -> str:
    return " / ".join(map(form.format, values))
