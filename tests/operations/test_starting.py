"""A node starts on any database that will do, and says in one line why another will not."""

import shutil
import sqlite3
import sys
from contextlib import contextmanager
from urllib.parse import quote
from uuid import uuid4

import psycopg
import pytest
from alembic import command
from click.testing import CliRunner
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from spanfit import cli
from spanfit.errors import ConflictError, InvalidError
from spanfit.registry.db.database import Database
from spanfit.registry.db.migration import alembic_config, migrate
from spanfit.server import startup
from tests.peers import INITDB, Postgres
from tests.samples import customers
from tests.service import COMMAND, free_port, spanfit

pytestmark = pytest.mark.faults
CONNECTIONS_LOGGED = """
import os, sys, psycopg
from spanfit.cli import main
from spanfit.server import startup

def connect(*arguments, real=psycopg.connect, **options):
    print(f"[{os.getpid()} connects]", flush=True)
    return real(*arguments, **options)

psycopg.connect = connect
startup.is_loopback = lambda host: False
main()
"""


def execute(url, *statements):
    with psycopg.connect(url, autocommit=True) as connection:
        cursor = [connection.execute(statement) for statement in statements][-1]
        return cursor.fetchall() if cursor.description else None


def refusal_to_start(database):
    run = spanfit("serve", database=database, port=free_port())
    assert run.returncode != 0
    (line,) = run.stderr.splitlines()
    return line


def assert_trains(service):
    service.upload("m", customers(50))
    assert service.train("m", target="left")["result"]["version"] == 1
    assert "died" not in service.log


@contextmanager
def role_in(url):
    """That database's URL for a new role, which may create tables but no schema."""
    role = f"r{uuid4().hex}"
    execute(url, f"CREATE ROLE {role} LOGIN PASSWORD 'x'", f"GRANT ALL ON SCHEMA public TO {role}")
    try:
        yield role, make_conninfo(url, user=role, password="x")
    finally:
        execute(url, f"DROP OWNED BY {role} CASCADE", f"DROP ROLE {role}")


@pytest.mark.parametrize(("variable", "port"), [("tcp://127.0.0.1:80", 8000), ("8123", 8123)])
def test_the_address_that_kubernetes_sets_is_not_the_port(variable, port, monkeypatch):
    served = []
    monkeypatch.setattr(startup, "serve", served.append)
    monkeypatch.setattr(cli.logs, "configure", lambda: None)
    CliRunner().invoke(cli.main, ["serve"], env={"SPANFIT_PORT": variable})
    assert [settings.port for settings in served] == [port]


@pytest.mark.skipif(not shutil.which("bwrap"), reason="Needs bubblewrap.")
def test_only_the_data_folder_need_be_writable(sqlite_url, tmp_path, launch, monkeypatch):
    read_only = ["bwrap", "--ro-bind", "/", "/", "--dev", "/dev", "--bind", tmp_path, tmp_path]
    monkeypatch.setattr("tests.service.COMMAND", [*read_only, *COMMAND])
    assert "Set TMPDIR" in refusal_to_start(f"postgresql://127.0.0.1:{free_port()}/x")
    service = launch(sqlite_url)
    assert_trains(service)
    rows = "age,plan\n" + "30,basic\n" * 200_000  # the answer is too large to stay in memory
    service.train("m", target="left", features=["age", "plan"], promote="always")
    assert len(service.predict("m", rows)["predictions"]) == 200_000


def test_an_old_sqlite_is_refused(sqlite_url, tmp_path, monkeypatch):
    db = Database(sqlite_url)
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    with pytest.raises(ConflictError, match=r"needs SQLite 3\.35 or newer.* 3\.34\.1"):
        migrate(db)
    assert not any(tmp_path.iterdir())


def test_a_file_that_is_no_database_is_refused(tmp_path):
    (file := tmp_path / "churn.csv").write_text("age,left\n" * 100)
    assert "not a database" in refusal_to_start(f"sqlite:///{file}")
    assert file.read_text() == "age,left\n" * 100


@contextmanager
def database_in(encoding, server, name):
    execute(server, f"CREATE DATABASE {name} ENCODING '{encoding}' LOCALE 'C' TEMPLATE template0")
    try:
        yield make_conninfo(server, dbname=name)
    finally:
        execute(server, f"DROP DATABASE {name} WITH (FORCE)")


def install_unchecked(url):
    """As release 0.1.0 did."""
    with (db := Database(url)).write() as session:
        command.upgrade(alembic_config(session.connection()), "0001")
    db.close()


@pytest.mark.parametrize("encoding", ["SQL_ASCII", "LATIN1"])
def test_a_new_database_that_cannot_hold_all_text_is_refused(postgres_server, name, encoding):
    with database_in(encoding, postgres_server, name) as url:
        line = refusal_to_start(url)
    assert "needs a UTF8 database" in line
    assert encoding in line


def test_an_installation_in_another_encoding_goes_on(postgres_server, name, launch):
    with database_in("LATIN1", postgres_server, name) as url:
        install_unchecked(url)
        assert_trains(service := launch(url))
        assert service.upload("d", "âge\n1\n")["columns"][0]["name"] == "âge"


def test_a_role_is_told_what_it_lacks_and_that_is_enough(postgres_url):
    with role_in(postgres_url) as (role, url):
        assert "the schema dbos" in refusal_to_start(url)
        execute(postgres_url, f"CREATE SCHEMA dbos AUTHORIZATION {role}")
        run = spanfit("migrate", database=url)
        assert (run.returncode, run.stderr) == (0, "")


