"""The memory of all a node's processes: idle, and under large uploads and heavy requests.

Every figure is from a fresh `spanfit serve --memory 2GB` on SQLite. The client is curl.
"""

import argparse
import json
import os
import subprocess
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
import psutil

from benchmarks.ingest import MB, decimals, mixed
from benchmarks.markdown import print_table
from spanfit.jobs.pool import LAST_IDLE_SECONDS
from tests.samples import customers
from tests.service import Service

WIDE = 10_000
CLASSES = 1_000


def memory(service):
    """PSS in MB, but a library's pages count in full even if another program shares them."""
    total, files = 0, Counter()
    for process in service.family():
        with suppress(psutil.Error):
            for area in process.memory_maps():
                total += area.pss
                if area.path.startswith("/") and not area.anonymous:
                    files[area.path] = max(files[area.path], area.rss)
                    total -= area.pss
    return (total + files.total()) / MB


def pss(service):
    total = 0
    for process in service.family():
        with suppress(psutil.Error):
            total += process.memory_full_info().pss
    return total / MB


def cpu_seconds(service):
    return sum(sum(process.cpu_times()[:2]) for process in service.web_processes())


@contextmanager
def node():
    with (
        TemporaryDirectory() as folder,
        Service(f"sqlite:///{folder}/spanfit.db", memory="2GB") as service,
    ):
        service.upload("m", customers(1000))
        service.train("m", target="left")
        service.predict("m", customers(1))
        yield service


def send(service, method, path, file):
    """The status and seconds of one request, and the MB of its answer."""
    command = ["curl", "-s", "--noproxy", "*", "-o", os.devnull, "-X", method, "-T", file]
    report = "%{http_code} %{time_total} %{size_download}"
    done = subprocess.run([*command, "-w", report, service.url + path], capture_output=True)
    status, seconds, size = done.stdout.split()
    return int(status), float(seconds), int(size) / MB


def watched(service, file, *requests, idle=None):
    """A row for these requests, which are sent at once. The memory is sampled every 0.1 s."""
    samples, done, before = [pss(service)], threading.Event(), cpu_seconds(service)

    def watch():
        while not done.wait(0.1):
            samples.append(pss(service))

    with ThreadPoolExecutor(len(requests) + 1) as pool:
        pool.submit(watch)
        try:
            answers = list(pool.map(lambda request: send(service, *request, file), requests))
        finally:
            done.set()
    assert "died" not in service.log
    return {
        "Body": f"{file.stat().st_size / MB:,.1f} MB",
        "Status": ", ".join(str(status) for status, _, _ in answers),
        "Time": f"{max(seconds for _, seconds, _ in answers):.2f} s",
        "CPU": f"{cpu_seconds(service) - before:.1f} s",
        "Over idle": f"{max(samples) - (idle or samples[0]):,.0f} MB",
        "Peak": f"{max(samples):,.0f} MB",
    }


def digits(random, rows, width=20):
    return pl.DataFrame(random.integers(0, 10, (rows, width)))


def letters(random, rows, width=20):
    return pl.DataFrame({f"c{i}": random.choice(list("abcdeg"), rows) for i in range(width)})


def long_text(random, rows):
    words = np.array(["".join(random.choice(list("abcdefghé"), 7)) for _ in range(5_000)])
    return pl.DataFrame({"text": [" ".join(random.choice(words, 600)) for _ in range(rows)]})


def write_text(file, size, make, write=pl.DataFrame.write_csv):
    """Repeats 8 MB of rows, each time with new row numbers where there is a column for them."""
    random = np.random.default_rng(0)
    row_bytes = len(write(make(random, 200)).encode()) / 200
    frame = make(random, round(min(size, 8 * MB) / row_bytes))
    with file.open("wb") as out:
        for block in range(max(round(size / (8 * MB)), 1)):
            numbers = pl.int_range(frame.height, eager=True) + block * frame.height + 10**8
            ids = {"id": "id-" + numbers.cast(pl.String)} if "id" in frame.columns else {}
            text = write(frame.with_columns(**ids))
            is_repeat = block and write is pl.DataFrame.write_csv
            out.write((text.partition("\n")[2] if is_repeat else text).encode())


