"""A version beside rows that may include some that it was trained on."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from spanfit.errors import ConflictError
from spanfit.learning.networks.base import Outputs
from spanfit.learning.problem import Index, Mask, Matrix
from spanfit.modeling.artifact.version import TrainedVersion
from spanfit.modeling.features.hashing import RowHashes
from spanfit.modeling.features.labels import Truth
from spanfit.modeling.features.selected_rows import SelectedRows
from spanfit.tables.cells import Cells
from spanfit.tables.table import Table


class _Predicted:
    """The outputs that some of so many rows have got so far."""

    def __init__(self, rows: int) -> None:
        self._places, self._parts, self._count = np.full(rows, -1), list[Outputs](), 0

    def lacking(self, rows: Index) -> Index:
        return rows[self._places[rows] < 0]

    def add(self, rows: Index, outputs: Outputs) -> None:
        self._places[rows] = self._count + np.arange(len(rows))
        self._parts.append(outputs)
        self._count += len(rows)

    def of(self, rows: Index) -> Outputs:
        return Outputs.join(self._parts).take(self._places[rows])


@dataclass(frozen=True)
class VersionOnData:
    """It predicts each row once, though the gate, the search for noise and the trend all ask."""

    version: TrainedVersion
    data: SelectedRows
    all_new: bool = False  # the caller knows that every row arrived after the training

    @classmethod
    def bind(
        cls, version: TrainedVersion, table: Table, *, windowed: bool = False, all_new: bool = False
    ) -> Self:
        spec = version.spec
        order_by = spec.order_by if spec.order_by in table.frame.columns else None
        bound = cls(
            version, SelectedRows(table, order_by, spec.window if windowed else None), all_new
        )
        if unreadable := bound.unreadable():
            raise ConflictError(
                "feature_changed",
                f"This version was trained with the column {unreadable[0]!r}, which the dataset "
                "now lacks or holds in another type. Repair the data, or call `train` again.",
            )
        return bound

    def unreadable(self) -> list[str]:
        """The columns that it needs, which the rows lack or hold in another type."""
        version, data, predictor = self.version, self.data, self.version.predictor
        required = [c for c in predictor.columns if c.name not in predictor.optional]
        required += predictor.targets
        needed = [*version.fingerprint.hashed, version.spec.key, *(c.name for c in required)]
        absent = [name for name in needed if name is not None and name not in data.columns]
        # An empty column has whatever type its file gave it, and reads as missing.
        return absent or [c.name for c in required if not (data.has(c) or data.is_empty(c.name))]

    @property
    def hashes(self) -> RowHashes:
        spec, known = self.version.spec, self.version.fingerprint
        id = [name for name in known.identity.columns if name in self.data.columns]
        return self.data.row_hashes(known.hashed, spec.targets, spec.key, id)

    @cached_property
    def labelled(self) -> Index:
        return self.data.labelled(self.version.predictor.targets)

    @cached_property
    def new(self) -> Mask:
        """The rows that arrived since the version was trained."""
        if self.all_new:
            return np.ones(len(self.data), bool)
        known, count = self.version.fingerprint, self.version.later_rows
        if self.data.is_sample and count is not None:
            return self.data.stored_last(count)
        new = known.new_rows(self.hashes, windowed=self.version.spec.window == known.rows)
        if count:  # of a large table, the fingerprint knows a sample
            new |= self.data.stored_last(count) & ~known.seen.holds(self.hashes.rows)
        return new

    @cached_property
    def corrected(self) -> Mask:
        """The new rows that it has learnt with another label, or may have for all it remembers."""
        known, corrected = self.version.fingerprint, np.zeros(len(self.data), bool)
        only_added = self.all_new or self.version.only_appended
        if known.inputs and not only_added and self.data.count(~self.new) < known.rows:
            rows = self.labelled[self.new[self.labelled].argsort(kind="stable")]  # new copies last
            corrected[rows] = ~known.inputs.lacks(self.data.inputs(known.hashed, rows))
        return corrected & self.new

    def unseen(self, rows: Index) -> Mask:
        """Which of the rows it can be scored on without having learnt from them."""
        known, order_by = self.version.fingerprint, self.version.spec.order_by
        unlearnt = known.trained.lacks(self.hashes.sides(ordered=order_by is not None)[rows])
        if order_by is None:
            return unlearnt
        if known.timeline and order_by in self.data.columns:
            unlearnt |= self.data.times(order_by)[rows] > known.timeline.trained_until
        return unlearnt | self.new[rows]

    def cells(self, rows: Index) -> Cells:
        return self.data.cells(self.version.predictor.columns, rows)

    def outputs(self, rows: Index) -> Outputs:
        """For a row of its own holdout, those of the network that had not yet learnt from it."""
        version, lacking = self.version, self._predicted.lacking(rows)
        was_held = version.fingerprint.identity.was_held(self.hashes.groups[lacking])
        new = self.new[lacking] & ~was_held
        if len(old := lacking[~new]):
            self._predicted.add(old, version.holdout_model.outputs(self.cells(old)))
        if new.any():
            self._predicted.add(lacking[new], version.predictor.outputs(self.cells(lacking[new])))
        return self._predicted.of(rows)

    @cached_property
    def _predicted(self) -> _Predicted:
        return _Predicted(len(self.data))

    def weights(self, rows: Index) -> Matrix | None:
        return self.data.weights(self.version.predictor.labels.weight, rows)

    def truth(self, rows: Index) -> Truth:
        labels = self.version.predictor.labels
        return labels.truth(self.data.cells(labels.columns, rows))
