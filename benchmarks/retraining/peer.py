"""Evidently's default drift tests, on a batch's features, labels and predictions."""

import json
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import polars as pl

from benchmarks.retraining.incidents import Feed

PACKAGES = ["evidently==0.7.23", "pandas<3"]
_TEST = """
import json, sys, warnings
import pandas
from evidently import Report
from evidently.presets import DataDriftPreset

warnings.simplefilter("ignore")
for line in sys.stdin:
    before, now = map(pandas.read_parquet, json.loads(line))
    try:
        tests = Report([DataDriftPreset()], include_tests=True).run(now, before).dict()["tests"]
    except (KeyError, ValueError):  # as on an empty column
        print("null")
    else:
        failed = [test["status"].value != "SUCCESS" for test in tests]
        print(json.dumps([any(failed), failed[0]]))
"""


class Batch(NamedTuple):
    feed: Feed
    frame: pl.DataFrame


class Alarm(NamedTuple):
    any_test: bool
    table: bool  # its test of the share of drifted columns


def alarms(environment: Path, batches: list[Batch]) -> list[Alarm | None]:
    """None where it raised an error."""
    if not environment.exists():
        uv = [sys.executable, "-m", "uv"]
        subprocess.run([*uv, "venv", "-q", "-p", sys.executable, environment], check=True)
        subprocess.run([*uv, "pip", "install", "-q", "-p", environment, *PACKAGES], check=True)
    with TemporaryDirectory() as folder:
        lines = []
        for at, (feed, frame) in enumerate(batches):
            before, now = Path(folder, f"model-{id(feed)}"), Path(folder, f"batch-{at}")
            if not before.exists():
                _with_predictions(feed, feed.table.frame).write_parquet(before)
            _with_predictions(feed, frame).write_parquet(now)
            lines.append(json.dumps([str(before), str(now)]))
        output = subprocess.run(
            [environment / "bin/python", "-c", _TEST],
            input="\n".join(lines),
            env=os.environ | {"DO_NOT_TRACK": "1", "EVIDENTLY_DISABLE_TELEMETRY": "1"},
            stdout=subprocess.PIPE,
            text=True,
            check=True,
        )
    return [found and Alarm(*found) for found in map(json.loads, output.stdout.splitlines())]


def _with_predictions(feed: Feed, frame: pl.DataFrame) -> pl.DataFrame:
    predictor = feed.champion.predictor
    outputs = predictor.predict(feed.as_table(frame).cells(predictor.schema.names)).outputs
    columns = frame.select(*predictor.schema.names, feed.target)
    return columns.with_columns(pl.Series("predicted", outputs["predictions"]))
