"""Training a model on a dataset, from its page."""

import orjson
from flask import Response
from werkzeug.datastructures import MultiDict

from spanfit.api.http.context import service
from spanfit.api.http.routing import load
from spanfit.dashboard import pages
from spanfit.dashboard.wording import from_field
from spanfit.errors import UnparsableError
from spanfit.jobs import submitting
from spanfit.modeling.spec import SpecRequestSchema
from spanfit.names import check_name
from spanfit.registry.db.database import Document

routes = pages.PageBlueprint("training", __name__)


@routes.post("/ui/datasets/<name:name>/train")
def train(name: str) -> Response:
    form = pages.form()
    model = form.get("model", "").strip()
    check_name(model)
    spec = load(SpecRequestSchema(), {"dataset": name, **_spec(form)})
    submitting.train(service().queue, model, spec, pages.idempotency())
    return pages.done("Training has begun.", pages.link("models.show", name=model))


def _spec(form: "MultiDict[str, str]") -> Document:
    spec = pages.filled(form, "algorithm", "task", "holdout")
    spec |= {f: from_field(c) for f, c in pages.filled(form, "order_by", "key", "weight").items()}
    named = filter(None, [form.get("target"), *form.getlist("more_targets")])
    if targets := list(dict.fromkeys(map(from_field, named))):
        spec["target"] = targets if len(targets) > 1 else targets[0]
    if ignored := form.getlist("ignore"):
        spec["ignore"] = list(map(from_field, ignored))
    if costs := pages.filled(form, "false_positive", "false_negative"):
        spec["costs"] = costs
    if options := form.get("options", "").strip():
        spec["options"] = _parsed_options(options)
    return spec


def _parsed_options(text: str) -> object:
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError as error:
        detail = f'options: This is not JSON: {error}. Write it as in {{"effort": "best"}}.'
        raise UnparsableError("bad_json", detail) from None
