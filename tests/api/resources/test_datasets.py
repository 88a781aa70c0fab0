import io
import subprocess
from concurrent.futures import ThreadPoolExecutor

import polars as pl
import pytest

from tests.samples import customers
from tests.service import ok, refusal

CSV = "n,word,flag\n1,a,true\n2.5,,false\n,c,\n"
ROWS = [
    {"n": 1, "word": "a", "flag": True},
    {"n": 2.5, "word": None, "flag": False},
    {"n": None, "word": "c", "flag": None},
]


def rows_of(service, name, **query):
    return service.read(f"/v1/datasets/{name}/rows", **query)["rows"]


def numbered(*numbers):
    return [{"n": number} for number in numbers]


def test_an_upload_is_described_and_reads_back(service, name):
    response = service.put(f"/v1/datasets/{name}", content=CSV)
    assert response.status_code == 201
    dataset = response.json()
    assert (dataset["revision"], dataset["rows"]) == (1, 3)
    assert dataset["columns"] == [
        {"name": "n", "type": "number", "missing": 1},
        {"name": "word", "type": "text", "missing": 1},
        {"name": "flag", "type": "boolean", "missing": 1},
    ]
    assert dataset["created_at"].endswith("Z")
    assert dataset.pop("changes") == {"added": 3, "updated": 0, "removed": 0}
    assert service.read(f"/v1/datasets/{name}") == dataset
    assert rows_of(service, name) == ROWS
    assert rows_of(service, name, limit=2) == ROWS[:2]


@pytest.mark.parametrize("format", ["csv", "parquet"])
def test_a_download_uploads_again(sqlite_service, name, format):
    sqlite_service.upload(name, CSV)
    file = sqlite_service.get(f"/v1/datasets/{name}/rows", params={"format": format}).content
    sqlite_service.upload(name, file)
    assert rows_of(sqlite_service, name) == ROWS


def test_a_long_table_is_stored_in_several_chunks_and_reads_back_in_order(service, name):
    frame = pl.DataFrame({"n": range(120_000)}).with_columns(
        text="row " * 30 + pl.col("n").cast(str)
    )
    service.upload(name, frame.write_csv())
    file = service.get(f"/v1/datasets/{name}/rows", params={"format": "csv"}).content
    assert pl.read_csv(io.BytesIO(file)).equals(frame)


def test_every_revision_keeps_its_rows(service, name):
    service.upload(name, numbered(1, 2))
    assert service.append(name, numbered(3))["rows"] == 3
    assert service.put(f"/v1/datasets/{name}", json=numbered(9)).status_code == 200
    expected = {1: numbered(1, 2), 2: numbered(1, 2, 3), 3: numbered(9)}
    assert {number: rows_of(service, name, revision=number) for number in expected} == expected
    assert "newest is 3" in refusal(service.get(f"/v1/datasets/{name}?revision=4"), 404)


def test_merging_chunks_changes_no_revision(service, name):
    service.upload(name, [{"n": 0, "late": None}])
    for number in range(1, 20):
        late = {"late": "word", "extra": 1} if number > 10 else {"late": None}
        service.append(name, [{"n": 1e30 if number == 5 else number, **late}])
    assert rows_of(service, name, revision=3) == [{"n": n, "late": None} for n in range(3)]
    assert rows_of(service, name)[10:12] == [
        {"n": 10, "late": None, "extra": None},
        {"n": 11, "late": "word", "extra": 1},
    ]
    missing = [column["missing"] for column in service.read(f"/v1/datasets/{name}")["columns"]]
    assert missing == [0, 11, 11]


@pytest.mark.parametrize(
    ("body", "status", "named"),
    [("n,word,flag\n4,d,true\nfive,e,true\n", 422, "five"), ("n,flag\n4,true\n", 422, "word")],
)
def test_a_bad_append_stores_nothing(service, name, body, status, named):
    before = service.upload(name, CSV)
    assert named in refusal(service.post(f"/v1/datasets/{name}/rows", content=body), status)
    assert service.read(f"/v1/datasets/{name}") | {"changes": before["changes"]} == before


def test_appends_at_once_lose_no_row(service, name):
    service.upload(name, numbered(0))
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda n: service.append(name, numbered(n + 0.5 * (n > 20))), range(1, 40)))
    assert sorted(int(row["n"]) for row in rows_of(service, name)) == list(range(40))


