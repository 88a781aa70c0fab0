"""Two API nodes that need keys, one of them published under a path, with nginx before both."""

import re
from pathlib import Path
from urllib.parse import urljoin

import httpx
import pytest

from spanfit.api.app import create_app
from spanfit.dashboard import site
from spanfit.registry.access import keys
from spanfit.registry.access.keys import Scope
from spanfit.registry.db.database import Database
from spanfit.settings import Settings
from tests.peers import NGINX, Nginx
from tests.samples import customers, noise
from tests.service import Service, eventually, ok, spanfit

MANUAL = Path(__file__).parents[2] / "docs/operations.md"
ADMIN = "open-sesame"
PUBLIC = {
    *("/healthz", "/readyz", "/v2/health/live", "/v2/health/ready"),
    *("/openapi.json", "/docs", "/docs/x", "/ui/sign-in", "/ui/public/x"),
}


@pytest.fixture(scope="module")
def nginx():
    return Nginx()


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    url = f"sqlite:///{tmp_path_factory.mktemp('keyed')}/spanfit.db"
    with Service(url, workers=1, api_key=ADMIN) as service:
        service.upload("m", customers(100))
        service.train("m", target="left")
        yield service


@pytest.fixture(scope="module")
def mounted(service, nginx):
    public_url = f"{nginx.url}/spanfit"
    with Service(service.database, workers=0, api_key=ADMIN, public_url=public_url) as mounted:
        yield mounted


def bearing(key):
    return {"Authorization": f"Bearer {key}" if key else ""}


def routes():
    """Every method of every rule, on things that do not exist, so that nothing is changed."""
    app = create_app(Settings(), Database("sqlite:///unused.db"))
    site.install(app)
    for rule in app.url_map.iter_rules():
        path = re.sub("<.*?>", "x", re.sub("<id:.*?>", "1", rule.rule))
        yield from ((method, path) for method in rule.methods - {"OPTIONS"})


def scope_for(method, path):
    """The policy, stated apart from the routes that must follow it."""
    if path in PUBLIC:
        return Scope.PUBLIC
    if path.startswith("/v1/webhooks") or (
        path.endswith("/source") and method in ("PUT", "DELETE")
    ):
        return Scope.ADMIN
    scoring = ("/predict", "/invocations", "/ping", "/health", "/version")
    if path.startswith("/v2") or path.endswith(scoring):
        return Scope.PREDICT
    looking = ("/evaluate", "/compare", "/trial", "/score", "-out")
    changes_nothing = method in ("GET", "HEAD") or path.endswith(looking)
    return Scope.READ if changes_nothing else Scope.WRITE


def test_every_route_refuses_exactly_the_keys_that_it_should(service):
    db = Database(service.database)
    held = {scope: keys.create(db, f"walk-{scope}", scope) if scope else None for scope in Scope}
    table = list(routes())
    assert PUBLIC | {"/", "/metrics", "/v1/datasets/x"} <= {path for _, path in table}
    for method, path in table:
        for scope, key in held.items():
            if (method, path) == ("POST", "/ui/sign-in"):  # which checks the key in its form
                continue
            status = service.client.request(method, path, headers=bearing(key)).status_code
            if scope < scope_for(method, path):
                assert status == (403 if key else 401), (method, path, scope)
            else:
                assert status not in (401, 403, 500), (method, path, scope)
    assert not any(key in service.log for key in [ADMIN, *filter(None, held.values())])
    assert service.logged(key="walk-write", method="DELETE", path="/v1/models/x")
    assert service.logged(key="walk-read", method="DELETE", path="/v1/models/x", status=403)


def test_revoking_reaches_every_node_and_the_shortcut_that_predictions_take(service, mounted):
    database = service.database
    key = spanfit("keys", "create", "app", "--scope", "predict", database=database).stdout.strip()

    def statuses(key):
        path, row = "/v1/models/m/predict", customers(1)
        calls = (node.post(path, json=row, headers=bearing(key)) for node in [service, mounted] * 3)
        return {response.status_code for response in calls}

    assert statuses(key) == {200}
    assert statuses(None) == statuses("wrong") == {401}
    assert spanfit("keys", "revoke", "app", database=database).returncode == 0
    eventually(lambda: statuses(key) == {401})


def test_counts_outlive_the_web_processes(service):
    service.predict("m", customers(7))
    before = service.metrics()["spanfit_predictions_total", "m", "1"]
    for process in (killed := service.web_processes()):
        process.kill()
    eventually(lambda: not any(process.is_running() for process in killed))
    service.predict("m", customers(7))
    assert service.metrics()["spanfit_predictions_total", "m", "1"] == before + 7


@pytest.mark.skipif(not NGINX, reason="Needs nginx.")
def test_the_manuals_nginx_block_works_at_the_root_and_under_a_path(service, mounted, nginx):
    block = re.search("```nginx\n(.*?)```", MANUAL.read_text(), re.DOTALL)[1]
    nginx.locations = block.replace(":8000", f":{mounted.port}")
    nginx.locations += block.replace(":8000", f":{service.port}").replace("/spanfit/", "/")
    with nginx:
        for base in (f"{nginx.url}/", f"{nginx.url}/spanfit/"):
            with httpx.Client(base_url=base, timeout=60, trust_env=False) as client:
                use_the_api(client, base)
                sign_in(client, base)


def use_the_api(client, base):
    assert client.get("v1/models").status_code == 401
    client.headers.update(bearing(ADMIN))
    assert ok(client.put("v1/datasets/big", json=noise(30_000)))["rows"] == 30_000  # over 1 MB
    submitted = client.post("v1/models/m/retrain", json={"promote": "never"})
    job = urljoin(base, submitted.headers["Location"])
    assert job.startswith(f"{base}v1/jobs/")
    assert ok(client.get(job, params={"wait": 55}))["state"] == "succeeded"
    for _ in range(3):
        answer = client.post("v1/models/m/predict", json=customers(2))
        assert len(ok(answer)["predictions"]) == 2
        assert len(answer.headers["X-Request-Id"]) == 32  # nginx's
    del client.headers["Authorization"]
    (server,) = ok(client.get("openapi.json"))["servers"]
    assert urljoin(base, server["url"]).rstrip("/") == base.rstrip("/")
    assert_links_work(client, base, client.get("docs"))


def sign_in(client, base):
    assert client.get("").status_code == 401
    origin = {"Origin": urljoin(base, "/").rstrip("/")}
    page = client.post("ui/sign-in", data={"key": ADMIN}, headers=origin, follow_redirects=True)
    assert page.url == base
    assert_links_work(client, base, page)
    assert client.get("v1/models").status_code == 401  # the cookie is for pages only


def assert_links_work(client, base, page):
    links = set(re.findall('(?:href|src|data-url)="(/[^"]*)"', page.text))
    assert page.is_success
    assert links
    for link in (urljoin(base, link) for link in links):
        assert link.startswith(base)
        assert client.get(link).is_success, link
