"""Runs each recipe as it is written, and checks its answers against sums of our own."""

import csv
import io
import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import orjson
import pytest

from tests.service import Service, postgres_database

pytestmark = pytest.mark.faults

ROOT = Path(__file__).parent.parent
RECIPES = ROOT / "docs/recipes"
STRICT = 'set -eo pipefail; curl() { command curl -sS --fail-with-body --noproxy "*" "$@"; }; '


@pytest.fixture(scope="module")
def shop():
    """The URL of the reader's own Postgres database, if there is a server."""
    if server := os.environ.get("SPANFIT_TEST_POSTGRES"):
        with postgres_database(server) as url:
            yield url
    else:
        yield ""


@pytest.fixture(scope="module")
def service(tmp_path_factory, shop):
    database = f"sqlite:///{tmp_path_factory.mktemp('recipes')}/spanfit.db"
    with Service(database, workers=1, **({"sources": f"shop={shop}"} if shop else {})) as running:
        yield running


@pytest.fixture
def follow(service, shop):
    """Runs a page, checks each answer that it shows, and returns the last answer of each block."""

    def run(command):
        script = STRICT + command.replace(":8000", f":{service.port}")
        environment = os.environ | {"SHOP": shop}
        done = subprocess.run(
            ["bash", "-c", script], cwd=ROOT, env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, (command, done.stdout, done.stderr)
        assert '"state":"failed"' not in done.stdout, done.stdout
        return done.stdout

    def follow(page):
        answers = []
        text = (RECIPES / f"{page}.md").read_text()
        for language, block in re.findall(r"^```(\w+)\n(.*?)\n```", text, re.MULTILINE | re.DOTALL):
            if language == "sh":
                # A command goes on over the lines that are indented.
                *_, last = map(run, re.split(r"\n(?=\S)", block))
                answers.append(parsed(last))
            elif language != "console":
                assert_shown(parsed(block), answers[-1])
        return answers

    return follow


def parsed(text):
    if text.startswith("{"):
        return orjson.loads(text)
    rows = csv.DictReader(io.StringIO(text))
    number = re.compile(r"-?[\d.]+(e-?\d+)?").fullmatch
    return [{key: float(x) if number(x) else x for key, x in row.items()} for row in rows]


def assert_shown(shown, answer):
    """A page leaves fields out and rounds, and training differs a little between machines."""
    if isinstance(shown, dict):
        for key, value in shown.items():
            assert_shown(value, answer[key])
    elif isinstance(shown, list):
        for pair in zip(shown, answer, strict=True):
            assert_shown(*pair)
    elif type(shown) in (int, float) and isinstance(answer, float):
        assert answer == pytest.approx(shown, rel=0.1, abs=0.03)
    else:
        assert answer == shown


def example(name):
    return (ROOT / f"examples/{name}.csv").read_text()


def column(rows, name):
    return np.array([row[name] for row in rows])


def test_late_labels(follow, service):
    _, top, _, performance, *_ = follow("late-labels")
    new = parsed(example("new-customers"))
    first = service.predict("leaving", example("new-customers"), version=1)
    riskiest = np.argsort(first["probabilities"], axis=0)[::-1, 1][:3]
    assert list(column(top, "customer")) == list(column(new, "customer")[riskiest])
    right = np.mean(column(new, "Churn") == first["predictions"])
    assert performance["items"][0]["metrics"]["accuracy"] == pytest.approx(right)
    learnt = service.read("/v1/datasets/subscribers/rows", limit=1200)["rows"][1000:]
    assert list(column(learnt, "customer")) == list(column(new, "customer"))
    assert list(column(learnt, "Churn")) == list(column(new, "Churn"))


def test_demand(follow, service):
    _, forecast, stock, scored = follow("demand")
    assert forecast["predictions"] == pytest.approx([292, 33], rel=0.15)  # the generator's means
    sold = column(parsed(example("next-weeks")), "sold")
    assert 0.88 <= np.mean(sold <= column(stock, "quantile_0.95")) < 1
    ranges = service.predict("demand", example("next-weeks"), quantiles="0.1,0.9")
    low, high = np.transpose(ranges["quantiles"])
    held = np.mean((low <= sold) & (sold <= high))
    assert scored["metrics"]["coverage"][0]["observed"] == pytest.approx(held, abs=1e-3)


def test_tickets(follow, service):
    _, familiar, strange, _ = follow("tickets")
    assert max(strange["probabilities"][0]) < 0.8 < max(familiar["probabilities"][0])
    rows = [{"text": "I forgot my password"}, {"text": "Please send a copy of the invoice"}]
    assert service.predict("routing", rows)["predictions"] == ["accounts", "billing"]


def test_rare_events(follow, service):
    version, cheapest, usual, top = follow("rare-events")
    payments = parsed(example("new-payments"))
    fraud = column(payments, "fraud") == 1
    chance = np.array(service.predict("fraud", example("new-payments"))["probabilities"])[:, 1]
    for scored, threshold in ((cheapest, version["threshold"]), (usual, 0.5)):
        flagged = chance >= threshold
        cost = np.mean(5 * (flagged & ~fraud) + 100 * (~flagged & fraud))
        assert scored["metrics"]["cost"] == pytest.approx(cost)
    assert list(column(top, "payment")) == list(
        column(payments, "payment")[np.argsort(-chance)[:20]]
    )


@pytest.mark.skipif(not shutil.which("psql"), reason="The recipe needs psql.")
def test_postgres(postgres_server, follow, service):
    follow("postgres")
    rows = service.read("/v1/datasets/customers/rows", limit=1000)["rows"]
    left = {row["customer"] for row in parsed(example("churn")) if row["Churn"] == "Yes"}
    assert {row["customer"] for row in rows if row["churned"]} == left | {"C00000"}


def test_erasing(follow, service):
    *_, history = follow("erasing")
    first_revision = service.read("/v1/datasets/members/rows", revision=1, limit=1000)["rows"]
    assert len(first_revision) == 999
    assert "C00007" not in str([first_revision, history])
    assert service.read("/v1/models/members/capture/rows")["rows"] == []
    assert service.get("/v1/models/members/versions/1").status_code == 404


def test_candidate(follow, service):
    _, _, comparison, *_ = follow("candidate")
    left = column(parsed(example("new-customers")), "Churn") == "Yes"
    for version, score in comparison["scores"].items():
        answer = service.predict("offers", example("new-customers"), version=version)
        of_the_truth = np.array(answer["probabilities"])[np.arange(200), left.astype(int)]
        assert score == pytest.approx(-np.log(of_the_truth).mean(), abs=1e-4)


def test_papers(follow, service):
    follow("papers")
    for model in ("corners", "plain", "monitored"):
        answer = service.predict(model, {"rows": [[0, 0], [0, 1], [1, 0], [1, 1]]})
        assert answer["predictions"] == [0, 1, 1, 0]
    arms = column(parsed(example("spirals")), "arm")
    assert service.predict("spirals", example("spirals"))["predictions"] == list(arms)


def test_every_recipe_is_run_and_listed():
    for page in RECIPES.glob("*.md"):
        assert f'follow("{page.stem}")' in Path(__file__).read_text()
        assert f"(docs/recipes/{page.name})" in (ROOT / "README.md").read_text()
