"""How a route is declared: its scope, its inputs and its OpenAPI entry in one decorator."""

from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from http import HTTPStatus
from typing import Any, TypeVar

import flask_smorest
import orjson
from flask import Response, request
from marshmallow import Schema, ValidationError
from werkzeug.datastructures import MultiDict
from werkzeug.routing import BaseConverter, IntegerConverter

from spanfit.api.http import bodies, problems
from spanfit.api.http.schemas import json_content
from spanfit.errors import InvalidError
from spanfit.registry.access.keys import Scope

View = TypeVar("View", bound=Callable[..., Any])
_ALWAYS_POSSIBLE = (401, 403, 422, 503)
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


def scope_of(view: Callable[..., Any] | None) -> Scope:
    """A view that states no scope is for admins. Any key may learn that a route does not exist."""
    return getattr(view, "scope", Scope.ADMIN) if view else Scope.PREDICT


def json_response(
    document: object, status: int = 200, headers: Mapping[str, str] | None = None
) -> Response:
    body = orjson.dumps(document, option=_JSON_OPTIONS | orjson.OPT_APPEND_NEWLINE)
    return Response(body, status, headers, mimetype="application/json")


def load(schema: Schema, data: Mapping[str, Any]) -> dict[str, Any]:
    try:
        return dict(schema.load(data))
    except ValidationError as error:
        raise problems.invalid(error, schema) from None


def load_query(schema: Schema, parameters: "MultiDict[str, str]") -> dict[str, Any]:
    for name, values in parameters.lists():
        if len(values) > 1:
            raise InvalidError(
                "invalid", f"?{name}= is given twice. Give it once; commas separate a list."
            )
    return load(schema, parameters.to_dict())


class Blueprint(flask_smorest.Blueprint):  # type: ignore[misc]
    def operation(
        self,
        method: str,
        rule: str,
        *,
        scope: Scope | None = None,
        query: type[Schema] | None = None,
        body: type[Schema] | None = None,
        example: object = None,
        returns: Mapping[int, type[Schema] | Mapping[str, Any] | None],
        errors: Sequence[int] = (),
        **openapi: Any,
    ) -> Callable[[View], View]:
        """Declares a route. The first line of the view's docstring is its summary.

        The view gets the loaded `query` and `body` under those names, and returns a document for
        the first status of `returns`, or a whole Response. By default a GET needs the scope
        `read`, and anything else `write`.
        """
        needed = scope if scope is not None else Scope.READ if method == "GET" else Scope.WRITE
        query_schema, body_schema = (query or Schema)(), body() if body else None
        takes_nothing = method == "POST" and not body and "requestBody" not in openapi
        if body or takes_nothing:
            errors = [*errors, 400, 413]
        status = next(iter(returns))

        def declare(view: View) -> View:
            @wraps(view)
            def respond(**arguments: Any) -> Response:
                loaded = load_query(query_schema, request.args)
                if query:
                    arguments["query"] = loaded
                if body_schema:
                    arguments["body"] = load(body_schema, bodies.read_document(request.environ))
                elif takes_nothing:  # so that a field which the caller counts on is not ignored
                    load(Schema(), bodies.read_document(request.environ))
                answer = view(**arguments)
                if isinstance(answer, Response):
                    return answer
                return Response(status=status) if answer is None else json_response(answer, status)

            entry = _openapi_entry(
                f"{self.url_prefix}{rule}", needed, query, body, example, returns, errors
            )
            entry["parameters"] += openapi.pop("parameters", [])
            documented = self.doc(operationId=view.__name__, **entry | openapi)(respond)
            self.route(rule, methods=[method])(needs(needed)(documented))
            return view

        return declare


def _openapi_entry(
    rule: str,
    scope: Scope,
    query: type[Schema] | None,
    body: type[Schema] | None,
    example: object,
    returns: Mapping[int, type[Schema] | Mapping[str, Any] | None],
    errors: Sequence[int],
) -> dict[str, Any]:
    implied = {*_ALWAYS_POSSIBLE, *([404] if "<" in rule else [])}
    if scope is Scope.PUBLIC:
        implied -= {401, 503}
    responses: dict[int, Any] = {}
    for status, shape in returns.items():
        responses[status] = {"description": HTTPStatus(status).phrase}
        if isinstance(shape, Mapping):
            responses[status]["content"] = shape
        elif shape:
            responses[status]["content"] = json_content(shape)
    responses |= {status: f"Problem{status}" for status in sorted({*implied, *errors})}
    entry: dict[str, Any] = {"responses": responses, "x-scope": str(scope)}
    if scope is Scope.PUBLIC:
        entry["security"] = []
    entry["parameters"] = [{"in": "query", "schema": query}] if query else []
    if body:
        entry["requestBody"] = {
            "content": {"application/json": {"schema": body, "example": example}}
        }
    return entry
