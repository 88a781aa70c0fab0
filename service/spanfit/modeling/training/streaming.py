"""The rows of a long table that its sample leaves out, a block at a time."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
import polars as pl

from spanfit.learning.parallel import in_order
from spanfit.learning.problem import Index, Mask, Matrix
from spanfit.modeling.algorithms.base import Stream
from spanfit.modeling.features.hashing import Draw, uniform
from spanfit.modeling.features.inputs import Block, Kind
from spanfit.modeling.features.labels import Labels
from spanfit.modeling.features.schema import FeatureSchema
from spanfit.modeling.features.selected_rows import SelectedRows
from spanfit.modeling.training import folds
from spanfit.modeling.training.sampling.levels import commonest
from spanfit.modeling.training.sampling.sides import Side, Sides
from spanfit.modeling.training.training_set import TrainingSet
from spanfit.tables.table import ColumnType, Table

BLOCK_SAMPLES = 1.5  # a block's rows, as a multiple of the sample's
FEWEST_PARTS = 8  # in a block, however large, so that a sorted table is still well mixed
# Of a table that is sorted by its target, a block takes a share of many parts and not all of a few.
MOST_READINGS = 8
SORTED = 0.1  # the share of the target's variance that a row's part explains


class _Share(NamedTuple):
    """Of a part's rows."""

    which: int
    of: int


