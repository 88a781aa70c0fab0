"""What quantiles and `top` cost a running service. Needs wrk."""

import io
import json
import statistics
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.ingest import fresh_service, measure
from benchmarks.learner.tables import catalogue, splits
from benchmarks.markdown import print_table
from benchmarks.serving.load import Call, load
from tests.service import ok

ROUNDS = 7
LEVELS = "quantiles=0.1,0.9"
TABLES = {"california-housing": "suite", "hotel-rates": "business"}
BATCH_ROWS = 3_000_000


def requests(data: Path) -> None:
    def rows() -> Iterator[dict]:
        with fresh_service() as service:
            for name, group in TABLES.items():
                split = next(splits(data, catalogue(data, group)[name]))
                service.upload(name, split.part(split.train).frame.write_csv())
                service.train(name, target=split.targets)
                fresh = json.loads(split.part(split.test).frame.drop(split.targets).write_json())
                for count, connections in ((1, 16), (1000, 2)):
                    url, body = f"{service.url}/v1/models/{name}/predict", json.dumps(fresh[:count])
                    calls = [Call(each, body.encode()) for each in (url, f"{url}?{LEVELS}")]
                    yield {"Model": name, "Rows": count, "Connections": connections} | _in_turns(
                        calls, connections
                    )

    print_table("Requests a second", rows())


def batch(_: Path) -> None:
    rng = np.random.default_rng(0)
    frame = pl.DataFrame(rng.normal(size=(BATCH_ROWS, 8)).round(3)).with_row_index("id")
    file = io.BytesIO()
    frame.write_csv(file)
    amounts = frame["column_0"] * frame["column_1"] + rng.normal(size=BATCH_ROWS)

    def rows() -> Iterator[dict]:
        for query in ("", f"&{LEVELS}", "&top=500", f"&top=500&{LEVELS}&explain=3"):
            with fresh_service() as service:
                service.upload("m", frame.with_columns(y=amounts).head(20_000).write_csv())
                service.train("m", target="y")
                path = f"/v1/models/m/predict?keep=id{query}"
                send = partial(service.post, path, content=file.getvalue())
                response, seconds, memory = measure(service, send)
            yield {
                "Query": f"`keep=id{query}`",
                "Rows answered": f"{len(ok(response)['predictions']):,}",
                "Seconds": f"{seconds:.1f}",
                "Rise in memory, MB": f"{memory:.0f}",
            }

    print_table(f"{BATCH_ROWS:,} rows of CSV, {file.tell() / 1e6:.0f} MB", rows())


def _in_turns(calls: list[Call], connections: int) -> dict:
    assert "quantiles" in json.loads([call.send() for call in calls][-1])
    rounds = [[load(call, connections, 1) for call in calls] for _ in range(ROUNDS)]
    plain, ranged = ([each.per_second for each in loads] for loads in zip(*rounds, strict=True))
    return {
        "Plain": f"{statistics.median(plain):,.0f}",
        "With quantiles": f"{statistics.median(ranged):,.0f}",
        "Share": f"{statistics.median(np.divide(ranged, plain)):.0%}",
        "Errors": sum(each.errors for loads in rounds for each in loads),
    }
