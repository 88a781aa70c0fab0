"""Two teams on one installation. Every call is growth's, unless it is the operator's `service`."""

import re

import httpx
import pytest

from spanfit.api.app import create_app
from spanfit.dashboard import site
from spanfit.errors import InvalidError
from spanfit.registry.access import keys
from spanfit.registry.access.keys import Scope
from spanfit.registry.db.database import Database
from spanfit.settings import Settings
from tests.samples import customers
from tests.service import Service, free_port, ok, postgres_database, refusal, spanfit

OURS = "growth_churn"
THEIRS = "Growth_secret"  # which SQL's LIKE would match
LENT = "growth_lent"  # our model, which the operator trained on their dataset
ROWS = [{"id": at, **row} for at, row in enumerate(customers(100))]
HOOK = {"url": f"http://127.0.0.1:{free_port()}/"}


@pytest.fixture(
    scope="module", params=["sqlite", pytest.param("postgres", marks=pytest.mark.faults)]
)
def url(request, tmp_path_factory):
    if request.param == "sqlite":
        yield f"sqlite:///{tmp_path_factory.mktemp('teams')}/spanfit.db"
    else:
        with postgres_database(request.getfixturevalue("postgres_server")) as url:
            yield url


@pytest.fixture(scope="module")
def service(url):
    sources = "growth_shop=sqlite:////none.db secret=sqlite:////none.db"
    settings = {"api_key": "operator", "webhook_hosts": "127.0.0.1", "sources": sources}
    with Service(url, workers=1, **settings) as service:
        ok(service.post("/v1/webhooks", json={"url": HOOK["url"] + "secret", "model": THEIRS}))
        for name in (OURS, THEIRS):
            service.upload(name, ROWS, id="id")
            service.train(name, target="left")
        service.train(LENT, dataset=THEIRS, target="left")
        plan = {"connection": "secret", "query": "select 1", "every": "1d"}
        for name in (f"{OURS}-pulled", f"{THEIRS}-pulled"):
            ok(service.put(f"/v1/datasets/{name}/source", json=plan))
            ok(service.post(f"/v1/datasets/{name}/sync?wait=55"))
        yield service


@pytest.fixture(scope="module")
def growth(service):
    options = ("--scope", "admin", "--prefix", "growth_")
    key = spanfit("keys", "create", "growth", *options, database=service.database).stdout.strip()
    headers = {"Authorization": f"Bearer {key}"}
    with httpx.Client(base_url=service.url, headers=headers, timeout=90, trust_env=False) as client:
        yield client


def routes(**parts):
    """Each method of each rule, with the parts of its path filled in, and the rule itself."""
    app = create_app(Settings(), Database("sqlite:///unused.db"))
    site.install(app)
    for rule in app.url_map.iter_rules():
        path = re.sub(r"<(?:\w+:)?(\w+)>", lambda part: parts.get(part[1], "1"), rule.rule)
        yield from ((method, path, rule) for method in rule.methods - {"OPTIONS", "HEAD"})


def test_no_route_reaches_another_teams_name(service, growth):
    walked = [route for route in routes(name=THEIRS) if "name" in route[2].arguments]
    assert len(walked) > 60
    for method, path, _ in walked:
        response = growth.request(method, path, json=ROWS[:1])
        assert response.status_code == 403, (method, path)
        assert "reaches only names" in response.text


def test_no_other_route_shows_or_changes_what_is_another_teams(service, growth):
    jobs = service.read("/v1/jobs")["items"]
    theirs = [job["id"] for job in jobs if THEIRS in (job["model"] or job["dataset"])]
    assert len(theirs) == 2
    service.predict(THEIRS, ROWS[:1])
    for job in theirs:
        for method, path, rule in routes(job=job):
            if "name" in rule.arguments:
                continue
            response = growth.request(method, path)
            assert not re.search("Growth_|/secret", response.text), (method, path)
            assert "not this route" not in response.text, (method, path)
            if rule.arguments & {"job", "webhook"}:
                assert response.status_code == 404, (method, path)
    assert len(service.read("/v1/webhooks")["items"]) == 1

    ours = {job["id"] for job in jobs} - set(theirs)
    assert {job["id"] for job in ok(growth.get("/v1/jobs"))["items"]} == ours
    assert [model["name"] for model in ok(growth.get("/v1/models"))["items"]] == [LENT, OURS]
    assert [dataset["name"] for dataset in ok(growth.get("/v1/datasets"))["items"]] == [OURS]


def test_a_route_that_says_nothing_of_prefixes_is_refused(service, growth):
    app = create_app(Settings(), db := Database(service.database))
    app.get("/v1/everything")(lambda: "all teams' rows")
    response = app.test_client().get("/v1/everything", headers=dict(growth.headers))
    db.engine.dispose()
    assert (response.status_code, response.json["code"]) == (403, "outside_prefix")


def test_a_url_that_another_team_has_just_used_is_still_refused(service, growth):
    tensors = {"inputs": [{"name": "x", "datatype": "FP64", "shape": [1], "data": [1]}]}
    for path, body in (
        ("/v1/models/{}/predict", ROWS[:1]),
        ("/v1/models/{}/invocations", {"dataframe_records": ROWS[:1]}),
        ("/v2/models/{}/infer", tensors),
    ):
        for name in (OURS, THEIRS) * 2:
            usual = service.post(path.format(name), json=body).status_code
            headers = {"Authorization": growth.headers["Authorization"]}
            again = service.post(path.format(name), json=body, headers=headers)  # the same process
            assert again.status_code == (usual if name == OURS else 403)
    assert f'model="{OURS}"' in growth.get("/metrics").text


