"""Captured rows, for a person to read."""

from collections.abc import Iterator
from operator import itemgetter
from typing import Any

from spanfit.learning.problem import Task
from spanfit.memory import budget
from spanfit.registry.db.database import Database, Document
from spanfit.registry.live import captures, reading
from spanfit.registry.live.captures import EPOCH, MICROSECOND
from spanfit.registry.live.chunks import CapturedRows

_CELL_BYTES = 150  # as a Python value under its name, and as text


def newest_rows(db: Database, name: str, count: int) -> Document:
    with db.read() as session:
        parts = reading.newest(session, captures.find(session, name), count)
    cells = sum(len(part) * part.features.width for part in parts if part.features is not None)
    budget.need(cells * _CELL_BYTES, "Writing these rows as JSON")
    rows = [row for part in parts for row in _documents(part)]
    return {"rows": sorted(rows, key=itemgetter("at"), reverse=True)[:count]}


def _documents(rows: CapturedRows) -> Iterator[Document]:
    assert rows.features is not None
    labels, sent, targets = rows.labels, rows.features.to_dicts(), rows.targets().rows()

    def as_uploaded(cells: Any) -> Any:
        spelt = [c.render([cell])[0] for c, cell in zip(labels.columns, cells, strict=True)]
        return spelt if spelt[1:] else spelt[0]

    for (id, at, values, choice), row, known in zip(
        rows.answers.rows(), sent, targets, strict=True
    ):
        if labels.task is Task.REGRESSION:
            prediction = values if values[1:] else values[0]
        elif labels.classes:
            prediction = labels.classes[choice] if choice >= 0 else None
        else:
            prediction = as_uploaded(choice) if choice[0] >= 0 else None
        yield {
            "id": id,
            "at": EPOCH + at * MICROSECOND,
            "version": rows.version,
            "row": row,
            "prediction": prediction,
            "probabilities": None if labels.task is Task.REGRESSION else values,
            "outcome": None if known[0] is None else as_uploaded(known),
        }
