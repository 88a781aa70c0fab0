from concurrent.futures import ThreadPoolExecutor
from hashlib import sha256

import pytest
from safetensors.numpy import load

from tests.samples import customers
from tests.service import ok, refusal

XOR = [{"a": a, "b": b, "y": a ^ b} for a in (0, 1) for b in (0, 1)]


def without(row, column):
    return {name: value for name, value in row.items() if name != column}


def test_a_job_makes_a_version_that_records_its_origin(service, name):
    service.upload(name, [{"id": f"c-{n}", **row} for n, row in enumerate(customers(1000))])
    spec = {"dataset": name, "target": "left", "tags": {"by": "test"}}
    submitted = service.post(f"/v1/models/{name}/train", json=spec)
    assert submitted.status_code == (200 if submitted.json()["finished_at"] else 202)
    job = service.read(submitted.headers["Location"], wait=30)
    assert (job["state"], job["progress"], job["attempts"]) == ("succeeded", 1, 1)
    assert (job["result"]["version"], job["result"]["promoted"]) == (1, True)
    assert service.read("/v1/jobs", model=name, state="succeeded")["items"] == [job]

    version = service.read(f"/v1/models/{name}/versions/champion")
    assert version["dataset"] == {"name": name, "revision": 1}
    assert (version["aliases"], version["tags"]) == (["champion"], {"by": "test"})
    assert [column["name"] for column in version["ignored"]] == ["id"]
    assert version["metrics"]["on"] == "holdout"
    assert version["metrics"]["accuracy"] > 0.8
    weights = service.get(f"/v1/models/{name}/versions/1/weights").content
    assert sha256(weights).hexdigest() == version["sha256"]
    assert load(weights)

    service.retrain(name)
    assert service.read(f"/v1/models/{name}/versions/2")["tags"] == {"by": "test"}


@pytest.mark.faults
def test_twenty_trainings_at_once_make_one_model_and_twenty_versions(service, name):
    service.upload(name, customers(200))
    with ThreadPoolExecutor(20) as pool:
        jobs = list(pool.map(lambda seed: service.train(name, target="left", seed=seed), range(20)))
    assert sorted(job["result"]["version"] for job in jobs) == list(range(1, 21))
    assert service.read(f"/v1/models/{name}/versions/latest")["version"] == 20

    # Each was compared with the version that was champion when it was published.
    champion, history = None, service.read(f"/v1/models/{name}/history")["items"]
    assert len(history) == 20
    for entry in reversed(history):
        gate = service.read(f"/v1/models/{name}/versions/{entry['version']}")["gate"]
        assert gate["champion_version"] == champion
        champion = entry["version"] if gate["promoted"] else champion


@pytest.mark.parametrize(
    ("spec", "status", "named"),
    [
        ({"target": "lefft"}, 422, "Did you mean 'left'"),
        ({"target": "left", "dataset": "nothing"}, 404, "nothing"),
        ({"target": "left", "revision": 2}, 404, "revision 2"),
        ({"target": "left", "options": {"hidden": [3]}}, 422, "options.hidden"),
    ],
)
def test_what_can_be_known_at_submission_fails_then(service, name, spec, status, named):
    service.upload(name, customers(20))
    response = service.post(f"/v1/models/{name}/train", json={"dataset": name, **spec})
    assert named in refusal(response, status)
    refusal(service.get(f"/v1/models/{name}"), 404)


@pytest.mark.parametrize("lost", ["left", "age"])
def test_a_retraining_that_lacks_a_column_fails_at_submission(sqlite_service, name, lost):
    service = sqlite_service
    service.upload(name, customers(50))
    service.train(name, target="left", ignore=["plan"])
    service.upload(name, [without(row, "plan") for row in customers(50)])
    service.retrain(name)
    service.upload(name, [without(row, lost) for row in customers(50)])
    assert repr(lost) in refusal(service.post(f"/v1/models/{name}/retrain"), 422)


def test_a_failed_job_says_why(sqlite_service, name):
    sqlite_service.upload(name, [{"x": n, "y": "same"} for n in range(30)])
    spec = {"dataset": name, "target": "y"}
    job = ok(sqlite_service.post(f"/v1/models/{name}/train?wait=30", json=spec))
    assert (job["state"], job["result"]) == ("failed", None)
    assert "'y'" in job["error"]["detail"]
    assert "champion" in refusal(sqlite_service.post(f"/v1/models/{name}/retrain"), 409)


def test_an_idempotency_key_makes_one_job(service, name):
    service.upload(name, customers(50))
    spec, headers = {"dataset": name, "target": "left"}, {"Idempotency-Key": "nightly-1"}
    answers = [service.post(f"/v1/models/{name}/train", json=spec, headers=headers) for _ in "12"]
    assert len({ok(answer)["id"] for answer in answers}) == 1
    assert len(service.read("/v1/jobs", model=name)["items"]) == 1


@pytest.mark.parametrize(("repeats", "algorithm"), [(250, "auto"), (1, "auto"), (1, "cc2")])
def test_defaults_learn_xor(sqlite_service, name, repeats, algorithm):
    sqlite_service.upload(name, XOR * repeats)
    sqlite_service.train(name, target="y", algorithm=algorithm)
    assert sqlite_service.predict(name, XOR)["predictions"] == [0, 1, 1, 0]


def test_defaults_learn_a_line(sqlite_service, name):
    sqlite_service.upload(name, [{"x": x, "y": 2 * x} for x in range(1, 101)])
    sqlite_service.train(name, target="y")
    answer = sqlite_service.predict(name, [{"x": 10}, {"x": 50.5}, {"x": 90}])
    assert answer["predictions"] == pytest.approx([20, 101, 180], abs=2)


@pytest.mark.parametrize(
    ("table", "target", "metric", "least", "ignored"),
    [
        ("telco-churn", "Churn", "accuracy", 0.78, ["customerID"]),
        ("california-housing", "median_house_value", "r2", 0.78, []),
    ],
)
def test_public_tables_train_as_they_are(
    service, shared_data, name, table, target, metric, least, ignored
):
    service.upload(name, (shared_data / "suite" / f"{table}.csv.gz").read_bytes())
    service.train(name, target=target)
    version = service.read(f"/v1/models/{name}/versions/1")
    assert version["metrics"][metric] > least
    assert [column["name"] for column in version["ignored"]] == ignored
