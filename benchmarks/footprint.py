"""What it takes to have Spanfit around: command times, start-up and installed size."""

import argparse
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.markdown import print_table
from tests import service as harness
from tests.samples import customers
from tests.service import Service, postgres_database, spanfit

REPEATS = 5
ROOT = Path(__file__).parent.parent


def install(folder: Path) -> float:
    """Installs as a user does, so that the rest runs compiled. Returns the megabytes."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    python = str(folder / "bin" / "python")
    pip = [sys.executable, "-m", "pip", "--python", python, "install", "--quiet"]
    subprocess.run([*pip, "--constraint", ROOT / "constraints.txt", ROOT], check=True)
    harness.COMMAND[0] = python
    return sum(file.lstat().st_size for file in (folder / "lib").rglob("*")) / 1e6


def command_seconds(*arguments: str, database: str) -> float:
    """`{}` in an argument becomes the number of the repeat."""
    times = []
    for repeat in range(REPEATS):
        started = time.perf_counter()
        spanfit(*(word.format(repeat) for word in arguments), database=database).check_returncode()
        times.append(time.perf_counter() - started)
    return median(times)


def start(database: str) -> tuple[float, float]:
    """Seconds to the first prediction and to the first trained version."""
    service = Service(database)
    started = time.perf_counter()
    with service:
        service.predict("m", customers(1))
        predicted = time.perf_counter() - started
        service.retrain("m")
        return predicted, time.perf_counter() - started


def measure(folder: Path, postgres: str | None) -> Iterator[tuple[str, str]]:
    yield "Installed, with all dependencies", f"{install(folder / 'venv'):.0f} MB"
    database = f"sqlite:///{folder}/spanfit.db"
    with Service(database) as service:
        service.upload("m", customers(1000))
        service.train("m", target="left")
    predicted, trained = map(median, zip(*[start(database) for _ in range(REPEATS)], strict=True))
    yield "`serve`, to its first prediction", f"{predicted:.2f} s"
    yield "`serve`, to its first trained version", f"{trained:.2f} s"
    for command in (
        *("--help", "migrate", "openapi", "keys create key{}", "keys list", "keys revoke key{}"),
        f"backup {folder}/{{}}.db",
    ):
        seconds = command_seconds(*command.split(), database=database)
        yield f"`{' '.join(w for w in command.split() if '{}' not in w)}`", f"{seconds:.2f} s"
    if postgres:
        with ExitStack() as stack:
            target = stack.enter_context(postgres_database(postgres))
            started = time.perf_counter()
            spanfit("copy", target, database=database).check_returncode()
            yield "`copy`", f"{time.perf_counter() - started:.2f} s"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--postgres", help="The URL of a server to make a scratch database on.")
    postgres = parser.parse_args().postgres
    with TemporaryDirectory() as folder:
        figures = measure(Path(folder), postgres)
        print_table("Footprint", ({"What": what, "Measured": figure} for what, figure in figures))


if __name__ == "__main__":
    main()
