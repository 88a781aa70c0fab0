"""Training time and peak memory as a generated table of 50 numbers grows.

python -m benchmarks.learner.scale [--rows N ...] [--learners NAME ...]
"""

import argparse
import re
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits

from benchmarks.learner.contestants import CONTESTANTS
from benchmarks.learner.tables import Split
from benchmarks.markdown import print_table
from spanfit.tables.table import Column, ColumnType, Table

COLUMNS = 50
TEST_ROWS = 20_000


def generated(rows: int) -> Split:
    """Two classes from a product, a wave, a step and a line, in noise."""
    rng = np.random.default_rng(0)
    x = [rng.standard_normal(rows + TEST_ROWS) for _ in range(COLUMNS)]
    signal = x[0] * x[1] + np.sin(2 * x[2]) + (x[3] > 0.5) + sum(x[4:14]) / 4
    label = signal + rng.normal(0, 0.5, len(signal)) > 0.3
    frame = pl.DataFrame({f"x{at}": values for at, values in enumerate(x)} | {"y": label * 1.0})
    table = Table(frame, tuple(Column(name, ColumnType.NUMBER) for name in frame.columns))
    return Split("generated", 0, table, ["y"], regression=False, train_rows=rows)


def megabytes(field: str) -> float:
    status = Path("/proc/self/status").read_text()
    return int(re.search(rf"{field}:\s*(\d+)", status)[1]) / 1024


def measure(name: str, rows: int) -> dict:
    with threadpool_limits(1):
        CONTESTANTS[name](generated(500))  # so that imports are not timed
        idle = megabytes("VmRSS")
        result = CONTESTANTS[name](generated(rows))
    return {
        "Rows": f"{rows:,}",
        "Learner": name,
        "Seconds": f"{result.seconds:.2f}",
        "Error": f"{result.error:.3f}",
        "Peak MB": f"{megabytes('VmHWM'):,.0f}",
        "Of which idle": f"{idle:,.0f}",
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[10_000, 100_000, 1_000_000])
    parser.add_argument(
        "--learners", nargs="+", choices=CONTESTANTS, default=["balanced", "LightGBM"]
    )
    arguments = parser.parse_args()
    runs = [(name, rows) for rows in arguments.rows for name in arguments.learners]
    # A new process for each run, so that its peak is its own.
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        print_table(f"{COLUMNS} columns", pool.map(measure, *zip(*runs, strict=True)))


if __name__ == "__main__":
    main()
