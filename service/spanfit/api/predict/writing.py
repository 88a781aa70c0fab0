"""A table's predictions as JSON or CSV.

Nothing is sent before the last row has been read, so that a bad cell anywhere is a clean error.
Until then the output waits in a temporary file. Of a very large one only the start does: the rest
is predicted a second time, as it is sent.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import reduce
from itertools import chain, islice
from operator import attrgetter, getitem
from typing import Any, TypeVar

import numpy as np
import orjson
import polars as pl

from spanfit import limits
from spanfit.api.http import replies
from spanfit.api.http.replies import Reply
from spanfit.modeling.artifact.predictor import Output, Prediction
from spanfit.registry.db.database import Document
from spanfit.serving.prediction import Scorer
from spanfit.tables.prediction_input.batches import Batch
from spanfit.tables.writing import to_csv
from spanfit.temporary import Spool

Item = TypeVar("Item")
Again = Callable[[], Iterable[Item]]  # gives the same slices once more
Slice = tuple[Batch, Prediction]
Path = tuple[str, ...]  # the keys that lead to an array
Writer = Callable[[Any, bool], bytes]  # of one slice's values, and whether they are the first

SPOOLED_BYTES = 64 * limits.MEGABYTE
CSV = "text/csv; charset=utf-8"
COLUMNS = "application/vnd.spanfit.columns+json"


def encode(value: object) -> bytes:
    return orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY)


class _Field:
    """An array in JSON, or all the lines of a CSV, with a piece for each slice."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.spans: list[slice] = []
        self.size = 0


class _Answer:
    """Pieces that are made a slice at a time, and sent a field at a time."""

    def __init__(self, write: Writer, again: Again[Document] | None) -> None:
        self._write, self._again = write, again
        self._spool = Spool()
        self._deferred: tuple[_Field, int] | None = None  # from that slice on

    def collect(self, slices: Iterable[Document]) -> Document:
        """The slices' shape, with a `_Field` for each array."""
        shape, fields = Document(), dict[Path, _Field]()
        for number, document in enumerate(slices):
            if self._again and not self._deferred and self._spool.size > SPOOLED_BYTES:
                self._deferred = max(fields.values(), key=attrgetter("size")), number
            for path, values in _arrays(document):
                if path not in fields:
                    inner = reduce(lambda outer, name: outer.setdefault(name, {}), path[:-1], shape)
                    inner[path[-1]] = fields[path] = _Field(path)
                field = fields[path]
                if not self._deferred or field is not self._deferred[0]:
                    piece = self._write(values, not field.spans)
                    field.spans.append(self._spool.add(piece))
                    field.size += len(piece)
        return shape

    def reply(self, parts: list[bytes | _Field], media_type: str) -> Reply:
        if self._deferred:
            return Reply("200 OK", [("Content-Type", media_type)], self._pieces(parts))
        size = sum(part.size if isinstance(part, _Field) else len(part) for part in parts)
        return replies.streamed(self._pieces(parts), size, media_type)

    def _pieces(self, parts: list[bytes | _Field]) -> Iterator[bytes]:
        for part in parts:
            if isinstance(part, bytes):
                yield part
                continue
            yield from (self._spool[span] for span in part.spans)
            if self._again and self._deferred and part is self._deferred[0]:
                for document in islice(self._again(), self._deferred[1], None):
                    yield self._write(reduce(getitem, part.path, document), False)


def _arrays(document: Document, above: Path = ()) -> Iterator[tuple[Path, Any]]:
    for name, values in document.items():
        if isinstance(values, dict):
            yield from _arrays(values, (*above, name))
        elif len(values):
            yield (*above, name), values