def test_another_teams_rows_are_not_reached_through_a_model(service, growth):
    spec, lent = {"dataset": THEIRS, "target": "left"}, f"/v1/models/{LENT}"
    assert THEIRS in refusal(growth.get(f"{lent}/drift"), 403)
    ok(service.put(f"{lent}/capture", json={"id": "id"}))
    ok(growth.post(f"{lent}/predict", json=ROWS[:1]))
    for response in (
        growth.post(f"{lent}/outcomes", json=ROWS[:1]),
        growth.put(f"{lent}/capture", json={"id": "id"}),
        growth.post("/v1/models/growth_new/train", json=spec),
        growth.post(f"{lent}/retrain"),
        growth.put(f"{lent}/schedule", json={"every": "1s"}),
        growth.get(f"{lent}/versions/1/importance"),
    ):
        assert THEIRS in refusal(response, 403)
    assert growth.get("/v1/models/growth_new").status_code == 404
    assert service.read(f"/v1/datasets/{THEIRS}")["revision"] == 1

    ok(growth.post(f"{lent}/train?wait=55", json=spec | {"dataset": OURS, "promote": "always"}))
    assert THEIRS in refusal(growth.post(f"{lent}/rollback"), 403)  # outcomes would follow it
    ok(growth.put(f"{lent}/capture", json={"id": "id", "learn": False}))
    ok(growth.put(f"{lent}/schedule", json={"every": "1d"}))
    assert THEIRS in refusal(growth.post(f"{lent}/rollback"), 403)
    ok(growth.delete(f"{lent}/schedule"))
    ok(growth.post(f"{lent}/rollback"))


def test_a_hint_names_nothing_of_another_team(growth):
    assert OURS in refusal(growth.get("/v1/datasets/growth_chrun"), 404)
    for path in ("datasets/growth_secret", "models/growth_secret", "models/growth_secret/ping"):
        assert THEIRS not in refusal(growth.get(f"/v1/{path}"), 404)


def test_a_source_needs_a_connection_with_the_prefix(growth):
    path, plan = f"/v1/datasets/{OURS}-pulled/source", {"query": "select 1", "every": "1d"}
    assert "secret" not in refusal(growth.put(path, json=plan | {"connection": "secret"}), 422)
    ok(growth.put(path, json=plan | {"connection": "growth_shop"}))


def test_a_webhook_hears_only_of_its_team(service, growth):
    refusal(growth.post("/v1/webhooks", json=HOOK | {"model": THEIRS}), 403)
    hook = f"/v1/webhooks/{ok(growth.post('/v1/webhooks', json=HOOK))['id']}"
    for name in (OURS, THEIRS):
        ok(service.put(f"/v1/models/{name}/aliases/staging", json={"version": 1}))
        ok(service.post(f"/v1/datasets/{name}-pulled/sync?wait=55"))
    heard = [each["payload"]["data"] for each in ok(growth.get(f"{hook}/deliveries"))["items"]]
    assert [data["model"] or data["dataset"] for data in heard] == [f"{OURS}-pulled", OURS]
    ok(growth.delete(hook))


def test_a_dashboard_session_keeps_its_keys_prefix(service, growth):
    key = growth.headers["Authorization"].removeprefix("Bearer ")
    with httpx.Client(base_url=service.url, headers={"Origin": service.url}) as browser:
        browser.post("/ui/sign-in", data={"key": key})
        assert OURS in (page := browser.get("/ui/datasets").text)
        assert THEIRS not in page
        for response in (
            browser.post(f"/ui/datasets?name={THEIRS}&replace=on", content="a\n1\n"),
            browser.post(f"/ui/datasets/{OURS}/train", data={"model": THEIRS, "target": "left"}),
        ):
            assert response.status_code == 403
            assert "reaches only names" in response.text


def test_an_erasure_names_no_model_of_another_team(service, growth):
    service.upload("growth_shared", ROWS, id="id")
    service.train(f"{THEIRS}-2", dataset="growth_shared", target="left")
    service.train("growth_shared", target="left")
    path = "/v1/datasets/growth_shared/erase?wait=55"
    answer = ok(growth.post(path, json={"column": "id", "values": [3]}))
    assert [each["model"] for each in answer["jobs"] + answer["versions"]] == ["growth_shared"] * 2
    assert len(service.read("/v1/jobs", model=f"{THEIRS}-2")["items"]) == 2


def test_an_empty_prefix_makes_no_key_for_all_names(service):
    with pytest.raises(InvalidError, match="cannot be a prefix"):
        keys.create(Database(service.database), "unset", Scope.WRITE, "")


def test_outcomes_do_not_reach_another_teams_dataset(service, growth):
    service.train("growth_captured", dataset=THEIRS, target="left")
    path, row = "/v1/models/growth_captured", ROWS[0] | {"id": 900}
    assert THEIRS in refusal(growth.put(f"{path}/capture", json={"id": "id"}), 403)
    ok(service.put(f"{path}/capture", json={"id": "id"}))
    ok(growth.post(f"{path}/predict", json=row))
    assert THEIRS in refusal(growth.post(f"{path}/outcomes", json=row), 403)
    ok(growth.put(f"{path}/capture", json={"id": "id", "learn": False}))
    assert ok(growth.post(f"{path}/outcomes", json=row))["matched"] == 1
    assert service.read(f"/v1/datasets/{THEIRS}")["rows"] == len(ROWS)
    ok(service.delete(path))
