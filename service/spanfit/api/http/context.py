"""What the views share: the service's parts, and facts about the present request."""

from dataclasses import dataclass
from typing import cast

from flask import current_app, g, request

from spanfit.api.http import bodies
from spanfit.api.http.access import Guard
from spanfit.jobs.queue import JobQueue
from spanfit.registry.db.database import Database
from spanfit.registry.db.idempotency import Idempotency
from spanfit.registry.jobs.watcher import JobWatcher
from spanfit.serving.loaded import LoadedVersions
from spanfit.settings import Settings
from spanfit.temporary import Data

# These change the answer but not what is done, so a repeated request may differ in them.
_ANSWER_ONLY = ("wait", "require")


@dataclass(frozen=True, slots=True)
class Service:
    settings: Settings
    db: Database
    queue: JobQueue
    guard: Guard
    versions: LoadedVersions
    watcher: JobWatcher


def service() -> Service:
    return cast(Service, current_app.extensions["spanfit"])


def db() -> Database:
    return service().db


def actor() -> str:
    """The name of the caller's key, for the history."""
    return str(g.caller.name)


def uploaded_file() -> tuple[Data, str | None]:
    return bodies.read_file(request.environ, service().settings.max_body_bytes)


def idempotency(body: Data) -> Idempotency | None:
    key = request.headers.get("Idempotency-Key")
    query = [(name, value) for name, value in request.args.items() if name not in _ANSWER_ONLY]
    if request.method != "POST":  # one path can take several, and they do different things
        query.append(("", request.method))
    return Idempotency.of(request.path, key, body, query) if key else None
