"""A revision as a table that is read a chunk at a time, with no transaction held in between."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

import numpy as np
import polars as pl
import sqlalchemy as sa

from spanfit.errors import ConflictError
from spanfit.modeling.features.row_source import PART_CELLS, RowSource
from spanfit.registry.datasets import chunks, tombstones
from spanfit.registry.db.column_types import Watermark
from spanfit.registry.db.database import Database
from spanfit.registry.db.schema import Dataset, Revision
from spanfit.tables.table import Table

_ERASURES = sa.select(Dataset.erasures).where(Dataset.id == sa.bindparam("id"))
_SMALL_PART_BYTES = 2**21


class RowsErasedError(ConflictError):
    def __init__(self) -> None:
        super().__init__("rows_erased", "Rows were erased while the dataset was read. Try again.")


class StoredTable(RowSource):
    """Its rows are the revision's, less those in the `skipped` ranges of positions."""

    def __init__(
        self, db: Database, revision: Revision, skipped: Sequence[tuple[int, int]] = ()
    ) -> None:
        self._db, self._revision, self._erasures = db, revision, revision.dataset.erasures
        self.columns, id = tuple(chunks.columns_of(revision)), revision.dataset.id_columns
        self.id = tuple(id) if len(self.named(id)) == len(id) else ()
        with db.read() as session:
            span, extents = tombstones.span_of(session, revision), chunks.extents(session, revision)
        if skipped:
            ranges = (np.arange(max(a, span.start), min(b, span.stop)) for a, b in skipped)
            span = replace(span, gaps=np.unique(np.concatenate([span.gaps, *ranges])))
        self._span, self._rows_before_gap = span, span.gaps - span.start - np.arange(len(span.gaps))
        self.edges = sorted({0, *map(self.rows_before, self._joined(extents)), span.rows})

    def read(self, start: int, stop: int, names: Collection[str]) -> Table:
        columns, span = self.named(names), self._span
        frames = []
        for part in self.parts(start, stop) or [slice(start, start)]:
            bounds = self.position_of(part.start), self.position_of(part.stop - 1) + 1
            with self._db.read() as session:
                stored = chunks.fetch(session, self._revision, *bounds, span.gaps, columns)
                dataset = {"id": self._revision.dataset_id}
                if session.connection().scalar(_ERASURES, dataset) != self._erasures:
                    raise RowsErasedError
            frames.append(stored.decode().frame)
        return Table(pl.concat(frames) if frames[1:] else frames[0], columns, id=self.id)

    def rows_since(self, mark: Watermark) -> int | None:
        """How many of the last rows were added or changed after the mark, if that is known."""
        revision = self._revision
        if (mark.dataset_id, mark.generation) != (revision.dataset_id, revision.generation):
            return None
        return len(self) - self.rows_before(mark.stop)

    def rows_before(self, position: int) -> int:
        span = self._span
        position = min(max(position, span.start), span.stop)
        return position - span.start - int(span.gaps.searchsorted(position))

    def position_of(self, row: int) -> int:
        """Or the end of the revision, if it has no such row."""
        gaps = int(self._rows_before_gap.searchsorted(row, "right"))
        return min(self._span.start + row + gaps, self._span.stop)

    def _joined(self, extents: list[chunks.Extent]) -> Iterable[int]:
        """Where parts begin. Small chunks are read together."""
        size = rows = 0
        for chunk in extents:
            size, rows = size + chunk.size, rows + chunk.stop - chunk.start
            if size > _SMALL_PART_BYTES or rows * len(self.columns) > PART_CELLS:
                yield chunk.start
                size, rows = chunk.size, chunk.stop - chunk.start
