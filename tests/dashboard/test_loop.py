"""Is it still good, and why did it say that?"""

import csv
import re
import sqlite3
from contextlib import closing
from datetime import date

import pytest
from bs4 import BeautifulSoup
from playwright.sync_api import expect

from spanfit.dashboard.views.live import pooled
from tests.dashboard.browsing import card, choose_file, fits_the_window, plotted, press, visit
from tests.samples import customers
from tests.service import eventually, ok


def with_ids(count, seed):
    return [{"id": f"c{seed}-{at}", **row} for at, row in enumerate(customers(count, seed))]


def as_csv(rows, *names):
    lines = [names or rows[0], *([row[name] for name in names or row] for row in rows)]
    return "".join(",".join(map(str, line)) + "\n" for line in lines)


def text_of(response):
    assert response.is_success, response.text
    return " ".join(BeautifulSoup(response.text, "html.parser").get_text().split())


def test_from_capture_to_a_canary_and_a_scored_file(page, sqlite_service, name):
    service, model, served = sqlite_service, f"/v1/models/{name}", with_ids(300, seed=1)
    service.upload(name, with_ids(1000, seed=0))
    costs = {"false_positive": 1, "false_negative": 4}
    promised = service.train(name, target="left", costs=costs)["result"]["metrics"]
    service.train(name, target="left", features=["plan"])
    page.set_viewport_size({"width": 390, "height": 800})
    visit(page, f"{service.url}/ui/models/{name}")
    page.get_by_label("Id column").fill("id")
    press(page, "Capture requests")
    expect(card(page, "Live performance")).to_contain_text("No requests yet")

    service.predict(name, served)
    choose_file(card(page, "Outcomes"), "outcomes.csv", as_csv(served, "id", "left"))
    press(page, "Send outcomes")
    expect(card(page, "Live performance")).to_contain_text("on 300 outcomes")
    [line], lines = service.read(f"{model}/performance")["items"], plotted(page.locator("#live"))
    assert lines["Live"][0]["y"] == pytest.approx(line["metrics"]["cost"])
    assert lines["Promised"][0]["y"] == pytest.approx(promised["cost"])
    assert [point["name"] for point in lines["New champion"]] == ["v1"]
    assert [point["text"] for point in lines["Incident"]] == ["v2 rejected"]
    page.get_by_role("link", name="Show by week").click()
    [week] = service.read(f"{model}/performance", by="week")["items"]
    expect(page.locator("#live")).to_contain_text(f"in the week of {week['period']}")

    page.get_by_label("Percent of requests").fill("25")
    press(page, "Set the canary")
    expect(page.locator("#standing")).to_contain_text("v2 answers 25.0% as a canary")
    assert service.read(model)["canaries"] == {"champion": {"version": 2, "share": 0.25}}
    assert fits_the_window(page)
    press(page, "End the canary")
    expect(page.locator("#standing")).not_to_contain_text("canary")
    press(page, "Stop capturing")
    expect(page.get_by_role("button", name="Capture requests")).to_be_visible()
    assert service.read(model)["canaries"] == {}
    service.predict(name, with_ids(5, seed=3))
    assert service.read(f"{model}/performance")["items"] == [line]
    page.get_by_role("link", name="Compare version 2 with version 1").click()
    expect(page.locator("#captured")).to_contain_text(re.compile(r"v1 is better.*300 rows", re.S))
    choose_file(page, "labelled.csv", as_csv(with_ids(200, seed=2)))
    press(page, "Compare")
    expect(page.locator("#labelled")).to_contain_text("on 200 rows")
    assert fits_the_window(page)

    visit(page, f"{service.url}/ui/models/{name}/versions/1")
    shown = page.locator("#threshold dd").all_text_contents
    assert shown()[2] == f"{promised['recall']:.1%}"
    assert float(shown()[3]) == pytest.approx(promised["cost"], rel=0.01)
    page.get_by_role("slider").press("End")
    assert shown()[2] == f"{min(promised['precision_recall']['recall']):.1%}"
    press(page, "Predict")
    [reasons] = service.predict(name, served[-1:], version=1, explain=8)["reasons"]
    expect(page.locator(".reasons .name")).to_contain_text([each["feature"] for each in reasons])
    threshold = service.read(f"{model}/versions/1")["threshold"]
    expect(page.locator("#trial")).to_contain_text(f"answers Yes from {threshold:.1%} up")
    effects = page.locator(".reasons .figure").all_text_contents()
    assert [*map(float, effects)] == pytest.approx([r["effect"] for r in reasons], rel=0.01)

    rows = [served[0] | {"plan": "gold"}, *served[1:]]
    choose_file(card(page, "Score a file"), "new.csv", as_csv(rows))
    page.get_by_label("Columns to copy").fill("id")
    with page.expect_download() as download:
        press(page, "Score and download")
    scored = list(csv.DictReader(download.value.path().read_text().splitlines()))
    assert [row["id"] for row in scored] == [row["id"] for row in rows]
    expected = service.predict(name, rows, version=1)["predictions"]
    assert [row["prediction"] for row in scored] == expected
    expect(card(page, "Score a file")).to_contain_text("'gold' in 'plan'")
    assert fits_the_window(page)


