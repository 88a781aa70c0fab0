"""From a prediction's URL to `serve`, and past Flask, whose work is more than a prediction's.

The first request to a URL goes through Flask, which routes it and checks its names and query. Its
view tells `answer` what they mean. Later requests to that URL go from the guard straight on.
"""

from collections.abc import Callable, Iterable
from functools import partial
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from flask import Response, current_app, request

from spanfit import prefixes
from spanfit.api.http import bodies
from spanfit.api.http.access import REQUEST_INFO
from spanfit.api.http.context import Service
from spanfit.api.http.replies import Reply
from spanfit.registry.access.keys import Scope
from spanfit.serving.prediction import PredictionTarget, Scorer, serve

# Set in the environ, it tells the server that this URL's requests may run on its event loop.
NEVER_WAITS = "spanfit.never_waits"
MOST_URLS = 2_000

Url = tuple[str, str, str]
# A protocol. It gets the request, the limit on its body, and the scorer to predict with.
Translator = Callable[[WSGIEnvironment, int, Scorer], Reply]


class Dispatcher:
    """WSGI middleware around Flask's own dispatch."""

    def __init__(self, flask: WSGIApplication, service: Service) -> None:
        self._flask, self._service = flask, service
        self.known: dict[Url, tuple[PredictionTarget, Translator]] = {}

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        known = self.known.get(url_of(environ))
        if known is None:
            return self._flask(environ, start_response)
        prefix = self._service.guard.admit(environ, Scope.PREDICT).prefix
        if prefix and not prefixes.reaches(model := known[0].model, prefix):
            raise prefixes.refusal(repr(model), prefix)
        reply = self.predict(environ, *known)
        start_response(reply.status, reply.headers)
        return reply.body

    def predict(
        self, environ: WSGIEnvironment, target: PredictionTarget, translate: Translator
    ) -> Reply:
        environ[NEVER_WAITS] = True
        limit = self._service.settings.max_body_bytes
        bound, peek = partial(translate, environ, limit), partial(bodies.peek, environ, limit)
        return serve(self._service.versions, environ[REQUEST_INFO], target, bound, peek)


def answer(target: PredictionTarget, translate: Translator) -> Response:
    """For a view of the scope `predict`. Both arguments must depend on the URL alone."""
    dispatcher: Dispatcher = current_app.extensions["dispatcher"]
    if len(dispatcher.known) >= MOST_URLS:
        dispatcher.known.clear()
    dispatcher.known[url_of(request.environ)] = target, translate
    return dispatcher.predict(request.environ, target, translate).for_flask()


def url_of(environ: WSGIEnvironment) -> Url:
    return environ["REQUEST_METHOD"], environ["PATH_INFO"], environ.get("QUERY_STRING", "")
