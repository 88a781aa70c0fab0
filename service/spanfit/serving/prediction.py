"""The one function that every protocol predicts with, and its use on a large table."""

import re
from collections.abc import Iterable, Iterator

from spanfit import limits
from spanfit.counters import SharedCounters
from spanfit.errors import TooLargeError
from spanfit.modeling.artifact.predictor import Prediction
from spanfit.serving.loaded import LoadedVersion
from spanfit.tables.prediction_input.batches import Batch

SLICE_OUTPUTS = 1_000_000  # rows x classes that are in memory at a time
PREDICTED_ROWS = SharedCounters(capacity=4096)  # by model and version


def predict(version: LoadedVersion, batch: Batch, threshold: float | None = None) -> Prediction:
    rows, outputs = len(batch.cells), version.predictor.labels.outputs
    if rows * outputs > limits.PREDICTED_VALUES:
        raise TooLargeError(
            "too_many_outputs",
            f"{rows:,} rows with {outputs:,} outputs each are over the limit of "
            f"{limits.PREDICTED_VALUES:,} values. Send fewer, or use /v1/models/{version.model}"
            "/predict, which has no such limit.",
        )
    prediction = version.predictor.predict(batch.cells, threshold)
    prediction.warnings.extend(batch.warnings)
    PREDICTED_ROWS.add((version.model, version.number), rows)
    return prediction


class Scoring:
    """Predicts a table slice by slice. `warnings` is complete once the slices have run out."""

    def __init__(
        self, version: LoadedVersion, batches: Iterable[Batch], threshold: float | None = None
    ) -> None:
        self.version = version
        self._batches = batches
        self._threshold = threshold
        self._rows = 0
        self._warned: dict[str, tuple[str, int, int]] = {}  # the first of each kind, and its rows

    def __iter__(self) -> Iterator[tuple[Batch, Prediction]]:
        most_rows = max(SLICE_OUTPUTS // self.version.predictor.labels.outputs, 1)
        for whole in self._batches:
            for batch in _split(whole, most_rows) if len(whole.cells) > most_rows else [whole]:
                prediction = predict(self.version, batch, self._threshold)
                start, self._rows = self._rows, self._rows + len(batch.cells)
                for warning in prediction.warnings:
                    if warning in batch.warnings:  # the reader's, which are about the whole table
                        self._warned[warning] = (warning, 0, 0)
                    else:
                        self._warned.setdefault(_kind(warning), (warning, start, self._rows))
                yield batch, prediction

    @property
    def warnings(self) -> list[str]:
        return [
            f"{warning} That is in rows {start + 1:,} to {end:,}; later ones are not counted."
            if 0 < end - start < self._rows
            else warning
            for warning, start, end in self._warned.values()
        ]


def _split(batch: Batch, size: int) -> Iterator[Batch]:
    for start in range(0, len(batch.cells), size):
        rows = slice(start, start + size)
        kept = {name: values[rows] for name, values in batch.kept.items()}
        yield Batch(batch.cells.take(rows), kept, batch.warnings)


def _kind(warning: str) -> str:
    """The words before the first count or example."""
    return re.split(r"[0-9:]", warning, maxsplit=1)[0]
