"""Predictions a second beside MLServer, on the same cores. Needs wrk.

python -m benchmarks.serving [SECTION ...] [--peer DIR] [--postgres URL]
"""

import argparse
import io
import json
import statistics
import tempfile
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import polars as pl
import psutil

from benchmarks.markdown import print_table
from benchmarks.serving.load import Call, Load, load
from benchmarks.serving.models import MIXED, MODELS, NUMBERS, PRECISE, WITH_TEXT, X, Y
from benchmarks.serving.peer import NETWORK, PIPELINE, mlserver
from benchmarks.serving.variants import STOCK_WORKERS, Variant
from spanfit.settings import usable_cpus
from tests.service import Service, eventually, ok, postgres_database

ROUNDS, SECONDS = 3, 2


@contextmanager
def spanfit(*models: str, database: str | None = None, **settings: str) -> Iterator[Service]:
    with (
        tempfile.TemporaryDirectory() as folder,
        Service(database or f"sqlite:///{folder}/spanfit.db", **settings) as service,
    ):
        for model in models:
            features, spec = MODELS[model]
            service.upload(model, features.with_columns(y=Y).write_csv())
            service.train(model, target="y", **spec)
        yield service


def ours(service: Service, model: str, body: object, route: str = "predict") -> Call:
    prefix = "v2" if route == "infer" else "v1"
    content = body.encode() if isinstance(body, str) else json.dumps(body).encode()
    return Call(f"{service.url}/{prefix}/models/{model}/{route}", content)


def tensor(rows: np.ndarray) -> dict:
    described = {"name": "x", "datatype": "FP64", "shape": rows.shape}
    return {"inputs": [described | {"data": rows.ravel().tolist()}]}


def tensors(frame: pl.DataFrame) -> dict:
    text = {"datatype": "BYTES", "parameters": {"content_type": "str"}}
    inputs = [
        {"name": column.name, "shape": [len(frame)], "data": column.to_list()}
        | (text if column.dtype == pl.String else {"datatype": "FP64"})
        for column in frame
    ]
    return {"inputs": inputs, "parameters": {"content_type": "pd"}}


def side_by_side(calls: list[Call], connections: int, seconds: int = SECONDS) -> list[Load]:
    """The calls take turns. Each gets the median of its rounds, and the sum of its errors."""
    for call in calls:
        call.send()
    rounds = [[load(call, connections, seconds) for call in calls] for _ in range(ROUNDS)]
    return [
        Load(
            statistics.median(each.per_second for each in loads),
            statistics.median(each.p99_ms for each in loads),
            sum(each.errors for each in loads),
            sum(each.requests for each in loads),
        )
        for loads in zip(*rounds, strict=True)
    ]


def compared(what: str, mine: Load, peer: Load, rows: int = 1) -> dict:
    return {
        "Load": what,
        "Spanfit": f"{mine.per_second * rows:,.0f}",
        "MLServer": f"{peer.per_second * rows:,.0f}",
        "Ratio": f"{mine.per_second / peer.per_second:.1f}",
        "Spanfit p99, ms": f"{mine.p99_ms:.2f}",
        "MLServer p99, ms": f"{peer.p99_ms:.2f}",
        "Errors": mine.errors + peer.errors,
    }


def single_rows(arguments: argparse.Namespace) -> Iterator[dict]:
    """One row: requests a second"""
    with (
        spanfit("default") as service,
        mlserver(arguments.peer, NUMBERS.with_columns(y=Y), NETWORK) as peer,
    ):
        mine = ours(service, "default", {"rows": X[:1].tolist()})
        plain, batching = (Call(url, json.dumps(tensor(X[:1])).encode()) for url in peer.values())
        yield compared("1 connection", *side_by_side([mine, plain], 1))
        many, *peers = side_by_side([mine, plain, batching], 16)
        yield compared("16 connections", many, peers[0])
        yield compared("16 connections, MLServer batching", many, peers[1])


def sentence(arguments: argparse.Namespace) -> Iterator[dict]:
    """One row of three numbers, five categories and a sentence: requests a second"""
    table, body = WITH_TEXT.with_columns(y=Y), tensors(WITH_TEXT.head(1))
    with spanfit("text") as service, mlserver(arguments.peer, table, PIPELINE) as peer:
        assert service.read("/v1/models/text/versions/champion")["types"]["remark"] == "text"
        mine = ours(service, "text", body, "infer")
        plain, batching = (Call(url, json.dumps(body).encode()) for url in peer.values())
        yield compared("1 connection", *side_by_side([mine, plain], 1))
        yield compared("16 connections, MLServer batching", *side_by_side([mine, batching], 16))


