"""Times spanfit-client beside the code that a user would write without it."""

import argparse
import io
import sys
import time
from importlib.util import find_spec
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import httpx
import numpy as np
import pandas as pd
import polars as pl
import requests

from benchmarks.markdown import print_table
from tests.service import Service

sys.path.append(str(Path(__file__).parents[1] / "client"))
from spanfit_client import Spanfit

PREDICT = "/v1/models/m/predict"


def customers(rows):
    random = np.random.default_rng(0)
    columns = {f"x{i}": random.normal(size=rows).round(4) for i in range(5)}
    columns |= {f"count{i}": random.integers(0, 1_000, rows) for i in range(2)}
    columns["plan"] = random.choice(["basic", "plus", "pro"], rows)
    columns["city"] = random.choice(
        [a + b + "ton" for a in "BCDFGHKLMN" for b in ("ar", "el", "in")], rows
    )
    columns["left"] = np.where(columns["x0"] + random.normal(size=rows) > 0.5, "Yes", "No")
    return columns


def in_turns(calls, times):
    """The median seconds of each call. They take turns in any order, so that none is favoured."""
    seconds, random = [[] for _ in calls], np.random.default_rng(0)
    for _ in range(times):
        for call, taken in ((calls[at], seconds[at]) for at in random.permutation(len(calls))):
            began = time.perf_counter()
            call()
            taken.append(time.perf_counter() - began)
    return [median(taken) for taken in seconds]


def one_row(url, spanfit, times):
    frame = pd.DataFrame(customers(1)).drop(columns="left")
    [row] = frame.to_dict("records")
    polars_frame, bare = pl.DataFrame([row]), httpx.Client(base_url=url)

    def post(rows):
        return bare.post(PREDICT, json={"rows": rows}).raise_for_status().json()

    def columns(rows):
        answer = post(rows)
        return {"prediction": answer["predictions"], "yes": [p[1] for p in answer["probabilities"]]}

    for kind, table, by_hand in (
        ("dict", row, lambda: post([row])),
        ("pandas", frame, lambda: pd.DataFrame(columns(frame.to_dict("records")), frame.index)),
        ("Polars", polars_frame, lambda: pl.DataFrame(columns(polars_frame.to_dicts()))),
    ):
        calls = [lambda table=table: spanfit.predict("m", table), lambda: post([row]), by_hand]
        ours, plain, converted = in_turns(calls, times)
        yield {
            "One row as": kind,
            "Client, µs": round(ours * 1e6),
            "Bare httpx with a dict, µs": round(plain * 1e6),
            "Client adds": f"{ours / plain - 1:+.0%}",
            "Bare httpx, same in and out, µs": round(converted * 1e6),
            "Client adds to that": f"{ours / converted - 1:+.0%}",
        }


def large(url, spanfit, library, rows, times):
    frame, session = library.DataFrame(customers(rows)), requests.Session()
    names, answers = (f"d{library.__name__}{number}" for number in range(2 * times)), {}

    def csv():
        return (frame.to_csv(index=False) if library is pd else frame.write_csv()).encode()

    def upload_csv():
        session.put(f"{url}/v1/datasets/{next(names)}", csv()).raise_for_status()

    def score_csv():
        answer = session.post(url + PREDICT, csv(), headers={"Accept": "text/csv"})
        answers["csv"] = library.read_csv(io.BytesIO(answer.content))

    def score():
        answers["client"] = spanfit.predict("m", frame)

    for work, calls in (
        ("Upload", [lambda: spanfit.upload(next(names), frame), upload_csv]),
        ("Score", [score, score_csv]),
    ):
        ours, theirs = in_turns(calls, times)
        yield {
            "Work": f"{work}, {library.__name__}",
            "Client, s": f"{ours:.2f}",
            "CSV with requests, s": f"{theirs:.2f}",
            "Times as fast": f"{theirs / ours:.1f}",
        }
    assert answers["client"]["prediction"].to_list() == answers["csv"]["prediction"].to_list()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--calls", type=int, default=2000, help="of one row")
    parser.add_argument("--times", type=int, default=3, help="for the large frame")
    options = parser.parse_args()
    with (
        TemporaryDirectory() as folder,
        Service(f"sqlite:///{folder}/spanfit.db", workers=1) as service,
        Spanfit(service.url) as spanfit,
    ):
        spanfit.upload("m", pl.DataFrame(customers(20_000)))
        spanfit.train("m", dataset="m", target="left")
        print_table("One row", one_row(service.url, spanfit, options.calls))
        title = f"{options.rows:,} rows, {'with' if find_spec('pyarrow') else 'without'} pyarrow"
        sizes = (options.rows, options.times)
        print_table(
            title, (r for lib in (pd, pl) for r in large(service.url, spanfit, lib, *sizes))
        )


if __name__ == "__main__":
    main()
