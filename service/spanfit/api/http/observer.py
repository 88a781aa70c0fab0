"""Gives every request an id, answers its errors, counts it and logs it, with or without Flask."""

import logging
import random
import re
from bisect import bisect_left
from collections.abc import Iterable
from functools import lru_cache
from time import perf_counter
from typing import Any
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from flask import Flask
from werkzeug.exceptions import HTTPException

from spanfit import logs
from spanfit.api.http import replies
from spanfit.api.http.access import REQUEST_INFO
from spanfit.api.http.routing import scope_of
from spanfit.counters import SharedCounters
from spanfit.registry.access.keys import Scope
from spanfit.serving.prediction import RequestInfo

LATENCY_BOUNDS = (0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.25, 1, 2.5, 10, 60)
_SUM = len(LATENCY_BOUNDS) + 1
# By method, route and status: a count for each bound, one for what is slower, and the seconds.
REQUESTS = SharedCounters(capacity=1024, width=_SUM + 1)

_UNMATCHED = ("other", "other", False)
_LONGEST_PATH = 300
_PLAIN_ID = re.compile(r"[A-Za-z0-9._:=/+-]{1,128}")
log = logging.getLogger("spanfit.requests")


class Observer:
    """WSGI middleware. What it adds to a prediction is measured in microseconds."""

    def __init__(self, app: Flask, inner: WSGIApplication) -> None:
        self._app, self._inner = app, inner
        self._router = app.url_map.bind("")
        self._route = lru_cache(maxsize=4096)(self._match)

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        began = perf_counter()
        request = environ.get("HTTP_X_REQUEST_ID")
        if request is None or not _PLAIN_ID.fullmatch(request):
            request = random.randbytes(8).hex()
        logs.request_id.set(request)
        environ[REQUEST_INFO] = RequestInfo(request)

        def respond(status: str, headers: list[tuple[str, str]], *failure: Any) -> Any:
            self._record(environ, status[:3], perf_counter() - began)
            return start_response(
                status, [*headers, replies.NO_SNIFFING, ("X-Request-Id", request)], *failure
            )

        try:
            return self._inner(environ, respond)
        except BaseException as error:  # a panic in a Rust library is no Exception
            reply = replies.for_error(error, environ["PATH_INFO"])
            respond(reply.status, reply.headers)
            return [] if environ["REQUEST_METHOD"] == "HEAD" else reply.body

    def _record(self, environ: WSGIEnvironment, status: str, seconds: float) -> None:
        path = environ["PATH_INFO"][:_LONGEST_PATH]
        method, route, is_routine = self._route(environ["REQUEST_METHOD"], path)
        labels = (method, route, status)
        REQUESTS.add(labels, 1, bisect_left(LATENCY_BOUNDS, seconds))
        REQUESTS.add(labels, seconds, _SUM)
        if is_routine and status < "400":
            return
        info: RequestInfo = environ[REQUEST_INFO]
        # The query is left out, since it can hold cells.
        facts = logs.fields(
            method=environ["REQUEST_METHOD"][:16],
            path=path,
            status=int(status),
            seconds=round(seconds, 6),
            client=environ.get("REMOTE_ADDR"),
            key=info.caller and info.caller.name,
            **({"version": info.version.number} if info.version else {}),
        )
        log.log(logging.INFO if status < "500" else logging.WARNING, "Request", extra=facts)

    def _match(self, method: str, path: str) -> tuple[str, str, bool]:
        """Labels that no caller can multiply, and whether a success is too common to log."""
        try:
            rule, _ = self._router.match(path, method, return_rule=True)
        except HTTPException:
            return _UNMATCHED
        is_prediction = scope_of(self._app.view_functions[rule.endpoint]) is Scope.PREDICT
        is_polled = method in ("GET", "HEAD") and not path.startswith("/v1/")  # checks and pages
        template = re.sub(r"<(?:\w+:)?(\w+)>", r"{\1}", rule.rule)
        return method, template, is_prediction or is_polled
