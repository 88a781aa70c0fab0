"""What a request leaves for capture, and its form as chunks.

A request only notes references to arrays that exist anyway. The rest happens later, for thousands
of requests at once.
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

_BATCH_BYTES, _CELL_BYTES = 1500, 60  # Python's own, for a batch and for a string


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
        wanted = [self.rule.id_column, *self.others]
        self._locate = lru_cache(maxsize=8)(partial(match_names, wanted=wanted))

    def sent(self, batch: Batch) -> dict[str, Texts]:
        """Those of the id and the other columns that the batch has."""
        rows, names = batch.sent, batch.sent_names
        if names is None:
            keys = tuple(rows[0] if len(rows) == 1 else dict.fromkeys(chain.from_iterable(rows)))
            found = self._locate(keys).items()
            return {name: [spell(row.get(keys[at])) for row in rows] for name, at in found}
        return {name: _texts(rows, at) for name, at in self._locate(tuple(names)).items()}

    def first_id(self, batch: Batch) -> str | None:
        return values.as_id(self.sent(batch).get(self.rule.id_column, [None])[0])

    def note(self, batch: Batch, prediction: Prediction, after: int) -> Served | None:
        """None if the rows have no id. `after` is the time of the request's last row so far."""
        if self.rule.id_column not in (sent := self.sent(batch)):
            return None
        cells, outputs = batch.cells, prediction.outputs
        numbers = outputs.get("probabilities", outputs["predictions"])
        size = _BATCH_BYTES + cells.numbers.nbytes + cells.codes.nbytes + numbers.nbytes
        texts: Sequence[str | None]
        for texts in chain[Any](cells.levels, sent.values()):
            size += _CELL_BYTES * len(texts) + sum(map(len, filter(None, texts)))
        at = max(time.time_ns() // 1000 - len(cells), after + 1)
        return Served(at, cells, sent, numbers, outputs["predictions"], size)

    def encode(self, batches: Sequence[Served]) -> Encoded:
        labels, sizes = self.predictor.labels, [len(each.cells.codes) for each in batches]
        sent = {
            name: _joined(batches, sizes, name)
            for name in dict.fromkeys(chain.from_iterable(each.sent for each in batches))
        }
        ids = values.as_ids(sent.pop(self.rule.id_column))
        starts = np.array([each.at for each in batches]) - np.cumsum([0, *sizes[:-1]])
        answers = {
            "id": ids,
            "at": starts.repeat(sizes) + np.arange(len(ids)),
            "values": np.concatenate([each.values for each in batches]).reshape(len(ids), -1),
            "choices": _choices(labels, batches, len(ids)),
        }
        features = values.frame_of([each.cells for each in batches], self.predictor.columns)
        rows = CapturedRows(
            self.version,
            labels,
            pl.DataFrame(answers),
            chunks.no_outcomes(labels, len(ids)),
            pl.DataFrame(features.to_dict() | sent),
        )
        sampled = rows.where(values.are_sampled(ids, self.rule.sample))
        return Encoded(list(sampled.new_chunks(is_new=True)), ids.null_count())


def _texts(rows: Any, at: int) -> Texts:
    if isinstance(rows, pl.DataFrame):
        return as_strings(rows.to_series(at)).to_list()
    if isinstance(rows, np.ndarray):
        return list(map(spell, by_digits(rows[:, at]).tolist()))
    return [spell(row[at]) for row in rows]


def _joined(batches: Sequence[Served], sizes: Sequence[int], name: str) -> pl.Series:
    parts = (each.sent.get(name) or repeat(None, n) for each, n in zip(batches, sizes, strict=True))
    return pl.Series(list(chain.from_iterable(parts)), dtype=pl.String)


def _choices(labels: Labels, batches: Sequence[Served], rows: int) -> Any:
    """As they were answered, since a request may have had a threshold of its own."""
    if labels.task is Task.REGRESSION:
        return np.zeros(rows, np.int16)
    answers = chain.from_iterable(each.predictions for each in batches)
    if labels.classes:
        places = {label: at for at, label in enumerate(labels.classes)}
        return np.fromiter(map(places.get, answers, repeat(-1)), np.int16, rows)
    on = np.array([column.render([1.0])[0] for column in labels.columns], object)
    given = np.empty((rows, len(on)), object)
    for row, answer in enumerate(answers):
        given[row] = answer
    return np.where(np.equal(given, np.array(None)), -1, given == on).astype(np.int16)
