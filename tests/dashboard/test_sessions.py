"""What the dashboard's cookie holds, and when it stops working."""

from datetime import timedelta

import httpx
import pytest
import sqlalchemy as sa

from spanfit.api.app import create_app
from spanfit.dashboard import site
from spanfit.registry import transfer
from spanfit.registry.access import keys, sign_ins
from spanfit.registry.access.keys import Scope
from spanfit.registry.db.database import Database
from spanfit.registry.db.migration import migrate
from spanfit.registry.db.schema import SignIn, utcnow
from spanfit.settings import Settings

ADMIN_KEY = "a" * 32


@pytest.fixture
def db(database_url):
    migrate(db := Database(database_url))
    yield db
    db.engine.dispose()


def node(db, api_key=ADMIN_KEY):
    app = create_app(Settings(database=db.secret_url, api_key=api_key), db)
    site.install(app)
    return app


def browser(app, **cookies):
    return httpx.Client(
        transport=httpx.WSGITransport(app),
        base_url="http://localhost",
        headers={"Sec-Fetch-Site": "same-origin"},
        cookies=cookies,
    )


def sign_in(app, key, **cookies):
    return browser(app, **cookies).post("/ui/sign-in", data={"key": key}).cookies["spanfit_session"]


def works(app, token):
    return {200: True, 401: False}[browser(app, spanfit_session=token).get("/").status_code]


def test_a_session_is_no_key_and_signing_out_ends_it_on_every_node(db):
    one, other = node(db), node(db)
    token, elsewhere = sign_in(one, ADMIN_KEY), sign_in(one, ADMIN_KEY)
    assert works(other, token)
    assert not works(one, ADMIN_KEY)
    as_key = {"Authorization": f"Bearer {token}"}
    assert browser(one, spanfit_session=token).get("/v1/models", headers=as_key).status_code == 401
    assert browser(one).post("/ui/sign-in", data={"key": token}).status_code == 401
    with db.autocommit() as connection:
        stored = str(connection.execute(sa.select(SignIn)).all())
    assert not any(secret in stored for secret in (token, ADMIN_KEY, keys.digest(ADMIN_KEY)))

    browser(other, spanfit_session=token).post("/ui/sign-out")
    assert not works(one, token)
    assert works(one, elsewhere)
    assert works(one, sign_in(one, ADMIN_KEY, spanfit_session=elsewhere))
    assert not works(one, elsewhere)


def test_a_session_ends_with_its_key(db):
    key, app = keys.create(db, "ada", Scope.READ), node(db)
    admins, adas = sign_in(app, ADMIN_KEY), sign_in(app, key)
    for changed in (node(db, "b" * 32), node(db, None)):
        assert (works(changed, admins), works(changed, adas)) == (False, True)
    keys.revoke(db, "ada")
    assert (works(app, admins), works(app, adas)) == (True, False)


@pytest.mark.parametrize("backend", ["sqlite"])
def test_a_session_expires_and_is_then_removed(db, monkeypatch):
    token = sign_in(app := node(db), ADMIN_KEY)
    monkeypatch.setattr(sign_ins, "utcnow", lambda: utcnow() + timedelta(days=13))
    assert works(app, token)
    monkeypatch.setattr(sign_ins, "utcnow", lambda: utcnow() + timedelta(days=14))
    assert not works(app, token)
    sign_in(app, ADMIN_KEY)
    with db.autocommit() as connection:
        assert len(connection.execute(sa.select(SignIn)).all()) == 1


@pytest.mark.parametrize("backend", ["sqlite"])
def test_a_session_outlasts_a_backup_and_a_copy(db, tmp_path, postgres_url):
    key = keys.create(db, "ada", Scope.READ)
    token = sign_in(node(db), key)
    transfer.back_up(db, tmp_path / "backup.db")
    transfer.copy(Database(f"sqlite:///{tmp_path}/backup.db"), target := Database(postgres_url))
    assert works(node(target), token)
    target.engine.dispose()


@pytest.mark.parametrize("backend", ["sqlite"])
def test_a_cookie_that_holds_a_key_is_refused_and_removed(db):
    answer = browser(node(db), spanfit_key=ADMIN_KEY).get("/")
    assert answer.status_code == 401
    assert answer.headers["Set-Cookie"].startswith("spanfit_key=; Expires=Thu, 01 Jan 1970")
