"""The public tables, their splits, and how answers on them are scored."""

import json
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from spanfit.tables.reading import read_table
from spanfit.tables.table import Table

# On one thread this equals wall time, except that other work on the machine does not count.
clock = time.process_time
# By the rows that a table stays below. Larger ones get one split.
SPLITS = {"suite": {1_100: 10, 3_500: 5, 10_000: 3}, "business": {10_000: 3}}


class Score(NamedTuple):
    seconds: float
    loss: float  # log loss, or RMSE over the standard deviation
    error: float  # the share of wrong classes, or the loss again


@dataclass(frozen=True)
class Split:
    """Shuffled rows, of which the first `train_rows` are for training and the rest for the test."""

    name: str
    seed: int
    table: Table  # with the targets
    targets: list[str]
    regression: bool
    train_rows: int

    @property
    def train(self) -> slice:
        return slice(self.train_rows)

    @property
    def test(self) -> slice:
        return slice(self.train_rows, None)

    @property
    def truth(self) -> np.ndarray:
        """Rows x targets, or each row's index among the sorted classes."""
        targets = self.table.frame.select(self.targets).to_numpy()
        return (
            targets.astype(float)
            if self.regression
            else np.unique(targets[:, 0], return_inverse=True)[1]
        )

    def part(self, rows: slice) -> Table:
        return replace(self.table, frame=self.table.frame[rows])

    def score(self, seconds: float, answers: np.ndarray) -> Score:
        truth = self.truth[self.test]
        if self.regression:
            rmse = np.sqrt(np.square(answers - truth).mean(axis=0))
            loss = float((rmse / truth.std(axis=0)).mean())
            return Score(seconds, loss, loss)
        likelihoods = answers[np.arange(len(truth)), truth].clip(1e-7)
        wrong = answers.argmax(axis=1) != truth
        return Score(seconds, float(-np.log(likelihoods).mean()), float(wrong.mean()))


def catalogue(data: Path, group: str) -> dict[str, dict]:
    """The tables of `business` or `suite` by name. Every third one is kept out of all tuning."""
    extra = ("sonar", "waveform") if group == "suite" else ()
    entries = [
        entry
        for entry in json.loads((data / "manifest.json").read_text())
        if entry["path"].startswith(f"{group}/") or entry["name"] in extra
    ]
    entries.sort(key=lambda entry: entry["name"])
    return {e["name"]: {**e, "held_back": at % 3 == 2} for at, e in enumerate(entries)}


def splits(data: Path, entry: dict) -> Iterator[Split]:
    table = read_table((data / entry["path"]).read_bytes())
    columns = tuple(column for column in table.columns if column.name not in entry["drop"])
    frame, regression = table.frame.drop(entry["drop"]), entry["task"] == "regression"
    counts = SPLITS["business" if entry["path"].startswith("business/") else "suite"]
    for seed in range(next((n for most, n in counts.items() if len(frame) < most), 1)):
        shuffled = Table(frame[np.random.default_rng(seed).permutation(len(frame))], columns)
        yield Split(entry["name"], seed, shuffled, entry["target"], regression, len(frame) * 3 // 4)
