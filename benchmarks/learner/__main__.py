"""`algorithm: auto` beside scikit-learn's MLP and LightGBM: time, error and log loss.

python -m benchmarks.learner --data DIR [--tables NAME ...]
"""

import argparse
import json
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.stats import gmean
from threadpoolctl import threadpool_limits

from benchmarks.learner.contestants import CONTESTANTS, Split
from benchmarks.markdown import print_table
from spanfit.tables.reading import read_table

PEERS = ("MLP", "LightGBM")
FLOOR = 0.01  # added to errors and losses, so that a ratio of two near-zeros stays tame
SPLITS_BELOW = {1_100: 10, 3_500: 5, 10_000: 3}  # rows; larger tables get one split


class Score(NamedTuple):
    seconds: float
    error: float
    log_loss: float  # NaN for regression


Scores = dict[str, Score]  # by contestant


def catalogue(data: Path) -> dict[str, dict]:
    """The tables by name, in order. Every third one was kept out of all tuning."""
    entries = [
        entry
        for entry in json.loads((data / "manifest.json").read_text())
        if entry["path"].startswith("suite/") or entry["name"] in ("sonar", "waveform")
    ]
    entries.sort(key=lambda entry: entry["name"])
    return {e["name"]: {**e, "held_back": at % 3 == 2} for at, e in enumerate(entries)}


def splits(data: Path, entry: dict) -> Iterator[Split]:
    table = read_table((data / entry["path"]).read_bytes())
    spec = {"target": entry["target"], "task": entry["task"], "ignore": entry["drop"]}
    rows = len(table)
    for seed in range(next((n for most, n in SPLITS_BELOW.items() if rows < most), 1)):
        order = np.random.default_rng(seed).permutation(rows)
        yield Split(replace(table, frame=table.frame[order]), spec, rows * 3 // 4, seed)


def score(name: str, split: Split) -> Score:
    seconds, answers = CONTESTANTS[name](split)
    truth = split.truth()[split.test]
    if split.regression:
        rmse = np.sqrt(np.square(answers - truth).mean(axis=0))
        return Score(seconds, (rmse / truth.std(axis=0)).mean(), np.nan)
    likelihoods = answers[np.arange(len(truth)), truth].clip(1e-7)
    return Score(seconds, (answers.argmax(axis=1) != truth).mean(), -np.log(likelihoods).mean())


def contest(data: Path, entry: dict) -> Scores:
    runs = [[score(name, split) for name in CONTESTANTS] for split in splits(data, entry)]
    return dict(zip(CONTESTANTS, map(Score._make, np.mean(runs, axis=0)), strict=True))


def against_better_peer(scores: Scores, name: str) -> float:
    return (scores[name].error + FLOOR) / (min(scores[peer].error for peer in PEERS) + FLOOR)


def table_row(entry: dict, scores: Scores) -> dict:
    shown = [scores[name] for name in ("balanced", *PEERS)]
    losses = [f"{each.log_loss:.3f}" for each in shown if not np.isnan(each.log_loss)]
    return {
        "Table": entry["name"] + (" †" if entry["held_back"] else ""),
        "Rows": f"{entry['rows']:,}",
        "ms": " / ".join(f"{each.seconds * 1000:,.0f}" for each in shown),
        "Error": " / ".join(f"{each.error:.3f}" for each in shown),
        "Log loss": " / ".join(losses),
        "To the better peer": f"{against_better_peer(scores, 'balanced'):.2f}",
    }


def summary_row(name: str, results: list[Scores]) -> dict:
    def of(contestant: str) -> np.ndarray:
        return np.array([scores[contestant] for scores in results]).T

    row = {"Learner": name}
    seconds, errors, losses = of(name)
    for peer in PEERS:
        peer_seconds, peer_errors, _ = of(peer)
        row[f"Speed-up, {peer}"] = f"{gmean(peer_seconds / seconds):.1f}"
        row[f"Error, {peer}"] = f"{gmean((errors + FLOOR) / (peer_errors + FLOOR)):.3f}"
    ratios = (losses + FLOOR) / (of("LightGBM")[2] + FLOOR)
    ratios = ratios[~np.isnan(ratios)]
    row["Log loss, LightGBM"] = f"{gmean(ratios):.2f}" if len(ratios) else ""
    row["Worst table"] = f"{max(against_better_peer(scores, name) for scores in results):.2f}"
    return row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--tables", nargs="+", metavar="NAME", help="by default, all")
    arguments = parser.parse_args()
    known = catalogue(arguments.data)
    entries = [known[name] for name in arguments.tables or known]
    results: list[Scores] = []

    def rows() -> Iterator[dict]:
        for entry in entries:
            results.append(contest(arguments.data, entry))
            yield table_row(entry, results[-1])

    with threadpool_limits(1):
        for name in CONTESTANTS:  # so that nobody's first call pays for imports
            score(name, next(splits(arguments.data, known["penguins"])))
        print_table("Each table: balanced / MLP / LightGBM († held back)", rows())
    groups = {"All tables": (False, True), "Used in tuning": (False,), "Held back": (True,)}
    for title, kinds in groups.items():
        group = [
            s for s, entry in zip(results, entries, strict=True) if entry["held_back"] in kinds
        ]
        if group:
            print_table(f"{title} ({len(group)})", (summary_row(n, group) for n in CONTESTANTS))


if __name__ == "__main__":
    main()
