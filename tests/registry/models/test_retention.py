"""What versions store, and what goes with them."""

import json
from hashlib import sha256

import pytest
import sqlalchemy as sa

from spanfit.registry.db.database import Database
from spanfit.registry.db.schema import Blob, Model, Patch, Version
from tests.samples import customers
from tests.service import ok, refusal


@pytest.fixture
def db(service):
    yield (db := Database(service.database))
    db.engine.dispose()


@pytest.fixture
def jobs(service, name):
    """Those of a full training and of three refreshes, each of which became champion."""
    service.upload(name, [{"id": at, **row} for at, row in enumerate(customers(600))], id="id")
    jobs = [service.train(name, target="left")]
    for seed in range(1, 4):
        service.append(name, [{"id": -seed, **customers(1, seed=seed)[0]}])
        jobs.append(service.retrain(name, mode="refresh", promote="always"))
    return [job["id"] for job in jobs]


def blobs_of(db, name):
    """The size of each blob that the model's versions need, by id."""
    pairs = sa.select(Version.weights_id, Version.fingerprint_id).join(Model).filter_by(name=name)
    ids = [blob for pair in db.select(pairs) for blob in pair]
    for blob in ids:  # which grows
        ids += db.select(sa.select(Patch.base_id).filter_by(blob_id=blob)).scalars()
    return sizes(db, ids)


def sizes(db, ids):
    query = sa.select(Blob.id, sa.func.length(Blob.data)).where(Blob.id.in_(ids))
    return dict(db.select(query).all())


def test_a_refresh_stores_little_and_outlives_the_versions_before_it(service, db, name, jobs):
    model, needed = f"/v1/models/{name}", blobs_of(db, name)
    newest, *_, full = service.read(f"{model}/versions")["items"]
    assert newest["bytes"] < min(3000, full["bytes"] / 5)
    counted = service.metrics()["spanfit_jobs_total", "succeeded"]
    if db.file:
        both = sa.select(Version.summary, sa.func.length(Version.summary)).filter_by(job=jobs[-1])
        summary, stored = db.select(both).one()
        assert stored < len(json.dumps(summary)) / 2

    ok(service.patch(model, json={"keep_versions": 1}))
    weights = service.get(f"{model}/versions/4/weights?format=safetensors").content
    assert sha256(weights).hexdigest() == newest["sha256"]
    assert service.predict(name, customers(1))["version"] == 4
    assert sizes(db, needed) == blobs_of(db, name) != needed
    assert service.read(model)["bytes"] == sum(blobs_of(db, name).values())
    assert [entry["version"] for entry in service.read(f"{model}/history")["items"]] == [4, 3]
    assert [job["id"] for job in service.read("/v1/jobs", model=name)["items"]] == jobs[:1:-1]
    assert "keep_versions" in refusal(service.get(f"/v1/jobs/{jobs[0]}"), 404)
    assert service.metrics()["spanfit_jobs_total", "succeeded"] >= counted

    service.retrain(name, mode="refresh", promote="always")
    assert len(service.read("/v1/jobs", model=name)["items"]) == 2
    needed = blobs_of(db, name)
    ok(service.delete(model))
    assert sizes(db, needed) == {}


def test_an_erasure_takes_the_blobs_that_a_deleted_version_left_to_others(service, db, name, jobs):
    ok(service.delete(f"/v1/models/{name}/versions/1"))
    metrics = service.read(f"/v1/jobs/{jobs[0]}")["result"]["metrics"]
    assert metrics["accuracy"] > metrics["baseline"]["accuracy"]
    needed = blobs_of(db, name)
    asked = {"column": "id", "values": [7], "delete_versions": True}
    assert ok(service.post(f"/v1/datasets/{name}/erase?wait=55", json=asked))["versions"] == []
    assert sizes(db, needed) == {}
    assert service.predict(name, customers(1))["version"] == 5
