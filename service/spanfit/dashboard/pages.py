"""What all pages share: their routes' scopes, links, forms, and how an action answers."""

from collections.abc import Sequence
from typing import Any
from urllib.parse import parse_qsl, urlencode

from flask import Blueprint, Response, g, redirect, render_template, request, url_for
from marshmallow import Schema
from werkzeug.datastructures import MultiDict

from spanfit import limits
from spanfit.api.http import bodies, context
from spanfit.api.http.context import service
from spanfit.api.http.routing import load, usual_scope
from spanfit.api.http.schemas import PageQuery
from spanfit.errors import ConflictError, DamagedError, ForbiddenError, InvalidError, NotFoundError
from spanfit.registry.db.idempotency import Idempotency
from spanfit.registry.db.paging import Page
from spanfit.tables.options import ReadOptions
from spanfit.tables.options_schema import ReadOptionsSchema

# That a dataset is gone, or no longer fits a version, is a finding on a page and not a failure.
OBSTACLES = (NotFoundError, ConflictError, InvalidError, DamagedError, ForbiddenError)


class PageBlueprint(Blueprint):
    """As in the API, a view that states no scope needs `read` for a GET, and otherwise `write`."""

    def add_url_rule(self, rule: str, endpoint: Any, view: Any, **options: Any) -> None:  # type: ignore[override]
        vars(view).setdefault("scope", usual_scope(*options["methods"]))
        super().add_url_rule(rule, endpoint, view, **options)


def link(endpoint: str, **values: Any) -> str:
    return url_for(f"dashboard.{endpoint}", **values)


def link_here(**changes: object) -> str:
    """This page with other parameters. None removes one."""
    parameters = {**request.args.to_dict(), **changes}
    query = urlencode({name: value for name, value in parameters.items() if value is not None})
    return f"{request.script_root}{request.path}?{query}".removesuffix("?")


def service_url() -> str:
    return (service().settings.public_url or request.url_root).rstrip("/")


def query(schema: Schema) -> dict[str, Any]:
    """Ignores empty and unknown parameters, which forms and shared links pick up."""
    return load(schema, {k: v for k, v in request.args.items() if v and k in schema.fields})


def read_options() -> ReadOptions:
    return ReadOptions.from_query(query(ReadOptionsSchema()))


def page(size: int, parameter: str = "cursor") -> Page:
    return Page(size, load(PageQuery(), {"cursor": request.args.get(parameter)})["cursor"])


def form() -> "MultiDict[str, str]":
    return MultiDict(parse_qsl(_form_body().decode(errors="replace"), keep_blank_values=True))


def filled(fields: "MultiDict[str, str]", *names: str) -> dict[str, Any]:
    return {name: value for name in names if (value := fields.get(name, "").strip())}


def idempotency() -> Idempotency | None:
    """Of a form without a file. forms.js repeats the key if the answer was lost."""
    return context.idempotency(_form_body())


def _form_body() -> bytes:
    if "form_body" not in g:
        g.form_body = bodies.read(request.environ, limits.DOCUMENT_BYTES)
    return bytes(g.form_body)


def is_from_script() -> bool:
    """Whether the answer goes into a page that is open already."""
    return "Spanfit-Fragment" in request.headers


def done(news: str, location: str, warnings: Sequence[str] = ()) -> Response:
    """Ends an action. A script shows `news` if it is on that page, and otherwise goes there."""
    if is_from_script():
        page = render_template("news.html", news=news, warnings=warnings)
        return Response(page, headers={"Location": location})
    return redirect(location, 303, Response)  # type: ignore[return-value]
