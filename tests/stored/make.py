"""Stores a database of this release, and what it predicts, for all later releases to open.

Run `python -m tests.stored.make` once for a release that changes what is stored, and keep the
files of the earlier ones.
"""

import gzip
import json
import sqlite3
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from spanfit import __version__
from spanfit.modeling.algorithms import ALGORITHMS
from spanfit.registry import transfer
from spanfit.registry.database import Database
from tests.samples import customers
from tests.service import Service, ok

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
        service.stop()
    with Service(database, workers=0) as service:
        service.append("customers", rows(30, seed=1))
        ok(service.put("/v1/models/regression/schedule", json={"every": "1s"}))
        queued = ok(service.post("/v1/models/auto/retrain", json={"mode": "refresh"}))
    return {"rows": asked, "answers": answers, "queued_job": queued["id"]}


def forget_this_machine(file):
    with closing(sqlite3.connect(file, isolation_level=None)) as connection:
        connection.execute("UPDATE jobs SET node = NULL")
        connection.execute("UPDATE workflow_status SET executor_id = NULL")
        connection.execute("VACUUM")


def main():
    if any(FOLDER.glob(f"{__version__}.*")):
        raise SystemExit(f"Release {__version__} is stored already, and its files never change.")
    with TemporaryDirectory() as scratch:
        database, snapshot = f"sqlite:///{scratch}/spanfit.db", Path(scratch, "snapshot.db")
        expected = populate(database)
        transfer.back_up(Database(database), snapshot)
        forget_this_machine(snapshot)
        (FOLDER / f"{__version__}.db.gz").write_bytes(gzip.compress(snapshot.read_bytes(), mtime=0))
    (FOLDER / f"{__version__}.json").write_text(json.dumps(expected) + "\n")


if __name__ == "__main__":
    main()
