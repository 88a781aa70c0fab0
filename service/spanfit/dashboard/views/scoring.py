"""Scoring a file, as a download. Like a trial, it is not captured and meets no canary."""

from collections.abc import Iterator
from functools import partial
from urllib.parse import quote

from flask import Response, render_template, request

from spanfit.api.http import context
from spanfit.api.http.access import REQUEST_INFO
from spanfit.api.http.context import service
from spanfit.api.http.routing import needs
from spanfit.api.predict import writing
from spanfit.api.predict.options import OutputsSchema, take_options
from spanfit.dashboard import pages
from spanfit.registry.access.keys import Scope
from spanfit.serving.prediction import PredictionTarget, Scorer, serve
from spanfit.temporary import Data

routes = pages.PageBlueprint("scoring", __name__)
_NEWS_BYTES = 3000  # nginx takes 4 KB of headers


@routes.post("/ui/models/<name:name>/versions/<name:ref>/score")
@needs(Scope.READ)
def score(name: str, ref: str) -> Response:
    body, _ = context.uploaded_file()
    target = PredictionTarget(name, ref, take_options(pages.query(OutputsSchema())))
    return serve(service().versions, request.environ[REQUEST_INFO], target, partial(_csv, body))


def _csv(body: Data, scorer: Scorer) -> Response:
    version, options = scorer.version, pages.read_options()
    keep = [*dict.fromkeys(filter(None, map(str.strip, request.args.get("keep", "").split(","))))]

    def slices(by: Scorer) -> Iterator[writing.Slice]:
        return by.in_slices(version.reader.slices(body, options, keep))

    reply = writing.as_csv(scorer, slices(scorer), (), lambda: slices(scorer.again()))
    file = f"{version.model}-v{version.number}-predictions.csv"
    headers = {"Content-Disposition": f"attachment; filename={file}"}
    headers["Spanfit-News"] = _news(scorer, file)
    return Response(reply.body, headers=headers, content_type=writing.CSV)


def _news(scorer: Scorer, file: str) -> str:
    """What the page shows beside the download, with as many of the warnings as fit."""
    warnings = scorer.warnings
    render = partial(
        render_template, "versions/scored.html", rows=scorer.rows, file=file, warnings=warnings
    )
    texts = (quote(render(shown=shown), " <>/=\"'") for shown in range(len(warnings), -1, -1))
    return next(text for text in texts if len(text) <= _NEWS_BYTES)
