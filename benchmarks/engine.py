"""What the job engine costs: the time that it adds to a training, and its load when idle."""

import argparse
import time
from contextlib import ExitStack
from statistics import median
from tempfile import TemporaryDirectory

import sqlalchemy as sa

from benchmarks.markdown import print_table
from spanfit.registry.db.database import Database
from tests.samples import customers
from tests.service import Service, ok, postgres_database

TRAININGS = 40
SCHEDULES = 200
IDLE_SECONDS = 30


def added_milliseconds(service: Service) -> float:
    """The median of a call's wall time less its version's `training.seconds`."""
    service.upload("table", customers(1000))
    added = []
    for seed in range(TRAININGS):
        time.sleep(0.25)  # the pool is idle again
        started = time.perf_counter()
        job = service.train("table", target="left", seed=seed)
        elapsed = time.perf_counter() - started
        version = service.read(f"/v1/models/table/versions/{job['result']['version']}")
        added.append(elapsed - version["training"]["seconds"])
    return 1000 * median(added)


def idle_load(service: Service) -> float:
    """The percentage of a core that all of the service's processes use."""
    before = service.cpu_seconds()
    time.sleep(IDLE_SECONDS)
    return 100 * (service.cpu_seconds() - before) / IDLE_SECONDS


def stored_rows(db: Database) -> int:
    """In every table, the engine's too."""
    tables = sa.MetaData()
    for schema in [None] if db.file else ["public", "dbos"]:
        tables.reflect(db.engine, schema)
    with db.autocommit() as connection:
        counts = (sa.select(sa.func.count()).select_from(t) for t in tables.tables.values())
        return sum(connection.scalar(count) for count in counts)


def measure(database: str) -> dict[str, str]:
    with Service(database) as service:
        added = added_milliseconds(service)
        for number in range(SCHEDULES):
            service.train(f"m{number}", dataset="table", target="left", options={"effort": "fast"})
            ok(service.put(f"/v1/models/m{number}/schedule", json={"every": "5s"}))
        rows = stored_rows(db := Database(database))
        load = idle_load(service)
        last_run = service.read("/v1/models/m0/schedule")["last_run"]
        assert last_run["outcome"] == "skipped"
        return {
            "Added to a training": f"{added:.0f} ms",
            f"{SCHEDULES} idle schedules: share of a core": f"{load:.1f}%",
            "Rows gained meanwhile": f"{stored_rows(db) - rows:+}",
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--postgres", help="The URL of a server to make a scratch database on.")
    server = parser.parse_args().postgres
    with ExitStack() as stack:
        databases = {"SQLite": f"sqlite:///{stack.enter_context(TemporaryDirectory())}/spanfit.db"}
        if server:
            databases["Postgres"] = stack.enter_context(postgres_database(server))
        rows = ({"Database": name, **measure(url)} for name, url in databases.items())
        print_table("The job engine", rows)


if __name__ == "__main__":
    main()
