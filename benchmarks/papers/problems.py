"""The problems of the two papers, and a timed run of one trainer on one of them."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from spanfit.learning.problem import Report, Targets, Task
from spanfit.modeling.algorithms import monitored, monitored_options

TRAINERS = {
    "Quickprop": (monitored_options.QuickpropOptions, monitored.train_quickprop),
    "backprop": (monitored_options.BackpropOptions, monitored.train_backprop),
    "cascade": (monitored_options.CascadeOptions, monitored.grow_cascade),
}


@dataclass(frozen=True)
class Split:
    inputs: np.ndarray
    targets: Targets
    test_inputs: np.ndarray
    test_labels: np.ndarray


@dataclass(frozen=True)
class Run:
    report: Report
    ms: float
    predicted: np.ndarray
    accuracy: float

    @property
    def met(self) -> bool:
        return self.report.stopped_by != "budget"


Problem = Callable[[int], Split]  # from a seed


def split(
    inputs: np.ndarray, labels: np.ndarray, train: np.ndarray, test: np.ndarray, *, scale=True
) -> Split:
    """Standardised by the training rows, as the service does by default."""
    if scale:
        inputs = (inputs - inputs[train].mean(axis=0)) / inputs[train].std(axis=0)
    inputs = inputs.astype(np.float32)
    targets = Targets(Task.CLASSIFICATION, labels[train], int(labels.max()) + 1)
    return Split(inputs[train], targets, inputs[test], labels[test])


def whole(inputs: np.ndarray, labels: np.ndarray) -> Split:
    rows = np.arange(len(labels))
    return split(inputs, labels, rows, rows)


def read(path: Path, label: str) -> tuple[np.ndarray, np.ndarray]:
    table = pl.read_csv(path)
    labels = np.unique(table[label].to_numpy(), return_inverse=True)[1]
    return table.select(pl.col(pl.Float64)).to_numpy(), labels


def xor() -> Problem:
    table = whole(np.array([[0, 0], [0, 1], [1, 0], [1, 1]]), np.array([0, 1, 1, 0]))
    return lambda seed: table


def sonar(data: Path, *, scale: bool = True) -> Problem:
    """Gorman and Sejnowski's own split, 104 rows each way."""
    path = data / "papers/sonar_split.csv"
    train = (pl.read_csv(path)["split"] == "train").to_numpy()
    table = split(*read(path, "label"), train, ~train, scale=scale)
    return lambda seed: table


def sonar_folds(data: Path, *, scale: bool) -> Problem:
    """Seeds 0 to 12 are the 13 folds of one shuffle, 13 to 25 those of the next, and so on."""
    inputs, labels = read(data / "papers/sonar.csv", "label")

    def fold(seed: int) -> Split:
        test = np.random.default_rng(seed // 13).permutation(len(labels)) % 13 == seed % 13
        return split(inputs, labels, ~test, test, scale=scale)

    return fold


def waveform(data: Path, training_rows: int = 300) -> Problem:
    """Each seed draws its own training rows, and tests on the rest."""
    inputs, labels = read(data / "papers/waveform.csv", "class")

    def draw(seed: int) -> Split:
        rows = np.random.default_rng(seed).permutation(len(labels))
        return split(inputs, labels, *np.split(rows, [training_rows]))

    return draw


def two_spirals() -> Split:
    """The 194 points of Lang and Witbrock."""
    steps = np.arange(97)
    angles, radii = steps * np.pi / 16, 6.5 * (104 - steps) / 104
    arm = np.column_stack([radii * np.sin(angles), radii * np.cos(angles)])
    return whole(np.vstack([arm, -arm]), np.repeat([0, 1], 97))


def run(trainer: str, table: Split, options: dict, seed: int) -> Run:
    record, train = TRAINERS[trainer]
    loaded, rng = record(**options), np.random.default_rng(seed)
    start = time.process_time()
    outcome, report = train(table.inputs, table.targets, loaded, rng, lambda done: None)
    ms = (time.process_time() - start) * 1e3
    predicted = outcome.network.predict(table.test_inputs).argmax(axis=1)
    return Run(report, ms, predicted, float((predicted == table.test_labels).mean()))
