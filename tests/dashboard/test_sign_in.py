"""Keys, other sites, and a service that is published under a path."""

import re
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import httpx
import pytest
from flask import Flask
from playwright.sync_api import expect

from spanfit.api.http.routing import NameConverter
from spanfit.dashboard import site
from spanfit.registry.access import keys
from spanfit.registry.access.keys import Scope
from spanfit.registry.db.database import Database
from spanfit.registry.db.lookups import wait_for_caches
from tests.dashboard.browsing import press, run_in_shell, visit
from tests.samples import customers
from tests.service import Service, eventually, free_port

OWN_PAGE = {"Sec-Fetch-Site": "same-origin"}


@pytest.fixture(scope="module")
def keyed(tmp_path_factory):
    port, database = free_port(), f"sqlite:///{tmp_path_factory.mktemp('keyed')}/spanfit.db"
    home = f"http://127.0.0.1:{port}/tools/spanfit"
    with Service(database, port=port, workers=1, api_key="a" * 32, public_url=home) as service:
        service.home, service.db = home, Database(database)
        service.upload("churn", customers())
        service.train("churn", target="left")
        yield service
        service.db.engine.dispose()


@pytest.fixture
def visitor(keyed):
    with httpx.Client(base_url=keyed.home, trust_env=False) as client:
        yield client


def actions():
    """The path of every POST that changes something."""
    app = Flask(__name__)
    app.url_map.converters["name"] = NameConverter
    site.install(app)
    paths = (rule.rule for rule in app.url_map.iter_rules() if "POST" in rule.methods)
    harmless = ("sign-in", "sign-out", "trial", "score", "compare")
    return [re.sub("<.*?>", "churn", path) for path in paths if not path.endswith(harmless)]


def new_key(service, name, scope):
    key = keys.create(service.db, name, scope)
    wait_for_caches()  # until then, a web process may go by its last lookup
    return key


def sign_in(page, url, key):
    page.goto(url)
    page.get_by_label("API key").fill(key)
    press(page, "Sign in")


def test_signing_in_and_out(page, refusals, keyed, name, tmp_path):
    refusals.add(401)
    key, wanted = new_key(keyed, name, Scope.WRITE), f"{keyed.home}/ui/models/churn?metric=log_loss"
    urls = []
    page.on("request", lambda request: urls.append(request.url))
    sign_in(page, wanted, "wrong")
    expect(page.get_by_role("alert")).to_contain_text("The key is unknown")
    page.get_by_label("API key").fill(key)
    press(page, "Sign in")
    expect(page).to_have_url(wanted)
    [cookie] = page.context.cookies()
    assert (cookie["httpOnly"], cookie["sameSite"]) == (True, "Lax")
    assert cookie["path"] == "/tools/spanfit"

    press(page, "Retrain")
    page.locator("#version-2").get_by_role("link", name="v2").click()
    command = page.locator(".command code").text_content()
    assert run_in_shell(command, tmp_path, SPANFIT_API_KEY=key)["version"] == 2
    assert key not in page.content()
    press(page, "Sign out")
    expect(page.get_by_label("API key")).to_be_visible()
    assert page.context.cookies() == []
    assert wanted in urls
    assert all(url.startswith(f"{keyed.home}/") and key not in url for url in urls)
    assert key not in keyed.log


def test_a_read_key_only_looks_until_it_is_revoked(page, refusals, keyed, name):
    refusals.add(401)
    page.clock.install()
    key = new_key(keyed, name, Scope.READ)
    sign_in(page, f"{keyed.home}/", key)
    expect(page.locator("#model-churn")).to_be_visible()
    for path in ("/ui/datasets", "/ui/datasets/churn", "/ui/models/churn"):
        visit(page, keyed.home + path)
        expect(page.get_by_role("button")).to_have_text(["Sign out"])
        links = page.locator("a").evaluate_all("links => links.map(link => link.href)")
        assert links
        assert all(link.startswith(f"{keyed.home}/") for link in links)

    keys.revoke(keyed.db, name)
    eventually(lambda: keyed.get("/", headers={"Authorization": f"Bearer {key}"}).is_error)
    page.clock.fast_forward(5000)  # to the page's next update
    expect(page.get_by_role("alert")).to_contain_text("has been revoked")


def test_scopes_hold_for_every_action(keyed, visitor, name):
    narrow = visitor.post("/ui/sign-in", data={"key": new_key(keyed, name, Scope.PREDICT)})
    assert narrow.status_code == 403
    assert not visitor.cookies

    visitor.post("/ui/sign-in", data={"key": new_key(keyed, f"{name}r", Scope.READ)})
    assert len(actions()) >= 10
    for path in actions():
        refusal = visitor.post(path, headers=OWN_PAGE)
        assert refusal.status_code == 403
        assert "has the scope" in refusal.text


def test_the_cookie_is_good_for_nothing_else(keyed, visitor):
    visitor.post("/ui/sign-in", data={"key": keyed.settings["api_key"]})
    assert visitor.get("/").status_code == 200
    assert visitor.get("/v1/models").status_code == 401
    assert visitor.post("/v1/models/churn/retrain", headers=OWN_PAGE).status_code == 401
    for path in (*actions(), "/ui/sign-in", "/ui/sign-out"):
        for headers in ({}, {"Origin": "null"}, {"Sec-Fetch-Site": "same-site"}):
            assert visitor.post(path, headers=headers).status_code == 403
    by_plain_http = visitor.post("/ui/sign-out", headers={"Origin": keyed.url})
    assert by_plain_http.status_code == 303


@pytest.fixture
def other_site(tmp_path):
    """Another port, to which a browser would still send a SameSite cookie."""
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_a_form_on_another_site_does_nothing(
    page, refusals, keyed, sqlite_service, name, other_site, tmp_path
):
    refusals |= {403, 404}
    sign_in(page, f"{keyed.home}/ui/sign-in", keyed.settings["api_key"])
    expect(page.locator("#model-churn")).to_be_visible()
    for service, home in ((keyed, keyed.home), (sqlite_service, sqlite_service.url)):
        service.upload(name, customers(50))
        (tmp_path / f"{service.port}.html").write_text(
            f'<form method="post" action="{home}/ui/datasets/{name}/train">'
            f'<input name="model" value="{name}"><input name="target" value="left"><button>Win'
        )
        page.goto(f"{other_site}/{service.port}.html")
        press(page, "Win")
        expect(page.get_by_role("heading")).to_have_text("Forbidden")
        assert service.get(f"/v1/models/{name}").status_code == 404


@pytest.mark.parametrize(
    "return_to", ["//example.com", "https://example.com", "/\\example.com", "/ui/../../x", ""]
)
def test_signing_in_leads_nowhere_else(keyed, visitor, return_to):
    form = {"key": keyed.settings["api_key"], "return_to": return_to}
    assert visitor.post("/ui/sign-in", data=form).headers["Location"] == "/tools/spanfit/"


def test_the_cookie_is_secure_behind_https(keyed, visitor):
    form, headers = {"key": keyed.settings["api_key"]}, {"X-Forwarded-Proto": "https"}
    assert "Secure" in visitor.post("/ui/sign-in", data=form, headers=headers).headers["Set-Cookie"]


def test_pages_forbid_inline_scripts_framing_and_storing(keyed, visitor):
    for response in (visitor.get("/"), keyed.get("/"), keyed.get("/ui/models/nobody")):
        policy = response.headers["Content-Security-Policy"]
        assert "script-src 'self';" in policy
        assert "frame-ancestors 'none'" in policy
        assert response.headers["Cache-Control"] == "no-store"
