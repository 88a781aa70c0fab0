"""Erasing rows: from revisions, from models and from the database's files."""

import pytest

from spanfit.jobs import erasing, submitting, training
from spanfit.jobs.queue import JobQueue
from spanfit.registry.db.database import Database
from spanfit.registry.jobs import attempts
from tests.samples import customers
from tests.service import eventually, ok, refusal

# No part of these repeats, so compression leaves them as they are.
WHO, TOWN = "Qz8Wv-Kx3Jm", "Hy5Tg9Fb2Ld"
TABLE = [
    row | {"customer": WHO if n < 8 else f"c{n}", "plan": TOWN if n < 8 else row["plan"]}
    for n, row in enumerate(customers())
]


def erase(service, name, *values, column="customer", wait=55, **more):
    body = {"column": column, "values": values, **more}
    return service.post(f"/v1/datasets/{name}/erase", params={"wait": wait}, json=body)


def traces(folder):
    data = b"".join(file.read_bytes() for file in folder.glob("spanfit.db*"))
    return [word for word in (WHO, TOWN) if word.encode() in data]


@pytest.mark.faults
def test_nothing_is_left_in_the_files_even_after_a_kill(launch, sqlite_url, tmp_path):
    service = launch(sqlite_url)
    service.upload("d", TABLE)
    service.train("d", target="left")
    failed = ok(service.post("/v1/models/m/train?wait=55", json=_as_number("customer")))
    assert WHO in failed["error"]["detail"]
    service.upload("d", TABLE[::-1])
    for row in TABLE[:20]:  # their chunks are merged, which leaves copies in free space
        service.append("d", [row])
    service.retrain("d")
    assert traces(tmp_path) == [WHO, TOWN]

    answer = ok(erase(service, "d", WHO, delete_versions=True, wait=0))
    assert (answer["erased"], answer["changes"]["removed"]) == (24, 16)
    service.kill()
    service.start()
    job = service.read(f"/v1/jobs/{answer['jobs'][0]['id']}", wait=55, require="promoted")
    versions = service.read("/v1/models/d/versions")["items"]
    assert [(v["version"], v["mode"]) for v in versions] == [(job["result"]["version"], "full")]
    eventually(lambda: not traces(tmp_path))
    assert service.read("/v1/datasets/d", revision=1)["rows"] == len(TABLE) - 8
    assert "erased" in [entry["action"] for entry in service.read("/v1/models/d/history")["items"]]


def _as_number(column):
    return {"dataset": "d", "target": "left", "types": {column: "number"}}


def test_only_versions_that_hold_the_rows_are_listed_and_replaced(service, name):
    service.upload(name, TABLE[8:])
    service.train(name, target="left")
    service.train(f"{name}-spared", dataset=name, target="left")
    service.append(name, TABLE[:8])
    service.retrain(name, promote="always")
    answer = ok(erase(service, name, WHO))
    assert answer["versions"] == [{"model": name, "version": 2}]
    [job] = answer["jobs"]
    assert (job["trigger"], job["result"]["version"], job["result"]["promoted"]) == (
        "erasure",
        3,
        True,
    )
    again = ok(erase(service, name, WHO, delete_versions=True))
    assert (again["erased"], again["jobs"], again["versions"]) == (0, [], [])
    assert [v["version"] for v in service.read(f"/v1/models/{name}/versions")["items"]] == [3, 1]


@pytest.mark.faults
def test_a_job_under_way_starts_again_without_the_rows(launch, database_url):
    service = launch(database_url)
    service.upload("d", TABLE)
    service.stop()
    queue = JobQueue(db := Database(database_url))
    key = submitting.train(queue, "d", {"dataset": "d", "target": "left"})
    attempt, answers = attempts.begin(db, key, "node", "token"), []

    def erase_once(_share):
        if not answers:
            answers.append(erasing.erase(queue, "d", erasing.Erasure("customer", [WHO]), "test"))

    assert not training.execute(db, attempt, erase_once)
    assert training.execute(db, attempt, erase_once)
    with db.read() as session:
        _, champion, _ = training._champion(session, "d")
    assert champion.fingerprint.rows == len(TABLE) - 8
    db.close()


@pytest.mark.parametrize(
    ("column", "value", "words"),
    [("custmer", "a", "Did you mean"), ("age", "old", "'old'"), ("age", [1], "Must be a string")],
)
def test_a_mistaken_erasure_is_refused(sqlite_service, name, column, value, words):
    sqlite_service.upload(name, TABLE)
    assert words in refusal(erase(sqlite_service, name, value, column=column), 422)


def test_values_are_read_as_each_revision_has_the_column(sqlite_service, name):
    sqlite_service.upload(name, "n\n7\n8\n9\n")
    sqlite_service.upload(name, "n\n7\nx\n9\n", text="n")
    assert ok(erase(sqlite_service, name, 7, "x", 8.5, column="n"))["erased"] == 3
    read = sqlite_service.read
    assert read(f"/v1/datasets/{name}/rows", revision=1)["rows"] == [{"n": 8}, {"n": 9}]
    assert read(f"/v1/datasets/{name}/rows")["rows"] == [{"n": "9"}]
