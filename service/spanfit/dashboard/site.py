"""Puts the dashboard together: its pages, its files, and what holds for all of them."""

from flask import Flask, Response, g, render_template, request, send_from_directory
from werkzeug.exceptions import HTTPException

from spanfit.api.http import problems
from spanfit.api.http.context import service
from spanfit.api.http.routing import needs
from spanfit.dashboard import (
    charts,
    datasets,
    jobs,
    models,
    pages,
    protection,
    sign_in,
    trial,
    versions,
    wording,
)
from spanfit.errors import NotFoundError
from spanfit.registry.access.keys import Scope


def install(app: Flask) -> None:
    app.jinja_env.trim_blocks = app.jinja_env.lstrip_blocks = True
    app.jinja_env.filters |= wording.FILTERS
    app.jinja_env.globals |= {
        "charts": charts,
        "link": pages.link,
        "link_here": pages.link_here,
        "may_write": lambda: g.caller.scope >= Scope.WRITE,
        "needs_key": lambda: service().guard.needs_key(),
    }
    app.register_blueprint(routes)


routes = pages.PageBlueprint("dashboard", __name__, template_folder="templates")
for _section in (models, versions, trial, datasets, jobs, sign_in):
    routes.register_blueprint(_section.routes)
routes.url_value_preprocessor(sign_in.offer_session)  # the one hook that precedes the API's guard
routes.before_request(protection.refuse_cross_site)
routes.after_request(protection.add_headers)
routes.after_request(sign_in.remove_key_cookie)


@routes.get("/ui/public/<filename>")
@needs(Scope.PUBLIC)
def public(filename: str) -> Response:
    """What the sign-in page needs."""
    return send_from_directory(f"{routes.root_path}/static/public", filename)


@routes.get("/ui/static/<path:filename>")
def static(filename: str) -> Response:
    return send_from_directory(f"{routes.root_path}/static", filename)


@routes.get("/ui/<path:_rest>")
def nowhere(_rest: str) -> Response:
    raise NotFoundError("no_such_page", "There is no such page.")


@routes.errorhandler(Exception)
@routes.errorhandler(HTTPException)
def _as_page(error: Exception) -> Response:
    problem = problems.problem(error)
    if pages.is_from_script():
        page = render_template("problem_notice.html", problem=problem)
    elif problem.status == 401 or request.endpoint == "dashboard.sign_in.enter":
        page = sign_in.page(problem)
    else:
        page = render_template("problem.html", problem=problem)
    return Response(page, problem.status, problem.headers)
