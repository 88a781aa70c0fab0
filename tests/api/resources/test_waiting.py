"""`?wait=` and `?require=`, and what a finished job tells its caller."""

import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
import sqlalchemy as sa

from spanfit.registry.db.database import Database
from spanfit.registry.db.schema import Job
from tests.samples import customers
from tests.service import eventually, ok, refusal


def train(service, name, query, **spec):
    return service.post(f"/v1/models/{name}/train?{query}", json={"dataset": name, **spec})


def shortfall(response):
    refusal(response, 409)
    return response.json()["code"], response.json()["job"]["state"]


def test_a_result_has_the_versions_metrics_and_warnings(service, name):
    service.upload(name, [*customers(), customers(1)[0] | {"left": None}])
    result = service.train(name, target="left")["result"]
    version = service.read(f"/v1/models/{name}/versions/1")
    assert result["metrics"] == version["metrics"]
    assert result["warnings"] == version["warnings"] != []


def test_a_result_stored_without_them_has_nulls(sqlite_service, name):
    sqlite_service.upload(name, customers(50))
    job = sqlite_service.train(name, target="left")["id"]
    stored = {"version": 1, "promoted": True, "reason": "It was first."}
    db = Database(sqlite_service.database)
    with db.write() as session:
        session.execute(sa.update(Job).filter_by(key=job).values(result=stored))
    db.engine.dispose()
    expected = stored | {"metrics": None, "warnings": None}
    assert sqlite_service.read(f"/v1/jobs/{job}")["result"] == expected
    assert sqlite_service.read("/v1/jobs", model=name)["items"][0]["result"] == expected


def test_require_turns_any_other_outcome_into_a_conflict(sqlite_service, name):
    service = sqlite_service
    service.upload(name, [row | {"same": "x"} for row in customers(50)])
    ok(train(service, name, "wait=55&require=promoted", target="left"))

    held = train(service, name, "wait=55&require=promoted", target="left", promote="never")
    assert shortfall(held) == ("not_promoted", "succeeded")
    assert service.read(held.headers["Location"], require="succeeded") == held.json()["job"]

    failed = train(service, name, "wait=55&require=succeeded", target="same")
    assert shortfall(failed) == ("job_failed", "failed")
    assert "'same'" in failed.json()["detail"]
    assert "require" in refusal(train(service, name, "require=done", target="left"), 422)


@pytest.fixture
def stalled(launch, database_url):
    """A service without a worker, and the path of a job that stays queued."""
    service = launch(database_url, workers=0)
    service.upload("m", customers(50))
    submitted = train(service, "m", "wait=0.05", target="left")
    assert (submitted.status_code, submitted.json()["state"]) == (202, "queued")
    assert submitted.headers["X-Content-Type-Options"] == "nosniff"
    return service, submitted.headers["Location"]


@pytest.mark.faults
def test_waiters_hold_no_threads_and_end_with_their_time_client_or_job(stalled):
    service, job = stalled
    late = service.get(f"{job}?wait=0.05&require=succeeded", headers={"X-Request-Id": "late"})
    assert shortfall(late) == ("job_unfinished", "queued")
    assert [entry["status"] for entry in service.logged(request_id="late")] == [409]

    def threads():
        return sum(process.num_threads() for process in service.web_processes())

    def open_files():
        return sum(process.num_fds() for process in service.web_processes())

    few, request = threads() + 50, f"GET {job}?wait=55 HTTP/1.1\r\nHost: localhost\r\n\r\n"
    with ThreadPoolExecutor() as pool:
        staying = pool.submit(service.get, f"{job}?wait=55&require=succeeded")
        with ExitStack() as leaving:
            for _ in range(200):
                waiter = socket.create_connection(("127.0.0.1", service.port))
                leaving.enter_context(waiter).sendall(request.encode())
            eventually(lambda: open_files() > 200 and threads() < few)
        eventually(lambda: len(service.logged(path=job, status=200)) == 200)
        assert not staying.done()
        ok(service.post(f"{job}/cancel"))
        assert shortfall(staying.result(30)) == ("job_cancelled", "cancelled")
