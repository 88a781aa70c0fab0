"""A table's predictions as JSON or CSV.

Nothing is sent before the last row has been read, so that a bad cell anywhere is a clean error.
Until then, the output of a large table waits in a temporary file.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from io import SEEK_END
from itertools import chain
from tempfile import SpooledTemporaryFile
from typing import Any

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

Span = tuple[int, int]  # where a piece starts in the file, and its length
CSV = "text/csv; charset=utf-8"
COLUMNS = "application/vnd.spanfit.columns+json"


def encode(value: object) -> bytes:
    return orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY)


class _Spool:
    """Pieces that are written in one order and sent in another."""

    def __init__(self) -> None:
        self._file = SpooledTemporaryFile(limits.MEGABYTE)  # noqa: SIM115

    def add(self, piece: bytes) -> Span:
        return self._file.seek(0, SEEK_END), self._file.write(piece)

    def reply(self, spans: list[Span], media_type: str) -> Reply:
        return replies.streamed(self._read(spans), sum(size for _, size in spans), media_type)

    def _read(self, spans: list[Span]) -> Iterator[bytes]:
        with self._file as file:
            for start, size in spans:
                file.seek(start)
                yield file.read(size)


class _Spooled(list[Span]):
    """A JSON array, as the spans that hold its items."""


def as_json(slices: Iterable[Document], enclose: Callable[[Document], Document]) -> Reply:
    """Joins the slices' arrays, field by field. `enclose` then adds the fields that are not."""
    rest = iter(slices)
    first, second = next(rest), next(rest, None)
    if second is None:
        return replies.whole(encode(enclose(first)) + b"\n")
    spool, joined = _Spool(), Document()
    for fields in chain([first, second], rest):
        _append(fields, joined, spool)
    return spool.reply([*_spans(enclose(joined), spool), spool.add(b"\n")], replies.JSON)


def _append(fields: Document, joined: Document, spool: _Spool) -> None:
    for name, values in fields.items():
        if isinstance(values, dict):
            _append(values, joined.setdefault(name, {}), spool)
        elif len(values):
            spans = joined.setdefault(name, _Spooled())
            spans.append(spool.add((b"," if spans else b"") + encode(values)[1:-1]))


def _spans(value: object, spool: _Spool) -> Iterator[Span]:
    if isinstance(value, _Spooled):
        yield from (spool.add(b"["), *value, spool.add(b"]"))
    elif isinstance(value, dict) and value:
        for at, (name, inner) in enumerate(value.items()):
            yield spool.add((b"," if at else b"{") + encode(name) + b":")
            yield from _spans(inner, spool)
        yield spool.add(b"}")
    else:
        yield spool.add(encode(value))


def as_csv(
    scorer: Scorer, slices: Iterable[tuple[Batch, Prediction]], omit: Collection[str]
) -> Reply:
    spool, spans = _Spool(), list[Span]()
    for batch, prediction in slices:
        columns = _columns(scorer.signature, batch, prediction, omit)
        frame = pl.DataFrame({name: _series(values) for name, values in columns.items()})
        spans.append(spool.add(to_csv(frame, header=not spans)))
    return with_notes(spool.reply(spans, CSV), scorer)


def as_columns(
    scorer: Scorer, slices: Iterable[tuple[Batch, Prediction]], omit: Collection[str]
) -> Reply:
    """The columns of the CSV, typed as in JSON. A client makes a frame of them at little cost."""
    about = {"model": scorer.version.model, "version": scorer.version.number}
    return as_json(
        (_columns(scorer.signature, *each, omit) for each in slices),
        lambda columns: about | {"columns": columns, "warnings": scorer.warnings},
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
