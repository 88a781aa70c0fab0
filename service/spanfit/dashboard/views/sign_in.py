"""A key is exchanged for a session, in a cookie that only the dashboard's own routes read."""

import re
from functools import partial
from typing import Any

from flask import g, redirect, render_template, request
from werkzeug import Response

from spanfit.api.http.context import db, service
from spanfit.api.http.replies import Problem
from spanfit.api.http.routing import keeps_to_prefix, needs
from spanfit.dashboard import pages
from spanfit.dashboard.pages import link
from spanfit.registry.access import sign_ins
from spanfit.registry.access.keys import Scope

routes = pages.PageBlueprint("sign_in", __name__, url_prefix="/ui")
COOKIE = "spanfit_session"
_KEY_COOKIE = "spanfit_key"
_PAGE = re.compile(r"(/|/ui(/[A-Za-z0-9][A-Za-z0-9._-]*)+)(\?[\w%+=&.~-]*)?", re.ASCII)


def offer_session(*_: object) -> None:
    g.token = request.cookies.get(COOKIE)
    if g.token:
        g.identify = partial(sign_ins.caller, db(), g.token, service().settings.api_key)


def remove_key_cookie(response: Response) -> Response:
    """Release 0.1.0 left the key itself in browsers, which send it to every port of the host."""
    if _KEY_COOKIE in request.cookies:
        response.delete_cookie(_KEY_COOKIE, **_cookie_attributes())
    return response


def page(problem: Problem | None = None) -> str:
    """Shown in place of the page that was asked for, to which it then returns."""
    is_news = problem and problem.code != "key_missing"
    here = pages.link_here().removeprefix(request.script_root)
    return_to = here if request.method == "GET" else g.get("return_to", "")
    return render_template("sign_in.html", problem=is_news and problem, return_to=return_to)


@routes.get("/sign-in")
@needs(Scope.PUBLIC)
def ask() -> Response | str:
    return page() if service().guard.needs_key() else redirect(link("models.index"))


@routes.post("/sign-in")
@needs(Scope.PUBLIC)
def enter() -> Response:
    form = pages.form()
    key, g.return_to = form.get("key", "").strip(), form.get("return_to", "")
    service().guard.admit(request.environ | {"HTTP_AUTHORIZATION": f"Bearer {key}"}, Scope.READ)
    is_page = _PAGE.fullmatch(g.return_to) and not g.return_to.startswith(request.path)
    response = redirect(request.script_root + (g.return_to if is_page else "/"), 303)
    if service().guard.needs_key():
        _end_session()
        token = sign_ins.begin(db(), key)
        response.set_cookie(COOKIE, token, sign_ins.LIFETIME, **_cookie_attributes())
    return response


@routes.post("/sign-out")
@needs(Scope.READ)
@keeps_to_prefix
def leave() -> Response:
    _end_session()
    response = redirect(link("sign_in.ask"), 303)
    response.delete_cookie(COOKIE, **_cookie_attributes())
    return response


def _end_session() -> None:
    if g.token:
        sign_ins.end(db(), g.token)


def _cookie_attributes() -> dict[str, Any]:
    is_https = request.is_secure or request.headers.get("X-Forwarded-Proto") == "https"
    path = request.script_root or "/"
    return {"path": path, "secure": is_https, "httponly": True, "samesite": "Lax"}
