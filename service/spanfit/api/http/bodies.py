"""The one place where request bodies are read, whatever Content-Type curl gave them."""

import io
from codecs import BOM_UTF8
from typing import Any
from wsgiref.types import WSGIEnvironment

import orjson
from werkzeug.formparser import FormDataParser
from werkzeug.http import parse_options_header

from spanfit import limits
from spanfit.errors import InvalidError, TooLargeError, UnparsableError


def read(environ: WSGIEnvironment, limit: int) -> bytes:
    stream = environ["wsgi.input"]
    if length := environ.get("CONTENT_LENGTH"):
        if int(length) > limit:
            raise _too_large(limit)
        return bytes(stream.read(int(length)))
    body = io.BytesIO()
    while environ.get("wsgi.input_terminated") and (piece := stream.read(limits.MEGABYTE)):
        body.write(piece)
        if body.tell() > limit:
            raise _too_large(limit)
    return body.getvalue()


def read_file(environ: WSGIEnvironment, limit: int) -> tuple[bytes, str | None]:
    """A table's bytes, sent raw or as a multipart file, and the charset declared for them."""
    body, content_type = read(environ, limit), environ.get("CONTENT_TYPE", "")
    if ";" not in content_type:
        return body, None
    mimetype, parameters = parse_options_header(content_type)
    if mimetype.lower() != "multipart/form-data":
        return body, parameters.get("charset")
    parser = FormDataParser(max_form_memory_size=limits.MEGABYTE, max_form_parts=100, silent=False)
    try:
        _, form, files = parser.parse(io.BytesIO(body), mimetype.lower(), len(body), parameters)
    except ValueError as error:
        raise UnparsableError("bad_multipart", f"The multipart body is broken: {error}") from None
    del body
    parts = [*form, *(name for name, _ in files.items(multi=True))]
    if parts != ["file"] or form:
        raise InvalidError(
            "bad_multipart",
            f"Send one file, as in `curl -F file=@table.csv`, and put options in the URL. "
            f"This body has the parts {parts}.",
        )
    with files["file"].stream as stream:
        return stream.read(), files["file"].mimetype_params.get("charset")


def read_document(environ: WSGIEnvironment) -> dict[str, Any]:
    """A small JSON object. No body is an empty one."""
    body = read(environ, limits.DOCUMENT_BYTES).removeprefix(BOM_UTF8)
    try:
        document = orjson.loads(body.strip() or b"{}")
    except orjson.JSONDecodeError as error:
        raise UnparsableError(
            "bad_json",
            f"The body is not JSON: {error}. In a shell, put it in single quotes, "
            """as in -d '{"name": "value"}'.""",
        ) from None
    if not isinstance(document, dict):
        raise InvalidError("invalid", 'The body must be a JSON object, as in {"name": "value"}.')
    return document


def _too_large(limit: int) -> TooLargeError:
    return TooLargeError(
        "body_too_large",
        f"The body is larger than the limit of {limit:,} bytes. Send a large table in parts.",
    )
