"""Which parts of its query a repeated request may change."""

from tests.samples import customers
from tests.service import ok, refusal

ONCE = {"Idempotency-Key": "once"}


def test_a_repeated_append_must_read_its_body_alike(sqlite_service, name):
    def append(query):
        return sqlite_service.post(f"/v1/datasets/{name}/rows?{query}", content="3,4", headers=ONCE)

    sqlite_service.upload(name, "a,b\n1,2\n")
    assert ok(append("columns=a,b&header=false"))["rows"] == 2
    assert ok(append("header=false&columns=a%2Cb"))["rows"] == 2
    for query in ("columns=b,a&header=false", ""):
        assert "another body or query" in refusal(append(query), 422)


def test_a_repeated_training_may_wait_otherwise(sqlite_service, name):
    def train(query):
        spec = {"dataset": name, "target": "left"}
        return ok(sqlite_service.post(f"/v1/models/{name}/train?{query}", json=spec, headers=ONCE))

    sqlite_service.upload(name, customers())
    assert train("")["id"] == train("wait=55")["id"]
