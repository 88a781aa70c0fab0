"""Training and retraining on tables that are larger than the memory which a job may use.

python -m benchmarks.large {memory,accuracy,cores,beside,ticks,small} [--folder DIR] [--rows N ...]
"""

import argparse
import os
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from itertools import pairwise
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np
import polars as pl
import psutil

from benchmarks.capped import CappedService
from benchmarks.large.tables import UNSEEN, Maker, log_loss, mixed, numbers, parquet, pieces, stored
from benchmarks.markdown import print_table
from spanfit.modeling import pipeline
from spanfit.modeling.training.sampling import reading
from spanfit.tables.reading import read_table
from tests.samples import customers
from tests.service import Service

KB, MB = 10**3, 10**6
STRETCHES = 5  # of the ticks
TEST_ROWS = 100_000


@contextmanager
def serving(
    folder: Path, cores: int | None = None, kind: type[Service] = Service
) -> Iterator[Service]:
    """Warm, and at rest. Its processes inherit the cores."""
    every = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(every)[:cores])
    with kind(f"sqlite:///{folder}/spanfit.db") as service:
        os.sched_setaffinity(0, every)
        service.upload("warm", customers(1000))
        service.train("warm", target="left")
        time.sleep(1.5)
        yield service


@contextmanager
def watching(service: Service) -> Iterator[SimpleNamespace]:
    """Of all its processes together."""
    samples, done = [], threading.Event()

    def watch() -> None:
        while not samples or not done.wait(0.2):
            with suppress(psutil.Error):
                samples.append(sum(p.memory_full_info().pss for p in service.family()) / MB)

    (watcher := threading.Thread(target=watch)).start()
    time.sleep(0.1)
    seen, cpu, started = SimpleNamespace(), service.cpu_seconds(), time.perf_counter()
    try:
        yield seen
    finally:
        seen.seconds, seen.cpu = time.perf_counter() - started, service.cpu_seconds() - cpu
        done.set()
        watcher.join()
    seen.idle, seen.peak = samples[0], max(samples)


def train(service: Service, dataset: str) -> None:
    """Without a champion, so that every run does the same work."""
    service.delete(f"/v1/models/{dataset}")
    service.train(dataset, target="y", time_limit=3600)


def tested(service: Service, model: str, make: Maker) -> float:
    test = make(TEST_ROWS, UNSEEN)
    return log_loss(np.array(service.predict(model, parquet(test))["probabilities"]), test)


def memory(folder: Path, lengths: list[int]) -> Iterator[dict]:
    for rows in lengths or [2_000_000, 20_000_000]:
        with serving(folder) as service:
            name = stored(service, mixed, rows)
        with serving(folder, kind=CappedService) as service:
            with watching(service) as seen:
                train(service, name)
            yield {
                "Rows": f"{rows:,}",
                "Seconds": f"{seen.seconds:.1f}",
                "CPU µs a row": f"{seen.cpu / rows * 1e6:.1f}",
                "Idle MB": f"{seen.idle:.0f}",
                "Peak MB above idle": f"{seen.peak - seen.idle:.0f}",
                "Log loss": f"{tested(service, name, mixed):.4f}",
                **service.cap(),
            }


def accuracy(_: Path, lengths: list[int]) -> Iterator[dict]:
    """The same learner, with its bound on memory and without."""
    for make in numbers, mixed:
        for rows in lengths or [2_000_000]:
            table, test = (
                read_table(parquet(pl.concat(pieces(make, rows)))),
                make(TEST_ROWS, UNSEEN),
            )
            found = {"Table": make.__name__, "Rows": f"{rows:,}"}
            for way, cells in ("Streamed", reading.HELD_CELLS), ("In memory", 2**40):
                with patch.object(reading, "HELD_CELLS", cells):
                    outcome = pipeline.train(table, {"dataset": "d", "target": "y"}, None, float)
                predictor = outcome.candidate.version.predictor
                cells = read_table(parquet(test)).cells(predictor.schema.names)
                found[way] = f"{log_loss(predictor.outputs(cells).values, test):.4f}"
            yield found


def cores(folder: Path, lengths: list[int]) -> Iterator[dict]:
    from lightgbm import LGBMClassifier

    (rows,), every = lengths or [2_000_000], len(os.sched_getaffinity(0))
    for count in 1, every:
        with serving(folder, count) as service:
            name = stored(service, numbers, rows)
            started = time.perf_counter()
            train(service, name)
            yield {
                "Learner": "Spanfit",
                "Cores": count,
                "Seconds": f"{time.perf_counter() - started:.1f}",
                "Log loss": f"{tested(service, name, numbers):.4f}",
                "Weights": service.read(f"/v1/models/{name}/versions/champion")["sha256"][:12],
            }
    table, test = pl.concat(pieces(numbers, rows)), numbers(TEST_ROWS, UNSEEN)
    matrix, truth = table.drop("y").to_numpy(), table["y"].to_numpy()
    started = time.perf_counter()
    model = LGBMClassifier(n_jobs=every, verbose=-1).fit(matrix, truth)
    yield {
        "Learner": "LightGBM",
        "Cores": every,
        "Seconds": f"{time.perf_counter() - started:.1f}",
        "Log loss": f"{log_loss(model.predict_proba(test.drop('y').to_numpy()), test):.4f}",
        "Weights": "",
    }


