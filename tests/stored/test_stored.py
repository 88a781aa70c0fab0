"""Databases of earlier releases, opened in place and moved to Postgres.

If one fails here, it has failed for a user too: mend the code, and never make the file again.
"""

import gzip
import json
import re

import psycopg
import pytest

from spanfit.modeling.algorithms.catalog import ALGORITHMS
from spanfit.registry.access import keys
from spanfit.registry.db.database import Database
from tests.registry.db.test_migration import differences_from_schema
from tests.service import Service, eventually, ok, spanfit
from tests.stored import orders
from tests.stored.make import FOLDER

RELEASES = sorted(path.stem for path in FOLDER.glob("*.json"))
of_the_first_release = pytest.mark.parametrize("release", ["0.1.0"], indirect=True)


@pytest.fixture(scope="module", params=RELEASES)
def release(request):
    return request.param


@pytest.fixture(scope="module")
def expected(release):
    return json.loads((FOLDER / f"{release}.json").read_text())


def unpack(release, folder):
    file = folder / "spanfit.db"
    file.write_bytes(gzip.decompress((FOLDER / f"{release}.db.gz").read_bytes()))
    return f"sqlite:///{file}"


@pytest.fixture(scope="module")
def opened(release, tmp_path_factory):
    with Service(unpack(release, tmp_path_factory.mktemp("stored")), workers=1) as service:
        yield service


def answers(service, expected):
    return {
        name: service.predict(name, expected["rows"], version=1) for name in expected["answers"]
    }


def assert_work_resumes(service, expected):
    job = service.read(f"/v1/jobs/{expected['queued_job']}", wait=55)
    assert (job["state"], job["result"]["version"]) == ("succeeded", 2), job
    eventually(lambda: service.get("/v1/models/regression/versions/2").is_success)
    assert service.append("customers", expected["rows"][:5])["rows"] == 185
    assert service.retrain("cc4")["result"]["version"] == 2
    assert_orders_carry_on(service, expected)


def test_every_algorithm_is_in_a_stored_database():
    stored = (json.loads((FOLDER / f"{release}.json").read_text()) for release in RELEASES)
    assert set(ALGORITHMS) <= {model for release in stored for model in release["answers"]}


def assert_still_says(now, then, where=""):
    """A later release may add fields, word its warnings anew, and need other space."""
    if isinstance(then, dict):
        for field in then.keys() - {"warnings", "bytes"}:
            assert_still_says(now[field], then[field], f"{where}/{field}")
    elif isinstance(then, list):
        for at, pair in enumerate(zip(now, then, strict=True)):
            assert_still_says(*pair, f"{where}/{at}")
    elif isinstance(then, float):  # CPUs round float32 sums differently
        assert now == pytest.approx(then, rel=1e-4, abs=1e-5), where
    else:
        assert now == then, where


def assert_predicts_as_it_did(service, expected):
    assert_still_says(answers(service, expected), expected["answers"])


def assert_orders_carry_on(service, expected):
    if "orders" not in expected:  # as in 0.1.0
        return
    assert_still_says(orders.answers(service), expected["orders"])
    joined = orders.send_outcomes(service, range(930, 960))
    assert (joined["matched"], joined["learnt"]) == (30, 30)
    changes = service.append("orders", orders.orders([0, 1, 2]))["changes"]
    assert changes == {"added": 1, "updated": 1, "removed": 0}
    orders.refresh(service, range(840, 850))
    assert service.predict("units", orders.orders([0]))["version"] == 4


def test_its_profile_still_knows_its_categories(opened):
    report = opened.read("/v1/models/classes/drift")
    assert (report["rows"], report["drifted"]) == (30, False)
    report = opened.read("/v1/models/backprop/drift")
    assert {each["name"]: each["p_value"] for each in report["features"]}["plan"] > 0.01


def test_it_predicts_as_it_did_and_its_job_and_schedule_run(opened, expected):
    assert_predicts_as_it_did(opened, expected)
    assert_work_resumes(opened, expected)
    assert differences_from_schema(opened.database) == []


@of_the_first_release
def test_reasons_need_the_retraining_that_the_refusal_names(opened, expected):
    asked = {"json": expected["rows"], "params": {"explain": 1}}
    refused = opened.post("/v1/models/backprop/predict", **asked)
    assert refused.status_code == 409
    opened.retrain("backprop", **json.loads(re.search("{.*}", refused.json()["detail"])[0]))
    assert ok(opened.post("/v1/models/backprop/predict", **asked))["reasons"][0][0]["effect"]


@of_the_first_release
def test_quantiles_need_a_retraining_and_a_refresh_will_do(opened, expected):
    path = "/v1/models/regression/predict?quantiles=0.1,0.9"
    refused = opened.post(f"{path}&version=1", json=expected["rows"])
    assert refused.status_code == 409
    assert "retrain" in refused.json()["detail"]
    opened.retrain("regression", mode="refresh", promote="always")
    low, high = ok(opened.post(path, json=expected["rows"]))["quantiles"][0]
    assert low < high


def test_postgres_upgrades_in_place(release, postgres_url, launch):
    folder = FOLDER / "postgres"
    expected = json.loads((folder / f"{release}.json").read_text())
    with psycopg.connect(postgres_url) as connection:
        connection.execute(gzip.decompress((folder / f"{release}.sql.gz").read_bytes()))
        waiting = "SELECT workflow_uuid FROM dbos.workflow_status WHERE status = 'ENQUEUED'"
        assert connection.execute(waiting).fetchall() == [(expected["queued_job"],)]

    service = launch(postgres_url)
    assert_predicts_as_it_did(service, expected)
    assert_work_resumes(service, expected)
    assert differences_from_schema(postgres_url) == []
    assert service.logged(level="error") == []


def test_a_copy_on_postgres_is_the_same(opened, release, expected, postgres_url, tmp_path, launch):
    source = unpack(release, tmp_path)
    key = spanfit("keys", "create", "moved", database=source).stdout.strip()
    copied = spanfit("copy", postgres_url, database=source)
    assert copied.returncode == 0, copied.stderr

    moved = launch(postgres_url)
    moved.client.headers["Authorization"] = f"Bearer {key}"
    assert answers(moved, expected) == answers(opened, expected)
    for path in ("models/cascade/versions/1", "models/cascade/history", "datasets/customers/rows"):
        query = {"revision": 2} if path.endswith("rows") else {}
        assert moved.read(f"/v1/{path}", **query) == opened.read(f"/v1/{path}", **query)
    assert_work_resumes(moved, expected)
    moved.upload("new", expected["rows"])  # with the rest, this draws on every sequence in use
    ok(moved.post("/v1/models/new/train", json={"dataset": "new", "target": "left"}))
    keys.create(target := Database(postgres_url), "another", keys.Scope.READ)
    target.engine.dispose()
