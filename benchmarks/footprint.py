"""What it takes to have Spanfit around: command times, start-up and installed size."""

import argparse
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import click
import polars as pl

from benchmarks.markdown import print_table
from spanfit import cli
from tests import service as harness
from tests.samples import customers
from tests.service import Process, Service, ok, postgres_database, spanfit

REPEATS = 3
ROWS = {"Small": 1000, "Large": 2_000_000}
ROOT = Path(__file__).parent.parent


def install(folder: Path) -> float:
    """Installs as a user does, so that the rest runs compiled. Returns the megabytes."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    python = str(folder / "bin" / "python")
    pip = [sys.executable, "-m", "pip", "--python", python, "install", "--quiet"]
    subprocess.run([*pip, "--constraint", ROOT / "constraints.txt", ROOT], check=True)
    harness.COMMAND[0] = python
    return sum(file.lstat().st_size for file in (folder / "lib").rglob("*")) / 1e6


def fill(database: str, rows: int) -> None:
    """A small model, and a dataset of so many rows that it has captured too."""
    table = pl.DataFrame(customers(1000)).sample(rows, with_replacement=True, seed=0)
    csv = table.with_row_index("id").write_csv()
    with Service(database) as service:
        service.upload("m", customers(1000))
        service.train("m", target="left")
        service.upload("rows", csv)
        ok(service.put("/v1/models/m/capture", json={"id": "id"}))
        service.predict("m", csv, top=1)
        service.stop()


def command_seconds(line: str, database: str) -> float:
    """`{}` in the line becomes the number of the repeat."""
    times = []
    for repeat in range(REPEATS):
        started = time.perf_counter()
        spanfit(*line.format(repeat).split(), database=database).check_returncode()
        times.append(time.perf_counter() - started)
    return median(times)


def serve_seconds(database: str) -> tuple[float, float]:
    """To the first prediction and to the first trained version."""
    service = Service(database)
    started = time.perf_counter()
    with service:
        service.predict("m", customers(1))
        predicted = time.perf_counter() - started
        service.retrain("m")
        return predicted, time.perf_counter() - started


def worker_seconds(database: str) -> float:
    """To the first trained version."""
    with Service(database, workers=0) as service:
        started = time.perf_counter()
        with Process("worker", database):
            service.retrain("m")
            return time.perf_counter() - started


def copy_seconds(database: str, postgres: str) -> float:
    with postgres_database(postgres) as target:
        started = time.perf_counter()
        spanfit("copy", target, database=database).check_returncode()
        return time.perf_counter() - started


def measure(folder: Path, rows: int, postgres: str | None) -> Iterator[tuple[str, float | None]]:
    fill(database := f"sqlite:///{folder}/{rows}.db", rows)
    starts = [serve_seconds(database) for _ in range(REPEATS)]
    predicted, trained = map(median, zip(*starts, strict=True))
    yield "`serve`, to its first prediction", predicted
    yield "`serve`, to its first trained version", trained
    trained = median(worker_seconds(database) for _ in range(REPEATS))
    yield "`worker`, to its first trained version", trained
    for line in (
        *("--help", "--version", "migrate", "openapi", f"backup {folder}/{rows}-{{}}.db"),
        *("keys create key{}", "keys list", "keys revoke key{}"),
    ):
        command = " ".join(word for word in line.split() if "{}" not in word)
        yield f"`{command}`", command_seconds(line, database)
    yield "`copy`", copy_seconds(database, postgres) if postgres else None


def commands(group: click.Group) -> Iterator[str]:
    for name, command in group.commands.items():
        is_group = isinstance(command, click.Group)
        yield from (f"{name} {inner}" for inner in commands(command)) if is_group else [name]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--postgres", help="The URL of a server to make a scratch database on.")
    postgres = parser.parse_args().postgres
    with TemporaryDirectory() as folder:
        print(f"Installed, with all dependencies: {install(Path(folder, 'venv')):.0f} MB")
        times = {size: dict(measure(Path(folder), n, postgres)) for size, n in ROWS.items()}
    timed = {what.split("`")[1] for what in times["Small"]}
    assert not (missed := set(commands(cli.main)) - timed), f"Not timed: {missed}"
    rows = (
        {"What": what}
        | {f"{size}, s": f"{t[what]:.2f}" if t[what] else "" for size, t in times.items()}
        for what in times["Small"]
    )
    print_table("Footprint", rows)


if __name__ == "__main__":
    main()
