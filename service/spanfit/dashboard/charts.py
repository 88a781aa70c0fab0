"""The points of each chart. static/charts.js draws them, and a sparkline is plain SVG."""

from collections.abc import Sequence
from heapq import nlargest
from operator import itemgetter
from typing import Any

from spanfit.dashboard import wording
from spanfit.dashboard.pages import link
from spanfit.modeling.evaluation.curves import rounded_probability
from spanfit.registry.db.database import Document
from spanfit.registry.models.aliases import CHAMPION

MOST_POINTS = 400  # of one line of a learning curve
MOST_MISTAKES = 10
SPARKLINE_WIDTH, SPARKLINE_HEIGHT = 96, 24


def outcome(version: Document) -> str:
    """What the gate did. `held` passed it, but was not to be promoted."""
    gate = version["gate"]
    return "promoted" if gate["promoted"] else "held" if gate["passed"] else "rejected"


def across_versions(versions: Sequence[Document], metric: str) -> Document:
    points = [
        {
            "x": version["version"],
            "y": version["metrics"][metric],
            "outcome": outcome(version),
            "isChampion": CHAMPION in version["aliases"],
            "text": wording.score(version["metrics"][metric], metric),
            "on": version["metrics"]["on"],
            "url": link("versions.show", name=version["model"], ref=version["version"]),
        }
        for version in reversed(versions)
        if version["metrics"].get(metric) is not None
    ]
    axis = {"metric": wording.METRICS[metric], "isShare": metric in wording.SHARES}
    return {"kind": "versions", "points": points, **axis}


def over_time(
    periods: Sequence[Document], marks: Sequence[Document], metric: str, days: int
) -> Document:
    def line(score: str) -> list[Document]:
        return [
            {
                "x": each["period"].isoformat(),
                "y": each[score],
                "text": f"{wording.score(each[score], metric)} {score}, "
                f"{wording.counted(each['outcomes'], 'outcome')}",
            }
            for each in periods
            if each[score] is not None
        ]

    return {
        "kind": "overTime",
        "live": line("live"),
        "promised": line("promised"),
        "marks": [mark | {"period": mark["period"].isoformat()} for mark in marks],
        "isShare": metric in wording.SHARES,
        "daysApart": days,
    }


def thresholds(version: Document) -> list[Document]:
    """The stored curve and the version's own threshold, with each mistake's share of the rows."""
    metrics, curve = version["metrics"], version["metrics"]["precision_recall"]
    pairs = zip(curve["precision"], curve["recall"], strict=True)
    points = dict(zip(curve["threshold"], pairs, strict=True))
    own = rounded_probability(version.get("threshold") or 0.5)
    if metrics.get("precision"):
        points[own] = metrics["precision"], metrics["recall"]
    positives = metrics["baseline"].get("average_precision") or 0  # their share, by weight
    return [
        {
            "threshold": threshold,
            "isOwn": threshold == own,
            "precision": precision,
            "recall": recall,
            "falseAlarms": positives * recall * (1 / precision - 1),
            "misses": positives * (1 - recall),
        }
        for threshold, (precision, recall) in sorted(points.items())
        if positives
    ]


def learning_curve(history: Sequence[Document]) -> Document:
    lines = {who: _line(history, f"{who}_loss") for who in ("trainer", "monitor")}
    return {"kind": "learning", **lines}


def _line(history: Sequence[Document], loss: str) -> list[Document]:
    points = [{"x": check["epoch"], "y": check[loss]} for check in history]
    points = [point for point in points if point["y"] is not None]
    return points[: -1 : 1 + len(points) // MOST_POINTS] + points[-1:]


def predicted_against_actual(sample: Document) -> Document:
    pairs = zip(sample["actual"], sample["predicted"], strict=True)
    return {"kind": "agreement", "points": [{"x": x, "y": y} for x, y in pairs]}


def unanswered(metrics: Document) -> list[int]:
    """For each class, the rows that a corner network gave no class, and the matrix so lacks."""
    pairs = zip(metrics["per_class"], metrics["confusion"], strict=True)
    return [each["rows"] - sum(row) for each, row in pairs]


def commonest_mistakes(metrics: Document) -> list[tuple[int, str]]:
    """How often, and what. Of very many classes, a version keeps only how often each is missed."""
    classes = metrics["per_class"]
    names = [wording.label(each["class"]) for each in classes]
    if metrics["confusion"]:
        mistakes = [
            (count, f"{names[actual]} taken for {names[guess]}")
            for actual, row in enumerate(metrics["confusion"])
            for guess, count in enumerate(row)
            if count and guess != actual
        ]
        mistakes += zip(unanswered(metrics), (f"{n} got no answer" for n in names), strict=True)
    else:
        missed = (round(each["rows"] * (1 - (each["recall"] or 0))) for each in classes)
        mistakes = list(zip(missed, (f"{name} was missed" for name in names), strict=True))
    return nlargest(MOST_MISTAKES, filter(itemgetter(0), mistakes), key=itemgetter(0))


def sparkline(model: Document, metric: str) -> list[dict[str, Any]]:
    """The place in the picture of each version that the gate promoted, and of the champion."""
    scores = {
        version["version"]: version["metrics"][metric]
        for version in model["trend"]
        if metric in version["metrics"]
        and (version["gate"]["promoted"] or version["version"] == model["champion"]["version"])
    }
    if len(scores) < 2:
        return []
    low, high = min(scores.values()), max(scores.values())
    # Changes of under a twentieth stay small in the picture too.
    span = max(high - low, abs(high) / 20) or 1
    return [
        {
            "version": version,
            "score": score,
            "x": round(SPARKLINE_WIDTH * at / (len(scores) - 1), 1),
            "y": round(SPARKLINE_HEIGHT * (0.5 - (score - (low + high) / 2) / span), 1),
        }
        for at, (version, score) in enumerate(scores.items())
    ]
