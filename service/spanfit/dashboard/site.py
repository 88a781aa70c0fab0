"""Puts the dashboard together: its pages, its files, and what holds for all of them."""

import time
from urllib.parse import urlsplit

from flask import Flask, Response, g, render_template, request, send_from_directory
from werkzeug.exceptions import HTTPException

from spanfit.api.http import replies
from spanfit.api.http.context import service
from spanfit.api.http.routing import keeps_to_prefix, needs
from spanfit.dashboard import charts, messages, pages, wording
from spanfit.dashboard.views import (
    comparing,
    controls,
    datasets,
    jobs,
    live,
    models,
    scoring,
    sign_in,
    training,
    trial,
    versions,
)
from spanfit.errors import ForbiddenError, NotFoundError
from spanfit.registry.access.keys import Scope

_HEADERS = {
    "Content-Security-Policy": (  # so that injected markup cannot run
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Spanfit-Page": "1",  # without it, answers.js treats no answer as markup
    "X-Frame-Options": "DENY",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",  # with `no-referrer`, a form would send no Origin
}


def install(app: Flask) -> None:
    app.jinja_env.trim_blocks = app.jinja_env.lstrip_blocks = True
    app.jinja_env.filters |= wording.FILTERS | {"prose": messages.prose}
    app.jinja_env.globals |= {
        "charts": charts,
        "this_minute": lambda: int(time.time() // 60),
        "link": pages.link,
        "link_here": pages.link_here,
        "may_write": lambda: g.caller.scope >= Scope.WRITE,
        "needs_key": lambda: service().guard.needs_key(),
    }
    app.register_blueprint(routes)


routes = pages.PageBlueprint("dashboard", __name__, template_folder="templates")
for _section in (
    *(models, controls, live, comparing, versions, trial, scoring),
    *(datasets, training, jobs, sign_in),
):
    routes.register_blueprint(_section.routes)
routes.url_value_preprocessor(sign_in.offer_session)  # the one hook that precedes the API's guard
routes.after_request(sign_in.remove_key_cookie)


@routes.before_request
def _refuse_cross_site() -> None:
    """Keeps other sites from acting through a visitor's browser."""
    if request.method == "POST" and not _is_from_own_page():
        raise ForbiddenError("cross_site", "Only the dashboard's own pages may send this request.")


def _is_from_own_page() -> bool:
    """SameSite is not enough: to a cookie, another port or subdomain is the same site."""
    if site := request.headers.get("Sec-Fetch-Site"):
        return site == "same-origin"
    if request.origin:  # all that browsers send over plain HTTP
        own = urlsplit(pages.service_url())
        return request.origin in (f"{own.scheme}://{own.netloc}", request.host_url.rstrip("/"))
    return not g.token  # not a browser, so it has no use for the cookie


@routes.after_request
def _add_headers(response: Response) -> Response:
    response.headers.update(_HEADERS)
    response.headers.setdefault("Cache-Control", "no-store")  # files have their own
    return response


@routes.get("/ui/public/<filename>")
@needs(Scope.PUBLIC)
def public(filename: str) -> Response:
    """What the sign-in page needs."""
    return send_from_directory(f"{routes.root_path}/static/public", filename)


@routes.get("/ui/static/<path:filename>")
@keeps_to_prefix
def static(filename: str) -> Response:
    return send_from_directory(f"{routes.root_path}/static", filename)


@routes.get("/ui/<path:_rest>")
@keeps_to_prefix
def nowhere(_rest: str) -> Response:
    raise NotFoundError("no_such_page", "There is no such page.")


@routes.errorhandler(Exception)
@routes.errorhandler(HTTPException)
def _as_page(error: Exception) -> Response:
    problem = replies.problem_of(error)
    if pages.is_from_script():
        page = render_template("problem_notice.html", problem=problem)
    elif problem.status == 401 or request.endpoint == "dashboard.sign_in.enter":
        page = sign_in.page(problem)
    else:
        page = render_template("problem.html", problem=problem)
    return Response(page, problem.status, problem.headers)