def batches(arguments: argparse.Namespace) -> Iterator[dict]:
    """1,000 rows of JSON: rows a second"""
    with (
        spanfit("hundred", "default") as service,
        mlserver(arguments.peer, NUMBERS.with_columns(y=Y), NETWORK) as peer,
    ):
        for what, x, connections in (
            ("1 connection", X[:1000], 1),
            ("8 connections", X[:1000], 8),
            ("1 connection, 17 digits", PRECISE[:1000], 1),
        ):
            calls = [ours(service, model, {"rows": x.tolist()}) for model in ("hundred", "default")]
            calls.append(Call(peer["plain"], json.dumps(tensor(x)).encode()))
            hundred, default, theirs = side_by_side(calls, connections, seconds=1)
            yield compared(f"100 hidden units, {what}", hundred, theirs, 1000)
            yield compared(f"Default model, {what}", default, theirs, 1000)


def busy(arguments: argparse.Namespace) -> Iterator[dict]:
    """One row on 16 connections, beside other work"""
    with spanfit("default") as service, ThreadPoolExecutor(50) as pool:
        call = ours(service, "default", {"rows": X[:1].tolist()})

        def measured(what: str) -> dict:
            result = load(call, 16, ROUNDS * SECONDS)
            figures = {"Requests/s": f"{result.per_second:,.0f}", "p99, ms": f"{result.p99_ms:.2f}"}
            return {"Meanwhile": what, **figures, "Errors": result.errors}

        def states() -> set[str]:
            return {service.read(job)["state"] for job in jobs}

        yield measured("Nothing")
        endless = {
            "hidden": [500, 500],
            "monitor": "off",
            "stop": "40-20-40",
            "max_epochs": 100_000,
        }
        spec = {"dataset": "default", "target": "f0", "algorithm": "backprop", "options": endless}
        submit = [f"/v1/models/busy{at}/train" for at in range(usable_cpus())]
        jobs = [f"/v1/jobs/{ok(service.post(url, json=spec))['id']}" for url in submit]
        eventually(lambda: states() == {"running"})
        yield measured("Every worker trains")
        waits = [pool.submit(service.read, jobs[0], wait=55) for _ in range(50)]
        yield measured("Every worker trains, and 50 clients wait on a job")
        assert states() == {"running"}
        assert not any(wait.done() for wait in waits)
        for job in jobs:
            ok(service.post(f"{job}/cancel"))
        assert {wait.result()["state"] for wait in waits} == {"cancelled"}


def interface_calls(service: Service, rows: int) -> dict[str, Call]:
    x, mixed = X[:rows], MIXED.head(rows)
    described = {"name": "x", "datatype": "FP64", "shape": x.shape}
    described["parameters"] = {"binary_data_size": x.nbytes}
    head = json.dumps({"inputs": [described], "parameters": {"binary_data_output": True}})
    infer, csv = ours(service, "default", tensor(x), "infer"), mixed.write_csv()
    split = {"dataframe_split": {"columns": NUMBERS.columns, "data": x.tolist()}}
    return {
        "JSON lists": ours(service, "default", {"rows": x.tolist()}),
        "JSON objects, 10 categories": ours(service, "mixed", {"rows": mixed.to_dicts()}),
        "CSV, 10 categories": ours(service, "mixed", csv),
        "CSV in and out": Call(
            ours(service, "mixed", csv).url, csv.encode(), {"Accept": "text/csv"}
        ),
        "V2, one tensor": infer,
        "V2, one binary tensor": Call(
            infer.url,
            head.encode() + x.tobytes(),
            {"Inference-Header-Content-Length": str(len(head))},
        ),
        "V2, 30 tensors, 10 of them text": ours(service, "mixed", tensors(mixed), "infer"),
        "MLflow dataframe_split": ours(service, "default", split, "invocations"),
    }


def interface_row(what: str, one: Call, thousand: Call) -> dict:
    one.send()
    loads = load(one, 1, 1), load(one, 16, 1), load(thousand, 1, 1)
    return {
        "Interface": what,
        "One row, requests/s": f"{loads[0].per_second:,.0f}",
        "On 16 connections": f"{loads[1].per_second:,.0f}",
        "1,000 rows, rows/s": f"{loads[2].per_second * 1000:,.0f}",
        "Errors": sum(each.errors for each in loads),
    }


def interfaces(arguments: argparse.Namespace) -> Iterator[dict]:
    """Each interface, on the default model"""

    def lists(service: Service, **headers: str) -> list[Call]:
        calls = (interface_calls(service, rows)["JSON lists"] for rows in (1, 1000))
        return [Call(call.url, call.body, call.headers | headers) for call in calls]

    with spanfit("default", "mixed") as service:
        one, thousand = interface_calls(service, 1), interface_calls(service, 1000)
        yield from (interface_row(what, one[what], thousand[what]) for what in one)
    key = "a-key-for-this-benchmark-only"
    with spanfit("default", api_key=key) as service:
        yield interface_row("JSON lists, API key", *lists(service, Authorization=f"Bearer {key}"))
    if arguments.postgres:
        with (
            postgres_database(arguments.postgres) as url,
            spanfit("default", database=url) as service,
        ):
            yield interface_row("JSON lists, Postgres", *lists(service))


