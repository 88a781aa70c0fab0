"""What capture costs a prediction, how fast outcomes join, and what a model learns from them."""

import argparse
import io
import os
import sys
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path
from statistics import mean, median
from tempfile import TemporaryDirectory

import numpy as np
import orjson
import polars as pl

from benchmarks.markdown import print_table
from benchmarks.serving.load import Call, load
from benchmarks.serving.models import MIXED, NUMBERS, Y
from tests.service import Service, ok, postgres_database

CONNECTIONS, ROUNDS = 16, 3
SECONDS_OFF, SECONDS_ON = 2, 6  # long enough for chunks to be merged
FIRST_ROWS, STEP, LATE, WINDOW = 4_000, 500, 500, 4_000


@contextmanager
def running(database):
    with ExitStack() as stack:
        url = f"sqlite:///{stack.enter_context(TemporaryDirectory())}/live.db"
        if database == "Postgres":
            url = stack.enter_context(postgres_database(os.environ["SPANFIT_TEST_POSTGRES"]))
        yield stack.enter_context(Service(url))


def parquet(frame):
    frame.write_parquet(buffer := io.BytesIO())
    return buffer.getvalue()


def timed(call, *arguments, **options):
    began = time.perf_counter()
    answer = ok(call(*arguments, **options))
    return time.perf_counter() - began, answer


def serving(database):
    """One row a request, each with an id of its own."""
    for label, frame in (("30 numbers", NUMBERS), ("20 numbers, 10 categories", MIXED)):
        with running(database) as service:
            service.upload("m", parquet(frame.with_columns(y=Y)))
            service.train("m", target="y")
            body = orjson.dumps({"order": "o-<serial>", **frame.row(0, named=True)})
            call, path = Call(f"{service.url}/v1/models/m/predict", body), "/v1/models/m/capture"
            load(call, CONNECTIONS, 1)
            off, on = [], []
            for _ in range(ROUNDS):
                off.append(load(call, CONNECTIONS, SECONDS_OFF))
                ok(service.put(path, json={"id": "order"}))
                on.append(load(call, CONNECTIONS, SECONDS_ON))
                assert service.read(path)["rows"] >= on[-1].requests, "Some were not captured"
                ok(service.delete(path, params={"forget": True}))
        assert not any(run.errors for run in off + on)
        rates = [median(run.per_second for run in runs) for runs in (off, on)]
        yield {
            "Database": database,
            "Row": label,
            "Off, requests/s": f"{rates[0]:,.0f}",
            "On": f"{rates[1]:,.0f}",
            "Kept": f"{rates[1] / rates[0]:.0%}",
            "Off, p99 ms": f"{median(run.p99_ms for run in off):.1f}",
            "On, p99 ms": f"{median(run.p99_ms for run in on):.1f}",
        }


def orders(start, rows):
    """Eight numbers and two categories, and an id that is text."""
    random = np.random.default_rng(start)
    numbers = random.normal(size=(rows, 8)).round(4)
    frame = pl.DataFrame(numbers, schema=[f"x{at}" for at in range(8)])
    return frame.with_columns(
        order=ids(np.arange(start, start + rows)),
        plan=pl.Series(["basic", "plus", "pro"]).gather(random.integers(0, 3, rows)),
        region=pl.Series(list("NESW")).gather(random.integers(0, 4, rows)),
        left=numbers[:, 0] * numbers[:, 1] + numbers[:, 2] + random.normal(size=rows) > 1,
    )


def ids(serials):
    return "o-" + pl.Series(serials).hash().cast(pl.String)