def beside(folder: Path, lengths: list[int]) -> Iterator[dict]:
    """One-row predictions, one after another, on an idle service and during a training."""
    (rows,), row = lengths or [2_000_000], customers(1)
    with serving(folder) as service:
        name = stored(service, numbers, rows)
        for work, run in (
            ("Nothing", lambda: time.sleep(3)),
            ("A training", lambda: train(service, name)),
        ):
            (other := threading.Thread(target=run)).start()
            times = [time.perf_counter()]
            while other.is_alive():
                service.predict("warm", row)
                times.append(time.perf_counter())
            usual, slow = np.quantile(np.diff(times), (0.5, 0.99)) * 1000
            yield {
                "Beside": work,
                "Seconds": f"{times[-1] - times[0]:.1f}",
                "Median ms": f"{usual:.2f}",
                "99th percentile ms": f"{slow:.2f}",
            }


def totals(service: Service, folder: Path, name: str) -> np.ndarray:
    """CPU seconds; and KB of the model's blobs, of the dataset's rows, and of all pages in use."""
    with closing(sqlite3.connect(folder / "spanfit.db")) as db:
        pages, free, size = (
            db.execute(f"PRAGMA {pragma}").fetchone()[0]
            for pragma in ("page_count", "freelist_count", "page_size")
        )
    blobs, rows = (service.read(f"/v1/{kind}/{name}")["bytes"] for kind in ("models", "datasets"))
    return np.array([service.cpu_seconds(), blobs / KB, rows / KB, (pages - free) * size / KB])


def ticks(folder: Path, lengths: list[int], count: int) -> Iterator[dict]:
    """Each appends 10 rows and retrains. Both count, in all processes.

    There is a line for each stretch of the ticks, which would show a creep, and one for all.
    """
    for rows in lengths or [200_000, 4_000_000]:
        with serving(folder) as service:
            train(service, name := stored(service, mixed, rows))
            edges = sorted({count * at // STRETCHES for at in range(STRETCHES + 1)})
            after, refreshed = {0: totals(service, folder, name)}, []
            for start, stop in [*pairwise(edges), (0, count)]:
                for tick in range(len(refreshed), stop):
                    service.append(name, mixed(10, time.time_ns() + tick).write_csv())
                    number = service.retrain(name)["result"]["version"]
                    version = service.read(f"/v1/models/{name}/versions/{number}")
                    refreshed.append(version["mode"] == "refresh")
                    service.cpu_seconds()  # so that a trainer which comes and goes is counted
                after[stop] = totals(service, folder, name)
                cpu, blobs, appended, database = (after[stop] - after[start]) / (stop - start)
                yield {
                    "Rows": f"{rows:,}",
                    "Ticks": f"{start + 1:,} to {stop:,}",
                    "Refreshed": sum(refreshed[start:stop]),
                    "CPU s a tick": f"{cpu:.3f}",
                    "KB of weights and fingerprint": f"{blobs:.1f}",
                    "KB a version, with all records": f"{database - appended:.1f}",
                    "KB of database, with the rows": f"{database:.1f}",
                    "KB of the first version": f"{after[0][1]:,.0f}",
                }


def small(folder: Path, lengths: list[int]) -> Iterator[dict]:
    (rows,), waits = lengths or [1000], []
    with serving(folder) as service:
        service.upload("small", customers(rows))
        for _ in range(50):
            started = time.perf_counter()
            service.train("small", target="left")
            waited = time.perf_counter() - started
            own = service.read("/v1/models/small/versions/latest")["training"]["seconds"]
            waits.append((waited, own, waited - own))
    names = "`train?wait=` ms", "`training.seconds` ms", "Added ms"
    medians = (f"{median(column) * 1000:.1f}" for column in zip(*waits, strict=True))
    yield {"Rows": f"{rows:,}", **dict(zip(names, medians, strict=True))}


def main() -> None:
    runs = {run.__name__: run for run in (memory, accuracy, cores, beside, ticks, small)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", choices=runs)
    parser.add_argument("--folder", type=Path, help="Keeps the tables for the next run.")
    parser.add_argument("--rows", type=int, nargs="+", default=[])
    parser.add_argument("--ticks", type=int, default=1000)
    given = parser.parse_args()
    with TemporaryDirectory() as scratch:
        more = [given.ticks] if given.run == "ticks" else []
        print_table(given.run, runs[given.run](given.folder or Path(scratch), given.rows, *more))


if __name__ == "__main__":
    main()
