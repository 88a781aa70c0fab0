"""A version's page."""

from functools import lru_cache

from flask import render_template

from spanfit.api.http.context import db
from spanfit.dashboard import pages
from spanfit.monitoring.evaluation import importance_report
from spanfit.registry.datasets import store
from spanfit.registry.db.database import Document
from spanfit.registry.models import aliases, catalog, versions

routes = pages.PageBlueprint(
    "versions", __name__, url_prefix="/ui/models/<name:name>/versions/<name:ref>"
)


@routes.get("")
def show(name: str, ref: str) -> str:
    champion = catalog.describe(db(), name)["aliases"].get(aliases.CHAMPION)
    version = versions.describe(db(), name, ref)
    return render_template("versions/version.html", version=version, champion=champion)


@routes.get("/importance")
def importance(name: str, ref: str) -> str:
    version = versions.describe(db(), name, ref)
    try:
        revision = store.revision_of(db(), version["dataset"]["name"])
        features = _ranked(name, version["version"], (version["job"], revision.id))
    except pages.OBSTACLES as error:
        return render_template("versions/importance.html", obstacle=error.detail)
    return render_template("versions/importance.html", features=features)


@lru_cache(maxsize=16)
def _ranked(model: str, number: int, _identity: tuple[str, int]) -> list[Document]:
    """Half a second for 2,000 features, and the same until the version or the rows change."""
    return list(importance_report(db(), model, str(number))["features"])
