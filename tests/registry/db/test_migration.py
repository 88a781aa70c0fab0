import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from spanfit.registry.db.database import Database
from spanfit.registry.db.live_schema import Base
from tests.service import spanfit

KILLED_MIGRATION = """
import os, sys
import sqlalchemy as sa
from spanfit.registry.db.database import Database
from spanfit.registry.db.migration import migrate

@sa.event.listens_for(sa.Engine, "after_cursor_execute")
def die(connection, cursor, statement, *_):
    if "CREATE TABLE" in statement and sys.argv[2] in statement:
        os.kill(os.getpid(), 9)

migrate(Database(sys.argv[1]))
"""


def differences_from_schema(url):
    def is_ours(name, kind, _):
        return kind != "table" or name in Base.metadata.tables

    db = Database(url)
    with db.autocommit() as connection:
        context = MigrationContext.configure(connection, opts={"include_name": is_ours})
        differences = compare_metadata(context, Base.metadata)
    db.engine.dispose()
    return differences


@pytest.mark.faults
def test_four_processes_at_once_make_one_schema(database_url):
    with ThreadPoolExecutor(4) as pool:
        runs = list(pool.map(lambda _: spanfit("migrate", database=database_url), range(4)))
    assert [(run.returncode, run.stderr) for run in runs] == [(0, "")] * 4
    assert differences_from_schema(database_url) == []


@pytest.mark.faults
def test_a_killed_migration_can_be_run_again(database_url):
    for table in ("reigns", "operation_outputs"):  # one of ours, and one of the engine's
        killed = subprocess.run([sys.executable, "-c", KILLED_MIGRATION, database_url, table])
        assert killed.returncode == -9
    assert spanfit("migrate", database=database_url).returncode == 0
    assert differences_from_schema(database_url) == []


def test_a_database_from_a_newer_release_is_left_alone(sqlite_url):
    with Database(sqlite_url).write() as session:
        session.execute(sa.text("CREATE TABLE alembic_version AS SELECT '9999' AS version_num"))
    assert "newer Spanfit" in spanfit("migrate", database=sqlite_url).stderr


@pytest.mark.parametrize("url", ["spanfit.db", "mysql://me:hunter2@localhost/x", "sqlite://"])
def test_a_bad_url_is_one_clear_line(url):
    (line,) = spanfit("migrate", database=url).stderr.splitlines()
    assert "sqlite:///spanfit.db" in line
    assert "hunter2" not in line
