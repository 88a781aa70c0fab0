"""A version that is ready to predict, and its form as one safetensors file."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from typing import Any, NamedTuple, Self

import msgspec
import numpy as np

from spanfit import limits
from spanfit.errors import ConflictError, InvalidError
from spanfit.learning.networks.base import Network, Outputs, SolvableNetwork, State
from spanfit.learning.problem import Mask, Matrix, Task
from spanfit.modeling.algorithms.catalog import ENCODERS, NETWORKS
from spanfit.modeling.artifact import tensor_file
from spanfit.modeling.encoders.base import Encoder
from spanfit.modeling.features.inputs import Inputs, Kind
from spanfit.modeling.features.labels import Labels
from spanfit.modeling.features.schema import FeatureSchema
from spanfit.modeling.ranges.model import Activations, Levels, QuantileFunction, Ranges
from spanfit.modeling.reasons.background import Background
from spanfit.modeling.reasons.explainer import Count, Explainer, working_bytes
from spanfit.tables.cells import Cells
from spanfit.tables.table import Column

BLOCK_ROWS = 1024
ENCODER_PREFIX = "encoder."
WORD_BYTES = 250  # a string, and its entries in the list and the two dictionaries that hold it
COLUMN_BYTES = 500
_UNSEEN = "unseen_categories", "Unseen or rare categories"
_UNREAD: dict[Kind | None, tuple[str, str]] = {
    Kind.TIME_OF_DAY: ("unread_times", "Cells that are no time of day, such as 14:30,"),
    Kind.NUMBER: ("unread_numbers", "Cells that are no number"),
}


class Output(NamedTuple):
    """One of the things that a version answers for each row. Protocols only translate these."""

    name: str
    singular: str  # for a column's heading
    kind: type  # of each value: str, float, np.float32, int or bool
    parts: Sequence[Any] | None = None  # if a row has several values, what each is for
    shape: tuple[int, ...] | None = None  # of a row's parts, if they are not simply a list


class PredictionOptions(NamedTuple):
    """What a request asks for, beyond a prediction for each row."""

    threshold: float | None = None
    quantiles: Levels = ()
    explain: Count | None = None
    top: int | None = None


PLAIN = PredictionOptions()


class Prediction(NamedTuple):
    outputs: dict[str, Any]  # by name: an array, or a list of labels as they were uploaded
    warnings: dict[str, str]  # by code


@dataclass(frozen=True)
class Predictor:
    schema: FeatureSchema
    labels: Labels
    encoder: Encoder
    network: Network
    background: Background | None = None  # what reasons compare a row with
    ranges: Ranges | None = None

    @property
    def columns(self) -> tuple[Column, ...]:
        return self.schema.columns

    @property
    def optional(self) -> tuple[str, ...]:
        return self.schema.optional

    @property
    def targets(self) -> tuple[Column, ...]:
        return self.labels.columns

    @property
    def labelled_columns(self) -> list[Column]:
        """What it is scored on: the features, the targets, and the weight if it has one."""
        return [*self.columns, *self.targets, *([self.labels.weight] if self.labels.weight else [])]

    @property
    def task(self) -> Task:
        return self.labels.task

    @property
    def classes(self) -> list[Any] | None:
        return self.labels.classes

    @cached_property
    def signature(self) -> list[Output]:
        names = [column.name for column in self.targets]
        parts = names if len(names) > 1 else None
        outputs = [Output("predictions", "prediction", self.labels.kind, parts)]
        if self.task is not Task.REGRESSION:
            outputs.append(
                Output("probabilities", "probability", np.float32, self.classes or names)
            )
        return outputs + [Output(flag, flag, bool) for flag in self.network.flags]

    def signature_for(self, options: PredictionOptions) -> list[Output]:
        """The outputs that `predict` gives with these options. Raises if it cannot honour one."""
        if options.threshold is not None:
            self.labels.check_takes_threshold()
        outputs = self.signature
        if options.quantiles:
            outputs = [*outputs, self._quantile_functions(options.quantiles)[0]]
        return outputs + self._reason_outputs(options.explain) if options.explain else outputs

    @cached_property
    def nbytes(self) -> int:
        """About how much memory this holds."""
        words = [*self.schema.vocabularies, self.labels.values]
        text = sum(WORD_BYTES + 2 * len(str(word)) for group in words for word in group)
        arrays = sum(tensor.nbytes for tensor in self.state().tensors.values())
        arrays += min(
            working_bytes(self.schema, self.network, self.background), limits.EXPLAINING_BYTES
        )
        return arrays + text + COLUMN_BYTES * len(self.columns)

    def predict(self, cells: Cells, options: PredictionOptions = PLAIN) -> Prediction:
        """With options that `signature_for` accepts."""
        labels = self.labels
        inputs, unknown = self.schema.read(cells)
        more: Mapping[str, Any]
        if options.quantiles:
            values, quantiles = self.with_quantiles(inputs, options.quantiles)
            more, unanswered = {"quantiles": quantiles}, None
        else:
            values, more, unanswered = self._run(inputs)
        outputs = {"predictions": labels.decide(values, options.threshold)}
        if labels.task is not Task.REGRESSION:
            outputs["probabilities"] = values
        outputs.update(more)
        if options.explain:
            outputs |= self._explainer.outputs(cells, inputs, values, options.explain)
        for at in self.encoder.worded:
            unknown.pop(self.schema.categories[at].name, None)
        warnings = _about_unknown(unknown, self.schema) if unknown else {}
        if unanswered is not None and unanswered.any():
            warnings["no_unit_fired"] = _abstain(outputs["predictions"], unanswered)
        return Prediction(outputs, warnings)

    def outputs(self, cells: Cells) -> Outputs:
        """The network's probabilities, or its numbers in the user's units."""
        return self._run(self.schema.inputs(cells))

    def activations(self, inputs: Inputs) -> Activations:
        """Of a regression by a layered network."""
        assert isinstance(self.network, SolvableNetwork)
        return Activations.of(inputs, self.encoder.encode(inputs), self.network, self.labels)

    def with_quantiles(self, inputs: Inputs, levels: Levels) -> tuple[Matrix, Matrix]:
        """The predicted numbers, and their quantiles."""
        if len(inputs) > BLOCK_ROWS:
            blocks = (self.with_quantiles(block, levels) for block in _blocks(inputs))
            values, quantiles = map(np.concatenate, zip(*blocks, strict=True))
            return values, quantiles
        rows = self.activations(inputs)
        return np.ascontiguousarray(rows.predictions), self._quantile_functions(levels)[1](rows)

    def state(self) -> State:
        encoder, network = self.encoder.state(), self.network.state()
        config = {
            "features": msgspec.to_builtins(self.schema),
            "targets": self.labels.to_dict(),
            "encoder": encoder.config,
            "network": network.config,
        }
        prefixed = {ENCODER_PREFIX + name: tensor for name, tensor in encoder.tensors.items()}
        if self.background:
            prefixed |= self.background.tensors()
        if self.ranges:
            prefixed |= self.ranges.tensors()
        return State(config, prefixed | network.tensors)

    def dump(self) -> bytes:
        return tensor_file.pack(self.state())

    @classmethod
    def load(cls, weights: bytes) -> Self:
        stored = tensor_file.unpack(weights)
        background = Background.take_from(stored.tensors)
        ranges = Ranges.take_from(stored.tensors)
        encoder, network = State(stored.config["encoder"], {}), State(stored.config["network"], {})
        for name, tensor in stored.tensors.items():
            owner = encoder if name.startswith(ENCODER_PREFIX) else network
            owner.tensors[name.removeprefix(ENCODER_PREFIX)] = tensor
        return cls(
            msgspec.convert(stored.config["features"], FeatureSchema),
            Labels.from_dict(stored.config["targets"]),
            ENCODERS[encoder.config["kind"]].from_state(encoder),
            NETWORKS[network.config["kind"]].from_state(network),
            background=background,
            ranges=ranges,
        )

    @cached_property
    def _explainer(self) -> Explainer:
        return Explainer.of(self.schema, self.labels, self.encoder, self.network, self.background)

    def _reason_outputs(self, count: Count) -> list[Output]:
        explainer, targets = self._explainer, self.signature[0].parts
        ranks = [str(rank) for rank in range(1, explainer.shown(count) + 1)]
        parts = [f"{target}_{rank}" for target in targets for rank in ranks] if targets else ranks
        return [
            Output("reasons", "reason", str, parts),
            Output("reason_values", "value", str, parts),
            Output("reason_effects", "effect", float, parts),
            *([Output("reason_words", "words", str, parts)] if explainer.reads_words else []),
            Output("base", "base", float, targets),
        ]

    def _run(self, inputs: Inputs) -> Outputs:
        if len(inputs) > BLOCK_ROWS:
            return Outputs.join(map(self._run, _blocks(inputs)))
        values, flags, unanswered = self.network.run(self.encoder.encode(inputs))
        if self.labels.task is Task.REGRESSION:
            values = self.labels.in_units(values)
        return Outputs(np.ascontiguousarray(values), flags, unanswered)

    @cached_property
    def _quantile_functions(self) -> Callable[[Levels], tuple[Output, QuantileFunction]]:
        if self.task is not Task.REGRESSION:
            detail = "`quantiles` is for numbers, and this version gives probabilities instead."
            raise InvalidError("invalid_quantiles", detail)
        if not isinstance(self.network, SolvableNetwork):
            detail = "A corner network has no quantiles. Train with the algorithm 'auto'."
            raise InvalidError("invalid_quantiles", detail)
        if not self.ranges:
            raise ConflictError(
                "retrain_needed",
                "This version has no quantiles: release 0.1.0 trained it, or it learnt fewer than "
                '10 rows. To get them, retrain it with {"mode": "full", "promote": "always"}.',
            )
        return lru_cache(maxsize=8)(partial(_quantile_function, self.ranges, self.labels))


def _quantile_function(
    ranges: Ranges, labels: Labels, levels: Levels
) -> tuple[Output, QuantileFunction]:
    output = Output("quantiles", "quantile", float, levels)
    if labels.outputs > 1:
        parts = [f"{column.name}_{level}" for column in labels.columns for level in levels]
        output = output._replace(parts=parts, shape=(labels.outputs, len(levels)))
    return output, QuantileFunction(ranges, labels, levels)


def _blocks(inputs: Inputs) -> Iterator[Inputs]:
    return (inputs.take(slice(at, at + BLOCK_ROWS)) for at in range(0, len(inputs), BLOCK_ROWS))


def _abstain(predictions: list[Any], unanswered: Mask) -> str:
    rows = np.flatnonzero(unanswered).tolist()
    for row in rows:
        predictions[row] = None
    return (
        f"No unit fired for {len(rows):,} of {len(predictions):,} rows, so they have no prediction."
        " This network knows only the rows it was built from; the algorithm cc4 generalises."
    )


def _about_unknown(unknown: dict[str, list[str]], schema: FeatureSchema) -> dict[str, str]:
    groups: dict[tuple[str, str], dict[str, list[str]]] = {}
    for name, levels in unknown.items():
        groups.setdefault(_UNREAD.get(schema.kinds.get(name), _UNSEEN), {})[name] = levels
    return {code: _unknown_levels(what, group) for (code, what), group in groups.items()}


def _unknown_levels(what: str, unknown: dict[str, list[str]]) -> str:
    """One short sentence, however many there are."""
    shown = [
        f"{levels[0][:30]!r}"
        + (f" and {len(levels) - 1:,} more" if len(levels) > 1 else "")
        + f" in {name[:40]!r}"
        for name, levels in list(unknown.items())[:3]
    ]
    rest = f"; and some in {len(unknown) - 3:,} more columns" if len(unknown) > 3 else ""
    return f"{what} were treated as missing: {'; '.join(shown)}{rest}."
