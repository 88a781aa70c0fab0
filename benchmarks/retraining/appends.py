"""A model that retrains after each of many small appends, beside one trained at the end."""

import argparse
from pathlib import Path
from unittest.mock import patch

from threadpoolctl import threadpool_limits

from benchmarks.learner.tables import Split, catalogue, splits
from benchmarks.markdown import print_table
from benchmarks.retraining.incidents import Feed
from spanfit.modeling.artifact.version import TrainedVersion
from spanfit.modeling.gate import refresh_policy
from spanfit.modeling.pipeline import retrain, train
from spanfit.modeling.spec import Retrain

FIRST_ROWS, APPENDS, APPENDED_ROWS = 2_000, 150, 10
TABLES = ["adult", "california-housing", "car-crashes", "loan-rates", "magic", "telco-churn"]


def trained(split: Split, rows: int) -> TrainedVersion:
    task = "regression" if split.regression else "classification"
    spec = {"dataset": split.name, "target": split.targets, "task": task}
    return train(split.part(slice(rows)), spec, None, lambda _: None).candidate.version


def grown(split: Split) -> tuple[TrainedVersion, int]:
    """The last champion, and how many retrainings the gate rejected."""
    champion, rejected = trained(split, FIRST_ROWS), 0
    for step in range(1, APPENDS + 1):
        table = split.part(slice(FIRST_ROWS + step * APPENDED_ROWS))
        candidate, verdict = retrain(table, champion, Retrain(), lambda _: None)
        champion = candidate.version if verdict.promoted else champion
        rejected += not verdict.promoted
    return champion, rejected


def measure(split: Split) -> dict:
    rows = FIRST_ROWS + APPENDS * APPENDED_ROWS
    feed, unseen = Feed(trained(split, rows), split.table), split.table.frame.slice(rows, 10_000)

    def loss(version: TrainedVersion) -> float:
        return feed.outcomes(unseen, version).metrics.loss / feed.outcomes(unseen).metrics.loss

    champion, rejected = grown(split)
    with patch.object(refresh_policy, "CHEAP_SECONDS", 0):
        refreshed, refused = grown(split)
    return {
        "Table": split.name,
        "Loss to a fresh training's": round(loss(champion), 3),
        "Rejected": rejected,
        "Loss if no training counts as cheap": round(loss(refreshed), 3),
        "Rejected then": refused,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="holds suite/ and business/")
    data = parser.parse_args().data
    entries = catalogue(data, "suite") | catalogue(data, "business")
    with threadpool_limits(1):
        print_table("After 150 appends", (measure(next(splits(data, entries[n]))) for n in TABLES))


if __name__ == "__main__":
    main()
