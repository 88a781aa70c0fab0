"""Puts the application together."""

from collections.abc import Iterable
from urllib.parse import urlsplit
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from flask import Flask, current_app, g, request

from spanfit import prefixes
from spanfit.api.http import observer
from spanfit.api.http.access import Guard
from spanfit.api.http.context import Service, service
from spanfit.api.http.description import DescribedApi
from spanfit.api.http.routing import scope_of
from spanfit.api.predict import dispatch, mlflow, native, open_inference
from spanfit.api.resources import (
    datasets,
    erasures,
    health,
    jobs,
    metrics,
    models,
    monitoring,
    schedules,
    sources,
    traffic,
    versions,
    webhooks,
)
from spanfit.errors import InvalidError
from spanfit.jobs.queue import JobQueue
from spanfit.names import check_name
from spanfit.registry.db.database import Database
from spanfit.registry.jobs.watcher import JobWatcher
from spanfit.serving.loaded import LoadedVersions
from spanfit.settings import Settings

_RESOURCES = (
    *(datasets, erasures, sources),
    *(jobs, native, models, versions, monitoring, traffic, schedules, webhooks),
    *(mlflow, open_inference, health, metrics),
)


def create_app(settings: Settings, db: Database) -> Flask:
    """Opens no connection and starts no thread, so the process can fork afterwards."""
    app = Flask(__name__, static_folder=None)
    app.url_map.merge_slashes = False  # that would answer by a redirect, which curl does not follow
    app.url_map.strict_slashes = False
    app.extensions["spanfit"] = Service(
        settings, db, JobQueue(db), Guard(settings, db), LoadedVersions(db), JobWatcher(db)
    )
    api = DescribedApi(app)
    for resource in _RESOURCES:
        api.register_blueprint(resource.routes)
    app.before_request(_admit)
    app.teardown_request(_forget_prefix)
    app.config["PROPAGATE_EXCEPTIONS"] = True  # to the Observer, which answers them
    app.extensions["dispatcher"] = dispatch.Dispatcher(app.wsgi_app, app.extensions["spanfit"])
    wsgi: WSGIApplication = observer.Observer(app, app.extensions["dispatcher"])
    if settings.public_url:
        wsgi = _published_at(settings.public_url, wsgi)
    app.wsgi_app = wsgi  # type: ignore[assignment]
    return app


def _admit() -> None:
    view = current_app.view_functions.get(request.endpoint or "")
    # The dashboard offers its session as `g.identify`, on its own routes only.
    g.caller = service().guard.admit(request.environ, scope_of(view), g.get("identify"))
    for part, value in (request.view_args or {}).items():
        if part in ("name", "alias", "ref", "job"):
            check_name(value)
    if prefix := g.caller.prefix:
        prefixes.current.set(prefix)
        if name := (request.view_args or {}).get("name"):
            prefixes.check(name)
        elif view and not hasattr(view, "keeps_to_prefix"):
            raise prefixes.refusal("this route", prefix)


def _forget_prefix(_error: BaseException | None) -> None:
    prefixes.current.set("")  # the thread serves others next


def _published_at(public_url: str, app: WSGIApplication) -> WSGIApplication:
    """Links carry the proxy's path, whether or not the proxy strips it from requests."""
    url = urlsplit(public_url)
    if url.scheme not in ("http", "https") or not url.netloc:
        raise InvalidError(
            "bad_public_url", "The public URL must look like https://example.com/spanfit."
        )
    prefix = url.path.rstrip("/")

    def mounted(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        path = environ["PATH_INFO"]
        if f"{path}/".startswith(f"{prefix}/"):
            environ["PATH_INFO"] = path.removeprefix(prefix) or "/"
        environ["SCRIPT_NAME"], environ["wsgi.url_scheme"] = prefix, url.scheme
        return app(environ, start_response)

    return mounted
