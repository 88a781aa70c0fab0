"""Stale pages, edited files, lost answers and double presses."""

import re

from playwright.sync_api import expect

from tests.dashboard.browsing import card, choose_file, press, visit
from tests.samples import customers
from tests.service import ok


def press_twice(page, name):
    button = page.get_by_role("button", name=name, exact=True)
    button.click()
    page.wait_for_timeout(250)
    page.mouse.down()
    page.mouse.up()


def lose_the_answer(route):
    route.fetch()
    route.abort()


def test_each_act_is_done_once_on_what_was_seen(page, refusals, sqlite_service, name, tmp_path):
    refusals |= {409, 422, "ERR_FAILED"}
    service, file, dataset = sqlite_service, tmp_path / f"{name}.csv", f"/v1/datasets/{name}"
    heart = service.upload(f"{name}-heart", "a,b\n1,2\n3,4\n")
    visit(page, f"{service.url}/ui/datasets")
    choose_file(page, f"{name}-heart.csv", "c\n1\n")
    press(page, "Upload")
    page.get_by_label(f"Replace the 2 rows of “{name}-heart”").check()
    choose_file(page, "Wohnungsgrößen März.csv.gz", "c\n1\n")
    expect(page.get_by_label("Name", exact=True)).to_have_value("Wohnungsgrossen-Marz")
    expect(page.get_by_role("checkbox")).to_have_count(0)

    header = 'day,x,"two\r\nlines",y\n'
    rows = "".join(f"0{1 + at % 9}/02/2026,{at % 7},{at % 3},{at % 7 > 3}\n" for at in range(60))
    file.write_bytes(f"{header}{rows}1,2,3,4,5,6\n".encode())
    page.get_by_label("File").set_input_files(file)
    press(page, "Upload")
    expect(page.get_by_role("alert")).to_contain_text("set Bad lines = skip")
    file.write_bytes(f"{header}{rows}".encode())
    press(page, "Upload")
    expect(page.get_by_role("alert")).to_contain_text("Choose it again")
    page.get_by_label("File").set_input_files(file)
    expect(page.get_by_role("alert")).to_have_count(0)
    press(page, "Upload")
    page.get_by_role("alert").get_by_role("button", name="Date format").first.click()
    page.keyboard.type("%d/%m/%Y")
    press(page, "Upload")
    expect(page.get_by_role("heading", level=1)).to_have_text(name)
    assert service.read(f"{dataset}-heart")["revision"] == heart["revision"]

    page.get_by_label("Column to predict").select_option("y")
    page.get_by_text("More settings").click()
    awkward = service.read(dataset)["columns"][2]["name"]
    page.get_by_role("group", name="Leave out").get_by_label("lines").check()
    choose_file(page, "more.csv", f"new,{header}1,2026-02-03,1,1,False\n")
    page.route("**/rows?*", lose_the_answer, times=1)
    press(page, "Append")
    expect(page.get_by_role("alert")).to_contain_text("No answer came")
    press(page, "Append")
    expect(page.locator(".heading")).to_contain_text("61 rows")
    assert service.read(dataset)["revision"] == 2
    page.get_by_role("group", name="Leave out").get_by_label("new").check()

    press_twice(page, "Train")
    expect(page.locator("#version-1")).to_contain_text("champion")
    asked = service.read(f"/v1/models/{name}/versions/1")["requested_spec"]
    assert asked["ignore"] == [awkward, "new"]
    press_twice(page, "Retrain")
    expect(page.locator("#version-2")).to_be_visible()
    assert len(service.read("/v1/jobs", model=name)["items"]) == 2

    schedule = f"/v1/models/{name}/schedule"
    page.get_by_label("Or by cron").fill("0 3 * * *")
    press(page, "Set the schedule")
    press_twice(page, "Pause the schedule")
    expect(card(page, "Schedule").get_by_role("button", name="Resume")).to_be_enabled()
    assert {"paused": True, "cron": "0 3 * * *"}.items() <= service.read(schedule).items()
    press(page, "Remove the schedule")
    expect(page.locator("#standing")).to_contain_text("No schedule")


def test_an_action_from_a_stale_page_is_refused(sqlite_service, name):
    service, model = sqlite_service, f"/ui/models/{name}"
    service.upload(name, customers(100))
    for _ in range(2):
        service.train(name, target="left", promote="always")
    pages = service.get(model).text + service.get(f"/ui/datasets/{name}").text
    stale = re.findall(r'action="([^"]*/(?:rollback|promote|replace)[^"]*)"', pages)
    assert len(stale) == 3
    service.append(name, customers(1))
    service.train(name, target="left", promote="always")
    assert {service.post(url, content="a,b\n1,2\n").status_code for url in stale} == {409}
    assert service.read(f"/v1/models/{name}")["aliases"] == {"champion": 3}
    assert service.read(f"/v1/datasets/{name}")["rows"] == 101

    jobs = f"/ui/jobs?model={name}"
    assert model in service.get(jobs).text
    ok(service.delete(f"/v1/models/{name}"))
    assert model not in service.get(jobs).text
