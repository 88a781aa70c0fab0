"""What users get while 2,000 scheduled models retrain on one dataset, on SQLite.

One real model is cloned in plain SQL, so SPANFIT_TEST_PYTHON may name another release to measure.
"""

import sqlite3
import time
from contextlib import closing
from datetime import datetime
from statistics import median
from tempfile import TemporaryDirectory

from tests.samples import customers
from tests.service import Service, eventually, ok

MODELS = 2_000
PAUSE_SECONDS = 1


def crowded(seconds):
    with TemporaryDirectory() as folder:
        file = f"{folder}/spanfit.db"
        service = Service(f"sqlite:///{file}", workers=2)
        with service:
            service.upload("shared", customers())
            service.train("m1", dataset="shared", target="left")
            ok(service.put("/v1/models/m1/schedule", json={"every": "5s"}))
        clone(file)
        with service:
            service.train("warm", dataset="shared", target="left")
            eventually(lambda: service.read(f"/v1/models/m{MODELS}/schedule")["last_run"])
            return measure(service, seconds)


def measure(service, seconds):
    """Appends once a second. A user asks for a training after the third append."""
    appends, queued, job = [], [], None
    before = service.metrics()["spanfit_jobs_total", "succeeded"]
    began = time.perf_counter()
    while time.perf_counter() - began < seconds:
        rows = customers(10, seed=len(appends) + 1)
        sent = time.perf_counter()
        status = service.post("/v1/datasets/shared/rows", json=rows).status_code
        appends.append((time.perf_counter() - sent, status))
        if len(appends) == 3:
            job = service.post("/v1/models/own/train", json={"dataset": "shared", "target": "left"})
        time.sleep(PAUSE_SECONDS)
        metrics = service.metrics()
        queued.append(metrics["spanfit_unfinished_jobs", "queued"])
    took = time.perf_counter() - began
    waits = [wait for wait, _ in appends]
    ended = metrics["spanfit_jobs_total", "succeeded"] - before
    return {
        "Appends stored": f"{sum(status < 300 for _, status in appends)} of {len(appends)}",
        "Median append": f"{median(waits):.3f} s",
        "Slowest append": f"{max(waits):.3f} s",
        "A user's training": _duration(service, job),
        "Jobs succeeded": f"{ended:,.0f} in {took:.0f} s",
        "Most jobs queued": f"{max(queued):,.0f}",
        "Schedule lag at the end": f"{metrics['spanfit_schedule_lag_seconds',]:.0f} s",
    }


def _duration(service, submitted):
    if submitted is None or not submitted.is_success:
        return "not accepted"
    job = service.read(f"/v1/jobs/{submitted.json()['id']}")
    if job["state"] != "succeeded":
        return f"{job['state']} at the end"
    began, ended = (datetime.fromisoformat(job[field]) for field in ("created_at", "finished_at"))
    return f"{(ended - began).total_seconds():.1f} s"


def clone(file):
    with closing(sqlite3.connect(file)) as connection, connection:
        connection.row_factory = sqlite3.Row
        for n in range(2, MODELS + 1):
            for table, changes in {
                "models": {"id": n, "name": f"m{n}"},
                "jobs": {"id": n, "key": f"job{n}", "model": f"m{n}"},
                "versions": {"id": n, "model_id": n, "job": f"job{n}"},
                "aliases": {"model_id": n, "version_id": n},
                "schedules": {"model_id": n},
            }.items():
                row = (
                    dict(connection.execute(f"SELECT * FROM {table} LIMIT 1").fetchone()) | changes
                )
                marks = ", ".join("?" * len(row))
                connection.execute(f"INSERT INTO {table} VALUES ({marks})", [*row.values()])
