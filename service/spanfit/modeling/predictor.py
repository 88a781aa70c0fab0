"""A version that is ready to predict, and its form as one safetensors file."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from spanfit.errors import InvalidError
from spanfit.learning.corners import CornerNetwork
from spanfit.learning.network import Network, State
from spanfit.learning.problem import Matrix, Task
from spanfit.modeling import tensor_file
from spanfit.modeling.algorithm import Encoder, Inputs
from spanfit.modeling.algorithms import ENCODERS, NETWORKS
from spanfit.modeling.labels import Labels
from spanfit.modeling.layout import Layout
from spanfit.modeling.sheet import Mask
from spanfit.tables.cells import Cells
from spanfit.tables.table import Column

BLOCK_ROWS = 1024
ENCODER_PREFIX = "encoder."
WORD_BYTES = 250  # a string, and its entries in the list and the two dictionaries that hold it
COLUMN_BYTES = 500


class Outputs(NamedTuple):
    values: Matrix  # probabilities, or the targets in the user's units
    matched: Mask | None = None  # corner networks: whether a unit fired
    unanswered: Mask | None = None  # the rows that get no prediction, if the network abstains

    @classmethod
    def join(cls, parts: Iterable["Outputs"]) -> "Outputs":
        fields = zip(*parts, strict=True)
        joined: Any = [None if field[0] is None else np.concatenate(field) for field in fields]
        return cls(*joined)


class Prediction(NamedTuple):
    predictions: Any  # an array of numbers, or a list of labels as they were uploaded
    probabilities: Matrix | None
    matched: Mask | None
    warnings: list[str]


@dataclass(frozen=True)
class Predictor:
    layout: Layout
    labels: Labels
    encoder: Encoder
    network: Network

    @property
    def columns(self) -> tuple[Column, ...]:
        return self.layout.columns

    @property
    def optional(self) -> tuple[str, ...]:
        return self.layout.optional

    @property
    def targets(self) -> tuple[Column, ...]:
        return self.labels.columns

    @property
    def task(self) -> Task:
        return self.labels.task

    @property
    def classes(self) -> list[Any] | None:
        return self.labels.classes

    @property
    def is_corner_network(self) -> bool:
        return isinstance(self.network, CornerNetwork)

    @cached_property
    def nbytes(self) -> int:
        """About how much memory this holds."""
        words = [*self.layout.vocabularies, self.labels.values]
        text = sum(WORD_BYTES + 2 * len(str(word)) for group in words for word in group)
        arrays = sum(tensor.nbytes for tensor in self.state().tensors.values())
        return arrays + text + COLUMN_BYTES * len(self.columns)

    def predict(self, cells: Cells, threshold: float | None = None) -> Prediction:
        labels = self.labels
        if threshold is not None:
            self._check_takes_threshold()
        codes, unknown = self.layout.recode(cells)
        values, matched, unanswered = self._run(cells.numbers, codes)
        predictions = labels.decide(values, threshold)
        warnings = [_unknown_levels(unknown)] if unknown else []
        if unanswered is not None and unanswered.any():
            warnings.append(_abstain(predictions, unanswered))
        probabilities = None if labels.task is Task.REGRESSION else values
        return Prediction(predictions, probabilities, matched, warnings)

    def outputs(self, cells: Cells) -> Outputs:
        return self._run(cells.numbers, self.layout.recode(cells)[0])

    def state(self) -> State:
        encoder, network = self.encoder.state(), self.network.state()
        config = {
            "features": self.layout.to_dict(),
            "targets": self.labels.to_dict(),
            "encoder": encoder.config,
            "network": network.config,
        }
        prefixed = {ENCODER_PREFIX + name: tensor for name, tensor in encoder.tensors.items()}
        return State(config, prefixed | network.tensors)

    def dump(self) -> bytes:
        return tensor_file.pack(self.state())

    @classmethod
    def load(cls, weights: bytes) -> Self:
        stored = tensor_file.unpack(weights)
        encoder, network = State(stored.config["encoder"], {}), State(stored.config["network"], {})
        for name, tensor in stored.tensors.items():
            owner = encoder if name.startswith(ENCODER_PREFIX) else network
            owner.tensors[name.removeprefix(ENCODER_PREFIX)] = tensor
        return cls(
            Layout.from_dict(stored.config["features"]),
            Labels.from_dict(stored.config["targets"]),
            ENCODERS[encoder.config["kind"]].from_state(encoder),
            NETWORKS[network.config["kind"]].from_state(network),
        )

    def _run(self, numbers: NDArray[np.float64], codes: NDArray[np.int32]) -> Outputs:
        if len(numbers) > BLOCK_ROWS:
            blocks = (slice(at, at + BLOCK_ROWS) for at in range(0, len(numbers), BLOCK_ROWS))
            return Outputs.join(self._run(numbers[rows], codes[rows]) for rows in blocks)
        layout, labels, network = self.layout, self.labels, self.network
        code = self.encoder.encode(Inputs(layout.numbers(numbers), codes, layout.cardinalities))
        matched = unanswered = None
        if isinstance(network, CornerNetwork):
            values, matched = network.match(code)
            unanswered = ~matched if network.abstains else None
        else:
            values = network.predict(code)
        if labels.task is Task.REGRESSION:
            values = labels.in_units(values)
        return Outputs(np.ascontiguousarray(values), matched, unanswered)

    def _check_takes_threshold(self) -> None:
        if self.task is not Task.MULTILABEL and len(self.labels.values) != 2:
            has = f"has {len(self.classes)} classes" if self.classes else "predicts numbers"
            raise InvalidError(
                "invalid_threshold",
                f"`threshold` moves a decision between two classes, and this version {has}. "
                "Leave it out.",
            )


def _abstain(predictions: list[Any], unanswered: Mask) -> str:
    rows = np.flatnonzero(unanswered).tolist()
    for row in rows:
        predictions[row] = None
    return (
        f"No unit fired for {len(rows):,} of {len(predictions):,} rows, so they have no prediction."
        " This network knows only the rows it was built from; the algorithm cc4 generalises."
    )


def _unknown_levels(unknown: dict[str, list[str]]) -> str:
    """One short sentence, however many there are."""
    shown = [
        f"{levels[0][:30]!r}"
        + (f" and {len(levels) - 1:,} more" if len(levels) > 1 else "")
        + f" in {name[:40]!r}"
        for name, levels in list(unknown.items())[:3]
    ]
    rest = f"; and some in {len(unknown) - 3:,} more columns" if len(unknown) > 3 else ""
    return f"Unseen or rare categories were treated as missing: {'; '.join(shown)}{rest}."
