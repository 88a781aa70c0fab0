"""From an empty service to a model."""

from pathlib import Path

from playwright.sync_api import expect

from tests.dashboard.browsing import card, choose_file, press, run_in_shell, visit
from tests.samples import customers

ROOT = Path(__file__).parents[2]


def test_the_commands_of_an_empty_service_work(page, launch, sqlite_url):
    service = launch(sqlite_url)
    visit(page, service.url + "/ui/jobs")
    expect(page.get_by_text("No jobs yet")).to_be_visible()
    visit(page, service.url)
    press(page, "Use a sample table")
    expect(page.locator(".heading")).to_contain_text("3,000 rows")
    visit(page, service.url)

    commands = page.locator(".command code").all_text_contents()
    dataset, job, answer, schedule = (run_in_shell(command, ROOT) for command in commands)
    assert dataset["rows"] == 1000
    assert job["state"] == "succeeded"
    assert len(answer["predictions"]) == 200
    assert schedule["every"] == "15m"
    page.reload()
    expect(page.locator("#model-churn")).to_contain_text("in 15 minutes")


def test_upload_and_train_by_the_forms(page, refusals, sqlite_service, name):
    refusals.add(422)
    table = (ROOT / "examples/churn.csv").read_text()
    visit(page, sqlite_service.url + "/ui/datasets")
    choose_file(page, f"{name} (1).csv", table)
    press(page, "Upload")
    expect(page.get_by_role("heading", level=1)).to_have_text(f"{name}-1")
    expect(page.get_by_role("row", name="contract")).to_contain_text("monthly")

    choose_file(page, "more.csv", "tenure\n3\n")
    press(page, "Append")
    expect(card(page, "Add or replace rows").get_by_role("alert")).to_contain_text("contract")
    choose_file(page, "more.csv", (ROOT / "examples/new-customers.csv").read_text())
    press(page, "Append")
    expect(page.locator(".heading")).to_contain_text("1,200 rows")

    page.get_by_label("Column to predict").select_option("Churn")
    page.get_by_text("More settings").click()
    page.get_by_role("group", name="Leave out").get_by_label("charge").check()
    page.get_by_label("Options").fill('{"effort": "most"}')
    press(page, "Train")
    expect(page.get_by_role("alert")).to_contain_text("Options effort: Must be one of")
    page.get_by_label("Options").fill('{"effort": "fast"}')
    press(page, "Train")
    expect(page.locator("#version-1")).to_contain_text("champion")
    version = sqlite_service.read(f"/v1/models/{name}-1/versions/1")
    assert version["features"] == ["tenure", "contract", "support_calls"]
    assert version["spec"]["options"]["effort"] == "fast"


def test_an_upload_replaces_rows_only_when_told_to(page, refusals, sqlite_service, name):
    refusals.add(409)
    sqlite_service.upload(name, "a,b\n1,2\n3,4\n")
    visit(page, sqlite_service.url + "/ui/datasets")
    choose_file(page, f"{name}.csv", "zip,b\n10115,2\n")
    press(page, "Upload")
    expect(page.get_by_role("alert")).to_contain_text("has 2 rows already")

    page.get_by_label("Replace").check()
    page.get_by_text("If it is misread").click()
    page.get_by_label("Keep as text").fill("zip")
    press(page, "Upload")
    expect(page.get_by_role("heading", level=1)).to_have_text(name)
    assert sqlite_service.read(f"/v1/datasets/{name}/rows")["rows"] == [{"zip": "10115", "b": 2}]


def test_columns_are_found_by_name_and_stay_chosen(page, sqlite_service, name):
    extras = [f"Extra {word}" for word in ("one", "two", "three")]
    sqlite_service.upload(name, [row | dict.fromkeys(extras, 1) for row in customers()])
    visit(page, f"{sqlite_service.url}/ui/datasets/{name}")
    page.get_by_label("Column to predict").select_option("left")
    page.get_by_text("More settings").click()
    choices = page.get_by_role("group", name="Leave out")
    for typed in ("SPEN", "extra tw"):
        choices.get_by_role("searchbox").fill(typed)
        page.keyboard.press("Enter")  # which must not begin the training
        choices.get_by_role("checkbox").check()  # only one is left to see
    press(page, "Train")
    expect(page.locator("#version-1")).to_contain_text("champion")
    asked = sqlite_service.read(f"/v1/models/{name}/versions/1")["requested_spec"]
    assert asked["ignore"] == ["spend", "Extra two"]
