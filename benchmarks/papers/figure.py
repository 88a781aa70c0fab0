"""Teng and Wah's Figure 3: decision boundaries after ten epochs on 200 points."""

from collections.abc import Iterator
from itertools import product
from pathlib import Path
from statistics import mean

import numpy as np
from matplotlib.figure import Figure

from benchmarks.papers.monitor import MONITORS, RUNS, TUNING_SEEDS
from benchmarks.papers.problems import Split, run, split

POINTS = 200
SIDE = 200  # of the grid that boundaries are drawn on, and accuracy measured on
RATES = (0.1, 0.3, 1, 3, 6, 10, 20)
BATCH_SIZES = (200, 20)
SEEDS = range(RUNS)
AXIS = np.linspace(-1, 1, SIDE)
GRID = np.stack(np.meshgrid(AXIS, AXIS), axis=-1).reshape(-1, 2)
COLOURS = ["#2166ac", "#d95f02"]


def _label(points: np.ndarray) -> np.ndarray:
    return (points[:, 1] > 0.55 * np.sin(5 * points[:, 0])).astype(np.intp)


def _points(seed: int) -> np.ndarray:
    return np.random.default_rng(seed).uniform(-1, 1, (POINTS, 2))


def _table(seed: int) -> Split:
    points = np.vstack([_points(seed), GRID])
    training = np.arange(len(points)) < POINTS
    return split(points, _label(points), training, ~training)


def _tuned(monitor: str, batch_size: int) -> dict:
    tables = {seed: _table(seed) for seed in TUNING_SEEDS}
    fixed = {"hidden": [24], "max_epochs": 10, "monitor": monitor, "batch_size": batch_size}
    return max(
        ({**fixed, "learning_rate": rate} for rate in RATES),
        key=lambda options: mean(
            run("backprop", t, options, s).accuracy for s, t in tables.items()
        ),
    )


def boundaries(path: Path) -> Iterator[dict]:
    figure = Figure(figsize=(10, 7.2), layout="constrained")
    panels = figure.subplots(len(BATCH_SIZES), len(MONITORS)).flat
    for axes, (batch_size, monitor) in zip(panels, product(BATCH_SIZES, MONITORS), strict=True):
        options = _tuned(monitor, batch_size)
        results = [run("backprop", _table(seed), options, seed) for seed in SEEDS]
        scores = [result.accuracy for result in results]
        _draw(axes, results[0].predicted, f"{monitor}, batches of {batch_size}: {scores[0]:.1%}")
        yield {
            "Batch size": batch_size,
            "Monitor": monitor,
            "Test accuracy": f"{mean(scores):.1%} ({min(scores):.1%}-{max(scores):.1%})",
            "Time": f"{mean(result.ms for result in results):.1f} ms",
            "Tuned to": f"rate {options['learning_rate']}",
        }
    figure.savefig(path, dpi=90, metadata={"Software": None})


def _draw(axes, predicted: np.ndarray, title: str) -> None:
    regions, points = predicted.reshape(SIDE, SIDE), _points(SEEDS[0])
    axes.contourf(AXIS, AXIS, regions, [-0.5, 0.5, 1.5], colors=COLOURS, alpha=0.2)
    axes.contour(
        AXIS,
        AXIS,
        _label(GRID).reshape(SIDE, SIDE),
        [0.5],
        colors="0.3",
        linestyles="dashed",
        linewidths=1,
    )
    for label, marker in enumerate("o^"):
        axes.scatter(*points[_label(points) == label].T, s=12, c=COLOURS[label], marker=marker)
    axes.set(title=title, xticks=[], yticks=[], aspect="equal")