@contextmanager
def memory_growth(processes: list[psutil.Process]) -> Iterator[list[int]]:
    """Fills a list with samples of how many more bytes the processes hold than before."""

    def held() -> int:
        return sum(process.memory_info().rss for process in processes)

    def sample() -> None:
        while not finished.wait(0.01):
            with suppress(psutil.Error):
                samples.append(held() - before)

    before, samples, finished = held(), [0], threading.Event()
    threading.Thread(target=sample).start()
    try:
        yield samples
    finally:
        finished.set()


def files(arguments: argparse.Namespace) -> Iterator[dict]:
    """A million rows of 20 numbers and 10 categories, with `?keep=id`"""
    noise = np.random.default_rng(0).normal(0, 0.1, 1_000_000)
    frame = pl.concat([MIXED] * 100).with_columns((pl.col(pl.Float64) + noise).round(4))
    frame, parquet = frame.with_row_index("id"), io.BytesIO()
    frame.write_parquet(parquet)
    for what, body, accept in (
        ("CSV to CSV", frame.write_csv().encode(), "text/csv"),
        ("Parquet to CSV", parquet.getvalue(), "text/csv"),
        ("Parquet to JSON", parquet.getvalue(), "application/json"),
    ):
        with spanfit("mixed") as service, memory_growth(service.web_processes()) as growth:
            call = Call(f"{service.url}/v1/models/mixed/predict?keep=id", body, {"Accept": accept})
            began = time.perf_counter()
            call.send()
            seconds = time.perf_counter() - began
        sizes = {"File, MB": len(body) >> 20, "Peak added memory, MB": max(growth) >> 20}
        yield {"File": what, "Seconds": f"{seconds:.2f}", **sizes}


VARIANTS = {
    "Spanfit": {},
    "Our worker, through Flask": {"without": "shortcut"},
    **{f"{name}, round Flask": {"worker": name} for name in STOCK_WORKERS},
    **{f"{name}, through Flask": {"worker": name, "without": "shortcut"} for name in STOCK_WORKERS},
    "Every request on a thread": {"without": "inline"},
    "No balancing of connections": {"without": "balancer"},
    "malloc's defaults": {"without": "malloc"},
    "The collector's defaults": {"without": "gc"},
}


def with_cpu(service: Service, call: Call, connections: int) -> tuple[float, float, int]:
    """Requests a second, the web processes' microseconds of CPU for each, and errors."""
    before = service.web_cpu_seconds()
    result = load(call, connections, 1)
    used = service.web_cpu_seconds() - before
    return result.per_second, 1e6 * used / result.requests, result.errors


def mechanisms(arguments: argparse.Namespace) -> Iterator[dict]:
    """Spanfit without each mechanism: requests a second (microseconds of CPU a request)"""
    loads = {"One row": (1, 1), "One row, 16 connections": (1, 16), "1,000 rows": (1000, 1)}
    with spanfit("default") as trained:
        trained.stop()
        for what, settings in VARIANTS.items():
            row, errors = {"Server": what}, 0
            with Variant(trained.database, workers=0, **settings) as service:
                for heading, (rows, connections) in loads.items():
                    call = ours(service, "default", {"rows": X[:rows].tolist()})
                    call.send()
                    rounds = np.array([with_cpu(service, call, connections) for _ in range(ROUNDS)])
                    per_second, cpu, _ = np.median(rounds, axis=0)
                    row[heading] = f"{per_second:,.0f} ({cpu:,.0f})"
                    errors += int(rounds[:, 2].sum())
            yield row | {"Errors": errors}


SECTIONS = {
    each.__name__: each
    for each in (single_rows, sentence, batches, busy, interfaces, files, mechanisms)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"of {', '.join(SECTIONS)}; all by default")
    default = Path.home() / ".cache/spanfit-mlserver"
    parser.add_argument("--peer", type=Path, default=default, help="where to install MLServer")
    parser.add_argument("--postgres", help="the URL of a server to make a scratch database on")
    arguments = parser.parse_args()
    if unknown := set(arguments.sections) - set(SECTIONS):
        parser.error(f"no such section: {', '.join(unknown)}")
    for name in arguments.sections or SECTIONS:
        print_table(SECTIONS[name].__doc__, SECTIONS[name](arguments))


if __name__ == "__main__":
    main()
