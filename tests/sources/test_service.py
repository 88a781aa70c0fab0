"""Sources through the API of real services."""

import json
from pathlib import Path

import psycopg
import pytest
import sqlalchemy as sa

from spanfit.registry.db.database import Database
from spanfit.registry.db.schema import Delivery, Source, utcnow
from tests.service import eventually, free_port, ok, refusal, spanfit

only_postgres = pytest.mark.parametrize("shop", ["from-postgres"], indirect=True)
SOURCE, SYNC = "/v1/datasets/d/source", "/v1/datasets/d/sync"
PLAN = {"connection": "shop", "query": "select * from t", "every": "1d"}
ENDLESS = "with recursive n(i) as (select 1 union all select i + 1 from n) select max(i) from n"


def sync(service):
    return ok(service.post(SYNC, params={"wait": 55}))


@pytest.mark.parametrize(
    ("shop", "backend"),
    [("from-postgres", "sqlite"), ("from-sqlite", "postgres")],
    indirect=["shop"],
)
def test_a_model_retrains_from_pulled_rows(shop, launch, database_url):
    shop.fill(200)
    shop.execute("UPDATE t SET plan = 'gold' WHERE id % 7 > 3")
    service = launch(database_url, sources=f"shop={shop.url}")
    plan = PLAN | {"query": "select *, id % 7 as day from t", "id": "id", "cursor": "changed"}
    source = ok(service.put(SOURCE, json=plan))
    assert (source["id"], source["last_run"]) == (["id"], None)
    assert ok(service.put(SOURCE, json=plan))["next_run_at"] == source["next_run_at"]
    job = sync(service)
    assert (job["kind"], job["dataset"], job["model"]) == ("pull", "d", None)
    assert service.read(SOURCE)["last_run"]["changes"] == {"added": 200, "updated": 0, "removed": 0}
    assert "200 added" in service.get("/ui/jobs").text

    service.train("d", target="plan", features=["day"])
    ok(service.put("/v1/models/d/schedule", json={"every": "1s"}))
    ok(service.put(SOURCE, json=plan | {"every": "1s"}))
    shop.execute("INSERT INTO t SELECT id + 700, plan, 9000 FROM t")
    eventually(lambda: service.get("/v1/models/d/versions/2").is_success)
    assert service.read("/v1/models/d/versions/2")["dataset"]["revision"] == 2

    ok(service.put(SOURCE, json=plan | {"query": ENDLESS, "cursor": None, "time_limit": 0.3}))
    assert sync(service)["state"] == "failed"
    ok(service.delete(SOURCE))
    assert "has no source" in refusal(service.post(SYNC), 404)
    assert service.read("/v1/datasets/d")["rows"] == 400


def test_a_failure_is_told_and_the_password_is_not(launch, sqlite_url, tmp_path):
    nowhere = f"127.0.0.1:{free_port()}"
    url = f"postgresql://me:hunter2@{nowhere}/shop"
    service = launch(sqlite_url, sources=f"shop={url}", webhook_hosts=nowhere, api_key="admin")
    ok(service.post("/v1/webhooks", json={"url": f"http://{nowhere}", "events": ["job.failed"]}))
    key = spanfit("keys", "create", "writer", database=sqlite_url).stdout.strip()
    writer = {"Authorization": f"Bearer {key}"}
    refusal(service.put(SOURCE, json=PLAN, headers=writer), 403)
    for change, named in [
        ({"connection": url}, "It has: shop"),
        ({"cursor": "changed"}, "needs `id`"),
        ({"cron": "@daily"}, "either"),
        ({"every": "soon"}, "15m"),
        ({"query": "select 1\0"}, "NUL"),
    ]:
        detail = refusal(service.put(SOURCE, json=PLAN | change), 422)
        assert named in detail
        assert "hunter2" not in detail
    assert "no dataset named" in refusal(service.get(SOURCE), 404)

    ok(service.put(SOURCE, json=PLAN))
    failed = service.post(SYNC, params={"wait": 55, "require": "succeeded"}, headers=writer)
    assert "connection 'shop'" in refusal(failed, 409)
    last_run = service.read(SOURCE)["last_run"]
    assert (last_run["outcome"], last_run["job"]) == ("failed", failed.json()["job"]["id"])
    message = json.loads(Database(sqlite_url).select(sa.select(Delivery.body)).scalar_one())["data"]
    assert (message["dataset"], message["error"]["detail"]) == ("d", last_run["reason"])
    stored = b"".join(map(Path.read_bytes, tmp_path.iterdir())).decode("latin-1")
    assert "hunter2" not in stored + service.log + failed.text


@pytest.mark.parametrize(
    "sources",
    ["postgresql://me:hunter2@db/x", "a=postgresql://me:x@hunter2@db/x", "a=mysql://:hunter2@db"],
)
def test_a_bad_setting_is_one_line_without_the_password(sqlite_url, sources):
    (line,) = spanfit("worker", database=sqlite_url, sources=sources).stderr.splitlines()
    assert "SPANFIT_SOURCES" in line
    assert "hunter2" not in line


@pytest.mark.faults
@only_postgres
def test_several_nodes_make_one_pull_a_tick(shop, launch, postgres_url):
    shop.fill()
    service, *_ = [launch(postgres_url, sources=f"shop={shop.url}") for _ in range(3)]
    ok(service.put(SOURCE, json=PLAN))
    db = Database(postgres_url)
    for tick in range(1, 11):
        with db.write() as session:
            session.execute(sa.update(Source).values(next_run_at=utcnow()))
        jobs = eventually(lambda n=tick: service.read("/v1/jobs")["items"][::-1][n - 1 :])
        assert service.read(f"/v1/jobs/{jobs[0]['id']}", wait=55)["state"] == "succeeded"
    assert len(service.read("/v1/jobs")["items"]) == 10
    assert service.read("/v1/datasets/d")["revision"] == 1
    db.close()


@pytest.mark.faults
@only_postgres
def test_a_pull_survives_a_kill(shop, launch, database_url):
    shop.fill(5000)
    service = launch(database_url, sources=f"shop={shop.url}")
    query = "select t.* from t where id <> 4000 or pg_advisory_xact_lock_shared(1) is not null"
    ok(service.put(SOURCE, json=PLAN | {"query": query, "id": "id"}))
    with psycopg.connect(shop.url, autocommit=True) as holder:
        holder.execute("SELECT pg_advisory_lock(1)")
        job = ok(service.post(SYNC))["id"]
        waiting = "SELECT FROM pg_stat_activity WHERE wait_event = 'advisory' AND datname = %s"
        eventually(lambda: holder.execute(waiting, [holder.info.dbname]).fetchall())
        service.kill()
    job = service.start().read(f"/v1/jobs/{job}", wait=55)
    assert (job["state"], job["attempts"]) == ("succeeded", 2)
    assert (job["result"]["revision"], job["result"]["rows"]) == (1, 5000)
