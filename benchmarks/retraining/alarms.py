"""How often the gate and the drift report are right, on tables whose rows are drawn at random.

A champion trains on three quarters of a sample. The last quarter then arrives, sound or broken.
"""

import argparse
from collections import Counter
from dataclasses import replace
from pathlib import Path

import polars as pl
from threadpoolctl import threadpool_limits

from benchmarks.markdown import print_table
from spanfit.modeling.artifact.version import TrainedVersion
from spanfit.modeling.evaluation.drift import drift
from spanfit.modeling.pipeline import retrain, train
from spanfit.modeling.spec import Retrain
from spanfit.tables.reading import read_table
from spanfit.tables.table import Table

MOST_ROWS = 4_000
BATCH_ROWS = (30, 60, 200)
BATCHES = 5
TARGETS = {
    "vehicle.csv": "Class",
    "credit-g.csv": "class",
    "abalone.csv": "Class_Rings",
    "telco-churn.csv.gz": "Churn",
    "adult.csv.gz": "income",
    "california-housing.csv.gz": "median_house_value",
}


def trial(table: Table, target: str, seed: int) -> Counter:
    sample = table.frame.sample(min(len(table), MOST_ROWS), shuffle=True, seed=seed)
    old, new = sample.head(len(sample) * 3 // 4), sample.slice(len(sample) * 3 // 4)
    spec = {"dataset": "sample", "target": target}
    champion = train(replace(table, frame=old), spec, None, lambda _: None).candidate.version
    shuffle = pl.col(target).shuffle(seed)
    arrivals = {
        "Sound rows: promoted": sample,
        "Shuffled labels appended: promoted": old.vstack(new.with_columns(shuffle)),
        "All labels shuffled: promoted": old.with_columns(shuffle),
    }
    counts = Counter()
    for name, frame in arrivals.items():
        outcome = retrain(replace(table, frame=frame), champion, Retrain(), lambda _: None)
        counts[name] = outcome.verdict.promoted
    counts["Sound batches: drift"] = alarms(champion, replace(table, frame=new))
    counts["Shuffled batches: drift"] = alarms(
        champion, replace(table, frame=new.with_columns(shuffle))
    )
    return counts


def alarms(champion: TrainedVersion, new: Table) -> float:
    batches = [new.frame.sample(rows, seed=seed) for rows in BATCH_ROWS for seed in range(BATCHES)]
    reports = [drift(champion, replace(new, frame=batch), all_new=True) for batch in batches]
    return sum(report.drifted for report in reports) / len(reports)


def measure(file: Path, target: str, trials: int) -> dict:
    table, totals = read_table(file.read_bytes()), Counter()
    for seed in range(trials):
        totals.update(trial(table, target, seed))
    shares = {name: f"{count / trials:.1%}".replace(".0", "") for name, count in totals.items()}
    return {"Table": file.name.partition(".")[0], **shares}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="holds suite/")
    parser.add_argument("--trials", type=int, default=20)
    arguments = parser.parse_args()
    with threadpool_limits(1):
        print_table(
            f"The gate and drift, over {arguments.trials} trials",
            (
                measure(arguments.data / "suite" / n, y, arguments.trials)
                for n, y in TARGETS.items()
            ),
        )


if __name__ == "__main__":
    main()
