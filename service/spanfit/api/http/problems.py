"""Every error as an RFC 9457 problem."""

import logging
from http import HTTPStatus
from typing import Any, NamedTuple

from werkzeug.exceptions import HTTPException, MethodNotAllowed, NotFound

from spanfit import errors

MEDIA_TYPE = "application/problem+json"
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
}
MEANINGS = {
    400: "The body cannot be parsed.",
    401: "The key is missing, unknown or revoked.",
    403: "The key's scope is too narrow; or, with no keys, the request is not local.",
    404: "Something that the request names does not exist.",
    409: "The present state forbids it.",
    413: "The request is past a limit.",
    422: "A name, parameter, field or cell is wrong.",
    429: "Too many jobs are waiting. See Retry-After.",
    503: "The database is unavailable. See Retry-After.",
}
_HEADERS = {
    401: [("WWW-Authenticate", "Bearer")],
    429: [("Retry-After", "5")],
    503: [("Retry-After", "2")],
}
log = logging.getLogger(__name__)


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


def problem(error: BaseException) -> Problem:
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
