from itertools import pairwise

import pytest

from tests.samples import customers, noise
from tests.service import eventually, ok, refusal


class Scheduled:
    def __init__(self, service, name):
        self.service, self.name, self.path = service, name, f"/v1/models/{name}"

    def plan(self, **plan):
        return ok(self.service.put(f"{self.path}/schedule", json={"every": "1s", **plan}))

    def next_tick(self):
        """The `last_run` of a tick that began after this call."""

        def last_run():
            return self.service.read(f"{self.path}/schedule")["last_run"] or {"at": None}

        seen = last_run()["at"]
        return eventually(lambda: (run := last_run())["at"] != seen and run)

    def jobs(self):
        found = self.service.read("/v1/jobs", model=self.name)["items"]
        return [job for job in reversed(found) if job["trigger"] == "schedule"]

    def finished_job(self, count):
        job = eventually(lambda: self.jobs()[count - 1 :])[0]
        return self.service.read(f"/v1/jobs/{job['id']}", wait=50)


@pytest.fixture
def model(service, name):
    service.upload(name, customers())
    service.train(name, target="left")
    yield Scheduled(service, name)
    service.delete(f"/v1/models/{name}")


def test_new_labelled_rows_make_a_version_and_nothing_else_does(service, name, model):
    model.plan(min_new_rows=50, promote="always")
    service.append(name, customers(49, seed=1))
    service.append(name, [{**row, "left": None} for row in customers(10, seed=2)])
    skipped = model.next_tick()
    assert (skipped["outcome"], skipped["job"]) == ("skipped", None)
    assert "49 of 50" in skipped["reason"]

    service.append(name, customers(1, seed=3))
    assert model.finished_job(1)["result"]["version"] == 2
    assert service.predict(name, customers(1))["version"] == 2

    # Neither the next tick nor the same rows in another order undo a rollback.
    ok(service.post(f"{model.path}/rollback"))
    rows = service.read(f"/v1/datasets/{name}/rows")["rows"]
    service.upload(name, [dict(reversed(row.items())) for row in reversed(rows)])
    assert model.next_tick()["outcome"] == "skipped"
    assert len(model.jobs()) == 1
    assert service.read(model.path)["aliases"] == {"champion": 1}


def test_a_rollback_holds_on_a_dataset_that_was_made_again(service, name, model):
    ok(service.delete(f"/v1/datasets/{name}"))
    service.upload(name, customers(seed=1))
    service.retrain(name, promote="always")
    ok(service.post(f"{model.path}/rollback"))
    model.plan(promote="always")
    assert model.next_tick()["outcome"] == "skipped"
    assert not model.jobs()


def test_a_failed_run_spares_the_champion_and_the_schedule(service, name, model):
    assert model.plan(paused=True)["next_run_at"] is None
    service.upload(name, [{**row, "left": "No"} for row in customers()])
    model.plan()
    assert model.finished_job(1)["state"] == "failed"
    assert service.read(model.path)["aliases"] == {"champion": 1}
    service.upload(name, customers(500))
    assert model.finished_job(2)["state"] == "succeeded"


def test_setting_the_same_schedule_again_keeps_its_next_tick(model):
    assert model.plan(every="6h")["next_run_at"] == model.plan(every="6h")["next_run_at"]


@pytest.mark.parametrize(
    ("plan", "named"),
    [
        ({}, "either"),
        ({"every": "1h", "cron": "* * * * *"}, "either"),
        ({"every": "0s"}, "'0s'"),
        ({"every": "15"}, "unit"),
        ({"cron": "0 0 30 2 *"}, "0 0 30 2 *"),
        ({"cron": "0 0 * * *", "timezone": "Mars/Olympus"}, "Mars/Olympus"),
        ({"every": "1h", "timezone": "../x"}, "../x"),
    ],
)
def test_a_bad_schedule_is_refused(sqlite_service, name, plan, named):
    sqlite_service.upload(name, customers(30))
    sqlite_service.train(name, target="left")
    assert named in refusal(sqlite_service.put(f"/v1/models/{name}/schedule", json=plan), 422)
    refusal(sqlite_service.get(f"/v1/models/{name}/schedule"), 404)


@pytest.mark.faults
def test_a_schedule_faster_than_its_training_never_overlaps_on_two_nodes(launch, postgres_url):
    service = launch(postgres_url)
    launch(postgres_url, "worker")
    service.upload("slow", noise())
    options = {"hidden": [2], "monitor": "off", "stop": "40-20-40", "max_epochs": 4_000}
    service.train("slow", target="noise", algorithm="backprop", options=options)
    model = Scheduled(service, "slow")
    model.plan(mode="full")
    for seed in (1, 2):
        service.append("slow", noise(10, seed))
        eventually(lambda count=seed: len(model.jobs()) >= count)
    last = model.finished_job(2)
    version = service.read(f"{model.path}/versions/{last['result']['version']}")
    assert version["dataset"]["revision"] == 3
    assert model.next_tick()["outcome"] == "skipped"
    assert len(model.jobs()) == 2
    assert all(a["finished_at"] <= b["created_at"] for a, b in pairwise(model.jobs()))
