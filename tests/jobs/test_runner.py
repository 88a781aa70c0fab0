import psutil
import pytest
import sqlalchemy as sa

from spanfit.registry.db.database import Database
from tests.samples import ENDLESS, customers, noise
from tests.service import eventually, ok, refusal

pytestmark = pytest.mark.faults


@pytest.fixture
def service(launch, database_url):
    """With one trainer, so a job can succeed only if the one before has freed it."""
    service = launch(database_url)
    service.upload("noise", noise())
    service.upload("quick", customers(100))
    return service


def submit(service, model="noise", **spec):
    body = {"dataset": "noise", **ENDLESS, **spec}
    return "/v1/jobs/" + ok(service.post(f"/v1/models/{model}/train", json=body))["id"]


def wait_for_progress(service, job, attempts=1):
    def under_way():
        state = service.read(job)
        return state["progress"] > 0 and state["attempts"] == attempts

    eventually(under_way)


def test_cancelling_deleting_and_the_time_limit_each_free_the_trainer(service):
    running, *queued = (submit(service) for _ in range(6))  # in that order, even within a second
    wait_for_progress(service, running)
    assert "needs dataset" in refusal(service.delete("/v1/datasets/noise"), 409)
    for job in (*queued, running):
        assert ok(service.post(f"{job}/cancel"))["state"] == "cancelled"
    assert {service.read(job)["attempts"] for job in queued} == {0}

    job = submit(service)
    wait_for_progress(service, job)
    (trainer,) = service.trainers()
    ok(service.delete("/v1/models/noise"))
    eventually(lambda: not psutil.pid_exists(trainer.pid))
    assert service.read(job)["state"] == "cancelled"
    refusal(service.get("/v1/models/noise"), 404)

    late = service.read(submit(service, time_limit=0.3), wait=30)
    assert (late["state"], late["error"]["code"]) == ("failed", "time_limit")
    assert service.read("/v1/models/noise/versions")["items"] == []

    done = service.train("quick", target="left")
    assert "succeeded" in refusal(service.post(f"/v1/jobs/{done['id']}/cancel"), 409)
    ok(service.delete("/v1/datasets/noise"))


def test_a_job_that_keeps_losing_its_process_fails_after_three_attempts(service):
    job = submit(service)
    for attempt in (1, 2, 3):
        wait_for_progress(service, job, attempt)
        service.trainers()[0].kill()
    failed = service.read(job, wait=30)
    assert (failed["state"], failed["attempts"]) == ("failed", 3)
    assert "died 3 times" in failed["error"]["detail"]
    service.train("quick", target="left")


def test_a_job_whose_statement_the_database_refuses_fails_with_the_cause(service):
    db = Database(service.database)
    with db.write() as session:
        session.execute(sa.text("ALTER TABLE blobs DROP COLUMN crc32"))
    db.close()
    failed = service.read(submit(service), wait=20)
    assert (failed["state"], failed["attempts"]) == ("failed", 1)
    assert failed["error"]["code"] == "database_error"
    assert "crc32" in failed["error"]["detail"]


def test_a_job_survives_kill_9_and_sigterm_costs_it_no_attempt(service):
    service.train("quick", target="left")
    before = service.predict("quick", customers(5))
    job = submit(service, options=ENDLESS["options"] | {"max_epochs": 6_000})
    wait_for_progress(service, job)
    family = service.family()
    assert service.stop() == 0
    assert not psutil.wait_procs(family, timeout=10)[1]

    service.start()
    wait_for_progress(service, job, attempts=1)
    service.kill()

    service.start()
    finished = service.read(job, wait=55)
    assert (finished["state"], finished["attempts"]) == ("succeeded", 2)
    assert len(service.read("/v1/models/noise/versions")["items"]) == 1
    assert service.predict("quick", customers(5)) == before
