"""A version's page, for every kind of model."""

import numpy as np
import pytest
from playwright.sync_api import expect

from spanfit.modeling.algorithms.catalog import ALGORITHMS
from tests.dashboard.browsing import card, fits_the_window, plotted, press, run_in_shell, visit
from tests.samples import customers
from tests.service import ok

MARKUP = """</script><img src=x onerror="alert(1)">'"$(touch owned)`touch owned`\\"""


@pytest.fixture
def trained(page, sqlite_service, name):
    """Trains on a table, opens the version on a phone, and returns what the API says of it."""

    def train(table, **spec):
        sqlite_service.upload(name, table)
        sqlite_service.train(name, **spec)
        page.set_viewport_size({"width": 375, "height": 700})
        visit(page, f"{sqlite_service.url}/ui/models/{name}/versions/1")
        assert fits_the_window(page)
        return sqlite_service.read(f"/v1/models/{name}/versions/1")

    return train


def predicted(page, folder):
    """What the form answers, and what its curl line does."""
    press(page, "Predict")
    expect(page.locator("#trial .answers")).to_be_visible()
    [from_curl] = run_in_shell(page.locator(".command code").text_content(), folder)["predictions"]
    return page.locator("#trial .answers dt + dd").all_text_contents(), from_curl


def test_a_classifier(page, trained, sqlite_service, name, tmp_path):
    version = trained(customers(), target="left", algorithm="backprop")
    history, lines = version["training"]["history"], plotted(card(page, "Learning curve"))
    for who in ("Trainer", "Monitor"):
        losses = [check[f"{who.lower()}_loss"] for check in history]
        assert [point["y"] for point in lines[who]] == [x for x in losses if x is not None]
    counts = [str(count) for row in version["metrics"]["confusion"] for count in row]
    expect(page.locator(".matrix tbody td")).to_have_text(counts)
    ranked = sqlite_service.read(f"/v1/models/{name}/versions/1/importance")["features"]
    expect(page.locator(".bars .name")).to_have_text([feature["name"] for feature in ranked])

    for label, value in {"age": "20", "spend": "95.5", "plan": "basic"}.items():
        page.get_by_label(label, exact=True).fill(value)
    assert predicted(page, tmp_path) == (["Yes"], "Yes")
    page.get_by_label("plan", exact=True).fill("gold")
    expect(page.locator(".command")).to_have_count(0)  # which was for another row
    press(page, "Predict")
    expect(page.locator("#trial [data-answer]")).to_contain_text("'gold' in 'plan'")


def test_several_numbers_with_decimal_commas_and_dates(page, trained, tmp_path):
    xs = np.random.default_rng(0).uniform(1, 9, 300)
    lines = (
        f"{1 + at % 28}/{1 + at % 12}/2026;{'yes' if at % 2 else 'no'};{x:.2f};{2 * x:.2f};{-x:.2f}"
        for at, x in enumerate(xs)
    )
    table = "day;open;x;double;minus\n" + "\n".join(lines).replace(".", ",")
    version = trained(table, target=["double", "minus"])
    dots = page.locator("[aria-label^=Predicted]").evaluate(
        "canvas => Chart.getChart(canvas).data.datasets[0].data.map(point => point.y)"
    )
    assert dots == version["metrics"]["sample"]["predicted"]
    expect(card(page, "By target").locator("tbody th")).to_have_text(["double", "minus"])

    page.get_by_label("x", exact=True).fill("4.125")
    shown, from_curl = predicted(page, tmp_path)
    assert [float(text) for text in shown] == pytest.approx(from_curl, rel=1e-5)
    assert from_curl == pytest.approx([8.25, -4.125], abs=1)


def test_a_corner_network_that_has_no_answer(page, trained, tmp_path):
    trained("a,b,y\nx,p,one\ny,q,two\nx,q,three\n", target="y", algorithm="cc2")
    expect(card(page, "Learning curve")).to_contain_text("Constructed")
    page.get_by_label("a", exact=True).fill("y")
    page.get_by_label("b", exact=True).fill("p")
    assert predicted(page, tmp_path) == (["No answer"], None)


