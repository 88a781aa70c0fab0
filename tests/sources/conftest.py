import sqlite3
from contextlib import closing

import psycopg
import pytest

from spanfit.errors import SpanfitError
from spanfit.jobs import submitting
from spanfit.jobs.queue import JobQueue
from spanfit.registry.datasets import store
from spanfit.registry.db.database import Database
from spanfit.registry.db.migration import migrate
from spanfit.registry.jobs import attempts, records, sources
from spanfit.sources.pulling import pull
from tests.service import postgres_database

DEFAULTS = {"every": "1d", "cron": None, "timezone": "UTC", "id": None, "cursor": None}


class Shop:
    """The user's own database."""

    def __init__(self, url):
        self.url, self.is_postgres = url, url.startswith("postgres")

    def execute(self, script):
        if self.is_postgres:
            with psycopg.connect(self.url) as connection:
                connection.execute(script)
        else:
            with closing(sqlite3.connect(self.url.removeprefix("sqlite:///"))) as connection:
                connection.executescript(f"PRAGMA journal_mode = WAL; {script}")

    def fill(self, rows=3):
        self.execute(f"""
            CREATE TABLE t (id int PRIMARY KEY, plan text, changed int);
            WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {rows})
            INSERT INTO t SELECT i, 'basic', 10 * i FROM n
        """)


class Puller:
    """Pulls the dataset "d" in this process, as a trainer does."""

    def __init__(self, db, shop):
        self.db, self.shop = db, shop

    def set(self, query="select * from t", time_limit=30, **plan):
        plan |= {"connection": "shop", "query": query, "time_limit": time_limit}
        sources.put(self.db, "d", DEFAULTS | plan)

    def begin(self, reshape=False):
        job = submitting.pull(JobQueue(self.db), "d", reshape)
        return attempts.begin(self.db, job, "node", job)

    def pull(self, attempt=None, reshape=False):
        """How many rows were added, updated and removed."""
        attempt = attempt or self.begin(reshape)
        pull(self.db, attempt, {"shop": self.shop.url})
        result = records.describe(self.db, attempt.job)["result"]
        return result and tuple(result["changes"].values())

    def failure(self):
        with pytest.raises(SpanfitError) as failed:
            self.pull()
        return failed.value

    def revision(self):
        return store.revision_of(self.db, "d")

    def table(self):
        return store.newest_rows(self.db, self.revision())

    def rows(self):
        return sorted(self.table().frame.rows())


@pytest.fixture(params=["from-sqlite", "from-postgres"])
def shop(request, tmp_path):
    if request.param == "from-sqlite":
        yield Shop(f"sqlite:///{tmp_path}/shop.db")
    else:
        with postgres_database(request.getfixturevalue("postgres_server")) as url:
            yield Shop(url)


@pytest.fixture
def puller(sqlite_url, shop):
    migrate(db := Database(sqlite_url))
    yield Puller(db, shop)
    db.close()
