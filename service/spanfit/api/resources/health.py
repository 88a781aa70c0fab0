"""What a load balancer or an orchestrator asks."""

from marshmallow import Schema

from spanfit.api.http.context import db
from spanfit.api.http.routing import Blueprint
from spanfit.api.http.schemas import like
from spanfit.errors import UnavailableError
from spanfit.registry.access.keys import Scope
from spanfit.registry.db.database import Document

routes = Blueprint("health", __name__, description="Checks that need no key.")


class HealthSchema(Schema):
    status = like("ok")


@routes.operation("GET", "/healthz", scope=Scope.PUBLIC, returns={200: HealthSchema})
def check_health() -> Document:
    """Check that the process answers"""
    return {"status": "ok"}


@routes.operation("GET", "/readyz", scope=Scope.PUBLIC, returns={200: HealthSchema}, errors=[503])
def check_readiness() -> Document:
    """Check that the database answers too"""
    try:
        db().check()
    except UnavailableError as error:  # it names hosts and users, and this route needs no key
        raise UnavailableError(
            error.code, "The database is unavailable, and only loaded models can predict."
        ) from error
    return {"status": "ok"}