def write_parquet(file, size):
    random = np.random.default_rng(0)
    pl.DataFrame(random.normal(size=(size // 165, 20))).write_parquet(file)


def write_lists(file, size):
    rows = json.dumps(np.random.default_rng(0).normal(size=(10_000, 20)).round(3).tolist())[1:-1]
    file.write_text(f"[{','.join([rows] * round(size / len(rows)))}]")


def write_keys(file, size):
    file.write_text(json.dumps([{f"k{row % 2_000}": 1} for row in range(size // 13)]))


def write_workbook(file, size):
    import xlsxwriter

    with xlsxwriter.Workbook(file, {"constant_memory": True}) as book:
        sheet, random = book.add_worksheet(), np.random.default_rng(0)
        for row, values in enumerate(random.normal(size=(size // 150, 20)).round(4).tolist()):
            sheet.write_row(row, 0, values)


CSV = {
    "20 decimals": decimals,
    "numbers, text, ids and times": mixed,
    "single digits": digits,
    "single letters": letters,
    "long text": long_text,
    "10,000 columns": lambda random, rows: pl.DataFrame(random.normal(size=(rows, WIDE)).round(2)),
}
# A writer, and the sizes in MB
UPLOADS = {f"CSV, {name}": (partial(write_text, make=make), [1000]) for name, make in CSV.items()}
UPLOADS |= {
    "JSON Lines": (partial(write_text, make=mixed, write=pl.DataFrame.write_ndjson), [1000]),
    "Parquet": (write_parquet, [1000]),
    "JSON lists": (write_lists, [21, 210]),
    "JSON with 2,000 keys": (write_keys, [0.107, 1.07]),
    "xlsx": (write_workbook, [7.8, 78]),
}


def uploads(file, scale, only):
    for name, (write, sizes) in UPLOADS.items():
        for size in sizes if only in name else ():
            write(file, int(size * MB * scale))
            with node() as service:
                yield {"Upload": name} | watched(service, file, ("PUT", "/v1/datasets/d"))


def writes(file, scale, only):
    write_text(file, 1000 * MB * scale, mixed)
    put, post = ("PUT", "/v1/datasets/d"), ("POST", "/v1/datasets/d/rows")
    series = [
        {"Four uploads at once": [("PUT", f"/v1/datasets/d{i}") for i in range(4)]},
        {"An upload": [put], "The same table again": [put], "An append": [post]},
        {"An upload with an id": [("PUT", f"{put[1]}?id=id")], "The same ids appended": [post]},
    ]
    for steps in (steps for steps in series if only in " ".join(steps)):
        with node() as service:
            idle = pss(service)
            for name, requests in steps.items():
                yield {"Write": name} | watched(service, file, *requests, idle=idle)


def labelled(rows):
    labels = np.arange(rows) % CLASSES
    return pl.DataFrame({"x": labels, "y": [f"c{label}" for label in labels]})


def requests(file, scale, only):
    one_row = customers(1)
    cases = {
        "`evaluate`, 1,000 classes": ("k/evaluate", lambda n: labelled(n // 9).write_csv(), 1),
        "A batch, 1,000 classes": ("k/predict", lambda n: labelled(n // 4)[:, :1].write_csv(), 0.1),
        "A JSON batch": ("m/predict", lambda n: json.dumps(customers(1000) * (n // 62_000)), 35),
    }
    bodies = [
        (name, path, partial(make, int(size * times * MB * scale)))
        for name, (path, make, size) in cases.items()
        for times in (1, 10)
    ]
    bodies += [
        (f"A batch of {rows:,} rows", "k/predict", lambda rows=rows: "x\n" + "1\n" * rows)
        for rows in (5_000_001, 50_000_001)
    ]
    for name, path, make in (body for body in bodies if only in body[0]):
        file.write_text(make())
        with node() as service, ThreadPoolExecutor(1) as pool:
            service.upload("k", labelled(5 * CLASSES).write_csv())
            service.train("k", target="y")
            time.sleep(2)
            heavy = pool.submit(watched, service, file, ("POST", f"/v1/models/{path}"))
            yield {"Request": name} | slowest_beside(service, one_row, heavy)


def slowest_beside(service, row, heavy):
    """One-row predictions go on meanwhile, on new connections so that every process gets some."""
    slowest = 0.0
    while not heavy.done():
        began = time.perf_counter()
        response = service.post("/v1/models/m/predict", json=row, headers={"Connection": "close"})
        response.raise_for_status()
        slowest = max(slowest, time.perf_counter() - began)
        time.sleep(0.01)
    return heavy.result() | {"Slowest other prediction": f"{slowest * 1e3:.0f} ms"}


def wide_appends(file, scale, only):
    for width in (100, WIDE):
        frame = pl.DataFrame(
            np.random.default_rng(0).normal(size=(4 * MB // width, width)).round(2)
        )
        with node() as service:
            start = cpu_seconds(service)
            dataset = service.upload("d", frame.write_csv())
            uploaded = cpu_seconds(service)
            service.append("d", frame[:1].write_csv())
            yield {
                "4 million cells in columns": f"{width:,}",
                "Upload": f"{uploaded - start:.1f} CPU s",
                "Stored": f"{dataset['bytes'] / MB:.0f} MB",
                "One more row": f"{cpu_seconds(service) - uploaded:.2f} CPU s",
            }


def idle(file, scale, only):
    cpus = sorted(os.sched_getaffinity(0))
    for count in sorted({1, len(cpus)}):
        os.sched_setaffinity(0, cpus[:count])
        with node() as service:
            row = {"Cores": count}
            for name, pause in (("After a training", 4), ("Idle", LAST_IDLE_SECONDS)):
                time.sleep(pause)
                row[name] = f"{pss(service):.0f} MB ({memory(service):.0f})"
            began = time.perf_counter()
            service.train("m", target="left")
            yield row | {"The next training": f"{time.perf_counter() - began:.2f} s"}


def main():
    parts = {part.__name__: part for part in (idle, uploads, writes, requests, wide_appends)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}")
    parser.add_argument("--only", default="", help="only the cases that have this in their name")
    parser.add_argument("--scale", type=float, default=1, help="a factor for the sizes")
    arguments = parser.parse_args()
    with TemporaryDirectory() as folder:
        for name in arguments.parts or parts:
            rows = parts[name](Path(folder, "body"), arguments.scale, arguments.only)
            print_table(name.replace("_", " ").capitalize(), rows)


if __name__ == "__main__":
    main()
