"""How a route is declared: its scope, its inputs and its OpenAPI entry in one decorator."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import wraps
from http import HTTPStatus
from itertools import islice
from typing import Any, TypeVar

import flask_smorest
import orjson
from flask import Response, request
from marshmallow import Schema, ValidationError
from werkzeug.datastructures import MultiDict
from werkzeug.routing import BaseConverter, IntegerConverter

from spanfit.api.http import bodies, replies
from spanfit.api.http.replies import JSON
from spanfit.api.http.schemas import json_content
from spanfit.errors import InvalidError, near_miss
from spanfit.registry.access.keys import Scope

View = TypeVar("View", bound=Callable[..., Any])
Returns = Mapping[int, type[Schema] | Mapping[str, Any] | None]
_MOST_FAULTS = 10
_JSON_OPTIONS = orjson.OPT_UTC_Z | orjson.OPT_SERIALIZE_NUMPY


class NameConverter(BaseConverter):
    """Matches any segment, so that a bad name gets `check_name`'s answer and not a 404."""


class IdConverter(IntegerConverter):
    regex = "[1-9][0-9]{0,17}"


def needs(scope: Scope) -> Callable[[View], View]:
    def mark(view: View) -> View:
        view.__dict__["scope"] = scope
        return view

    return mark


def keeps_to_prefix(view: View) -> View:
    """For a route with no name in its path, which a key with a prefix is otherwise refused.

    It promises that the view shows and changes nothing that the prefix does not reach.
    """
    view.__dict__["keeps_to_prefix"] = True
    return view


def usual_scope(method: str) -> Scope:
    return Scope.READ if method == "GET" else Scope.WRITE


def scope_of(view: Callable[..., Any] | None) -> Scope:
    """A view that states no scope is for admins. Any key may learn that a route does not exist."""
    return getattr(view, "scope", Scope.ADMIN) if view else Scope.PREDICT


def json_response(
    document: object, status: int = 200, headers: Mapping[str, str] | None = None
) -> Response:
    body = orjson.dumps(document, option=_JSON_OPTIONS | orjson.OPT_APPEND_NEWLINE)
    return Response(body, status, headers, mimetype=JSON)


def load(schema: Schema, data: Mapping[str, Any]) -> dict[str, Any]:
    try:
        return dict(schema.load(data))
    except ValidationError as error:
        messages: dict[str, Any] = dict(error.messages_dict)
    for name in messages.keys() - schema.fields.keys() - {"_schema"}:
        known = ", ".join(schema.fields) or "none"
        hint = near_miss(name, schema.fields) or f" This call takes: {known}."
        messages[name] = [f"Unknown.{hint}"]
    raise InvalidError("invalid", " ".join(islice(_faults(messages), _MOST_FAULTS)))


def _faults(messages: Any, path: tuple[str, ...] = ()) -> Iterator[str]:
    """marshmallow's nested messages, as sentences that each name their field."""
    if isinstance(messages, dict):
        for name, inner in messages.items():
            yield from _faults(inner, path if name == "_schema" else (*path, str(name)[:80]))
    elif isinstance(messages, list):
        for inner in messages:
            yield from _faults(inner, path)
    else:
        yield f"{'.'.join(path)}: {messages}" if path else str(messages)


def _load_query(schema: Schema, parameters: "MultiDict[str, str]") -> dict[str, Any]:
    for name, values in parameters.lists():
        if len(values) > 1:
            raise InvalidError(
                "invalid", f"?{name}= is given twice. Give it once; commas separate a list."
            )
    return load(schema, parameters.to_dict())


class Blueprint(flask_smorest.Blueprint):  # type: ignore[misc]
    scope: Scope | None = None  # of the routes that state none; by default it follows the method
    error_schema: type[Schema] | None = None  # for a protocol whose errors are not problems

    def operation(
        self,
        method: str,
        rule: str,
        *,
        scope: Scope | None = None,
        query: type[Schema] | None = None,
        body: type[Schema] | None = None,
        example: object = None,
        returns: Returns,
        errors: Sequence[int] = (),
        parameters: Sequence[object] = (),
        **openapi: Any,
    ) -> Callable[[View], View]:
        """Declares a route. The first line of the view's docstring is its summary.

        The view gets each field of `query` as an argument, and the loaded `body` under that name.
        It returns a document for the first status of `returns`, or a whole Response.
        """
        needed = (self.scope or usual_scope(method)) if scope is None else scope
        query_schema = (query or Schema)()
        # A POST that takes nothing still loads its body, so that no field is silently ignored.
        takes_document = body or (method == "POST" and "requestBody" not in openapi)
        body_schema = (body or Schema)()
        status = next(iter(returns))

        failures = {403, 422, *errors}
        failures.update(() if needed is Scope.PUBLIC else (401, 503))
        failures.update((404,) if "<" in f"{self.url_prefix}{rule}" else ())
        failures.update((400, 413) if takes_document or "requestBody" in openapi else ())
        responses = _responses(returns, failures, self.error_schema)
        entry: dict[str, Any] = {"responses": responses, "x-scope": str(needed)}
        if needed is Scope.PUBLIC:
            entry["security"] = []
        entry["parameters"] = [*([{"in": "query", "schema": query}] if query else []), *parameters]
        if body:
            entry["requestBody"] = {"content": {JSON: {"schema": body, "example": example}}}

        def declare(view: View) -> View:
            @wraps(view)
            def respond(**arguments: Any) -> Response:
                arguments |= _load_query(query_schema, request.args)
                if takes_document:
                    document = load(body_schema, bodies.read_document(request.environ))
                    arguments |= {"body": document} if body else {}
                answer = view(**arguments)
                if isinstance(answer, Response):
                    return answer
                return Response(status=status) if answer is None else json_response(answer, status)

            documented = self.doc(operationId=view.__name__, **entry | openapi)(respond)
            self.route(rule, methods=[method])(needs(needed)(documented))
            return view

        return declare


def _responses(
    returns: Returns, errors: Iterable[int], error_schema: type[Schema] | None
) -> dict[int, Any]:
    responses: dict[int, Any] = {}
    for status, shape in returns.items():
        responses[status] = {"description": HTTPStatus(status).phrase}
        if shape:
            content = shape if isinstance(shape, Mapping) else json_content(shape)
            responses[status]["content"] = content
    for status in sorted(errors):
        responses[status] = f"Problem{status}"
        if error_schema:
            content = json_content(error_schema)
            responses[status] = {"description": replies.MEANINGS[status], "content": content}
    return responses
