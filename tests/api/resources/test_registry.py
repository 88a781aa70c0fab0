import pytest

from tests.samples import ENDLESS, customers, noise, shuffled
from tests.service import eventually, ok, refusal


@pytest.fixture
def model(service, name):
    """The URL of a model whose version 1 is champion."""
    service.upload(name, customers(200))
    service.train(name, target="left")
    return f"/v1/models/{name}"


def add_versions(service, name, count, promote="never"):
    for _ in range(count):
        service.retrain(name, mode="refresh", promote=promote)


def numbers(service, model):
    return [version["version"] for version in service.read(f"{model}/versions")["items"]]


def test_rollback_retraces_the_champions_and_history_shows_it(service, name, model):
    add_versions(service, name, 11)
    for version in (3, 7):
        ok(service.put(f"{model}/aliases/champion", json={"version": version}))
    assert "version 3, not 1" in refusal(
        service.post(f"{model}/rollback", json={"version": 1}), 409
    )
    assert ok(service.post(f"{model}/rollback", json={"version": 3}))["version"] == 3
    refusal(service.post(f"{model}/rollback", json={"version": 3}), 409)
    assert service.predict(name, customers(1))["version"] == 3
    moves = service.read(f"{model}/history", limit=3)["items"]
    assert [(move["action"], move["previous"], move["version"]) for move in moves] == [
        ("rolled_back", 7, 3),
        ("moved", 3, 7),
        ("moved", 1, 3),
    ]
    assert numbers(service, model) == list(range(12, 0, -1))
    assert ok(service.post(f"{model}/rollback"))["version"] == 1
    assert "no earlier champion" in refusal(service.post(f"{model}/rollback"), 409)


@pytest.mark.faults
def test_a_retraining_under_way_does_not_undo_a_rollback(sqlite_service, name):
    service, model = sqlite_service, f"/v1/models/{name}"
    service.upload(name, noise())
    service.train(name, target="noise")
    options = {**ENDLESS["options"], "max_epochs": 6000}
    service.train(name, **ENDLESS | {"options": options, "promote": "always"})
    submitted = service.post(f"{model}/retrain", json={"mode": "full", "promote": "always"})
    job = submitted.headers["Location"]
    eventually(lambda: service.read(job)["progress"] > 0)
    ok(service.post(f"{model}/rollback"))
    assert service.read(job, wait=50)["state"] == "succeeded"
    assert service.read(f"{model}/versions/champion")["algorithm"] == "auto"


def test_a_number_is_never_used_again_and_an_alias_protects_its_version(service, name, model):
    add_versions(service, name, 1)
    ok(service.put(f"{model}/aliases/staging", json={"version": 2}))
    assert service.read(model)["aliases"] == {"champion": 1, "staging": 2}
    assert "'staging'" in refusal(service.delete(f"{model}/versions/2"), 409)
    ok(service.delete(f"{model}/aliases/staging"))
    ok(service.delete(f"{model}/versions/2"))
    add_versions(service, name, 1)
    assert numbers(service, model) == [3, 1]
    sizes = [version["bytes"] for version in service.read(f"{model}/versions")["items"]]
    assert service.read(model)["bytes"] == sum(sizes)


def test_an_alias_cannot_pass_for_a_version(service, model):
    for alias in ("latest", "2"):
        refusal(service.put(f"{model}/aliases/{alias}", json={"version": 1}), 422)
    refusal(service.put(f"{model}/aliases/staging", json={"version": 9}), 404)
    assert "Did you mean 'champion'" in refusal(service.get(f"{model}/versions/champoin"), 404)


def test_only_labels_change(service, name, model):
    labels = {"description": "<b>first</b>", "tags": {name: "a"}}
    for path in (model, f"{model}/versions/1"):
        ok(service.patch(path, json=labels))
        assert service.read(path).items() >= labels.items()
    refusal(service.patch(f"{model}/versions/1", json={"metrics": {}}), 422)
    for tag, found in ((name, [name]), (f"{name}=a", [name]), (f"{name}=b", [])):
        assert [item["name"] for item in service.read("/v1/models", tag=tag)["items"]] == found


def test_retention_spares_aliased_versions_and_the_one_to_roll_back_to(service, name, model):
    add_versions(service, name, 3, promote="always")
    ok(service.put(f"{model}/aliases/audit", json={"version": 1}))
    ok(service.patch(model, json={"keep_versions": 1}))
    add_versions(service, name, 2)
    assert numbers(service, model) == [6, 4, 3, 1]
    assert ok(service.post(f"{model}/rollback"))["version"] == 3


def test_a_deleted_model_stops_predicting(service, name, model):
    service.predict(name, customers(1))
    assert service.delete(model).status_code == 204
    refusal(service.post(f"{model}/predict", json=customers(1)), 404)


def test_a_retraining_on_shuffled_labels_is_rejected_and_recorded(sqlite_service, name):
    service, rows = sqlite_service, customers(3000)
    service.upload(name, rows)
    service.train(name, target="left")
    service.append(name, shuffled(customers(1000, seed=1), "left"))
    result = service.retrain(name)["result"]
    assert not result["promoted"]
    entry = service.read(f"/v1/models/{name}/history")["items"][0]
    assert (entry["action"], entry["reason"]) == ("rejected", result["reason"])
    assert service.read(f"/v1/models/{name}/versions/2")["parent"] == 1


def test_evaluate_drift_and_importance(service, name, model):
    metrics = ok(service.post(f"{model}/evaluate", json=customers(300, seed=1)))["metrics"]
    assert metrics["rows"] == 300
    assert metrics["accuracy"] > 0.8
    assert service.read(f"{model}/drift").items() >= {"rows": 0, "drifted": False}.items()
    features = service.read(f"{model}/versions/1/importance")["features"]
    assert {feature["name"] for feature in features} == {"age", "spend", "plan"}

    service.append(name, [{**row, "age": row["age"] + 50} for row in customers(200)])
    drift = service.read(f"{model}/drift")
    assert drift["rows"] == 200
    assert [feature["name"] for feature in drift["features"] if feature["drifted"]] == ["age"]
