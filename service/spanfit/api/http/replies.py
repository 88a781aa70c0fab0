"""Responses as plain WSGI values, which cost far less to make than Flask's."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future
from typing import NamedTuple
from wsgiref.types import StartResponse, WSGIEnvironment

import orjson
from flask import Response

from spanfit.api.http import problems

JSON = "application/json"
NO_SNIFFING = ("X-Content-Type-Options", "nosniff")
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
    """For a view whose `answer` is made once `until` is done, outside Flask's contexts."""

    def __init__(self, until: Future[None], answer: Callable[[], Response]) -> None:
        super().__init__()
        self.headers.clear()
        self._pause, self._answer = Pause(), answer
        self._pause.until = until

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterator[bytes]:
        yield self._pause
        response = self._answer()
        response.headers.update(self.headers)
        yield from response(environ, start_response)


def whole(body: bytes, media_type: str = JSON, headers: Headers = ()) -> Reply:
    return streamed([body], len(body), media_type, headers)


def streamed(body: Iterable[bytes], length: int, media_type: str, headers: Headers = ()) -> Reply:
    described = [("Content-Type", media_type), ("Content-Length", str(length))]
    return Reply("200 OK", [*described, *headers], body)


def for_error(error: BaseException, path: str) -> Reply:
    """A problem, or under /v2 the object that the Open Inference Protocol prescribes."""
    problem = problems.problem(error)
    if f"{path}/".startswith("/v2/"):
        reply = whole(orjson.dumps({"error": problem.detail}), JSON, problem.headers)
    else:
        reply = whole(orjson.dumps(problem.document()), problems.MEDIA_TYPE, problem.headers)
    return reply._replace(status=f"{problem.status} {problem.title}")
