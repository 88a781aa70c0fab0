"""The one place where request bodies are read, whatever Content-Type curl gave them."""

import io
from codecs import BOM_UTF8
from typing import Any, cast
from wsgiref.types import WSGIEnvironment

import orjson
from werkzeug.formparser import FormDataParser
from werkzeug.http import parse_options_header

from spanfit import limits
from spanfit.errors import InvalidError, TooLargeError, UnparsableError
from spanfit.memory import budget
from spanfit.temporary import IN_MEMORY_BYTES, Data, Spool, loaded, stream

_RECEIVING = "Receiving this body"
_KEPT = "spanfit.body"  # where the environ has a body that `peek` received


def read(environ: WSGIEnvironment, limit: int) -> bytes:
    return loaded(receive(environ, limit), _RECEIVING)


def receive(environ: WSGIEnvironment, limit: int) -> Data:
    """A large body goes to a temporary file."""
    length = int(environ.get("CONTENT_LENGTH") or 0)
    if length > limit:
        raise _too_large(limit)
    if 0 < length <= IN_MEMORY_BYTES:
        budget.need(length, _RECEIVING)
        return bytes(environ["wsgi.input"].read(length))
    spool = Spool()
    stop = length or (limit + 1 if environ.get("wsgi.input_terminated") else 0)
    while piece := environ["wsgi.input"].read(min(limits.MEGABYTE, stop - spool.size)):
        budget.need(min(spool.add(piece).stop, IN_MEMORY_BYTES), _RECEIVING)
    if spool.size > limit:
        raise _too_large(limit)
    return spool.data()


class _FilePart(io.BytesIO):
    """What werkzeug writes a multipart body's file to."""

    def __init__(self, **_: object) -> None:
        self.spool = Spool()

    def write(self, piece: Any) -> int:
        self.spool.add(piece)
        return len(piece)


def read_file(environ: WSGIEnvironment, limit: int) -> tuple[Data, str | None]:
    """A table's bytes, sent raw or as a multipart file, and the charset declared for them."""
    body, content_type = receive(environ, limit), environ.get("CONTENT_TYPE", "")
    if ";" not in content_type:
        return body, None
    mimetype, parameters = parse_options_header(content_type)
    if mimetype.lower() != "multipart/form-data":
        return body, parameters.get("charset")
    parser = FormDataParser(cast(Any, _FilePart), limits.MEGABYTE, max_form_parts=100, silent=False)
    try:
        _, form, files = parser.parse(stream(body), mimetype.lower(), len(body), parameters)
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
    file = files["file"]
    return cast(_FilePart, file.stream).spool.data(), file.mimetype_params.get("charset")


def peek(environ: WSGIEnvironment, limit: int) -> bytes:
    """The first megabyte of what `read_file` gives. Afterwards the body can be read again."""
    if _KEPT not in environ:
        environ[_KEPT] = receive(environ, limit)
    environ["wsgi.input"] = stream(environ[_KEPT])
    start = read_file(environ, limit)[0][: limits.MEGABYTE]
    environ["wsgi.input"] = stream(environ[_KEPT])
    return start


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
