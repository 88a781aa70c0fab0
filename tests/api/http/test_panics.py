import polars as pl

from spanfit.api.app import create_app
from spanfit.api.http.routing import needs
from spanfit.registry.access.keys import Scope
from spanfit.registry.db.database import Database
from spanfit.settings import Settings


def test_a_panic_is_a_problem_with_an_id_and_a_log_entry(sqlite_url, caplog):
    app = create_app(Settings(api_key="secret"), Database(sqlite_url))

    @app.get("/panic")
    @needs(Scope.PUBLIC)
    def panic():
        raise pl.exceptions.PanicException

    response = app.test_client().get("/panic", headers={"X-Request-Id": "mine"})
    assert (response.status_code, response.json["code"]) == (500, "internal_error")
    assert response.headers["X-Request-Id"] == "mine"
    failure, request = caplog.records
    assert failure.exc_info[0] is pl.exceptions.PanicException
    assert request.fields["status"] == 500