@dataclass(frozen=True)
class TableStream(Stream):
    training: TrainingSet
    rows: Index  # of the sample, which are trained on beside these
    schema: FeatureSchema
    labels: Labels
    trains_on_holdout: bool

    @cached_property
    def trained(self) -> int:
        return int(np.count_nonzero(self._is_on_side(self._sides, held=False)))

    def blocks(self, rng: np.random.Generator, *, held: bool, passes: int = 1) -> Iterator[Block]:
        """Each has parts from all over the table."""
        (rng,) = rng.spawn(1)  # since how far ahead it draws depends on the cores
        parts = [p for p in self._parts if self._is_on_side(self._sides[p], held=held).any()]
        rows = sum(np.count_nonzero(self._sides[part]) for part in parts)
        count = int(np.ceil(rows / (BLOCK_SAMPLES * len(self.training.data))))
        count = min(count, -(-len(parts) // FEWEST_PARTS))
        shares = max(min(count, MOST_READINGS), 1) if self._is_sorted_by_target else 1
        sets = -(-count // shares)
        tasks = (
            partial(
                self._block,
                parts[at % sets :: sets],
                held,
                _Share(at // sets, shares),
                rng.spawn(1)[0],
            )
            for _ in range(passes if parts else 0)
            for at in rng.permutation(sets * shares).tolist()
        )
        return (block for block in in_order(tasks, ahead=3 if held else 1) if len(block.order))

    def with_every_level(self, most: int) -> "TableStream":
        """A list of which the sample has some level only once surely has more levels than those."""
        schema = self.schema
        names = [
            role.name
            for role in schema.categories
            if role.kind is not Kind.TEXT and self._has_single_rows(role.name)
        ]
        found, levels = commonest(self.training.source, self._parts, self._sides, names, most), []
        for role, known in zip(schema.categories, schema.vocabularies, strict=True):
            listed = set(known) if role.name in found else set()
            new = [level for level in found.get(role.name, ()) if level not in listed]
            levels.append(new[: most - len(known)])
        return replace(self, schema=schema.with_levels(levels))

    def _has_single_rows(self, name: str) -> bool:
        return bool((np.unique_counts(self.training.data.values(name)).counts == 1).any())

    @cached_property
    def _sides(self) -> Sides:
        """With the rows that are in memory, or of no use, left outside."""
        training = self.training
        assert training.survey
        sides = training.survey.sides.copy()
        sides[sides < Side.TRAIN] = sides[training.data.places[training.labelled]] = Side.OUTSIDE
        return sides

    @cached_property
    def _parts(self) -> list[slice]:
        return [part for part in self.training.source.parts() if self._sides[part].any()]

    @cached_property
    def _is_sorted_by_target(self) -> bool:
        training = self.training
        part = np.searchsorted(training.source.edges, training.data.places[self.rows], "right")
        sizes, truth = np.bincount(part), training.truth(self.rows, self.labels)
        if self.labels.values:
            cells, counts = np.unique_counts(part * self.labels.outputs + truth)
            between = (counts**2 / sizes[cells // self.labels.outputs]).sum()
            mean, total = np.square(np.bincount(truth)).sum() / len(truth), len(truth)
        else:
            values = truth[:, 0] - truth[:, 0].mean()
            between = (np.bincount(part, values) ** 2 / sizes.clip(1)).sum()
            mean, total = 0, values @ values
        chance = np.count_nonzero(sizes) / len(truth)
        return bool(between - mean > (SORTED + chance) * (total - mean))

    def _is_on_side(self, sides: Sides, *, held: bool) -> Mask:
        if self.trains_on_holdout:
            return (sides >= Side.TRAIN) & (not held)
        is_on_side: Mask = sides == (Side.HOLDOUT if held else Side.TRAIN)
        return is_on_side

    def _block(
        self, parts: list[slice], held: bool, share: _Share, rng: np.random.Generator
    ) -> Block:
        training, spec, labels = self.training, self.training.spec, self.labels
        others = [c for c in self.schema.columns if c.type is not ColumnType.TEXT]
        texts = [c for c in self.schema.columns if c.type is ColumnType.TEXT]
        chosen = [rng.permutation(self._chosen(part, held, share)) for part in parts]
        # The numbers go straight to their place, so that a block is never held twice.
        numbers = np.empty((sum(map(len, chosen)), len(others)), order="F")
        later, frames, end = {*self.schema.text_names, *spec.role_columns}, [], 0
        for part, own in zip(parts, chosen, strict=True):
            table = training.source.read(part.start, part.stop, {*self.schema.names, *later})
            SelectedRows(table).fill(numbers[end : end + len(own)], others, own)
            frames.append(_only(table, later)[own])
            end += len(own)
        rest = SelectedRows(Table(pl.concat(frames), training.source.named(later)))
        inputs = self.schema.inputs(replace(rest.cells(texts), numbers=numbers))
        truth = labels.truth(rest.cells(labels.columns))
        weights = rest.values(spec.weight) / self._mean_weight if spec.weight else None
        groups = folds.groups(spec, rest, np.arange(end), self._times)
        if groups is None:
            places = [part.start + own for part, own in zip(parts, chosen, strict=True)]
            groups = uniform(np.concatenate(places), Draw.FOLD)
        # Dealt out from the parts in turn, so that every batch has its share of each.
        turns = np.concatenate([np.linspace(0, 1, len(own) + 2)[1:-1] for own in chosen])
        order = turns.argsort(stable=True)
        if training.target_range:
            order = order[training.target_range.admits(truth)[order]]
        return Block(inputs, replace(labels.targets(truth, weights), groups=groups), order)

    def _chosen(self, part: slice, held: bool, share: _Share) -> Index:
        own = np.flatnonzero(self._is_on_side(self._sides[part], held=held))
        if share.of == 1:
            return own
        is_mine: Mask = uniform(part.start + own, Draw.BLOCK) * share.of // 1 == share.which
        return own[is_mine]

    @cached_property
    def _mean_weight(self) -> float:
        training = self.training
        assert training.spec.weight
        return float(training.data.values(training.spec.weight)[training.labelled].mean())

    @cached_property
    def _times(self) -> Matrix | None:
        name = self.training.spec.order_by
        return None if name is None else np.sort(self.training.data.times(name)[self.rows])


def _only(table: Table, names: set[str]) -> pl.DataFrame:
    return pl.DataFrame([table.frame.get_column(name) for name in sorted(names)])
