"""Times every route and page on a small, a long and a wide table, through a running service."""

import argparse
import sqlite3
import time
from collections import defaultdict
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import NamedTuple

import httpx
import numpy as np
import orjson
import polars as pl

from benchmarks.markdown import print_table
from spanfit.api.app import create_app
from spanfit.dashboard import site
from spanfit.registry.db.database import Database
from spanfit.settings import Settings
from tests.samples import ENDLESS
from tests.service import Service

MODEL, DATASET = "/v1/models/{name}", "/v1/datasets/{name}"
VERSION = f"{MODEL}/versions/{{ref}}"
MODEL_PAGE, DATASET_PAGE = "/ui/models/{name}", "/ui/datasets/{name}"
VERSION_PAGE = f"{MODEL_PAGE}/versions/{{ref}}"
WAIT = "wait=55&require=succeeded"


@dataclass(frozen=True)
class Size:
    name: str
    rows: int
    numbers: int
    batch: int  # rows in a request

    def orders(self, first: int, rows: int) -> pl.DataFrame:
        """Skewed numbers with gaps, two categories and a date. No setting was tuned to it."""
        rng = np.random.default_rng(first)
        values = rng.lognormal(size=(rows, self.numbers)).round(3)
        region = rng.integers(40, size=rows)
        delay = np.log(values[:, 0] * values[:, 1]) + region % 3 + rng.logistic(size=rows)
        values[rng.random(values.shape) < 0.02] = np.nan
        names = [f"x{at}" for at in range(self.numbers)]
        return pl.DataFrame(values, schema=names, nan_to_null=True).with_columns(
            order=np.char.add("order ", np.arange(first, first + rows).astype(str)),
            region=np.char.add("region ", region.astype(str)),
            channel=rng.choice(["web", "shop", "phone"], rows),
            day=(np.datetime64("2026-01-01") + rng.integers(365, size=rows)).astype(str),
            late=np.where(delay > 2, "late", "on time"),
        )

    @cached_property
    def table(self) -> pl.DataFrame:
        return self.orders(0, self.rows)

    def new_rows(self, turn: int) -> pl.DataFrame:
        """Each turn has ids of its own."""
        return self.orders(self.rows + turn * self.batch, self.batch)

    def known_rows(self, turn: int) -> pl.DataFrame:
        """Scattered over the table, and none of another turn's."""
        return self.table.gather_every(self.rows // self.batch, offset=turn).head(self.batch)


SIZES = [Size("small", 300, 4, 1), Size("long", 300_000, 30, 10_000), Size("wide", 3000, 500, 300)]


class Call(NamedTuple):
    method: str
    route: str
    query: str
    note: str

    def __str__(self) -> str:
        line = f"{self.method} {self.route}?{self.query}".removesuffix("?")
        return f"`{line}` {self.note}".strip()


class Stopwatch:
    """Makes calls such as "GET /v1/jobs/{job}?wait=55", filled in from `parts`, and times them."""

    def __init__(self, service: Service, name: str) -> None:
        self.service = service
        self.parts = {"name": name, "ref": 2, "alias": "staging"}
        self.milliseconds = defaultdict[Call, list[float]](list)

    def __call__(self, line: str, body: object = None, note: str = "", **options) -> httpx.Response:
        method, url = line.split()
        route, _, query = url.partition("?")
        if isinstance(body, pl.DataFrame):
            body = body.write_csv().encode()
        elif body is not None:
            body = orjson.dumps(body)
        url = url.format(**self.parts)
        started = time.perf_counter()
        response = self.service.client.request(method, url, content=body, **options)
        elapsed = time.perf_counter() - started
        expected = 404 if route.endswith("no-such-page") else min(response.status_code, 399)
        assert response.status_code == expected, (line, response.text)
        self.milliseconds[Call(method, route, query, note)].append(1000 * elapsed)
        return response

    def await_newest_job(self) -> None:
        """So that it does not slow the calls that follow."""
        [job] = self.service.read("/v1/jobs", limit=1)["items"]
        self.service.read(f"/v1/jobs/{job['id']}", wait=55, require="succeeded")


def upload_and_train(timed: Stopwatch, size: Size) -> None:
    timed(f"PUT {DATASET}", size.table)
    timed(f"PATCH {DATASET}", {"id": ["order"]}, "to declare an id")
    timed(f"POST {MODEL}/train?{WAIT}", {"dataset": size.name, "target": "late"})
    timed(f"POST {DATASET}/rows", size.new_rows(0), "of new rows")
    timed(f"GET {MODEL}/drift")
    job = timed(f"POST {MODEL}/retrain?{WAIT}", {"promote": "always"})
    timed.parts["job"] = job.json()["id"]


def change_rows(timed: Stopwatch, size: Size) -> None:
    timed(f"POST {DATASET}/rows", size.known_rows(0).with_columns(x0=1.0), "of known rows")
    timed(f"PATCH {DATASET}/rows", size.known_rows(1).select("order", x0=1.0))
    timed(f"POST {DATASET}/rows/delete", size.known_rows(2).select("order"))
    for query in ("limit=100", "format=json", "format=csv", "format=parquet"):
        timed(f"GET {DATASET}/rows?{query}")
    timed(f"PUT {DATASET}", size.table, "again")


def predict(timed: Stopwatch, size: Size) -> None:
    labelled = size.new_rows(1)
    rows = labelled.drop("late", "order")
    tensors = [
        {
            "name": column.name,
            "shape": [size.batch],
            "datatype": "BYTES" if column.dtype == pl.String else "FP64",
            "data": column.to_list(),
        }
        for column in rows
    ]
    timed(f"POST {MODEL}/predict", {"rows": rows.to_dicts()}, "of JSON")
    timed(f"POST {MODEL}/predict", rows, "of CSV")
    timed(f"POST {MODEL}/predict", rows, "of CSV, as CSV", headers={"Accept": "text/csv"})
    for query in ("explain=3", "top=10"):
        timed(f"POST {MODEL}/predict?{query}", rows)
    timed(f"POST {MODEL}/invocations", {"dataframe_records": rows.to_dicts()})
    for model in ("/v2/models/{name}", "/v2/models/{name}/versions/{ref}"):
        timed(f"POST {model}/infer", {"inputs": tensors})
        timed(f"GET {model}")
        timed(f"GET {model}/ready")
    timed(f"POST {MODEL}/evaluate", labelled)
    timed(f"POST {MODEL}/compare?versions=1,2", labelled, "of a table")
    timed(f"POST {MODEL_PAGE}/compare?versions=1,2", labelled)
    timed(f"POST {VERSION_PAGE}/score", rows)
    timed(f"POST {VERSION_PAGE}/trial", data={"body": rows.head(1).write_json()})

    spec = {"dataset": size.name, "target": "x0", "promote": "always"}
    timed(f"POST {MODEL}-number/train?{WAIT}", spec, "for a number")
    timed(f"POST {MODEL}-number/predict?quantiles=0.1,0.9", labelled)
    timed.service.delete(f"/v1/models/{size.name}-number").raise_for_status()


def follow_traffic(timed: Stopwatch, size: Size) -> None:
    first, second = size.new_rows(2), size.new_rows(3)
    canary = {"version": 2, "canary": {"version": 1, "share": 0.1}}
    timed(f"PUT {MODEL}/capture", {"id": "order"})
    timed(f"POST {MODEL}/predict", first.drop("late"), "captured")
    timed(f"PUT {MODEL}/aliases/champion", canary, "with a canary")
    timed(f"POST {MODEL}/predict", second.drop("late"), "captured, with a canary")
    timed(f"POST {MODEL}/outcomes", first["order", "late"])
    timed(f"POST {MODEL_PAGE}/outcomes", second["order", "late"])
    timed(f"POST {MODEL}/compare?versions=1,2", note="of captured rows")
    for part in ("capture", "capture/rows", "performance", "drift?on=captured"):
        timed(f"GET {MODEL}/{part}")


def read_everything(timed: Stopwatch, size: Size) -> None:
    timed(f"PUT {MODEL}/schedule", {"cron": "0 3 * * *"})
    hook = {"url": f"{timed.service.url}/never-called", "model": "no-such-model"}
    timed.parts["webhook"] = timed("POST /v1/webhooks", hook).json()["id"]
    for route in READS + PAGES:
        timed(f"GET {route}")
    timed("DELETE /v1/webhooks/{webhook}")
    timed(f"DELETE {MODEL}/schedule")
    timed(f"DELETE {MODEL}/capture?forget=true")


READS = [
    *("/v1/datasets", DATASET, "/v1/jobs", "/v1/jobs/{job}", "/v1/models", MODEL, VERSION),
    *(f"{MODEL}/{part}" for part in ("versions", "history", "schedule")),
    *(f"{MODEL}/{part}" for part in ("ping", "health", "version")),
    *(f"{VERSION}/weights?format={format}" for format in ("safetensors", "json", "onnx")),
    *(f"{VERSION}/importance", "/v1/webhooks", "/v1/webhooks/{webhook}/deliveries"),
    *("/v2", "/v2/health/live", "/v2/health/ready", "/healthz", "/readyz", "/metrics"),
    *("/openapi.json", "/docs", "/docs/docs.js"),
]
PAGES = [
    *("/", "/ui/jobs", "/ui/datasets", DATASET_PAGE, f"{DATASET_PAGE}/columns", MODEL_PAGE),
    *(f"{MODEL_PAGE}/{part}" for part in ("drift", "drift-badge", "performance?metric=accuracy")),
    *(f"{MODEL_PAGE}/compare?first=1&second=2", f"{MODEL_PAGE}/compare/captured?versions=1,2"),
    *(VERSION_PAGE, f"{VERSION_PAGE}/importance", f"{VERSION_PAGE}/trial"),
    *("/ui/sign-in", "/ui/public/base.css", "/ui/static/page.js", "/ui/no-such-page"),
]


def press_buttons(timed: Stopwatch, size: Size) -> None:
    timed(f"POST {MODEL_PAGE}/schedule", data={"every": "1d"})
    timed(f"POST {MODEL_PAGE}/capture", data={"id": "order"})
    timed(f"POST {MODEL_PAGE}/canary?champion=2", data={"version": 1, "percent": 10})
    for button in ("pause", "resume", "unschedule", "capture/stop", "canary/end?champion=2"):
        timed(f"POST {MODEL_PAGE}/{button}")
    timed(f"POST {MODEL_PAGE}/rollback")
    timed(f"POST {VERSION_PAGE}/promote")
    timed("POST /ui/sign-in", data={"key": ""})
    timed("POST /ui/sign-out")


def start_and_cancel_jobs(timed: Stopwatch, size: Size) -> None:
    """The first never ends, and keeps the model's others queued."""
    timed(f"POST {MODEL}/train", ENDLESS | {"dataset": size.name, "target": "channel"})
    timed(f"POST {DATASET_PAGE}/train", data={"model": size.name, "target": "late"})
    timed(f"POST {MODEL_PAGE}/retrain")
    jobs = timed.service.read("/v1/jobs", limit=3)["items"]
    for prefix, job in zip(["/ui", "/v1", "/v1"], jobs, strict=True):
        timed.parts["job"] = job["id"]
        timed(f"POST {prefix}/jobs/{{job}}/cancel")


def erase_and_delete(timed: Stopwatch, size: Size) -> None:
    for route in (MODEL, VERSION):
        timed(f"PATCH {route}", {"tags": {"a": "b"}})
    timed(f"PUT {MODEL}/aliases/{{alias}}", {"version": 2})
    timed(f"POST {MODEL}/rollback")
    erasure = {"column": "order", "values": size.known_rows(3)["order"].head(10).to_list()}
    timed(f"POST {DATASET}/erase", erasure)
    timed.await_newest_job()
    timed(f"PATCH {DATASET}", {"keep_rows": size.rows // 2}, "to keep half")
    for route in (f"{MODEL}/aliases/{{alias}}", VERSION, MODEL, DATASET):
        timed(f"DELETE {route}")


def upload_by_forms(timed: Stopwatch, size: Size) -> None:
    timed(f"POST {DATASET_PAGE}/sample")
    timed.service.delete(f"/v1/datasets/{size.name}").raise_for_status()
    timed("POST /ui/datasets?name={name}", size.table)
    timed(f"POST {DATASET_PAGE}/replace?replace={{name}}@1", size.table)
    timed(f"POST {DATASET_PAGE}/rows", size.new_rows(0))
    timed(f"POST {DATASET_PAGE}/id", data={"id": "order"})
    timed.service.delete(f"/v1/datasets/{size.name}").raise_for_status()


def pull(timed: Stopwatch, size: Size) -> None:
    source = {"connection": "shop", "query": f"select * from {size.name}", "every": "1d"}
    timed(f"PUT {DATASET}/source", source)
    timed(f"POST {DATASET}/sync?{WAIT}")
    timed(f"GET {DATASET}/source")
    timed(f"POST {DATASET_PAGE}/pull")
    timed.await_newest_job()
    timed(f"DELETE {DATASET}/source")
    timed.service.delete(f"/v1/datasets/{size.name}").raise_for_status()


LIFE = [
    *(upload_and_train, change_rows, predict, follow_traffic, read_everything, press_buttons),
    *(start_and_cancel_jobs, erase_and_delete, upload_by_forms, pull),
]


def time_calls(size: Size, repeats: int) -> dict[Call, float]:
    """Each call's median milliseconds over a few lives of a dataset and a model."""
    with TemporaryDirectory() as folder:
        write_source(shop := Path(folder, "shop.db"), size)
        settings = {"webhook_hosts": "127.0.0.1", "sources": f"shop=sqlite:///{shop}"}
        with Service(f"sqlite:///{folder}/spanfit.db", **settings) as service:
            timed = Stopwatch(service, size.name)
            for stage in LIFE * repeats:
                stage(timed, size)
    assert not (missed := untimed(list(timed.milliseconds))), f"Not timed: {missed}"
    return {call: median(times) for call, times in timed.milliseconds.items()}


def write_source(file: Path, size: Size) -> None:
    names, marks = ", ".join(map(repr, size.table.columns)), ", ".join("?" * size.table.width)
    with closing(sqlite3.connect(file)) as shop, shop:
        shop.execute(f"create table {size.name} ({names})")
        shop.executemany(f"insert into {size.name} values ({marks})", size.table.iter_rows())


def untimed(calls: list[Call]) -> set[str]:
    """The service's endpoints that none of `calls` leads to."""
    app = create_app(Settings(), Database("sqlite:///unused.db"))
    site.install(app)
    router, parts = app.url_map.bind(""), defaultdict(lambda: "1")
    reached = {router.match(call.route.format_map(parts), call.method)[0] for call in calls}
    return app.view_functions.keys() - reached


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", action="append", choices=[size.name for size in SIZES])
    parser.add_argument("--repeats", type=int, default=3)
    asked = parser.parse_args()
    sizes = [size for size in SIZES if not asked.size or size.name in asked.size]
    times = {size.name: time_calls(size, asked.repeats) for size in sizes}
    slowest = {call: max(each[call] for each in times.values()) for call in times[sizes[0].name]}
    rows = (
        {"Call": str(call)}
        | {f"{name.capitalize()}, ms": f"{each[call]:,.1f}" for name, each in times.items()}
        for call in sorted(slowest, key=slowest.get, reverse=True)
    )
    print_table("Every route and page", rows)


if __name__ == "__main__":
    main()
