"""Times updates, appends and reading on a large dataset with an id, on SQLite and Postgres."""

import argparse
import io
import os
import time
from contextlib import ExitStack
from functools import partial
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
import sqlalchemy as sa

from benchmarks.markdown import print_table
from spanfit.registry.datasets import store
from spanfit.registry.db.database import Database
from tests.service import Service, ok, postgres_database

UPDATES, UPDATED_AT_ONCE = 100, 100
APPENDS = {1: 40, 100: 40, 10_000: 7}  # rows, and how often
READS = 5


def customers(random, ids, *, text):
    rows = len(ids)
    ids = "c-" + pl.Series(ids).hash().cast(pl.String) if text else ids
    return pl.DataFrame(
        {"customer": ids}
        | {f"x{i}": random.normal(size=rows).round(4) for i in range(5)}
        | {f"count{i}": random.integers(0, 1_000, rows) for i in range(2)}
        | {"plan": pl.Series(["basic", "plus", "pro"]).gather(random.integers(0, 3, rows))}
        | {"left": random.random(rows) < 0.3}
    )


def milliseconds(call, *arguments, **options):
    began = time.perf_counter()
    call(*arguments, **options)
    return 1000 * (time.perf_counter() - began)


def database_bytes(db):
    """Of the whole database, with its indexes and the unused parts of its pages."""
    if db.file:
        return db.select(sa.text("SELECT * FROM pragma_page_count, pragma_page_size")).one()
    return db.select(sa.text("SELECT pg_database_size(current_database()), 1")).one()


def measure(url, size, text):
    some = partial(customers, text=text)
    random, db = np.random.default_rng(0), Database(url)
    some(random, np.arange(size)).write_parquet(table := io.BytesIO())

    def update(service):
        body = some(random, random.choice(size, UPDATED_AT_ONCE, replace=False)).write_csv()
        return milliseconds(service.append, "keyed", body)

    with Service(url, workers=0) as service:
        service.upload("keyed", table.getvalue(), id="customer")
        service.upload("plain", table.getvalue())
        before = np.prod(database_bytes(db))
        updates = [update(service) for _ in range(UPDATES)]
        stored = (np.prod(database_bytes(db)) - before) / UPDATES
        yield "Update 100 rows, median", f"{median(updates):.0f} ms"
        yield "Update 100 rows, slowest", f"{max(updates):.0f} ms"
        yield "Stored by each update", f"{stored / 1000:.0f} KB"

        reads = {name: [] for name in ("keyed", "plain")}
        for name in [*reads] * READS:
            reads[name].append(milliseconds(store.newest_rows, db, store.revision_of(db, name)))
        yield "Read after 10,000 updates, over a fresh upload", _ratio(reads)

        for rows, repeats in APPENDS.items():
            appends = {name: [] for name in reads}
            for _ in range(repeats):
                body = some(random, np.arange(size, size := size + rows)).write_csv()
                for name, times in appends.items():
                    times.append(milliseconds(service.append, name, body))
            yield f"Append of {rows:,} with an id, over one without", _ratio(appends)

        labels = some(random, random.choice(size, UPDATED_AT_ONCE, replace=False))
        body = labels["customer", "left"].write_csv()
        patch = milliseconds(lambda: ok(service.patch("/v1/datasets/keyed/rows", content=body)))
        yield "Set one column of 100 scattered rows", f"{patch:.0f} ms"
    with Service(url, workers=0) as service:
        yield "A new process's first update", f"{update(service):.0f} ms"
    db.close()


def _ratio(times):
    keyed, plain = median(times["keyed"]), median(times["plain"])
    return f"{keyed / plain:.2f} ({keyed:.1f} ms, {plain:.1f} ms)"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=2_000_000)
    parser.add_argument("--postgres", default=os.environ.get("SPANFIT_TEST_POSTGRES"))
    parser.add_argument("--text-ids", action="store_true", help="random text, not rising numbers")
    arguments = parser.parse_args()
    with ExitStack() as stack:
        urls = {"SQLite": f"sqlite:///{stack.enter_context(TemporaryDirectory())}/spanfit.db"}
        if arguments.postgres:
            urls["Postgres"] = stack.enter_context(postgres_database(arguments.postgres))
        for name, url in urls.items():
            figures = measure(url, arguments.rows, arguments.text_ids)
            print_table(name, ({"What": what, "Result": result} for what, result in figures))


if __name__ == "__main__":
    main()