def scale(database, total):
    """A tenth of the outcomes at a time: the newest rows', then random ones, then all."""
    tenth, random, path = total // 10, np.random.default_rng(0), "/v1/models/m"

    def row(what, seconds):
        return {"Database": database, "Call": what, "Seconds": f"{seconds:.3f}"}

    def tell(serials, *, learn):
        ok(service.put(f"{path}/capture", json={"id": "order", "learn": learn}))
        table = pl.DataFrame({"order": ids(serials), "left": truth[serials]})
        seconds, answer = timed(service.post, f"{path}/outcomes", content=table.write_csv())
        assert (answer["matched"], answer["learnt"]) == (len(serials), learn * len(serials))
        return seconds

    with running(database) as service:
        service.upload("m", parquet(orders(total, 20_000)), id="order")
        service.train("m", target="left")
        ok(service.put(f"{path}/capture", json={"id": "order"}))
        truth, right, spent = np.empty(total, bool), 0, []
        for start in range(0, total, tenth):
            frame = orders(start, tenth)
            truth[start : start + tenth] = frame["left"]
            url, body = f"{path}/predict?probabilities=false", parquet(frame.drop("left"))
            seconds, answer = timed(service.post, url, content=body)
            right += int((frame["left"] == pl.Series(answer["predictions"])).sum())
            spent.append(seconds)
        yield row(f"Predict {tenth:,} rows, captured", median(spent))
        newest, rest = np.arange(total - tenth, total), random.permutation(total - tenth)
        yield row(f"{tenth:,} outcomes of the newest rows", tell(newest, learn=False))
        yield row(f"{tenth:,} outcomes of random rows", tell(rest[:tenth], learn=False))
        yield row("As many again, with `learn`", tell(rest[tenth : 2 * tenth], learn=True))
        singles = [tell(rest[2 * tenth + at :][:1], learn=True) for at in range(9)]
        yield row("One outcome, with `learn`", median(singles))
        for serials in np.array_split(np.sort(rest[2 * tenth :]), 7):
            tell(serials, learn=False)
        reads = [timed(service.get, f"{path}/performance?by=version") for _ in range(9)]
        [report] = reads[0][1]["items"]
        assert report["predictions"] == report["outcomes"] == total
        assert report["metrics"]["accuracy"] == right / total
        yield row(f"`performance` of {total:,} rows, slowest of 9", max(s for s, _ in reads))
        yield row("`drift`", timed(service.get, f"{path}/drift")[0])
        size = service.read(f"{path}/capture")["bytes"]
    print(f"{database}: {size / total:.0f} bytes a row", file=sys.stderr)


def replay(service, name, frame, how, seed):
    """The share of right answers. Each step predicts, and then labels the rows LATE before."""
    path = f"/v1/models/{name}"
    service.upload(name, frame[:FIRST_ROWS].write_csv(), id="row")
    service.train(name, target="class", window=WINDOW, seed=seed)
    if how == "outcomes":
        ok(service.put(f"{path}/capture", json={"id": "row"}))
    answers = []
    for start in range(FIRST_ROWS, len(frame), STEP):
        rows = frame[start : start + STEP].drop("class")
        answers += service.predict(name, rows.write_csv())["predictions"]
        known = frame[max(start - LATE, FIRST_ROWS) : start - LATE + STEP]
        if how == "nothing" or known.is_empty():
            continue
        if how == "outcomes":
            ok(service.post(f"{path}/outcomes", content=known["row", "class"].write_csv()))
        else:
            service.append(name, known.write_csv())
        service.retrain(name)
    return (frame["class"][FIRST_ROWS:] == pl.Series(answers)).mean()


def electricity(data, seeds):
    file = data / "suite" / "electricity.csv.gz"
    frame = pl.read_csv(file, infer_schema_length=None).with_row_index("row")
    ways = {"nothing": "Never", "append": "Appended rows", "outcomes": "Outcomes alone"}
    with running("SQLite") as service:
        for how, label in ways.items():
            scores = [100 * replay(service, f"{how}{s}", frame, how, s) for s in range(seeds)]
            yield {
                "Retrained on": label,
                "Accuracy, %": f"{mean(scores):.2f}",
                "Range over seeds": f"{min(scores):.2f} to {max(scores):.2f}",
            }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("section", choices=["serving", "scale", "electricity"])
    parser.add_argument("--database", choices=["SQLite", "Postgres"], default="SQLite")
    parser.add_argument("--rows", type=int, default=10_000_000, help="to capture, for `scale`")
    parser.add_argument("--data", type=Path, help="holds suite/electricity.csv.gz")
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    sections = {
        "serving": lambda: serving(arguments.database),
        "scale": lambda: scale(arguments.database, arguments.rows),
        "electricity": lambda: electricity(arguments.data, arguments.seeds),
    }
    print_table(arguments.section, sections[arguments.section]())


if __name__ == "__main__":
    main()
