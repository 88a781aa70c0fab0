"""The memory of all a node's processes: idle, and under large uploads and heavy requests.

Every figure is from a fresh `spanfit serve` on SQLite, under a cap of 2 GB. The client is curl.
"""

import argparse
import json
import os
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from benchmarks.ingest import MB, decimals, mixed
from benchmarks.large.tables import parquet
from benchmarks.markdown import print_table
from benchmarks.memory import bodies
from benchmarks.memory.bodies import CLASSES, WIDE, labelled, write_text
from benchmarks.memory.node import memory, node, pss, send, watched
from spanfit.jobs.pool import BRIEF_PAUSE_SECONDS, LONGEST_PAUSE_SECONDS
from tests.samples import customers
from tests.service import eventually

PIECE_CELLS = 10_000_000
# A writer, and the sizes in MB
UPLOADS = {
    "CSV, 20 decimals": (partial(write_text, make=decimals), [1000]),
    "CSV, single digits": (partial(write_text, make=bodies.digits), [100, 1000]),
    "CSV, single letters": (partial(write_text, make=bodies.letters), [1000]),
    "CSV, long text": (partial(write_text, make=bodies.long_text), [79, 1000]),
    "CSV, 10,000 columns": (partial(write_text, make=bodies.wide), [60, 1000]),
    "CSV, 10,000 columns of letters": (partial(write_text, make=bodies.wide_letters), [1000]),
    "JSON Lines": (partial(write_text, make=mixed, write=pl.DataFrame.write_ndjson), [1000]),
    "Parquet": (bodies.write_parquet, [1000]),
    "JSON lists": (bodies.write_lists, [21, 210]),
    "JSON with 2,000 keys": (bodies.write_keys, [0.107, 1.07]),
    "xlsx": (bodies.write_workbook, [7.8, 78]),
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
        {"An upload": [put], "The same table again": [put]},
        {"An upload with an id": [("PUT", f"{put[1]}?id=id")], "The same ids appended": [post]},
    ]
    for steps in (steps for steps in series if only in " ".join(steps)):
        with node() as service:
            idle = pss(service)
            for name, requests in steps.items():
                yield {"Write": name} | watched(service, file, *requests, idle=idle)


def requests(file, scale, only):
    one_row = customers(1)
    cases = {
        "`evaluate`, 1,000 classes": ("k/evaluate", lambda n: labelled(n // 9).write_csv(), 1),
        "A batch, 1,000 classes": ("k/predict", lambda n: labelled(n // 4)[:, :1].write_csv(), 0.1),
        "A JSON batch": ("m/predict", lambda n: json.dumps(customers(1000) * (n // 62_000)), 35),
    }
    made = [
        (name, path, partial(make, int(size * times * MB * scale)))
        for name, (path, make, size) in cases.items()
        for times in (1, 10)
    ]
    made += [
        (f"A batch of {rows:,} rows", "k/predict", lambda rows=rows: "x\n" + "1\n" * rows)
        for rows in (5_000_001, 50_000_001)
    ]
    for name, path, make in (body for body in made if only in body[0]):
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


def windows(file, scale, only):
    """A `window` by `order_by`. Only that column is read in full, so length and width go apart."""
    spec = {"dataset": "d", "target": "y", "order_by": "at", "window": 1000}
    file.write_text(json.dumps(spec))
    for length, width in (100_000, 200), (1_000_000, 200), (4_000_000, 3), (40_000_000, 3):
        rows, random = int(length * scale), np.random.default_rng(0)
        with node() as service:
            for start in range(0, rows, step := PIECE_CELLS // width):
                count = min(step, rows - start)
                frame = bodies.digits(random, count, width - 2).with_columns(
                    at=random.random(count), y=pl.first() + random.random(count)
                )
                (service.append if start else service.upload)("d", parquet(frame))
            time.sleep(4)  # for the uploads' memory to be given back
            row = watched(service, file, ("POST", "/v1/models/d/train?wait=55"))
            assert service.read("/v1/models/d/versions/latest")["spec"]["window"] == 1000
            del row["Body"], row["CPU"]
            yield {"Rows": f"{rows:,}", "Columns": width} | row


def wide_appends(file, scale, only):
    for cells, width in product((4_000_000, 40_000_000), (100, WIDE)):
        frame = bodies.wide(np.random.default_rng(0), int(cells * scale) // width, width)
        frame.write_csv(file)
        with node() as service:
            upload = watched(service, file, ("PUT", "/v1/datasets/d"))
            stored, uploaded = service.read("/v1/datasets/d")["bytes"], service.web_cpu_seconds()
            service.append("d", frame[:1].write_csv())
            yield {
                "Cells": f"{frame.height * width:,}",
                "Columns": f"{width:,}",
                "Upload's CPU": upload["CPU"],
                "Over idle": upload["Over idle"],
                "Stored": f"{stored / MB:.0f} MB",
                "One more row": f"{service.web_cpu_seconds() - uploaded:.2f} CPU s",
                **service.cap(),
            }


def idle(file, scale, only):
    def after(service, seconds):
        time.sleep(seconds)
        return f"{pss(service):.0f} MB ({memory(service):.0f})"

    cpus, pause = sorted(os.sched_getaffinity(0)), BRIEF_PAUSE_SECONDS + 2
    write_text(file, 80 * MB * scale, mixed)
    for count in sorted({1, len(cpus)}):
        os.sched_setaffinity(0, cpus[:count])
        with node() as service:
            row = {"Cores": count, "After a training": after(service, pause)}
            began = time.perf_counter()
            service.train("m", target="left")
            row["The next training"] = f"{time.perf_counter() - began:.2f} s"
            row["Between regular trainings"] = after(service, 4)
        with node() as service:
            service.upload("c", rows := customers(int(200_000 * scale)))
            service.train("c", target="left")
            for name in "ab":
                send(service, "PUT", f"/v1/datasets/{name}?id=id", file)
                service.predict("c", rows)
            eventually(lambda: not service.trainers(), LONGEST_PAUSE_SECONDS + pause)
            yield row | {"After heavy work": after(service, 4)}


def main():
    every = idle, uploads, writes, requests, windows, wide_appends
    parts = {part.__name__: part for part in every}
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