def test_a_wide_row_is_edited_as_json(page, refusals, trained, sqlite_service, name, tmp_path):
    refusals.add(422)
    values = np.random.default_rng(0).normal(size=(60, 120)).round(2)
    rows = [[*row, int(row[0] > 0), int(row[1] > 0)] for row in values.tolist()]
    columns = [*(f"x{at}" for at in range(120)), "up", "down"]
    trained({"columns": columns, "rows": rows}, target=["up", "down"], task="multilabel")
    expect(card(page, "By label").locator("tbody th")).to_have_text(["up", "down"])
    shown, from_curl = predicted(page, tmp_path)
    assert shown == [str(label) for label in from_curl]
    page.get_by_label("as JSON").fill('{"x0": 1}')
    press(page, "Predict")
    expect(page.get_by_role("alert")).to_contain_text("'x1'")

    visit(page, f"{sqlite_service.url}/ui/datasets/{name}")
    page.get_by_role("link", name="Next").click()
    expect(card(page, "Columns").locator("tbody th").first).to_contain_text("x50")


def test_users_text_stays_text(page, trained, sqlite_service, name, tmp_path):
    feature, target, label = f"a{MARKUP}", f"y{MARKUP}", f"l{MARKUP}"
    rows = [{feature: f"{MARKUP}\r\n.", target: label}, {feature: "plain", target: "other"}] * 40
    trained(rows[::-1], target=target, tags={MARKUP: MARKUP})
    assert predicted(page, tmp_path) == ([label], label)
    assert list(tmp_path.iterdir()) == []

    ok(sqlite_service.patch(f"/v1/models/{name}", json={"description": MARKUP}))
    sqlite_service.append(name, rows[:1] * 50)
    model = f"/ui/models/{name}"
    for path in (f"/?q={name}", model, f"{model}/versions/1", f"/ui/datasets/{name}"):
        visit(page, sqlite_service.url + path)
        expect(page.locator("main")).to_contain_text(MARKUP)
        expect(page.locator("main img")).to_have_count(0)
        assert fits_the_window(page)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_every_algorithm_has_its_pages(sqlite_service, name, algorithm):
    sqlite_service.upload(name, customers(150))
    sqlite_service.train(name, target="left", algorithm=algorithm)
    sqlite_service.append(name, customers(40, seed=1))
    sqlite_service.retrain(name)
    for path, text in {
        "": "Across versions",
        "/drift?version=1": "On 40 new rows",
        "/versions/1": "Confusion matrix",
        "/versions/2": "Confusion matrix",
        "/versions/2/importance": "spend",
        "/versions/2/trial": "spend",
    }.items():
        assert text in sqlite_service.get(f"/ui/models/{name}{path}").text


@pytest.mark.parametrize(
    ("classes", "text"), [(26, "matrix dense"), (60, " taken for "), (250, " was missed")]
)
def test_many_classes(sqlite_service, name, classes, text):
    rows = [{"x": at % 7, "y": f"class {at % classes}"} for at in range(600)]
    sqlite_service.upload(name, rows)
    sqlite_service.train(name, target="y", options={"effort": "fast"})
    assert text in sqlite_service.get(f"/ui/models/{name}/versions/1").text


def test_a_version_outlives_its_dataset(page, trained, sqlite_service, name, tmp_path):
    trained(customers(), target="left")
    ok(sqlite_service.delete(f"/v1/datasets/{name}"))
    visit(page, page.url)
    expect(card(page, "Which features matter")).to_contain_text("There is no dataset named")
    shown, from_curl = predicted(page, tmp_path)
    assert shown == [from_curl]
    assert "Dataset deleted" in sqlite_service.get("/", params={"q": name}).text
    assert "The dataset was deleted" in sqlite_service.get(f"/ui/models/{name}").text


def test_a_large_dataset_is_profiled_on_its_newest_rows(sqlite_service, name):
    sqlite_service.upload(name, "kind,n\n" + "old,1\n" * 1000 + "new,2\n" * 50_000)
    profiles = sqlite_service.get(f"/ui/datasets/{name}/columns").text
    assert "newest 50,000 of 51,000 rows" in profiles
    assert ">new<" in profiles
    assert ">old<" not in profiles


def test_unanswered_rows_are_shown(sqlite_service, name):
    sqlite_service.upload(name, [{"x": f"v{at}", "y": f"c{at % 2}"} for at in range(40)])
    spec = {"algorithm": "cc2", "features": ["x"], "holdout": 0.3, "promote": "always"}
    assert sqlite_service.train(name, target="y", **spec)["result"]["metrics"]["accuracy"] == 0
    assert "No answer" in sqlite_service.get(f"/ui/models/{name}/versions/1").text


def test_a_profile_has_the_true_median_and_enough_digits(sqlite_service, name):
    sqlite_service.upload(name, "n,latitude\n1,51.506\n2,51.507\n100,51.508\n200,51.509\n")
    profiles = sqlite_service.get(f"/ui/datasets/{name}/columns").text
    for text in ("median 51<", ">51.506<", "median 51.5075<", ">51.509<"):
        assert text in profiles
