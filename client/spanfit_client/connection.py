"""Sending a request until it is answered, and turning a refusal into an error."""

import random
from contextlib import ExitStack, suppress
from functools import lru_cache
from itertools import count
from pathlib import Path
from time import sleep
from typing import Any
from urllib.parse import urlencode
from uuid import uuid4

import httpx

from spanfit_client.errors import JobError, SpanfitError

_TRY_AGAIN = (429, 502, 503, 504)
_NEVER_SENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout)
_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 0.25, 60.0
_parse_url = lru_cache(256)(httpx.URL)  # which takes a tenth of a one-row prediction's time


class Connection:
    def __init__(self, url: str, key: str | None, retries: int, http: httpx.Client) -> None:
        self._url, self._retries, self.http = url.rstrip("/"), retries, http
        self._headers = http.headers.copy()
        self._headers["Accept"] = "application/vnd.spanfit.columns+json, */*;q=0.1"
        if key:
            self._headers["Authorization"] = f"Bearer {key}"
        self._extensions = {"timeout": http.timeout.as_dict()}

    def send(
        self,
        method: str,
        path: str,
        body: bytes | Path | None = None,
        query: dict[str, Any] | None = None,
        *,
        keyed: bool = False,
        repeatable: bool = True,
    ) -> httpx.Response:
        """A `keyed` request has an idempotency key. Any other must be harmless if `repeatable`."""
        given = [(name, _text(value)) for name, value in (query or {}).items() if value is not None]
        url = _parse_url(f"{self._url}{path}?{urlencode(given)}" if given else self._url + path)
        headers = self._headers
        if keyed:
            headers = httpx.Headers({**headers, "Idempotency-Key": uuid4().hex})
        for attempt in count():
            pause = _FIRST_PAUSE_SECONDS * 2**attempt * random.uniform(1, 1.5)
            may_repeat = attempt < self._retries
            try:
                response = self._send_once(method, url, headers, body)
            except httpx.TransportError as error:
                is_passing = not isinstance(error, httpx.UnsupportedProtocol)
                if not (
                    may_repeat and is_passing and (repeatable or isinstance(error, _NEVER_SENT))
                ):
                    detail = f"{url.host or self._url} gave no answer: {error!r}."
                    raise SpanfitError("no_answer", detail) from error
            else:
                status = response.status_code
                if status < 300 or (attempt and (method, status) == ("DELETE", 404)):
                    break  # the latter was deleted by a try whose answer was lost
                if not (may_repeat and repeatable and status in _TRY_AGAIN):
                    raise _error(response)
                with suppress(KeyError, ValueError):
                    pause = max(pause, float(response.headers["Retry-After"]))
            sleep(min(pause, _LONGEST_PAUSE_SECONDS))
        return response

    def _send_once(
        self, method: str, url: httpx.URL, headers: httpx.Headers, body: bytes | Path | None
    ) -> httpx.Response:
        with ExitStack() as files:
            content = files.enter_context(body.open("rb")) if isinstance(body, Path) else body
            return self.http.send(
                httpx.Request(
                    method, url, headers=headers, content=content, extensions=self._extensions
                )
            )


def _text(value: object) -> str:
    if isinstance(value, str) or not hasattr(value, "__iter__"):
        return str(value).lower() if isinstance(value, bool) else str(value)
    return ",".join(map(str, value))


def _error(response: httpx.Response) -> SpanfitError:
    status = response.status_code
    if response.headers.get("Content-Type") != "application/problem+json":  # as from a proxy
        return SpanfitError("http_error", f"The answer was {status}: {response.text[:200]}", status)
    problem = response.json()
    if "job" not in problem:
        return SpanfitError(problem["code"], problem["detail"], status)
    error = JobError(problem["code"], problem["detail"], status)
    error.job = problem["job"]
    return error
