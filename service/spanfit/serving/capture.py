"""What a request leaves for capture, and its form as chunks.

A request only appends to a few flat buffers. The rest happens later, for thousands of them at once.
"""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import chain, repeat
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from spanfit.learning.problem import Task
from spanfit.modeling.artifact.predictor import Prediction, Predictor
from spanfit.modeling.features.labels import Labels
from spanfit.registry.live import chunks, values
from spanfit.registry.live.chunks import CapturedRows, NewChunk
from spanfit.registry.models.refs import CaptureRule
from spanfit.tables.cells import Cells
from spanfit.tables.formats.grid import match_names
from spanfit.tables.parsing.typed_columns import as_strings
from spanfit.tables.parsing.words import spell
from spanfit.tables.prediction_input.batches import Batch
from spanfit.tables.prediction_input.rows import by_digits

Texts = list[str | None]

_CELL_BYTES = 70  # Python's own, for a string


class Served(NamedTuple):
    """A batch and its answers."""

    at: int  # in microseconds. Each later row is one later, which keeps their order
    cells: Cells
    sent: dict[str, Texts]  # the id and the other columns that are no features
    values: Any
    predictions: Any
    size: int  # in memory


class Encoded(NamedTuple):
    chunks: list[NewChunk]
    without_id: int  # rows


@dataclass(eq=False)
class CapturePlan:
    """What is captured of a version's requests."""

    model: str
    version: int
    predictor: Predictor
    rule: CaptureRule
    others: Sequence[str]  # the dataset's columns that are neither features nor targets

    def __post_init__(self) -> None:
        self._wanted = {name: name for name in (self.rule.id_column, *self.others)}
        self._locate = lru_cache(maxsize=8)(partial(match_names, wanted=list(self._wanted)))
        self._row_bytes = 8 * (len(self.predictor.columns) + self.predictor.labels.outputs + 10)

    def sent(self, batch: Batch) -> dict[str, Texts]:
        """Those of the id and the other columns that the batch has."""
        rows, names = batch.sent, batch.sent_names
        if names is not None:
            return {name: _texts(rows, at) for name, at in self._locate(tuple(names)).items()}
        found = self._wanted
        if not rows[0].keys() >= found.keys():
            keys = tuple(rows[0] if len(rows) == 1 else dict.fromkeys(chain.from_iterable(rows)))
            found = {name: keys[at] for name, at in self._locate(keys).items()}
        return {name: [spell(row.get(key)) for row in rows] for name, key in found.items()}

    def first_id(self, batch: Batch) -> str | None:
        return values.as_id(self.sent(batch).get(self.rule.id_column, [None])[0])

    def note(self, batch: Batch, prediction: Prediction, after: int) -> Served | None:
        """None if the rows have no id. `after` is the time of the request's last row so far."""
        if self.rule.id_column not in (sent := self.sent(batch)):
            return None
        cells, outputs = batch.cells, prediction.outputs
        numbers = outputs.get("probabilities", outputs["predictions"])
        texts = [*filter(None, chain(*cells.levels, *sent.values()))]
        size = len(numbers) * self._row_bytes + _CELL_BYTES * len(texts) + len("".join(texts))
        at = max(time.time_ns() // 1000 - len(numbers), after + 1)
        return Served(at, cells, sent, numbers, outputs["predictions"], size)


class Gathered:
    """The batches that a version has served, until they are encoded."""

    def __init__(self, plan: CapturePlan) -> None:
        self.plan = plan
        self.rows = 0
        self._cells = values.GatheredCells(plan.predictor.columns)
        self._sent: dict[str, Texts] = {}
        self._times: list[int] = []
        self._values = bytearray()
        self._predictions: list[Any] = []

    def add(self, served: Served) -> None:
        self._cells.add(served.cells)
        self._times.append(served.at - self.rows)
        self._values += served.values.tobytes()
        self._dtype = served.values.dtype
        if served.predictions is not served.values:
            self._predictions += served.predictions
        for name, texts in served.sent.items():
            self._padded(name).extend(texts)
        self.rows += len(served.values)

    def _padded(self, name: str) -> Texts:
        """A column is missing in the batches that did not have it."""
        texts = self._sent.setdefault(name, [])
        texts += [None] * (self.rows - len(texts))
        return texts

    def encode(self) -> Encoded:
        plan, labels = self.plan, self.plan.predictor.labels
        sent = {name: pl.Series(name, self._padded(name), pl.String) for name in self._sent}
        ids = values.as_ids(sent.pop(plan.rule.id_column))
        answers = {
            "id": ids,
            "at": np.repeat(self._times, self._cells.sizes) + np.arange(self.rows),
            "values": np.frombuffer(self._values, self._dtype).reshape(self.rows, -1),
            "choices": _choices(labels, self._predictions, self.rows),
        }
        rows = CapturedRows(
            plan.version,
            labels,
            pl.DataFrame(answers),
            chunks.no_outcomes(labels, self.rows),
            self._cells.frame().hstack(list(sent.values())),
        )
        sampled = rows.where(values.are_sampled(ids, plan.rule.sample))
        return Encoded(list(sampled.new_chunks(is_new=True)), ids.null_count())


def _texts(rows: Any, at: int) -> Texts:
    if isinstance(rows, pl.DataFrame):
        return as_strings(rows.to_series(at)).to_list()
    if isinstance(rows, np.ndarray):
        return list(map(spell, by_digits(rows[:, at]).tolist()))
    return [spell(row[at]) for row in rows]


def _choices(labels: Labels, answers: list[Any], rows: int) -> Any:
    """As they were answered, since a request may have had a threshold of its own."""
    if labels.task is Task.REGRESSION:
        return np.zeros(rows, np.int16)
    if labels.classes:
        places = {label: at for at, label in enumerate(labels.classes)}
        return np.fromiter(map(places.get, answers, repeat(-1)), np.int16, rows)
    on = np.array([column.render([1.0])[0] for column in labels.columns], object)
    given = np.empty((rows, len(on)), object)
    for row, answer in enumerate(answers):
        given[row] = answer
    return np.where(np.equal(given, np.array(None)), -1, given == on).astype(np.int16)
