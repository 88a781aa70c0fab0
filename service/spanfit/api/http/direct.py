"""Lets repeated predictions skip Flask, whose work per request is more than a prediction's.

The first request to a URL goes through Flask, which routes it and checks its names and query. Its
view hands `answer` a handler with those filled in. Later requests to the same URL go from the
guard straight to that handler.
"""

from collections.abc import Callable, Iterable
from typing import NamedTuple
from wsgiref.types import StartResponse, WSGIEnvironment

from flask import Flask, Response, current_app, request

from spanfit.api.http import observer, replies
from spanfit.api.http.context import Service
from spanfit.api.http.replies import Reply
from spanfit.api.http.routing import scope_of
from spanfit.registry.access.keys import Scope

# Set in the environ, it tells the server that this URL's requests may run on its event loop.
NEVER_WAITS = "spanfit.never_waits"
MOST_URLS = 2_000

Handler = Callable[[Service, WSGIEnvironment], Reply]


class Shortcut(NamedTuple):
    handler: Handler
    scope: Scope


class Shortcuts:
    """WSGI middleware around Flask's own dispatch."""

    def __init__(self, app: Flask) -> None:
        self._flask = app.wsgi_app
        self._service: Service = app.extensions["spanfit"]
        self._known: dict[tuple[str, str, str], Shortcut] = {}

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        shortcut = self._known.get(url_of(environ))
        if shortcut is None:
            return self._flask(environ, start_response)
        try:
            environ[observer.CALLER] = self._service.guard.admit(environ, shortcut.scope).name
            reply = self._run(shortcut, environ)
        except Exception as error:
            reply = replies.for_error(error, environ["PATH_INFO"])
        start_response(reply.status, reply.headers)
        return reply.body

    def learn(self, shortcut: Shortcut, environ: WSGIEnvironment) -> Reply:
        if len(self._known) >= MOST_URLS:
            self._known.clear()
        self._known[url_of(environ)] = shortcut
        return self._run(shortcut, environ)

    def _run(self, shortcut: Shortcut, environ: WSGIEnvironment) -> Reply:
        environ[NEVER_WAITS] = True
        return shortcut.handler(self._service, environ)


def install(app: Flask) -> None:
    app.wsgi_app = app.extensions["shortcuts"] = Shortcuts(app)  # type: ignore[method-assign]


def answer(handler: Handler) -> Response:
    """For a view. Whatever the handler takes from the request besides the URL, it reads itself."""
    shortcuts: Shortcuts = current_app.extensions["shortcuts"]
    scope = scope_of(current_app.view_functions[str(request.endpoint)])
    return shortcuts.learn(Shortcut(handler, scope), request.environ).for_flask()


def url_of(environ: WSGIEnvironment) -> tuple[str, str, str]:
    return environ["REQUEST_METHOD"], environ["PATH_INFO"], environ.get("QUERY_STRING", "")
