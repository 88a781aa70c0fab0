"""Blobs that the disk gives back other than they were stored."""

import pytest
import sqlalchemy as sa

from spanfit.registry.db.database import Database
from spanfit.registry.db.migration import migrate
from spanfit.registry.db.schema import Blob, Chunk, Dataset, Model, Version
from tests.samples import customers
from tests.service import eventually, ok, refusal
from tests.stored.test_stored import unpack

ROWS = customers(5, seed=9)


def zeroed(data):
    return data[:-64] + bytes(64)


def flipped(data):
    middle = len(data) // 2
    return data[:middle] + bytes([data[middle] ^ 1]) + data[middle + 1 :]


def truncated(data):
    return data[: len(data) // 2]


def weights(model, number=1):
    return sa.select(Version.weights_id).filter_by(number=number).join(Model).filter_by(name=model)


def memory(model):
    return weights(model).with_only_columns(Version.fingerprint_id)


def first_chunk(dataset):
    return sa.select(Chunk.blob_id).filter_by(start=0).join(Dataset).filter_by(name=dataset)


def damage(url, which, harm):
    db, blob = Database(url), Blob.id.in_(which)
    with db.write() as session:
        data = session.scalars(sa.select(Blob.data).where(blob)).one()
        assert harm(data) != data
        session.connection().execute(sa.update(Blob).where(blob).values(data=harm(data)))
    db.engine.dispose()


@pytest.fixture
def model(service, name):
    """Its champion has not predicted yet, so no process holds a sound copy."""
    service.upload(name, customers())
    service.train(name, target="left")
    return name


def assert_repaired(service, model, job):
    assert job["result"]["promoted"], job
    assert "version 1, is damaged" in job["result"]["reason"]
    assert service.predict(model, ROWS)["version"] == 2
    service.read(f"/v1/models/{model}/drift")


@pytest.mark.faults
def test_damaged_weights_give_no_answer_until_a_training_replaces_them(service, model):
    damage(service.database, weights(model), zeroed)
    path = f"/v1/models/{model}"
    exports = (f"{path}/versions/1/weights?format={f}" for f in ("safetensors", "json", "onnx"))
    for response in (
        *(service.post(f"{path}/{call}", json=ROWS) for call in ("predict", "evaluate")),
        *map(service.get, [*exports, f"{path}/drift", f"{path}/versions/1/importance"]),
    ):
        assert f"Version 1 of model '{model}' is damaged" in refusal(response, 500)
    assert "is damaged" in service.get(f"/ui/models/{model}/drift").text
    assert_repaired(service, model, service.train(model, target="left"))

    assert "is damaged" in refusal(service.post(f"{path}/rollback"), 409)
    assert "is damaged" in refusal(service.put(f"{path}/aliases/old", json={"version": 1}), 409)


@pytest.mark.parametrize("backend", ["sqlite"])
@pytest.mark.parametrize("blob", [weights, memory])
@pytest.mark.parametrize("harm", [flipped, truncated])
def test_a_retraining_replaces_a_damaged_champion_and_adds_no_input(service, model, blob, harm):
    damage(service.database, blob(model), harm)
    assert "is damaged" in refusal(service.get(f"/v1/models/{model}/versions/1/importance"), 500)
    service.upload(model, [row | {"leak": row["left"]} for row in customers()])
    assert_repaired(service, model, service.retrain(model))
    new, old = service.read(f"/v1/models/{model}/versions")["items"]
    assert (new["parent"], new["features"]) == (1, old["features"])


@pytest.mark.parametrize("backend", ["sqlite"])
def test_a_schedule_replaces_a_damaged_champion(service, model):
    damage(service.database, weights(model), truncated)
    service.append(model, customers(20, seed=1))
    path = f"/v1/models/{model}/schedule"
    ok(service.put(path, json={"every": "1s"}))
    job = eventually(lambda: service.read(path)["last_job"])
    ok(service.delete(path))
    assert_repaired(service, model, service.read(f"/v1/jobs/{job}", wait=55))


@pytest.mark.parametrize("backend", ["sqlite"])
def test_a_rollback_replaces_a_damaged_champion(service, model):
    service.train(model, target="left", promote="always")
    damage(service.database, weights(model, 2), flipped)
    ok(service.post(f"/v1/models/{model}/rollback"))
    assert service.predict(model, ROWS)["version"] == 1


@pytest.mark.parametrize("backend", ["sqlite"])
def test_a_damaged_champion_that_still_predicts_keeps_its_callers(service, model):
    damage(service.database, memory(model), flipped)
    assert not service.retrain(model, promote="never")["result"]["promoted"]
    service.upload(model, [row | {"extra": at % 7} for at, row in enumerate(customers())])
    assert "move the alias" in service.train(model, target="left")["result"]["reason"]
    assert service.predict(model, ROWS)["version"] == 1


@pytest.mark.parametrize("backend", ["sqlite"])
def test_a_damaged_champions_classes_keep_their_order(service, name):
    def rows(rare, usual):
        return [{"x": x, "y": rare if x < 30 else usual} for x in range(150)]

    service.upload(name, rows("b", "a"))
    service.train(name, target="y")
    damage(service.database, weights(name), flipped)
    service.upload(name, rows("a", "b"))
    assert service.retrain(name)["result"]["promoted"]
    assert service.read(f"/v1/models/{name}/versions/2")["classes"] == ["a", "b"]


def test_damaged_rows_are_not_read_or_learnt_until_an_upload_replaces_them(service, name):
    service.upload(name, customers(20))
    damage(service.database, first_chunk(name), flipped)
    for seed in range(8):  # enough for the chunks to be merged
        service.append(name, customers(20, seed=seed))
    assert "is damaged" in refusal(service.get(f"/v1/datasets/{name}/rows"), 500)
    spec = {"dataset": name, "target": "left"}
    job = ok(service.post(f"/v1/models/{name}/train?wait=55", json=spec))
    assert job["error"]["code"] == "dataset_damaged"
    service.upload(name, customers(180))
    service.train(name, target="left")


def test_the_champions_of_an_upgraded_database_are_checked(tmp_path, launch):
    url = unpack("0.1.0", tmp_path)
    damage(url, weights("cascade"), zeroed)
    damage(url, memory("backprop"), truncated)
    migrate(db := Database(url))
    db.engine.dispose()
    damage(url, memory("cc4"), flipped)
    service = launch(url)
    for model in ("cascade", "backprop", "cc4"):
        assert "is damaged" in refusal(service.get(f"/v1/models/{model}/drift"), 500)
    assert "is damaged" in service.retrain("cc4")["result"]["reason"]
