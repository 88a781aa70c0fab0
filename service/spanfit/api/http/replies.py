"""Responses as plain WSGI values, cheaper than Flask's, and errors as RFC 9457 problems."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future
from contextvars import copy_context
from http import HTTPStatus
from typing import Any, NamedTuple
from wsgiref.types import StartResponse, WSGIEnvironment

import orjson
from flask import Response
from werkzeug.exceptions import HTTPException, MethodNotAllowed, NotFound

from spanfit import errors

JSON = "application/json"
NO_SNIFFING = ("X-Content-Type-Options", "nosniff")
PROBLEM_JSON = "application/problem+json"
_STATUS = {
    errors.UnparsableError: 400,
    errors.UnauthorizedError: 401,
    errors.ForbiddenError: 403,
    errors.NotFoundError: 404,
    errors.ConflictError: 409,
    errors.TooLargeError: 413,
    errors.InvalidError: 422,
    errors.BusyError: 429,
    errors.DamagedError: 500,
    errors.UnavailableError: 503,
    errors.OverloadedError: 503,
}
MEANINGS = {
    400: "The body cannot be parsed.",
    401: "The key is missing, unknown or revoked.",
    403: "The key's scope or prefix is too narrow; or, with no keys, the request is not local.",
    404: "Something that the request names does not exist.",
    409: "The present state forbids it.",
    413: "The request is past a limit.",
    422: "A name, parameter, field or cell is wrong.",
    429: "Too many jobs are waiting. See Retry-After.",
    503: "The database is unavailable, or the node has no memory to spare. See Retry-After.",
}
_HEADERS = {
    401: [("WWW-Authenticate", "Bearer")],
    429: [("Retry-After", "5")],
    503: [("Retry-After", "2")],
}
log = logging.getLogger(__name__)

Headers = Sequence[tuple[str, str]]


class Reply(NamedTuple):
    status: str
    headers: list[tuple[str, str]]
    body: Iterable[bytes]

    def for_flask(self) -> Response:
        return Response(self.body, self.status, self.headers)


class Pause(bytes):
    """An empty piece of a body, which asks the server for no more until `until` is done.

    The request has no thread meanwhile. The server cancels `until` if the client leaves or the
    process is to stop, and then goes on.
    """

    until: Future[None]


class Deferred(Response):
    """For a view whose `answer` is made once `until` is done, with the request's prefix."""

    def __init__(self, until: Future[None], answer: Callable[[], Response]) -> None:
        super().__init__()
        self.headers.clear()
        self._pause, self._answer = Pause(), answer
        self._context = copy_context()
        self._pause.until = until

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterator[bytes]:
        yield self._pause
        response = self._context.run(self._answer)
        response.headers.update(self.headers)
        yield from response(environ, start_response)


def whole(body: bytes, media_type: str = JSON, headers: Headers = ()) -> Reply:
    return streamed([body], len(body), media_type, headers)


def streamed(body: Iterable[bytes], length: int, media_type: str, headers: Headers = ()) -> Reply:
    described = [("Content-Type", media_type), ("Content-Length", str(length))]
    return Reply("200 OK", [*described, *headers], body)


def for_error(error: BaseException, path: str) -> Reply:
    """A problem, or under /v2 the object that the Open Inference Protocol prescribes."""
    problem = problem_of(error)
    if f"{path}/".startswith("/v2/"):
        reply = whole(orjson.dumps({"error": problem.detail}), JSON, problem.headers)
    else:
        reply = whole(orjson.dumps(problem.document()), PROBLEM_JSON, problem.headers)
    return reply._replace(status=f"{problem.status} {problem.title}")


class Problem(NamedTuple):
    status: int
    code: str
    detail: str
    headers: list[tuple[str, str]]

    @property
    def title(self) -> str:
        return HTTPStatus(self.status).phrase

    def document(self) -> dict[str, Any]:
        return {field: getattr(self, field) for field in ("status", "title", "code", "detail")}


def problem_of(error: BaseException) -> Problem:
    match error:
        case errors.SpanfitError():
            status = next(_STATUS[kind] for kind in type(error).__mro__ if kind in _STATUS)
            if status == 500:
                log.error("A request failed: %s", error)
            return Problem(status, error.code, error.detail, _HEADERS.get(status, []))
        case NotFound():
            return Problem(404, "no_such_route", "There is no such route. /docs lists them.", [])
        case MethodNotAllowed():
            allowed = ", ".join(sorted(error.valid_methods or ()))
            detail = f"This route takes {allowed}. With curl, choose the method by -X."
            return Problem(405, "method_not_allowed", detail, [("Allow", allowed)])
        case HTTPException(code=int(status)) if status < 500:
            return Problem(status, HTTPStatus(status).name.lower(), str(error.description), [])
    log.error("A request failed", exc_info=error)
    return Problem(500, "internal_error", "Spanfit failed. Its log has the cause.", [])
