"""The API's description of itself: OpenAPI, and Swagger UI over it."""

from typing import Any, NoReturn, cast

import flask
import flask_smorest
import orjson

from spanfit import __version__
from spanfit.api.http import replies, schemas
from spanfit.api.http.routing import IdConverter, NameConverter, json_response, needs
from spanfit.modeling.algorithms.catalog import ALGORITHMS
from spanfit.names import NAME
from spanfit.registry.access.keys import Scope
from spanfit.schema_fields import schema_of

routes = flask.Blueprint("description", __name__, template_folder="templates")


class DescribedApi(flask_smorest.Api):  # type: ignore[misc]
    """Adds each blueprint that is registered with it to the description."""

    DEFAULT_ERROR_RESPONSE_NAME = None

    def __init__(self, app: flask.Flask) -> None:
        app.url_map.converters |= {"name": NameConverter, "id": IdConverter}
        info = {"description": "Upload a table, train a model, predict, and keep the model fresh."}
        options = {"title": "Spanfit", "version": __version__, "openapi_version": "3.1.0"}
        super().__init__(app, spec_kwargs=options | {"info": info, "security": [{"key": []}]})
        self.register_converter(
            NameConverter, lambda _: {"type": "string", "pattern": NAME.pattern}
        )
        self.register_converter(IdConverter, lambda _: {"type": "integer", "minimum": 1})
        self.spec.components.security_scheme("key", {"type": "http", "scheme": "bearer"})
        for status, meaning in replies.MEANINGS.items():
            content = {replies.PROBLEM_JSON: {"schema": schemas.ProblemSchema}}
            response = {"description": meaning, "content": content}
            self.spec.components.response(f"Problem{status}", response)
        for name, record in (schemas.RECORDS | schemas.TABLES).items():
            self.spec.components.schema(name, record)
        for kind in dict.fromkeys(algorithm.options for algorithm in ALGORITHMS.values()):
            self.spec.components.schema(kind.__name__, schema=schema_of(cast(type, kind)))
        app.extensions["openapi"] = self.spec
        app.register_blueprint(routes)

    def register_blueprint(self, blueprint: flask.Blueprint, **options: Any) -> None:
        super().register_blueprint(blueprint, **options)
        for schema in self.spec.components.schemas.values():
            for field in schema.get("properties", {}).values():
                _put_default_in_words(field)

    def handle_http_exception(self, error: Exception) -> NoReturn:
        raise error  # for the Observer, since flask-smorest's answer would be no RFC 9457 problem


def _put_default_in_words(field: dict[str, Any]) -> None:
    """Generated clients would demand a field that has a `default`, or send it unasked."""
    if (default := field.pop("default", None)) not in (None, {}, []):
        words = f"By default `{orjson.dumps(default).decode()}`."
        field["description"] = f"{field.get('description', '')} {words}".lstrip()


@routes.get("/openapi.json")
@needs(Scope.PUBLIC)
def openapi() -> flask.Response:
    servers = [{"url": flask.request.script_root or "/"}]
    return json_response(flask.current_app.extensions["openapi"].to_dict() | {"servers": servers})


@routes.get("/docs")
@needs(Scope.PUBLIC)
def docs() -> str:
    return flask.render_template("docs.html")


@routes.get("/docs/<path:filename>")
@needs(Scope.PUBLIC)
def static(filename: str) -> flask.Response:
    return flask.send_from_directory(f"{routes.root_path}/static", filename)