def as_json(
    slices: Iterable[Document],
    enclose: Callable[[Document], Document],
    again: Again[Document] | None = None,
) -> Reply:
    """Joins the slices' arrays, field by field. `enclose` then adds the fields that are not."""
    rest = iter(slices)
    first, second = next(rest), next(rest, None)
    if second is None:
        return replies.whole(encode(enclose(first)) + b"\n")
    answer = _Answer(lambda values, is_first: b"," * (not is_first) + encode(values)[1:-1], again)
    document = enclose(answer.collect(chain([first, second], rest)))
    return answer.reply([*_json_parts(document), b"\n"], replies.JSON)


def _json_parts(value: object) -> Iterator[bytes | _Field]:
    if isinstance(value, _Field):
        yield from (b"[", value, b"]")
    elif isinstance(value, dict) and value:
        for at, (name, inner) in enumerate(value.items()):
            yield (b"," if at else b"{") + encode(name) + b":"
            yield from _json_parts(inner)
        yield b"}"
    else:
        yield encode(value)


def as_csv(
    scorer: Scorer, slices: Iterable[Slice], omit: Collection[str], again: Again[Slice]
) -> Reply:
    def write(each: Slice, is_first: bool) -> bytes:
        columns = _columns(scorer.signature, *each, omit)
        frame = pl.DataFrame({name: _series(values) for name, values in columns.items()})
        return to_csv(frame, header=is_first)

    answer = _Answer(write, lambda: ({"lines": each} for each in again()))
    lines = answer.collect({"lines": each} for each in slices)["lines"]
    return with_notes(answer.reply([lines], CSV), scorer)


def as_columns(
    scorer: Scorer, slices: Iterable[Slice], omit: Collection[str], again: Again[Slice]
) -> Reply:
    """The columns of the CSV, typed as in JSON. A client makes a frame of them at little cost."""
    about = {"model": scorer.version.model, "version": scorer.version.number}
    return as_json(
        (_columns(scorer.signature, *each, omit) for each in slices),
        lambda columns: about | {"columns": columns, "warnings": scorer.warnings},
        lambda: (_columns(scorer.signature, *each, omit) for each in again()),
    )


def with_notes(reply: Reply, scorer: Scorer) -> Reply:
    """Adds as headers what a format has no place for."""
    reply.headers.append(("Spanfit-Version", str(scorer.version.number)))
    for warning in scorer.warnings:
        reply.headers.append(("Spanfit-Warning", warning[:500].encode("unicode_escape").decode()))
    return reply


def _columns(
    signature: list[Output], batch: Batch, prediction: Prediction, omit: Collection[str]
) -> Document:
    columns: dict[str, Any] = {}
    for output in (output for output in signature if output.name not in omit):
        values = prediction.outputs[output.name]
        columns |= (
            _by_column(output.singular, output.parts, values)
            if output.parts
            else {output.singular: values}
        )
    kept = {}
    for name, values in batch.kept.items():
        while name in columns or name in kept:
            name = f"kept_{name}"
        kept[name] = values
    return kept | columns


def _by_column(prefix: str, names: Sequence[Any], rows: Any) -> dict[str, Any]:
    if isinstance(rows, np.ndarray):
        # orjson needs each in one piece.
        columns: list[Any] = list(rows.reshape(len(rows), -1).T.copy())
    else:  # a row is None where a corner network abstains
        columns = [[row and row[at] for row in rows] for at in range(len(names))]
    return {f"{prefix}_{_text(name)}": each for name, each in zip(names, columns, strict=True)}


def _series(values: Any) -> pl.Series:
    if isinstance(values, np.ndarray):
        return pl.Series(values)
    kinds = set(map(type, values)) - {type(None)}
    if kinds in ({int}, {bool}):  # such as labels, which repeat
        spelt = {value: None if value is None else _text(value) for value in set(values)}
        values = list(map(spelt.__getitem__, values))
    elif kinds - {str}:  # a Series has one type, unlike JSON
        values = [None if value is None else _text(value) for value in values]
    return pl.Series(values, dtype=pl.String)


def _text(value: object) -> str:
    return value if isinstance(value, str) else encode(value).decode()
