"""Requests made up from the API's own description."""

import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
DESCRIPTION = ROOT / "openapi.yaml"
CHECKS = [
    "not_a_server_error",
    "status_code_conformance",
    "content_type_conformance",
    "response_headers_conformance",
    "response_schema_conformance",
]
# Made-up names would get little but 404s, as would everything after a deletion.
CONFIGURATION = """
[parameters]
"path.name" = "churn"
"path.ref" = "1"
"path.job" = "{job}"

[[operations]]
include-method = ["DELETE", "PATCH"]
parameters = {{ "path.name" = "spare", "path.ref" = "1", "path.alias" = "champion" }}
"""


def fuzz(service, folder, *options):
    """The service allows no webhook host, so no made-up URL is ever called."""
    (folder / "schemathesis.toml").write_text(CONFIGURATION.format(job=set_up(service)))
    command = [sys.executable, "-m", "schemathesis.cli", "run", DESCRIPTION, "--url", service.url]
    command += ["--checks", ",".join(CHECKS), "--generation-database", "none", "--no-color"]
    command += ["--max-redirects", "0", "--suppress-health-check", "all", *options]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def set_up(service):
    """The table and the model that the description's examples speak of."""
    header, *lines = (ROOT / "examples/churn.csv").read_text().splitlines()
    for name in ("spare", "churn"):
        service.upload(name, "\n".join([header, *lines[:200]]))
        job = service.train(name, target="Churn", features=["tenure", "contract"])
        service.append(name, "\n".join([header, *lines[200:300]]))
    return job["id"]


@pytest.mark.faults
def test_no_request_gets_a_server_error_or_an_answer_off_its_schema(launch, sqlite_url, tmp_path):
    service = launch(sqlite_url)
    run = fuzz(
        service, tmp_path, "--seed=0", "--max-examples=5", "--phases=examples,coverage,fuzzing"
    )
    assert run.returncode == 0, run.stdout + run.stderr
    assert not service.logged(level="error")