def test_an_idempotency_key_makes_a_repeated_append_harmless(service, name):
    service.upload(name, numbered(0))

    def send(number):
        headers = {"Idempotency-Key": "batch 7"}
        return service.post(f"/v1/datasets/{name}/rows", json=numbered(number), headers=headers)

    with ThreadPoolExecutor(4) as pool:
        answers = [ok(response) for response in pool.map(send, [1] * 4)]
    assert answers == [answers[0]] * 4
    assert "Idempotency-Key" in refusal(send(2), 422)
    assert rows_of(service, name) == numbered(0, 1)

    service.append(name, [{"n": 2, "a column that the repeat lacks": 2}])
    assert ok(send(1)) == answers[0]


def test_lists_come_newest_first_in_pages(launch, database_url):
    service = launch(database_url, workers=0)
    for letter in "abc":
        service.upload(letter, numbered(1))
    first = service.read("/v1/datasets", limit=2)
    second = service.read("/v1/datasets", limit=2, cursor=first["next"])
    assert [item["name"] for item in first["items"] + second["items"]] == ["c", "b", "a"]
    assert second["next"] is None


def test_a_version_outlives_its_dataset_but_a_schedule_holds_it(service, name):
    service.upload(name, customers())
    service.train(name, target="left")
    ok(service.put(f"/v1/models/{name}/schedule", json={"every": "1d"}))
    assert "schedule" in refusal(service.delete(f"/v1/datasets/{name}"), 409)
    ok(service.delete(f"/v1/models/{name}/schedule"))
    assert service.delete(f"/v1/datasets/{name}").status_code == 204
    refusal(service.get(f"/v1/datasets/{name}"), 404)
    assert len(service.predict(name, customers(3))["predictions"]) == 3
    assert name in refusal(service.post(f"/v1/models/{name}/retrain"), 404)


def test_keep_rows_lets_the_oldest_rows_go(service, name):
    service.upload(name, [{"n": n, "gap": None if n % 2 else "x"} for n in range(10)])
    trimmed = ok(service.patch(f"/v1/datasets/{name}", json={"keep_rows": 4}))
    assert (trimmed["rows"], trimmed["columns"][1]["missing"]) == (4, 2)
    appended = service.append(name, [{"n": 10, "gap": None}])
    assert (appended["rows"], appended["columns"][1]["missing"]) == (4, 3)
    assert [row["n"] for row in rows_of(service, name)] == [7, 8, 9, 10]
    refusal(service.get(f"/v1/datasets/{name}?revision=1"), 404)


def test_keep_revisions_keeps_the_rows_that_later_revisions_share(service, name):
    service.upload(name, numbered(0))
    ok(service.patch(f"/v1/datasets/{name}", json={"keep_revisions": 2}))
    for number in (1, 2, 3):
        service.append(name, numbered(number))
    refusal(service.get(f"/v1/datasets/{name}?revision=2"), 404)
    assert rows_of(service, name, revision=3) == numbered(0, 1, 2)


@pytest.mark.parametrize(
    "sending",
    [
        ["-T", "{}"],
        ["-X", "PUT", "--data-binary", "@{}"],
        ["-X", "PUT", "-F", "file=@{}"],
        ["-H", "Transfer-Encoding: chunked", "-H", "Content-Type: application/json", "-T", "{}"],
    ],
)
def test_curls_ways_of_sending_a_file(sqlite_service, name, tmp_path, sending):
    (file := tmp_path / "table.csv").write_text(CSV)
    arguments = [word.format(file) for word in sending]
    url = f"{sqlite_service.url}/v1/datasets/{name}"
    subprocess.run(["curl", "-sSf", *arguments, url], check=True, capture_output=True)
    assert rows_of(sqlite_service, name) == ROWS


def test_one_byte_over_the_limit_stores_nothing(launch, sqlite_url):
    body = b"n\n" + b"1\n" * 499
    service = launch(sqlite_url, workers=0, max_body_bytes=len(body))

    def send(name, data):
        curl = ["curl", "-s", "-w", "%{http_code}", "-T", "-", f"{service.url}/v1/datasets/{name}"]
        return subprocess.run(curl, input=data, capture_output=True).stdout[-3:]

    assert send("over", body + b"1") == b"413"
    assert "1,000 bytes" in refusal(service.put("/v1/datasets/over", content=body + b"1"), 413)
    assert send("exact", body) == b"201"
    assert [dataset["name"] for dataset in service.read("/v1/datasets")["items"]] == ["exact"]
