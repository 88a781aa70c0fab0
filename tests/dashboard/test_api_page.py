"""The examples that /docs fills in."""

from pathlib import Path

import pytest
from playwright.sync_api import expect

CHURN = Path(__file__).parents[2] / "examples/churn.csv"
# These need something of the visitor's: an id, a server of theirs, or an earlier champion.
NOT_ALONE = ("{job}", "/webhooks", "/source", "/sync", "/rollback")


def calls(paths):
    """Each with its examples, from the top of the page down, and those that delete last."""
    found = [
        (method.upper(), path, operation)
        for path, operations in paths.items()
        for method, operation in operations.items()
        if not any(part in path for part in NOT_ALONE)
    ]
    deleting = [call for call in reversed(found) if call[0] == "DELETE"]
    for method, path, operation in [call for call in found if call[0] != "DELETE"] + deleting:
        given = {"path": {}, "query": {}, "header": {}}
        for parameter in operation["parameters"]:
            if example := parameter.get("example") or parameter.get("schema", {}).get("example"):
                given[parameter["in"]][parameter["name"]] = example
        wait = {"wait": 55} if path.endswith("train") else {}
        content = operation.get("requestBody", {}).get("content", {})
        body = content.get("application/json", {}).get("example")
        yield method, path.format(**given["path"]), given["query"] | wait, body


@pytest.mark.faults
def test_they_work_on_the_readmes_data_and_leave_it_as_it_was(page, launch, sqlite_url):
    service = launch(sqlite_url)
    service.upload("churn", CHURN.read_text())
    service.train("churn", target="Churn")
    ours = ("/v1/datasets/churn", "/v1/models/churn", "/v1/models/churn/versions")
    before = [service.read(path) for path in ours]

    page.goto(f"{service.url}/docs")
    upload = page.locator("#operations-datasets-upload_dataset")
    upload.locator(".opblock-summary-control").click()
    expect(upload.get_by_placeholder("name", exact=True)).to_have_value("example")
    refused, made = {}, list(calls(page.evaluate("swagger.specSelectors.specJson().toJS().paths")))
    for method, path, query, body in made:
        response = service.client.request(method, path, params=query, json=body)
        if response.is_error:
            refused[f"{method} {path}"] = response.json().get("code")
    assert len(made) > 40
    assert refused == {  # each of which is true of that model
        "GET /v1/models/churn/capture": "capture_not_found",
        "GET /v1/models/churn/capture/rows": "capture_not_found",
        "GET /v1/models/churn/schedule": "schedule_not_found",
        "DELETE /v1/models/example/versions/1": "version_in_use",
    }
    assert [service.read(path) for path in ours] == before
