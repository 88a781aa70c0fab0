"""The points of each chart. static/charts.js draws them, and a sparkline is plain SVG."""

from collections.abc import Sequence
from heapq import nlargest
from typing import Any

from spanfit.dashboard import wording
from spanfit.dashboard.pages import link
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


def commonest_mistakes(
    classes: list[Any], confusion: list[list[int]]
) -> list[tuple[int, Any, Any]]:
    """How often, the actual class, and the predicted one."""
    mistakes = (
        (count, classes[actual], classes[guess])
        for actual, row in enumerate(confusion)
        for guess, count in enumerate(row)
        if count and guess != actual
    )
    return nlargest(MOST_MISTAKES, mistakes, key=lambda mistake: mistake[0])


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
