import re
from dataclasses import fields
from pathlib import Path

from spanfit import cli, limits
from spanfit.settings import Settings

MANUAL = (Path(__file__).parents[2] / "docs/operations.md").read_text()
UNITS = {"": 1, "MiB": 2**20, "GiB": 2**30}


def test_every_setting_and_command_is_documented():
    for setting in fields(Settings):
        option = setting.name.replace("_", "-")
        assert f"| `--{option}` | `SPANFIT_{setting.name.upper()}` |" in MANUAL
    for command in cli.main.commands.keys() - {"openapi"}:
        assert re.search(rf"\bspanfit {command}\b", MANUAL), command


def test_every_limit_is_documented_with_its_value():
    rows = re.findall(r"^\| `([A-Z_]+)` \| ([\d,]+) ?(\w*) \|", MANUAL, re.MULTILINE)
    documented = {name: int(number.replace(",", "")) * UNITS[unit] for name, number, unit in rows}
    actual = {name: value for name, value in vars(limits).items() if name.isupper()}
    assert documented | {"MEGABYTE": 2**20} == actual


def test_every_metric_is_documented(sqlite_service):
    served = re.findall(r"^# TYPE (\w+)", sqlite_service.get("/metrics").text, re.MULTILINE)
    assert sorted(served) == sorted(re.findall(r"^\| `(spanfit_\w+)`", MANUAL, re.MULTILINE))
