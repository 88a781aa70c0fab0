"""The commonest values of some columns of a long table, in bounded memory."""

from functools import partial
from typing import Any

import polars as pl

from spanfit.learning.parallel import in_order
from spanfit.modeling.features.row_source import RowSource
from spanfit.modeling.training.sampling.sides import PARTS_AHEAD, Sides
from spanfit.tables.table import as_floats

SLACK = 2  # times as many are counted as are wanted, before the rarest are let go


def commonest(
    source: RowSource, parts: list[slice], sides: Sides, names: list[str], most: int
) -> dict[str, list[Any]]:
    """As `Cells` spells them, of the rows that have a side."""

    def count(part: slice) -> list[pl.DataFrame]:
        frame = source.read(part.start, part.stop, names).frame.filter(sides[part] > 0)
        columns = (frame.get_column(name).alias("level").drop_nulls() for name in names)
        return [column.value_counts(name="rows") for column in columns]

    counted: dict[str, list[pl.DataFrame]] = {name: [] for name in names}
    for found in in_order((partial(count, part) for part in parts if names), PARTS_AHEAD):
        for frames, own in zip(counted.values(), found, strict=True):
            frames.append(own)
            if sum(map(len, frames)) > SLACK * most:
                frames[:] = [_top(frames, most)]
    levels = {name: _top(frames, most)["level"] for name, frames in counted.items() if frames}
    return {
        name: own.to_list() if own.dtype == pl.String else as_floats(own).tolist()
        for name, own in levels.items()
    }


def _top(frames: list[pl.DataFrame], most: int) -> pl.DataFrame:
    summed = pl.concat(frames).group_by("level").sum()
    return summed.sort("rows", "level", descending=[True, False]).head(most)