def test_a_missing_schema_and_another_programs_table_are_named(postgres_url):
    with pytest.raises(ConflictError, match="search_path must name a schema that exists"):
        migrate(Database(make_conninfo(postgres_url, options="-c search_path=absent")))
    execute(postgres_url, "CREATE TABLE jobs ()")
    with pytest.raises(ConflictError, match=r'"jobs" already exists.*a database of its own'):
        migrate(Database(postgres_url))


def test_a_second_installation_in_one_database_is_refused(postgres_url, launch):
    execute(postgres_url, "CREATE SCHEMA one", "CREATE SCHEMA two")
    first = launch(f"{postgres_url}?options=-c%20search_path%3Done")
    line = refusal_to_start(f"{postgres_url}?options=-c%20search_path%3Dtwo")
    assert "Another Spanfit is in the schema one" in line
    assert execute(postgres_url, "SELECT 1 FROM pg_tables WHERE schemaname = 'two'") == []
    assert_trains(first)


def test_two_installations_that_already_share_a_database_go_on(postgres_url, launch):
    execute(postgres_url, "CREATE SCHEMA one", "CREATE SCHEMA two")
    urls = [f"{postgres_url}?options=-c%20search_path%3D{schema}" for schema in ("one", "two")]
    for url in urls:
        install_unchecked(url)
    first, second = map(launch, urls)
    assert "pg_dump --schema two" in first.log
    assert_trains(first)
    assert second.read("/v1/datasets")["items"] == []


def test_libpqs_variables_and_a_list_of_hosts_work(postgres_url, launch, monkeypatch):
    options = conninfo_to_dict(postgres_url)
    for variable, key in (("PGDATABASE", "dbname"), ("PGUSER", "user"), ("PGPASSWORD", "password")):
        monkeypatch.setenv(variable, options.get(key, ""))
    monkeypatch.setenv("PGCLIENTENCODING", "SQL_ASCII")
    server = f"{quote(options['host'], safe='')}:{options.get('port', 5432)}"
    named_none = "SELECT oid FROM pg_database WHERE datname = 'None'"
    before = execute(postgres_url, named_none)
    assert_trains(launch(f"postgresql://127.0.0.1:{free_port()},{server}"))
    assert execute(postgres_url, "SELECT count(*) FROM versions") == [(1,)]
    assert execute(postgres_url, named_none) == before


@pytest.mark.skipif(not INITDB, reason="Needs Postgres's server programs.")
def test_a_percent_encoded_socket_works(launch):
    with Postgres() as postgres:
        folder = quote(str(postgres.socket_folder), safe="")
        assert_trains(launch(f"postgresql://spanfit@{folder}:{postgres.port}/postgres"))


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("postgres://me:hunter2@db/x?sslmode=require", "postgresql://me@db/x"),
        ("postgresql+psycopg://db:6432/x?password=hunter2", "postgresql://db:6432/x"),
        ("postgresql://[::1]:1,db/x", "postgresql://[::1]:1,db/x"),
        ("postgresql://a,b/x", "postgresql://a,b/x"),
        ("postgresql:///x?host=/run/pg", "postgresql://%2Frun%2Fpg/x"),
        ("host=a,b port=1 dbname=x password=hunter2", "postgresql://a:1,b:1/x"),
        ("postgresql://", "postgresql:///"),
    ],
)
def test_a_database_is_shown_without_its_password(text, shown):
    assert str(Database(text)) == shown


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("postgresql://me:a/b?c#d@db/x", {"password": "a/b?c#d"}),
        ("postgresql://me:100%@db/x", {"password": "100%"}),
        ("postgresql://me:a%40b+c@db/x", {"password": "a@b+c"}),
        ("postgres+psycopg2://me@db/x", {"user": "me", "host": "db", "dbname": "x"}),
        ("postgresql://db/x?options=-c+search_path=a", {"options": "-c search_path=a"}),
        ("postgresql:///x?host=a:1&host=b:2", {"host": "a,b", "port": "1,2"}),
    ],
)
def test_a_url_means_what_it_does_to_sqlalchemy(text, options):
    engine = Database(text).engine
    assert options.items() <= engine.dialect.create_connect_args(engine.url)[1].items()


@pytest.mark.parametrize(
    "text", ["", "postgresql://me:hunter2/x", "postgresql://db?typo=1", "host=a,b port=1,2,3"]
)
def test_what_libpq_would_not_take_is_refused(text):
    with pytest.raises(InvalidError, match="must look like") as refused:
        Database(text)
    assert "hunter2" not in refused.value.detail


def test_the_process_that_forks_never_connects(postgres_url, launch, monkeypatch):
    """Its forks would crash on macOS. Off loopback, it has to know whether a key is stored."""
    key = spanfit("keys", "create", "stored", database=postgres_url).stdout.strip()
    monkeypatch.setattr("tests.service.COMMAND", [sys.executable, "-c", CONNECTIONS_LOGGED])
    service = launch(postgres_url, workers=0)
    assert service.get("/v1/models", headers={"Authorization": f"Bearer {key}"}).is_success
    assert service.stop() == 0
    assert " connects]" in service.log
    assert f"[{service.process.pid} connects]" not in service.log
