"""Coordinate search over `auto`'s hyperparameters, on the tables that are not held back.

python -m benchmarks.learner.tune --data DIR [--fields NAME[=VALUE] ...] [--tables NAME ...]
"""

import argparse
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from unittest.mock import patch

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.learner.contestants import spanfit
from benchmarks.learner.tables import Split, catalogue, splits
from spanfit.learning.auto import hyperparameters
from spanfit.learning.auto.hyperparameters import TUNED

FACTOR = 1.5
FLOOR = 0.05  # added to losses, or chance on a table without noise would decide
LEAST_GAIN = 0.002  # about what another seed would change

Values = dict[str, float]


def evaluate(tables: Sequence[Sequence[Split]], effort: str, values: Values) -> np.ndarray:
    """The logs of each table's seconds and loss."""
    own = {name: value for name, value in values.items() if name in asdict(getattr(TUNED, effort))}
    shared = {name: value for name, value in values.items() if name not in own}
    tuned = replace(TUNED, **shared, **{effort: replace(getattr(TUNED, effort), **own)})
    with patch.object(hyperparameters, "TUNED", tuned):
        scores = [np.mean([spanfit(split, effort) for split in each], axis=0) for each in tables]
    return np.log(np.array(scores)[:, :2] + np.array([0, FLOOR]))


def search(start: Values, names: Sequence[str], cost: Callable[[Values], float]) -> Values:
    """Moves each field up, or else down, for as long as that gains. NAME=VALUE tries just that."""
    best, lowest = start, cost(start)

    def gains(name: str, value: float) -> bool:
        nonlocal best, lowest
        value = round(value) if isinstance(best[name], int) else float(f"{value:.2g}")
        if value == best[name]:
            return False
        change = cost(best | {name: value}) - lowest
        print(f"{name} {best[name]} -> {value}: {change:+.2%}", flush=True)
        if change < -LEAST_GAIN:
            best, lowest = best | {name: value}, lowest + change
        return change < -LEAST_GAIN

    for name, _, value in (field.partition("=") for field in names):
        if value:
            gains(name, float(value))
            continue
        for factor in (FACTOR, 1 / FACTOR):
            while gains(name, best[name] * factor):
                pass
            if best[name] != start[name]:
                break
    return {name: value for name, value in best.items() if value != start[name]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--fields", nargs="+", metavar="NAME", help="by default, all numbers")
    parser.add_argument("--tables", nargs="+", metavar="NAME", help="by default, all")
    parser.add_argument("--effort", default="balanced")
    parser.add_argument("--splits", type=int, default=3, help="at most, of each table")
    parser.add_argument("--time-price", type=float, default=0.03, help="in logs of the loss")
    arguments = parser.parse_args()
    known = catalogue(arguments.data, "business") | catalogue(arguments.data, "suite")
    entries = [known[name] for name in arguments.tables or known if not known[name]["held_back"]]
    tables = [list(splits(arguments.data, entry))[: arguments.splits] for entry in entries]
    fields = asdict(TUNED) | asdict(getattr(TUNED, arguments.effort))
    start = {name: value for name, value in fields.items() if isinstance(value, int | float)}

    def cost(values: Values) -> float:
        seconds, loss = evaluate(tables, arguments.effort, values).mean(axis=0)
        print(f"  {1000 * np.exp(seconds):.1f} ms, loss {np.exp(loss):.4f}")
        return float(loss + arguments.time_price * seconds)

    spanfit(tables[0][0], "fast")  # so that imports are not timed
    with threadpool_limits(1):
        print(search(start, arguments.fields or list(start), cost))


if __name__ == "__main__":
    main()
