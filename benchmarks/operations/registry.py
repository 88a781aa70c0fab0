"""Lists and lookups among 1,000 models, 100,000 versions and 100,000 jobs.

One real training is cloned in SQL; `spanfit copy`'s function then takes all of it to Postgres.
"""

import time
from datetime import timedelta
from statistics import median
from tempfile import TemporaryDirectory

import sqlalchemy as sa

from spanfit.registry import transfer
from spanfit.registry.db.database import Database
from spanfit.registry.db.schema import Alias, ChampionStackEntry, HistoryEntry, Job, Model, Version
from tests.peers import Postgres
from tests.samples import customers
from tests.service import Service

MODELS, VERSIONS = 1_000, 100_000
LARGEST = 50_000  # of model m2's versions; the others share the rest
REPEATS = 15
PATHS = [
    "/v1/models",
    "/v1/models?limit=1000",
    "/v1/models?tag=team=7",
    "/v1/models/m2",
    "/v1/models/missing",
    "/v1/models/m2/versions",
    "/v1/models/m2/versions?limit=1000",
    "/v1/models/m2/versions?cursor=500",
    "/v1/models/m2/versions/25000",
    "/v1/models/m2/versions/latest",
    "/v1/models/m2/versions/champion/weights",
    "/v1/models/m2/history?limit=1000",
    "/v1/jobs",
    "/v1/jobs?limit=1000",
    "/v1/jobs?cursor=500",
    "/v1/jobs?model=m500",
    "/v1/jobs?state=failed",
    "/v1/jobs?model=m2&state=queued",
    "/v1/jobs/job50000",
    "/v1/datasets",
    "/metrics",
    "/",
    "/ui/models/m2",
    "/ui/jobs",
]


def timings():
    with TemporaryDirectory() as folder, Postgres() as postgres:
        sqlite = f"sqlite:///{folder}/spanfit.db"
        populate(sqlite)
        transfer.copy(Database(sqlite), Database(postgres.url))
        on_sqlite, on_postgres = measure(sqlite), measure(postgres.url)
    for path in PATHS:
        yield {"GET": f"`{path}`", "SQLite": on_sqlite[path], "Postgres": on_postgres[path]}


def measure(database):
    def milliseconds(path):
        began = time.perf_counter()
        status = service.get(path).status_code
        assert status == (404 if "missing" in path else 200), path
        return 1000 * (time.perf_counter() - began)

    with Service(database, workers=0) as service:
        times = {path: [milliseconds(path) for _ in range(REPEATS)] for path in PATHS}
    return {path: f"{median(taken):.1f} ({max(taken):.0f})" for path, taken in times.items()}


def populate(database):
    with Service(database, workers=1) as service:
        service.upload("m1", customers())
        service.train("m1", target="left")
    with Database(database).write() as session:
        real = {
            kind: session.execute(sa.select(kind.__table__)).one()._asdict()
            for kind in (Model, Job, Version, Alias, ChampionStackEntry, HistoryEntry)
        }
        for kind, changes in clones(real[Job]).items():
            session.execute(sa.insert(kind.__table__), [real[kind] | each for each in changes])


def clones(real_job):
    others = range(3, MODELS + 1)
    owners = [2 if n < LARGEST else others[n % len(others)] for n in range(VERSIONS - 1)]
    times = ("created_at", "started_at", "finished_at")
    yesterday = {name: real_job[name] - timedelta(days=1) for name in times}
    jobs, versions, history, reigns, newest = [], [], [], [], {}
    for id, model in enumerate(owners, start=2):
        number = newest.get(model, (0, 0))[0] + 1
        newest[model], own = (number, id), {"id": id, "model_id": model}
        jobs.append({"id": id, "key": f"job{id}", "model": f"m{model}", **yesterday})
        versions.append(own | {"number": number, "job": f"job{id}"})
        history.append(own | {"version": number})
        reigns.append(own | {"version_id": id})
    models = [
        {"id": model, "name": f"m{model}", "last_number": number, "tags": {"team": f"{model % 10}"}}
        for model, (number, _) in newest.items()
    ]
    aliases = [{"model_id": model, "version_id": id} for model, (_, id) in newest.items()]
    kinds = (Model, Job, Version, Alias, ChampionStackEntry, HistoryEntry)
    return dict(zip(kinds, (models, jobs, versions, aliases, reigns, history), strict=True))
