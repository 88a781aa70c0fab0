"""Times uploads, one-row appends and refusals of bombs, through the HTTP API on SQLite."""

import argparse
import gzip
import io
import threading
import time
import zipfile
from contextlib import contextmanager, suppress
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
import psutil

from benchmarks.markdown import print_table
from tests.service import Service

MB = 10**6
APPENDS = 10_000
PARQUET_ROWS = 1_000_000
REPEATS = 3


def decimals(random, rows):
    return pl.DataFrame(random.normal(size=(rows, 20)).round(4))


def small_integers(random, rows):
    """A hard case for memory: two or three bytes of text become eight."""
    return pl.DataFrame(random.integers(0, 16, (rows, 20)))


def mixed(random, rows):
    times = pl.Series(random.integers(10**15, 17 * 10**14, rows)).cast(pl.Datetime)
    words = ["alpha", "beta", "gamma, delta", "NA"]
    return pl.DataFrame(
        {f"x{i}": random.normal(size=rows).round(4) for i in range(6)}
        | {f"count{i}": random.integers(0, 1_000, rows) for i in range(3)}
        | {f"kind{i}": random.choice(words, rows) for i in range(3)}
        | {"paid": random.choice(["Yes", "No"], rows)}
        | {"id": "id-" + pl.Series(random.integers(10**8, 10**9, rows)).cast(pl.String)}
        | {"at": times.dt.strftime("%Y-%m-%d %H:%M:%S")}
    )


FILES = {
    "20 decimals": (decimals, {}),
    "20 small integers": (small_integers, {}),
    "numbers, text, ids and times": (mixed, {}),
    "20 decimals, as `1,5;2,5`": (decimals, {"separator": ";", "decimal_comma": True}),
}


def csv_of_size(size, make, dialect):
    random = np.random.default_rng(0)
    row_bytes = len(make(random, 1_000).write_csv(**dialect)) / 1_000
    return make(random, round(size / row_bytes)).write_csv(**dialect).encode()


@contextmanager
def fresh_service():
    with TemporaryDirectory() as folder, Service(f"sqlite:///{folder}/spanfit.db") as service:
        service.upload("warm", "x,y\n1,0\n2,1\n3,0\n4,1\n")
        service.train("warm", target="y")  # so that start-up is over
        yield service


def measure(service, action):
    """The action's result and seconds, and how far the service's resident memory rose, in MB."""
    sizes, done = dict.fromkeys(service.family(), 0), threading.Event()

    def resident():
        for process in sizes:
            with suppress(psutil.NoSuchProcess):  # a trainer that leaves must not hide the rise
                sizes[process] = process.memory_info().rss or sizes[process]
        return sum(sizes.values())

    def watch():
        while not done.wait(0.01):
            samples.append(resident())

    samples = [resident()]
    watcher = threading.Thread(target=watch)
    watcher.start()
    result, seconds = timed(action)
    done.set()
    watcher.join()
    return result, seconds, (max(samples) - samples[0]) / MB


def timed(action, *arguments):
    start = time.perf_counter()
    return action(*arguments), time.perf_counter() - start


def upload_costs(body):
    """The median time, and the memory of the first upload: later ones reuse what it freed."""
    with fresh_service() as service:
        runs = [measure(service, lambda i=i: service.upload(f"d{i}", body)) for i in range(REPEATS)]
    _, seconds, memory = zip(*runs, strict=True)
    return f"{median(seconds):.2f} s", f"{memory[0]:.0f} MB"


def uploads(files):
    for name in files:
        row = {"Columns": name}
        for size in (10, 30, 100):
            row[f"{size} MB"], memory = upload_costs(csv_of_size(size * MB, *FILES[name]))
        yield row | {"Memory for 100 MB": memory}


def parquet_uploads():
    for name, (make, dialect) in FILES.items():
        if dialect:
            continue
        make(np.random.default_rng(0), PARQUET_ROWS).write_parquet(file := io.BytesIO())
        seconds, memory = upload_costs(body := file.getvalue())
        yield {
            "Columns": name,
            "Body": f"{len(body) / MB:.0f} MB",
            "Time": seconds,
            "Memory": memory,
        }


def appends():
    frame = decimals(np.random.default_rng(0), APPENDS + 1)
    frame = frame.with_columns(y=pl.col("column_0") * pl.col("column_1") > 0)
    header, *lines = frame.write_csv().splitlines(keepends=True)
    with fresh_service() as service:
        service.upload("whole", header + "".join(lines))
        for dataset, rows in (("young", 10), ("old", APPENDS - 99)):
            service.upload(dataset, header + lines[0])
            for line in lines[1:rows]:
                service.append(dataset, header + line)
        # In turns, so that whatever else the machine does falls on both alike.
        times = [
            [timed(service.append, dataset, header + line)[1] for dataset in ("young", "old")]
            for line in lines[-100:]
        ]
        yield compared("Appends 10 to 109; 9,901 to 10,000", times)
        times = [
            [timed(train, service, dataset, f"{dataset}{i}")[1] for dataset in ("whole", "old")]
            for i in range(9)
        ]
        yield compared("Training after one upload; after 10,000 appends", times)


def train(service, dataset, model):
    service.train(model, dataset=dataset, target="y")


def compared(label, pairs):
    first, second = map(median, zip(*pairs, strict=True))
    return {
        "Compared": label,
        "First": f"{first * 1e3:.1f} ms",
        "Second": f"{second * 1e3:.1f} ms",
        "Ratio": f"{second / first:.2f}",
    }


def xlsx_bomb():
    buffer = io.BytesIO()
    with (
        zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("xl/worksheets/sheet1.xml", "w", force_zip64=True) as sheet,
    ):
        for _ in range(2_000):
            sheet.write(b" " * MB)
    return buffer.getvalue()


def refusals():
    bombs = {
        "gzip that unpacks to 10 GB": gzip.compress(b"0,0\n" * (10 * MB // 4)) * 1_000,
        "xlsx that unpacks to 2 GB": xlsx_bomb(),
        "JSON nested a million deep": b"[" * MB + b"]" * MB,
    }
    with fresh_service() as service:
        for name, body in bombs.items():
            response, seconds, memory = measure(
                service, lambda body=body: service.put("/v1/datasets/bomb", content=body)
            )
            yield {
                "Body": name,
                "Status": response.status_code,
                "Time": f"{seconds:.2f} s",
                "Memory": f"{memory:.0f} MB",
            }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["uploads", "parquet", "appends", "refusals"])
    parser.add_argument("--file", choices=FILES, help="upload only this kind of file")
    arguments = parser.parse_args()
    parts = {
        "uploads": uploads([arguments.file] if arguments.file else FILES),
        "parquet": parquet_uploads(),
        "appends": appends(),
        "refusals": refusals(),
    }
    for name, rows in parts.items():
        if arguments.only in (None, name):
            print_table(name.capitalize(), rows)


if __name__ == "__main__":
    main()
