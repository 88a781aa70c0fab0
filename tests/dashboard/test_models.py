"""The list of models, a model's page, and jobs."""

import re

from playwright.sync_api import expect

from tests.dashboard.browsing import card, fits_the_window, plotted, press, visit
from tests.samples import ENDLESS, customers, noise
from tests.service import ok


def champion(service, name):
    return service.read(f"/v1/models/{name}")["aliases"]["champion"]


def test_retrain_promote_roll_back_and_pause(page, refusals, sqlite_service, name):
    refusals.add(422)
    service, model = sqlite_service, f"/v1/models/{name}"
    service.upload(name, customers())
    service.train(name, target="left")
    reason = service.train(name, target="left", features=["plan"])["result"]["reason"]
    visit(page, f"{service.url}/ui/models/{name}")
    expect(page.locator("#version-2")).to_contain_text(
        re.compile(r"rejected\s+" + re.escape(reason))
    )
    accuracy = service.read(f"{model}/versions/2")["metrics"]["accuracy"]
    [cross] = plotted(page)["Rejected"]
    assert (cross["x"], cross["y"]) == (2, accuracy)

    press(page, "Promote version 2")
    expect(page.get_by_role("status")).to_have_text("Version 2 is now the champion.")
    assert champion(service, name) == 2
    assert [point["x"] for point in plotted(page)["Champion"]] == [2]
    press(page, "Roll back to v1")
    expect(card(page, "History")).to_contain_text("champion rolled back: v2 → v1")
    assert champion(service, name) == 1

    page.get_by_label("Every").fill("soon")
    press(page, "Retrain")
    expect(page.locator("#version-3")).to_be_visible()
    press(page, "Set the schedule")  # what was typed has outlasted the page's updates
    expect(page.get_by_role("alert")).to_contain_text("'soon' must be a whole number and a unit")
    page.get_by_label("Every").fill("6h")
    press(page, "Set the schedule")
    expect(page.locator("#standing")).to_contain_text("in 6 hours")

    ok(service.put(f"{model}/schedule", json={"every": "6h", "window": 300}))
    press(page, "Pause the schedule")
    expect(page.locator("#standing")).to_contain_text("paused")
    schedule = service.read(f"{model}/schedule")
    assert (schedule["paused"], schedule["window"]) == (True, 300)
    press(page, "Resume the schedule")
    expect(page.locator("#standing")).to_contain_text("in 6 hours")


def test_drift_shows_in_the_list_and_by_feature(page, sqlite_service, name):
    sqlite_service.upload(name, customers())
    sqlite_service.train(name, target="left")
    page.set_viewport_size({"width": 375, "height": 700})
    visit(page, f"{sqlite_service.url}/?q={name[1:].upper()}")
    expect(page.locator("tbody tr")).to_contain_text("No new rows")

    sqlite_service.append(name, [row | {"plan": "pro"} for row in customers(200, seed=1)])
    page.reload()
    expect(page.locator("tbody tr")).to_contain_text(re.compile(r"drifted\s+200 new rows"))
    assert fits_the_window(page)
    page.get_by_role("link", name=name).click()
    expect(card(page, "Drift by feature").locator("li.warn .name")).to_have_text(["plan"])
    assert fits_the_window(page)


def test_a_job_is_followed_and_cancelled(page, sqlite_service, name):
    sqlite_service.upload(name, noise())
    spec = {"dataset": name, **ENDLESS}
    job = ok(sqlite_service.post(f"/v1/models/{name}/train", json=spec))["id"]
    try:
        visit(page, f"{sqlite_service.url}/ui/jobs?model={name}")
        page.get_by_role("button", name="Cancel").focus()
        bar = page.get_by_role("progressbar")
        expect(bar).not_to_have_attribute("value", bar.get_attribute("value"))
        page.keyboard.press("Enter")  # the update has left the focus where it was
        expect(page.locator(f"#job-{job}")).to_contain_text("cancelled")
        assert sqlite_service.read(f"/v1/jobs/{job}")["state"] == "cancelled"
    finally:
        sqlite_service.post(f"/v1/jobs/{job}/cancel")


def test_a_failure_stands_out_until_the_model_trains(service, name):
    service.upload(name, noise())
    spec = {"dataset": name, **ENDLESS, "time_limit": 0.05}
    assert ok(service.post(f"/v1/models/{name}/train?wait=55", json=spec))["state"] == "failed"
    assert "ran past its time_limit" in service.get("/", params={"q": name}).text
    assert "No version yet" in service.get(f"/ui/models/{name}").text
    assert "A job failed" in service.get(f"/ui/models/{name}").text

    service.train(name, target="noise")
    assert "Has trained since" in service.get("/", params={"q": name}).text
    assert "A job failed" not in service.get(f"/ui/models/{name}").text

    ok(service.delete(f"/v1/models/{name}"))
    service.train(name, target="noise")
    assert "Has trained since" not in service.get("/", params={"q": name}).text


def test_older_versions_are_a_page_away(page, sqlite_service, name):
    sqlite_service.upload(name, "a,b,y\n0,0,0\n0,1,1\n1,0,1\n1,1,0\n")
    for _ in range(12):
        sqlite_service.train(name, target="y", algorithm="cc2")
    visit(page, f"{sqlite_service.url}/ui/models/{name}?metric=log_loss&endpoint=stray")
    assert len(plotted(page)["Promoted"]) == 12
    card(page, "Versions").get_by_role("link", name="Older").click()
    expect(card(page, "Versions").locator("tbody th")).to_have_text(["v2", "v1"])
    expect(card(page, "Versions").locator("thead")).to_contain_text("Log loss")


def test_errors_are_pages_with_the_message_of_the_api(sqlite_service):
    for path, status, message in [
        ("/ui/models/nobody", 404, "There is no model named"),
        ("/ui/datasets/no%20such", 422, "cannot be a name"),
        ("/ui/jobs?cursor=x", 422, "cursor: Not a valid integer"),
        ("/?q=%00", 422, "NUL"),
        ("/ui/elsewhere", 404, "There is no such page"),
    ]:
        response = sqlite_service.get(path)
        assert response.status_code == status
        assert response.headers["Content-Type"].startswith("text/html")
        assert message in response.text


def test_an_open_page_tells_when_it_cannot_update(page, refusals, sqlite_service):
    refusals.add(502)
    page.clock.install()
    visit(page, f"{sqlite_service.url}/ui/jobs")
    page.route("**/ui/jobs", lambda route: route.fulfill(status=502, body="<h1>Bad Gateway</h1>"))
    page.clock.fast_forward(5000)
    expect(page.get_by_role("status")).to_have_text("A proxy answered with status 502.")
    expect(page.get_by_role("heading", level=1)).to_have_text("Jobs")
    page.unroute("**/ui/jobs")
    page.clock.fast_forward(5000)
    expect(page.get_by_role("status")).to_be_empty()
