import pytest

from tests.service import eventually, free_port, refusal, spanfit


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "rebound.example"},
        {"Host": "localhost.example:8000"},
        {"Origin": "https://elsewhere.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"X-Forwarded-For": "127.0.0.1"},
        {"Forwarded": "for=127.0.0.1"},
    ],
)
@pytest.mark.parametrize("path", ["/v1/models", "/healthz"])
def test_without_keys_only_this_machine_is_served(sqlite_service, path, headers):
    refusal(sqlite_service.get(path, headers=headers), 403)


@pytest.mark.parametrize("host", ["localhost", "LOCALHOST:8000", "127.0.0.1:80", "[::1]:8000"])
def test_local_names_and_the_services_own_pages_are_served(sqlite_service, host):
    headers = {"Host": host, "Origin": f"http://{host}"}
    assert sqlite_service.get("/v1/models", headers=headers).is_success


def test_another_address_needs_a_key(sqlite_url):
    refused = spanfit("serve", host="0.0.0.0", port=free_port(), database=sqlite_url)
    assert refused.returncode != 0
    assert "SPANFIT_API_KEY" in refused.stderr
    assert "Traceback" not in refused.stderr


def test_the_admin_key_is_needed_and_enough(launch, sqlite_url):
    service = launch(sqlite_url, workers=0, api_key="open sesame")
    proxied = {"Host": "models.example", "X-Forwarded-For": "127.0.0.1"}
    assert service.get("/v1/webhooks", headers=proxied).is_success
    for header in ("", "Bearer wrong", "Basic open sesame"):
        response = service.get("/v1/models", headers={"Authorization": header})
        refusal(response, 401)
        assert response.headers["WWW-Authenticate"] == "Bearer"
    assert service.get("/healthz", headers={"Authorization": ""}).is_success
    assert "sesame" not in service.log


def test_a_stored_key_closes_the_door_and_revoking_it_opens_none(launch, database_url):
    service = launch(database_url, workers=0)
    key = spanfit("keys", "create", "reports", "--scope", "read", database=database_url).stdout
    bearer = {"Authorization": f"Bearer {key.strip()}"}
    eventually(lambda: service.get("/v1/models").status_code == 401)
    assert service.get("/v1/models", headers=bearer).is_success
    assert "'write'" in refusal(service.delete("/v1/models/m", headers=bearer), 403)

    assert spanfit("keys", "revoke", "reports", database=database_url).returncode == 0
    eventually(lambda: service.get("/v1/models", headers=bearer).status_code == 401)
    refusal(service.get("/v1/models"), 401)