def test_a_number_comes_with_its_range(sqlite_service, name):
    sqlite_service.upload(name, customers())
    sqlite_service.train(name, target="age", features=["spend", "left"], promote="always")
    row = {"spend": 50, "left": "No"}
    [expected] = sqlite_service.predict(name, [row], quantiles="0.1,0.9")["quantiles"]
    trial = f"/ui/models/{name}/versions/1/trial"
    text = text_of(sqlite_service.post(trial, data={"cell": [*row.values()]}))
    shown = re.search(r"80% range: ([\d.]+) to ([\d.]+)", text).groups()
    assert [*map(float, shown)] == pytest.approx(expected, rel=1e-3)


def test_a_period_weighs_its_versions_by_their_outcomes():
    day = {"period": date(2027, 1, 4)}
    lines = [day | {"outcomes": 3, "live": 1.0, "promised": None}]
    lines.append(day | {"outcomes": 1, "live": 5.0, "promised": 2.0})
    assert pooled(lines, "mae") == day | {"outcomes": 4, "live": 2.0, "promised": 2.0}
    assert pooled(lines, "rmse")["live"] == pytest.approx(7**0.5)


def test_a_few_new_rows_get_no_bars_of_drift(sqlite_service, name):
    sqlite_service.upload(name, customers())
    sqlite_service.train(name, target="left")
    sqlite_service.append(name, customers(10, seed=1))
    early = sqlite_service.get(f"/ui/models/{name}/drift")
    assert "too early" in text_of(early)
    assert "<progress" not in early.text


def test_gradual_drift_shows_with_no_new_row(sqlite_service, name):
    service, page = sqlite_service, f"/ui/models/{name}"
    service.upload(name, customers(1000))
    service.train(name, target="left", window=1000)
    for step in range(1, 13):
        older = [row | {"age": row["age"] + 1.5 * step} for row in customers(300, seed=step)]
        service.append(name, older)
        service.retrain(name, promote="always")
        if (drift := service.read(f"/v1/models/{name}/drift"))["gradual"]:
            break
    assert (drift["gradual"], drift["rows"]) == (True, 0)
    assert "gradually over the last retrainings" in text_of(service.get(f"{page}/drift-badge"))
    assert "age ▲" in text_of(service.get(f"{page}/drift"))


def test_rows_that_were_set_aside_can_be_let_in(sqlite_service, name):
    service, model = sqlite_service, f"/ui/models/{name}"
    service.upload(name, customers(1500))
    service.train(name, target="left")
    service.append(name, [row | {"left": "No"} for row in customers(300, seed=1)])
    service.retrain(name)
    service.append(name, customers(600, seed=2))
    service.retrain(name)
    page = service.get(model)
    assert "Set aside, and not learnt: 300 rows of revision 2" in text_of(page)
    service.post(re.search(r'action="([^"]*let_in[^"]*)"', page.text)[1])
    job = service.read("/v1/jobs", model=name)["items"][0]["id"]
    number = service.read(f"/v1/jobs/{job}", wait=55)["result"]["version"]
    assert service.read(f"/v1/models/{name}/versions/{number}")["set_aside"] == []


def test_a_dataset_tells_its_changes_and_how_it_will_be_learnt(sqlite_service, name):
    service, page = sqlite_service, f"/ui/datasets/{name}"
    rows = [row | {"shop": "A", "ref": f"r{at}"} for at, row in enumerate(with_ids(100, seed=0))]
    service.upload(name, rows)
    service.post(f"{page}/id", data={"id": "id"})
    service.append(name, [row | {"region": "north"} for row in [*rows[:2], rows[0] | {"id": "x"}]])
    text = text_of(service.get(page))
    assert "· id id ·" in text
    assert "3 new or updated, 2 replaced or removed New columns: region" in text
    columns = text_of(service.get(f"{page}/columns"))
    for use in (
        "idtext · left out: it is the id",
        "plantext · learnt as categories",
        "agenumber · learnt as a quantity",
        "shoptext · left out: it never varies",
        "reftext · left out: nearly every row",
    ):
        assert use in columns


@pytest.mark.faults
def test_a_source_is_shown_and_pulled(launch, sqlite_url, tmp_path):
    with closing(sqlite3.connect(tmp_path / "shop.db")) as shop:
        shop.executescript("create table t (a, b); insert into t values (1, 2), (3, 4);")
    service = launch(sqlite_url, sources=f"shop=sqlite:///{tmp_path}/shop.db")
    plan = {"connection": "shop", "query": "select * from t", "every": "1d"}
    ok(service.put("/v1/datasets/t/source", json=plan))
    service.post("/ui/datasets/t/pull")
    eventually(lambda: "2 added" in service.get("/ui/datasets/t").text)
    assert "select * from t" in text_of(service.get("/ui/datasets/t"))
