import subprocess
from urllib.parse import unquote

import pytest

from tests.samples import customers
from tests.service import refusal

ODD_COLUMNS = ['a"b', "<b>", "=1+1", "prix €", "^.*$", "it's; DROP TABLE models"]


def names(service, kind):
    return [item["name"] for item in service.read(f"/v1/{kind}", limit=1000)["items"]]


@pytest.mark.parametrize(
    ("bad", "status", "code"),
    [
        ("a%2Fb", 404, "no_such_route"),  # the slash makes it another path
        *((bad, 422, "bad_name") for bad in ("50%25", "a'b", "a%22b", "%2E%2E", "-a", "a%0A")),
        ("a" * 65, 422, "bad_name"),
    ],
)
def test_a_bad_name_is_refused(sqlite_service, name, bad, status, code):
    """Nothing but the name is wrong with these requests."""
    service = sqlite_service
    service.upload(name, customers())
    for response in (
        service.put(f"/v1/datasets/{bad}", content="a\n1\n"),
        service.post(f"/v1/models/{bad}/train", json={"dataset": name, "target": "left"}),
    ):
        assert (response.status_code, response.json()["code"]) == (status, code)
    assert unquote(bad) not in names(service, "datasets") + names(service, "models")
    assert name in names(service, "datasets")


def test_odd_column_names_work_everywhere(service, name):
    *features, target = ODD_COLUMNS
    rows = [
        {**{column: (n * (3 + i)) % 17 for i, column in enumerate(features)}, target: "ab"[n % 2]}
        for n in range(60)
    ]
    assert [column["name"] for column in service.upload(name, rows)["columns"]] == ODD_COLUMNS
    service.append(name, rows[:5])
    assert service.read(f"/v1/datasets/{name}/rows", limit=2)["rows"] == rows[:2]
    service.train(name, target=target)
    assert service.read(f"/v1/models/{name}/versions/1")["features"] == features
    answer = service.predict(name, rows[:1])
    [[of_a, of_b]] = answer["probabilities"]
    assert (answer["classes"], answer["predictions"]) == (["a", "b"], ["b" if of_b > of_a else "a"])
    assert ",'=1+1," in service.get(f"/v1/datasets/{name}/rows?format=csv").text


@pytest.mark.parametrize("cells", [("1", "2"), ("a", "b"), ("Yes", "No"), ("2024-01-31", "")])
def test_a_name_that_looks_like_a_pattern_is_none(sqlite_service, name, cells):
    table = "^x$,y\n" + "".join(f"{cell},{n}.5\n" for n, cell in enumerate(cells))
    sqlite_service.upload(name, table)
    assert sqlite_service.get(f"/v1/datasets/{name}/rows?format=csv").text == table
    rows = sqlite_service.read(f"/v1/datasets/{name}/rows")["rows"]
    assert sqlite_service.append(name, rows * 10)["rows"] == 22
    sqlite_service.train(name, target="y")
    assert len(sqlite_service.predict(name, table, keep="^x$")["kept"]["^x$"]) == 2
    assert sqlite_service.get(f"/ui/datasets/{name}/columns").is_success


def test_json_from_curl_is_honoured_without_a_content_type(sqlite_service, name):
    sqlite_service.upload(name, customers())
    sqlite_service.train(name, target="left")
    url = f"{sqlite_service.url}/v1/models/{name}/retrain?wait=30"
    subprocess.run(["curl", "-sSf", "-d", '{"promote": "never"}', url], check=True)
    assert sqlite_service.read(f"/v1/models/{name}/versions/2")["spec"]["promote"] == "never"


@pytest.mark.parametrize(
    ("method", "path", "body", "status", "named"),
    [
        ("POST", "/v1/models/m/train?wiat=3", "{}", 422, "Did you mean 'wait'"),
        ("GET", "/v1/models/m?verbose=1", None, 422, "verbose"),
        ("GET", "/v1/jobs?limit=1001", None, 422, "limit"),
        ("GET", "/v1/jobs?limit=1&limit=2", None, 422, "twice"),
        ("GET", "/v1/jobs?cursor=x", None, 422, "cursor"),
        ("POST", "/v1/models/m/train", "{dataset: d}", 400, "not JSON"),
        ("POST", "/v1/models/m/train", "[]", 422, "JSON object"),
        ("POST", "/v1/models/m/train", '{"dataset": "d", "targt": "y"}', 422, "mean 'target'"),
        ("POST", "/v1/models/m/train", '{"dataset": "\\u0000", "target": "y"}', 422, "name"),
        pytest.param("POST", "/v1/models/m/train", " " * 2**21, 413, "limit", id="huge"),
        ("PUT", "/v1/datasets/d/rows", "a\n1\n", 405, "POST"),
        ("GET", "/v1/nothing", None, 404, "/docs"),
        ("GET", "/v1/jobs/nothing", None, 404, "nothing"),
    ],
)
def test_a_problem_names_its_cause(sqlite_service, method, path, body, status, named):
    assert named in refusal(sqlite_service.client.request(method, path, content=body), status)
