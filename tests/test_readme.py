import re
import subprocess
from pathlib import Path

import orjson
import pytest

from tests.service import eventually, ok, spanfit

ROOT = Path(__file__).parent.parent


def test_the_readmes_calls_work_as_written(launch, sqlite_url):
    service = launch(sqlite_url)
    answers = []
    for call in re.findall(r"^curl .*", (ROOT / "README.md").read_text(), re.MULTILINE):
        command = call.replace(":8000", f":{service.port}") + " --fail --noproxy localhost"
        run = subprocess.run(command, shell=True, cwd=ROOT, check=True, capture_output=True)
        answers.append(orjson.loads(run.stdout))
    dataset, job, prediction, _schedule, appended = answers
    assert (dataset["rows"], appended["rows"]) == (1000, 1200)
    assert job["result"]["version"] == 1
    assert prediction["predictions"] == ["Yes"]
    eventually(lambda: service.read("/v1/models/churn")["aliases"] == {"champion": 2})
    new = (ROOT / "examples/new-customers.csv").read_bytes()
    scored = ok(service.post("/v1/models/churn/evaluate?version=1", content=new))["metrics"]
    assert scored["accuracy"] == pytest.approx(0.88, abs=0.02)
    assert scored["baseline"]["accuracy"] == 0.595

    # A wheel must carry the files of these pages too.
    for page in ("/", "/docs"):
        html = service.get(page, follow_redirects=True).raise_for_status().text
        files = re.findall(r'(?:href|src)="(/[^"]+\.(?:css|js)[^"]*)"', html)
        assert files
        assert all(service.get(file).is_success for file in files)


def test_openapi_yaml_is_current():
    assert (ROOT / "openapi.yaml").read_text() == spanfit("openapi").stdout, "Run `make openapi`."
