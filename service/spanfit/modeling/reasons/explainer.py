"""A version's reasons for its predictions, in the user's own columns, values and words."""

from functools import cache, partial
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from spanfit import limits
from spanfit.errors import ConflictError, InvalidError
from spanfit.learning.networks.base import Network, SolvableNetwork
from spanfit.learning.networks.layers import ACTIVATIONS
from spanfit.learning.problem import Index, Matrix, Task
from spanfit.modeling.encoders.base import Encoder
from spanfit.modeling.encoders.wide import WideEncoder
from spanfit.modeling.features.inputs import Inputs
from spanfit.modeling.features.labels import Labels
from spanfit.modeling.features.schema import FeatureSchema
from spanfit.modeling.reasons.background import Background
from spanfit.modeling.reasons.permutations import Permutations
from spanfit.modeling.reasons.telling_words import telling_words
from spanfit.tables.cells import Cells
from spanfit.tables.parsing.words import writable
from spanfit.tables.table import ColumnType

BLOCK_CELLS = 2**13  # rows x columns, each of which has a part of the first layer's net inputs

Objects = NDArray[np.object_]
Count = int | Literal["all"]


def working_bytes(schema: FeatureSchema, network: Network, background: Background | None) -> int:
    """Of the first layer's net inputs while one row is explained. An explainer keeps as many."""
    if not background or not isinstance(network, SolvableNetwork):
        return 0
    return 4 * len(schema.names) * len(background.codes) * len(network.first_layer().bias)


class Explainer:
    def __init__(
        self,
        schema: FeatureSchema,
        labels: Labels,
        encoder: Encoder,
        network: SolvableNetwork,
        background: Background,
    ) -> None:
        self._schema, self._labels, self._activation = schema, labels, network.output.activation
        self._permutations = Permutations(schema, encoder, network, background.inputs(schema))
        self._names = np.array(schema.names, object)
        places = {name: at for at, name in enumerate(schema.names)}
        self._words = {
            places[schema.categories[words.source].name]: words
            for words in (encoder.words if isinstance(encoder, WideEncoder) else ())
        }
        self._in_block = {
            n: at for ns in (schema.number_names, schema.text_names) for at, n in enumerate(ns)
        }

    @classmethod
    def of(
        cls,
        schema: FeatureSchema,
        labels: Labels,
        encoder: Encoder,
        network: Network,
        background: Background | None,
    ) -> Self:
        """Or the reason why this version has none."""
        if not isinstance(network, SolvableNetwork):
            raise InvalidError(
                "no_reasons",
                "A corner network gives no reasons: its answer is a vote of training rows, which "
                "are not for callers to see. Leave `explain` out, or use the algorithm auto.",
            )
        if background is None:
            raise ConflictError(
                "retrain_needed",
                "This version was trained before Spanfit gave reasons, and lacks the typical rows "
                'that they compare with. To get them, retrain it with {"mode": "full", "promote": '
                '"always"}.',
            )
        if (needed := working_bytes(schema, network, background)) > limits.EXPLAINING_BYTES:
            raise InvalidError(
                "no_reasons",
                f"Explaining a row of this version needs {needed // limits.MEGABYTE:,} MB, and the "
                f"limit is {limits.EXPLAINING_BYTES // limits.MEGABYTE} MB. Leave `explain` out, "
                "or train with fewer features or hidden units.",
            )
        return cls(schema, labels, encoder, network, background)

    @property
    def reads_words(self) -> bool:
        return bool(self._words)

    def shown(self, count: Count) -> int:
        return len(self._names) if count == "all" else min(count, len(self._names))

    def outputs(
        self, cells: Cells, inputs: Inputs, outputs: Matrix, count: Count
    ) -> dict[str, Any]:
        """For rows to which the version gave these `outputs`. A row has each target's in turn."""
        positive = self._labels.positive
        classes = outputs.argmax(axis=1) if positive is None else np.full(len(outputs), positive)
        size = max(BLOCK_CELLS // len(self._names), 1)
        blocks = [
            self._largest(inputs.take(rows), outputs[rows], classes[rows], self.shown(count))
            for rows in (slice(at, at + size) for at in range(0, len(inputs), size))
        ]
        columns, effects, base = map(np.concatenate, zip(*blocks, strict=True))
        values = self._values(cells, columns)
        found = {"reasons": self._names[columns], "reason_values": values}
        if self._words:
            found["reason_words"] = self._told(columns, values, effects, classes)
        return {name: each.reshape(len(cells), -1).tolist() for name, each in found.items()} | {
            "reason_effects": effects.reshape(len(cells), -1),
            "base": base if base.shape[1] > 1 else base[:, 0],
        }

    def _largest(
        self, inputs: Inputs, outputs: Matrix, classes: Index, count: int
    ) -> tuple[Index, Matrix, Matrix]:
        effects, base = self._permutations.effects(inputs, partial(self._scale, classes))
        order = (-np.abs(effects)).argsort(kind="stable")
        effects = np.take_along_axis(effects, order, axis=-1)
        if self._labels.task is Task.REGRESSION:
            # The prediction was summed in another order, and differs in its seventh digit.
            effects[..., 0] += outputs - base - effects.sum(axis=-1)
        return order[..., :count], effects[..., :count], base

    def _scale(self, classes: Index, nets: Matrix, rows: slice) -> Matrix:
        """A number in the target's units, or log-odds."""
        match self._labels.task:
            case Task.REGRESSION:
                return self._labels.in_units(ACTIVATIONS[self._activation](nets).T).T
            case Task.MULTILABEL:
                return nets.astype(np.float64)
        return _log_odds(nets, classes[rows])[None].astype(np.float64)

    def _values(self, cells: Cells, columns: Index) -> Objects:
        """Only the cells that are named are spelt out."""
        values = np.empty(columns.shape, object)
        rows = np.arange(len(cells)).repeat(columns[0].size)
        for at in np.unique(columns).tolist():
            column, places = self._schema.columns[at], np.flatnonzero(columns == at)
            own = rows[places], self._in_block[column.name]
            if column.type is ColumnType.TEXT:
                levels = cells.levels[own[1]]
                spelt = [levels[code] if code >= 0 else None for code in cells.codes[own].tolist()]
            else:
                spelt = writable(column.render(cells.numbers[own]))
            values.ravel()[places] = spelt
        return values

    def _told(self, columns: Index, values: Objects, effects: Matrix, classes: Index) -> Objects:
        """The words that push as their text does, with spaces between. None for other columns."""

        @cache
        def told(column: int, text: str, output: int, sign: float) -> str:
            shares = self._words[column].of_pieces(text)
            if shares.shape[1] < self._labels.outputs:  # two classes have one score, the second's
                shares = np.hstack([-shares, shares])
            return " ".join(telling_words(text, sign * shares[:, output]))

        words = np.empty(columns.shape, object)
        at = rows, targets, _ = np.isin(columns, list(self._words)).nonzero()
        outputs = classes[rows] if self._labels.values else targets
        texts = [text or "" for text in values[at]]
        words[at] = list(map(told, columns[at], texts, outputs, np.sign(effects[at])))
        return words


def _log_odds(nets: Matrix, classes: Index) -> Matrix:
    """Of each row's class against all the others. `nets` is classes x steps x rows x any."""
    others, rows = nets.copy(), np.arange(len(classes))
    own = others[classes, :, rows].swapaxes(0, 1)
    others[classes, :, rows] = -np.inf
    others -= (largest := others.max(axis=0))
    odds: Matrix = own - largest - np.log(np.exp(others, out=others).sum(axis=0))
    return odds
