"""Stores databases of this release, and what they predict, for all later releases to open.

Run `python -m tests.stored.make` once for a release that changes what is stored, with
SPANFIT_TEST_POSTGRES set, and add the new files' checksums to test_frozen.py.
"""

import gzip
import json
import os
import re
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import psycopg

from spanfit import __version__
from spanfit.modeling.algorithms.catalog import ALGORITHMS
from spanfit.registry import transfer
from spanfit.registry.db.database import Database
from tests.samples import customers
from tests.service import Service, ok, postgres_database
from tests.stored import orders

FOLDER = Path(__file__).parent
SPECS = {
    **{algorithm: {"target": "left", "algorithm": algorithm} for algorithm in ALGORITHMS},
    "regression": {"target": "spend"},
    "classes": {"target": "plan"},
}


def rows(count, seed):
    """With a column of every type, and gaps."""
    table = customers(count, seed)
    for number, row in enumerate(table):
        row |= {"member": row["age"] % 2 == 0, "joined": f"2020-{number % 12 + 1:02}-15"}
        row["age"] = None if number % 10 == 3 else row["age"]
    return table


def populate(database):
    asked = [*rows(11, seed=0), *rows(8, seed=2), rows(1, seed=3)[0] | {"plan": "unseen"}]
    with Service(database, workers=1) as service:
        service.upload("customers", rows(150, seed=0))
        for model, spec in SPECS.items():
            service.train(model, dataset="customers", **spec)
        answers = {model: service.predict(model, asked) for model in SPECS}
        orders.populate(service)
        of_orders = orders.answers(service)
        service.stop()
    with Service(database, workers=0) as service:
        service.append("customers", rows(30, seed=1))
        ok(service.put("/v1/models/regression/schedule", json={"every": "1s"}))
        queued = ok(service.post("/v1/models/auto/retrain", json={"mode": "refresh"}))
    return {"rows": asked, "answers": answers, "orders": of_orders, "queued_job": queued["id"]}


def forget_this_machine(connection, engine_schema):
    connection.execute("DELETE FROM nodes")
    connection.execute("UPDATE jobs SET node = NULL")
    connection.execute(f"UPDATE {engine_schema}.workflow_status SET executor_id = NULL")


def on_sqlite():
    with TemporaryDirectory() as scratch:
        database, snapshot = f"sqlite:///{scratch}/spanfit.db", Path(scratch, "snapshot.db")
        expected = populate(database)
        transfer.back_up(Database(database), snapshot)
        with closing(sqlite3.connect(snapshot, isolation_level=None)) as connection:
            forget_this_machine(connection, "main")
            connection.execute("VACUUM")
        return snapshot.read_bytes(), expected


def on_postgres():
    """The dump is plain SQL, which restores without psql."""
    with postgres_database(os.environ["SPANFIT_TEST_POSTGRES"]) as database:
        expected = populate(database)
        with psycopg.connect(database) as connection:
            forget_this_machine(connection, "dbos")
        command = ["pg_dump", "--inserts", "--no-owner", "--no-privileges", database]
        dump = subprocess.check_output(command)
    # The lines that name this machine's Postgres, and those that only psql or a new server knows.
    unwanted = rb"^(-- Dumped|\\(un)?restrict|SET transaction_timeout) .*\n"
    return re.sub(unwanted, b"", dump, flags=re.MULTILINE), expected


def store(folder, suffix, database, expected):
    folder.mkdir(exist_ok=True)
    (folder / f"{__version__}.{suffix}.gz").write_bytes(gzip.compress(database, mtime=0))
    (folder / f"{__version__}.json").write_text(json.dumps(expected) + "\n")


def main():
    if any(FOLDER.rglob(f"{__version__}.*")):
        raise SystemExit(f"Release {__version__} is stored already, and its files never change.")
    postgres, sqlite = on_postgres(), on_sqlite()
    store(FOLDER, "db", *sqlite)
    store(FOLDER / "postgres", "sql", *postgres)


if __name__ == "__main__":
    main()
