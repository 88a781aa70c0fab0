"""`serve`, the one function that every prediction goes through, whatever its protocol."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, TypeVar

from spanfit import limits
from spanfit.counters import SharedCounters
from spanfit.errors import InvalidError, TooLargeError
from spanfit.memory import budget
from spanfit.modeling.artifact.predictor import PLAIN, Prediction, PredictionOptions
from spanfit.registry.access.keys import Caller
from spanfit.serving import canary
from spanfit.serving.capture_buffer import CaptureBuffer, Recording
from spanfit.serving.loaded import LoadedVersion, LoadedVersions
from spanfit.serving.top import POSITIONS, TopRows, taken
from spanfit.tables.prediction_input.batches import Batch

Answer = TypeVar("Answer")

SLICE_OUTPUTS = 1_000_000  # rows x classes that are in memory at a time
EXPLAINED_OUTPUTS = 30_000  # the same with reasons, which are Python objects
VALUE_BYTES = 100  # that `top` needs for each value that it holds, until it is written
_ANSWERED_BYTES = 48  # for each output: as a number, and as text on its way out
PREDICTED_ROWS = SharedCounters(capacity=4096)  # by model and version


@dataclass(slots=True)
class RequestInfo:
    """What is known of a request so far. Its line in the log is made from this."""

    id: str
    caller: Caller | None = None
    version: LoadedVersion | None = None


class PredictionTarget(NamedTuple):
    model: str
    ref: str
    options: PredictionOptions = PLAIN


def serve(
    versions: LoadedVersions,
    request: RequestInfo,
    target: PredictionTarget,
    translate: "Callable[[Scorer], Answer]",
    peek: Callable[[], bytes] | None = None,
) -> Answer:
    """`translate` is the protocol: it turns a body into batches, and predictions into an answer.

    `peek` gives the start of the body, and leaves it all to be read. Without it, this is only a
    trial, which is not captured and meets no canary.
    """
    route = versions.route(target.model, target.ref)
    version, buffer = route.version, versions.captured if peek else None
    if route.canary and peek:
        with suppress(canary.ForCanaryError):
            check = partial(canary.check, route, peek())
            return _answer(version, buffer, request, target, translate, check)
        peek()
        with suppress(InvalidError):  # it may need an input that this caller does not send yet
            return _answer(route.canary, buffer, request, target, translate)
        peek()
    return _answer(version, buffer, request, target, translate)


def _answer(
    version: LoadedVersion,
    buffer: CaptureBuffer | None,
    request: RequestInfo,
    target: PredictionTarget,
    translate: "Callable[[Scorer], Answer]",
    check: Callable[[Batch], None] | None = None,
) -> Answer:
    request.version = version
    scorer = Scorer(version, target.options)
    scorer.check_first = check
    if version.capture and buffer:
        scorer.recording = Recording(buffer, version.capture)
    try:
        answer = translate(scorer)
        if scorer.recording:
            scorer.recording.finish()
        return answer
    finally:
        if scorer.rows:
            PREDICTED_ROWS.add((version.model, version.number), scorer.rows)


class Scorer:
    """Predicts the rows of one request. `warnings` is complete after the last of them."""

    check_first: Callable[[Batch], None] | None = None  # is shown the first batch, and may raise
    recording: Recording | None = None

    def __init__(self, version: LoadedVersion, options: PredictionOptions = PLAIN) -> None:
        self.version = version
        self.rows = 0
        self._warned: dict[str, tuple[str, range]] = {}  # the first of each code, and its rows
        self.ask(options)

    def ask(self, options: PredictionOptions) -> None:
        """Before the first row. A protocol whose body holds options calls it again."""
        predictor = self.version.predictor
        self.options = self._of_every_row = options
        self.signature = predictor.signature_for(options)
        self._width = predictor.labels.outputs  # values in each row's answer
        for output in self.signature[len(predictor.signature) :]:
            self._width += len(output.parts or [output])
        if options.top:
            self.signature = [POSITIONS, *self.signature]
            self._of_every_row = PredictionOptions(options.threshold)

    def again(self) -> "Scorer":
        """For the same rows once more, which are then neither counted nor captured."""
        return Scorer(self.version, self.options)

    def in_slices(self, batches: Iterable[Batch]) -> Iterator[tuple[Batch, Prediction]]:
        """For a table of any size. With `top` there is one slice, whose batch has no cells."""
        return self._top(batches, self.options.top) if self.options.top else self._slices(batches)

    def _top(self, batches: Iterable[Batch], count: int) -> Iterator[tuple[Batch, Prediction]]:
        """Ranges and reasons are worked out only for the rows that stand a chance."""
        predictor = self.version.predictor
        top = TopRows(count, predictor.labels)
        for batch, prediction in self._slices(batches):
            if not len(rows := top.contenders(prediction.outputs)):
                continue
            values = (top.held + len(rows)) * (self._width + len(batch.kept) + 1)
            budget.need(values * VALUE_BYTES, "Keeping so many `top` rows")
            outputs = taken(prediction.outputs, rows)
            if self.options.quantiles or self.options.explain:
                more = predictor.predict(batch.cells.take(rows), self.options).outputs
                outputs |= {name: more[name] for name in more if name not in outputs}
            outputs[POSITIONS.name] = rows + (self.rows - len(batch.cells))
            top.add(outputs, taken(batch.kept, rows))
        outputs, kept = top.result()
        yield Batch(batch.cells.take(slice(0)), kept), Prediction(outputs, {})

    def _slices(self, batches: Iterable[Batch]) -> Iterator[tuple[Batch, Prediction]]:
        most = EXPLAINED_OUTPUTS if self.options.explain else SLICE_OUTPUTS
        most_rows = max(most // self._width, 1)
        for whole in batches:
            for batch in _split(whole, most_rows) if len(whole.cells) > most_rows else [whole]:
                yield batch, self.at_once(batch)

    def at_once(self, batch: Batch) -> Prediction:
        if self.check_first and not self.rows:
            self.check_first(batch)
        predictor = self.version.predictor
        rows, outputs = len(batch.cells), self._width
        if rows * outputs > limits.PREDICTED_VALUES:
            raise TooLargeError(
                "too_many_outputs",
                f"{rows:,} rows with {outputs:,} outputs each are over the limit of "
                f"{limits.PREDICTED_VALUES:,} values. Send fewer, or use "
                f"/v1/models/{self.version.model}/predict, which has no such limit.",
            )
        budget.need(rows * outputs * _ANSWERED_BYTES, "Predicting these rows")
        prediction = predictor.predict(batch.cells, self._of_every_row)
        if self.recording:
            self.recording.add(batch, prediction)
        for code, warning in prediction.warnings.items():
            self._warned.setdefault(code, (warning, range(self.rows, self.rows + rows)))
        for warning in batch.warnings:  # the reader's, which are about the whole table
            self._warned[warning] = (warning, range(0))
        self.rows += rows
        return prediction

    @property
    def warnings(self) -> list[str]:
        return [
            f"{text} That is in rows {rows[0] + 1:,} to {rows.stop:,}; later ones are not counted."
            if 0 < len(rows) < self.rows
            else text
            for text, rows in self._warned.values()
        ]


def _split(batch: Batch, size: int) -> Iterator[Batch]:
    for start in range(0, len(batch.cells), size):
        rows = slice(start, start + size)
        kept = {name: values[rows] for name, values in batch.kept.items()}
        yield Batch(
            batch.cells.take(rows), kept, batch.warnings, batch.sent[rows], batch.sent_names
        )
