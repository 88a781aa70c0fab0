"""`algorithm: auto` beside its peers: time and loss on tidy tables, or on those of businesses.

python -m benchmarks.learner {suite,business} --data DIR [--tables NAME ...] [--efforts NAME ...]
    [--cache DIR [--cached PEER ...]]
"""

import argparse
import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy.stats import gmean
from threadpoolctl import threadpool_limits

from benchmarks.learner.contestants import CONTESTANTS
from benchmarks.learner.peers import FREE_TEXT, TOO_SLOW_FOR_CATBOOST
from benchmarks.learner.tables import Score, Split, catalogue, splits
from benchmarks.markdown import print_table
from spanfit.jobs.trainer import warm_up

PEERS = {"suite": ("MLP", "LightGBM"), "business": ("LightGBM", "CatBoost", "Linear")}
FLOOR = 0.01  # added to the suite's errors, so that a ratio of two near-zeros stays tame

Scores = dict[str, Score]  # by contestant


def entrants(table: str, arguments: argparse.Namespace) -> list[str]:
    absent = {"CatBoost": table in TOO_SLOW_FOR_CATBOOST, "Linear": table not in FREE_TEXT}
    return [*arguments.efforts, *(peer for peer in PEERS[arguments.group] if not absent.get(peer))]


def score(name: str, split: Split, arguments: argparse.Namespace) -> Score:
    if not arguments.cache or name not in arguments.cached:
        return CONTESTANTS[name](split)
    path = arguments.cache / f"{split.name}.{split.seed}.{name}.json"
    if not path.exists():
        path.write_text(json.dumps(CONTESTANTS[name](split)._asdict()))
    return Score(**json.loads(path.read_text()))


def measure(scores: Scores, name: str, group: str) -> float:
    """The suite is judged by its errors, and the business tables by their losses."""
    return scores[name].error + FLOOR if group == "suite" else scores[name].loss


def to_best_peer(scores: Scores, name: str, group: str) -> float:
    peers = [measure(scores, peer, group) for peer in PEERS[group] if peer in scores]
    return measure(scores, name, group) / min(peers)


def table_row(entry: dict, scores: Scores, group: str) -> dict:
    own = next(iter(scores))
    shown = [scores.get(name) for name in (own, *PEERS[group])]

    def cell(form: str) -> str:
        return " / ".join(form.format(s, 1000 * s.seconds) if s else "-" for s in shown)

    return {
        "Table": entry["name"] + (" †" if entry["held_back"] else ""),
        "Rows": f"{entry['rows']:,}",
        "ms": cell("{1:,.0f}"),
        "Error" if group == "suite" else "Loss": cell(
            "{0.error:.3f}" if group == "suite" else "{0.loss:.3f}"
        ),
        "To the best peer": f"{to_best_peer(scores, own, group):.2f}",
    }


def summary_row(name: str, results: list[Scores], group: str) -> dict:
    row = {"Effort": name}
    for peer in PEERS[group]:
        # LightGBM cannot read free text, so it is compared on the other tables.
        both = [s for s in results if peer in s and not (peer == "LightGBM" and "Linear" in s)]
        ratios = [measure(s, name, group) / measure(s, peer, group) for s in both]
        speeds = [s[peer].seconds / s[name].seconds for s in both]
        lower = f"{sum(ratio < 1 for ratio in ratios)} of {len(ratios)}"
        row[peer] = f"{gmean(speeds):.1f} times; {gmean(ratios):.3f}; {lower}" if both else ""
    return row | {"Worst table": f"{max(to_best_peer(s, name, group) for s in results):.2f}"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("group", choices=PEERS)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--tables", nargs="+", metavar="NAME", help="by default, all")
    parser.add_argument("--tuned-only", action="store_true", help="leave the held-back ones out")
    parser.add_argument("--efforts", nargs="+", default=["balanced", "fast", "best"])
    parser.add_argument("--cache", type=Path, help="a folder for the results of slow peers")
    parser.add_argument("--cached", nargs="+", default=["CatBoost"], metavar="PEER")
    arguments = parser.parse_args()
    group, known = arguments.group, catalogue(arguments.data, arguments.group)
    entries = [known[name] for name in arguments.tables or known]
    entries = [entry for entry in entries if not (arguments.tuned_only and entry["held_back"])]
    results: list[Scores] = []

    def rows() -> Iterator[dict]:
        for entry in entries:
            names = entrants(entry["name"], arguments)
            runs = [
                [score(n, split, arguments) for n in names]
                for split in splits(arguments.data, entry)
            ]
            results.append(dict(zip(names, map(Score._make, np.mean(runs, axis=0)), strict=True)))
            yield table_row(entry, results[-1], group)

    small = next(splits(arguments.data, catalogue(arguments.data, "suite")["titanic"]))
    warm_up()  # so that nobody's first call pays for imports
    for name in ("MLP", "LightGBM"):
        CONTESTANTS[name](small)
    with threadpool_limits(1):
        print_table(
            f"Each table: {' / '.join([arguments.efforts[0], *PEERS[group]])} († held back)", rows()
        )
    parts = {"All tables": (False, True), "Used in tuning": (False,), "Held back": (True,)}
    for title, kinds in parts.items():
        if part := [s for s, e in zip(results, entries, strict=True) if e["held_back"] in kinds]:
            heading = f"{title} ({len(part)}): speed-up; ratio of losses; tables with the lower"
            print_table(heading, (summary_row(name, part, group) for name in arguments.efforts))


if __name__ == "__main__":
    main()
