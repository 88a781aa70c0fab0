from pathlib import Path

import pytest
import yaml

import spanfit_client
from spanfit_client import JobError, Spanfit, SpanfitError, client
from tests.samples import ENDLESS, customers, noise

ROOT = Path(__file__).parents[2]


def test_a_model_from_a_file_to_a_rollback(spanfit, name):
    assert spanfit.upload(name, ROOT / "examples/churn.csv")["rows"] == 1000
    first = spanfit.train(name, dataset=name, target="Churn", tags={"by": name})
    assert (first["version"], first["aliases"]) == (1, ["champion"])
    assert spanfit.append(name, str(ROOT / "examples/new-customers.csv"))["rows"] == 1200
    assert spanfit.retrain(name, promote="never")["aliases"] == []
    assert [version["version"] for version in spanfit.versions(name)] == [2, 1]
    spanfit.set_alias(name, "champion", 2)
    assert spanfit.evaluate(name, ROOT / "examples/churn.csv")["version"] == 2
    assert spanfit.rollback(name, 1)["version"] == spanfit.version(name)["version"] == 1

    spanfit.set_schedule(name, every="1d")
    assert spanfit.schedule(name)["every"] == "1d"
    spanfit.delete_schedule(name)
    assert name in [model["name"] for model in spanfit.models()]
    spanfit.delete_model(name)
    spanfit.delete_dataset(name)
    assert name not in [dataset["name"] for dataset in spanfit.datasets()]


def test_errors_carry_the_problem_and_the_job(spanfit, name):
    spanfit.upload(name, customers(100))
    with pytest.raises(SpanfitError, match="Did you mean 'left'") as refused:
        spanfit.train(name, dataset=name, target="lefft")
    assert (refused.value.status, refused.value.code) == (422, "unknown_column")
    with pytest.raises(JobError) as rejected:
        spanfit.train(name, dataset=name, target="left", promote="never", require="promoted")
    assert (rejected.value.code, rejected.value.job["result"]["version"]) == ("not_promoted", 1)


@pytest.mark.parametrize("ref", ["..", "", "1/../..", "1?x=#"])
def test_a_name_cannot_lead_to_another_route(spanfit, name, ref):
    with pytest.raises(SpanfitError) as refused:
        spanfit.version(name, ref)
    assert refused.value.code in ("bad_name", "no_such_route")


def test_a_long_job_shows_its_progress_and_raises_when_it_fails(
    sqlite_service, name, monkeypatch, capsys
):
    monkeypatch.setattr(client, "_WAIT_SECONDS", 0.1)
    sqlite_service.upload(name, noise())
    with Spanfit(sqlite_service.url) as spanfit, pytest.raises(JobError, match="past") as failed:
        spanfit.train(name, dataset=name, time_limit=0.5, **ENDLESS)
    assert failed.value.job["error"]["code"] == "time_limit"
    *earlier, last = capsys.readouterr().err.split("\r")[1:]
    assert earlier
    assert last.startswith(f"{name}: failed")


def test_its_types_name_only_fields_that_the_service_has():
    schemas = yaml.load((ROOT / "openapi.yaml").read_text(), yaml.CSafeLoader)["components"]
    for record, schema in (("Dataset", "Written"), ("Job", "Job"), ("Version", "Version")):
        fields = getattr(spanfit_client, record).__annotations__
        assert fields.keys() <= schemas["schemas"][schema]["properties"].keys()
