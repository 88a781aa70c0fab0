from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.samples import customers
from tests.service import eventually, ok, refusal

PREDICT = ("POST", "/v1/models/{name}/predict")


def test_every_request_and_row_is_counted_once_whichever_process_serves_it(service, name):
    before = service.metrics()
    service.upload(name, customers(100))
    service.train(name, target="left")
    with ThreadPoolExecutor(8) as clients:
        list(clients.map(lambda _: service.predict(name, customers(3)), range(40)))
    refusal(service.post(f"/v1/models/{name}/predict", json={"age": "secret"}), 422)
    refusal(service.get(f"/{name}"), 404)
    after = service.metrics()

    def gain(*series):
        return after[series] - before.get(series, 0)

    assert after["spanfit_predictions_total", name, "1"] == 120
    assert gain("spanfit_requests_total", *PREDICT, "200") == 40
    assert gain("spanfit_requests_total", *PREDICT, "422") == 1
    assert gain("spanfit_request_seconds_bucket", "+Inf", *PREDICT, "200") == 40
    assert gain("spanfit_request_seconds_sum", *PREDICT, "200") > 0
    assert gain("spanfit_requests_total", "other", "other", "404") == 1
    assert [series for series in after if name in "".join(series)] == [
        ("spanfit_predictions_total", name, "1")
    ]
    assert gain("spanfit_jobs_total", "succeeded") >= 1  # other tests' schedules add theirs
    assert gain("spanfit_job_seconds_sum", "succeeded") > 0


def test_a_request_is_logged_under_its_id_without_its_data(sqlite_service, name):
    service, rows = sqlite_service, [row | {"note": "confidential"} for row in customers(100)]
    upload = service.put(f"/v1/datasets/{name}?missing=confidential2", json=rows)
    job = service.train(name, target="left")
    path, mine = f"/v1/models/{name}/predict", {"X-Request-Id": f"trace-{name}"}
    for _ in range(2):
        assert (
            service.post(path, json=rows, headers=mine).headers["X-Request-Id"] == f"trace-{name}"
        )
    bad = rows[0] | {"age": "confidential"}
    assert "confidential" in refusal(service.post(path, json=bad, headers=mine), 422)

    (entry,) = service.logged(request_id=upload.headers["X-Request-Id"])
    assert (entry["method"], entry["path"], entry["status"]) == ("PUT", f"/v1/datasets/{name}", 201)
    (entry,) = service.logged(request_id=f"trace-{name}")
    assert (entry["status"], entry["key"], entry["version"]) == (422, "local", 1)
    eventually(lambda: service.logged(job=job["id"], model=name, outcome="done"))
    assert "confidential" not in service.log


@pytest.mark.parametrize("sent", ["two words", "x" * 200, '"}'])
def test_an_odd_request_id_is_replaced(sqlite_service, sent):
    response = sqlite_service.get("/healthz", headers={"X-Request-Id": sent})
    ok(response)
    assert response.headers["X-Request-Id"].isalnum()
    assert response.headers["X-Request-Id"] != sent
