"""What goes wrong with a feed of rows, and what that costs a model."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from spanfit.modeling.artifact.version import TrainedVersion
from spanfit.modeling.drift.expectations import Outcomes
from spanfit.modeling.evaluation.importance import importance
from spanfit.modeling.evaluation.version_on_data import VersionOnData
from spanfit.tables.table import ColumnType, Table


@dataclass(frozen=True)
class Feed:
    """A model, and the columns that an incident strikes: the target and its best features."""

    champion: TrainedVersion
    table: Table  # that it was trained on

    @property
    def target(self) -> str:
        return self.champion.spec.targets[0]

    @property
    def is_regression(self) -> bool:
        return not self.champion.predictor.classes

    def ranked(self) -> list[str]:
        return [feature.name for feature in importance(self.champion, self.table)]

    def as_table(self, frame: pl.DataFrame) -> Table:
        whole = {name for name, dtype in frame.schema.items() if dtype == pl.Int64}
        columns = tuple(replace(c, whole=c.name in whole) for c in self.table.columns)
        return Table(frame, columns)

    def outcomes(self, frame: pl.DataFrame, version: TrainedVersion | None = None) -> Outcomes:
        bound = VersionOnData.bind(version or self.champion, self.as_table(frame), all_new=True)
        return Outcomes.of(bound, bound.labelled)

    def skill(self, frame: pl.DataFrame, version: TrainedVersion | None = None) -> float:
        """The share of the best constant's loss on these rows that the model saves."""
        found = self.outcomes(frame, version)
        known = (
            found.truth if self.is_regression else found.truth[found.truth < found.labels.outputs]
        )
        pair = replace(found, labels=found.labels.with_constant(known)).against_constant
        return pair.gain / max(pair.other.mean(), 1e-9)


Incident = Callable[[pl.DataFrame], pl.DataFrame]


def shifted_level(feed: Feed, size: float) -> Incident:
    """At a size of 1, numbers rise by a standard deviation, or a quarter of rows change class."""
    target, known = pl.col(feed.target), feed.table.frame[feed.target]
    if feed.is_regression:
        return lambda frame: frame.with_columns(target + size * known.std())
    second = known.value_counts().sort("count", feed.target, descending=True)[1, 0]

    def plant(frame: pl.DataFrame) -> pl.DataFrame:
        struck = pl.Series(np.random.default_rng(len(frame)).random(len(frame)) < size / 4)
        return frame.with_columns(
            pl.when(struck).then(pl.lit(second)).otherwise(target).alias(feed.target)
        )

    return plant


def incidents(feed: Feed) -> dict[str, Incident]:
    target, ranked = pl.col(feed.target), feed.ranked()
    known = feed.table.frame[feed.target]
    usual = known.median() if feed.is_regression else known.mode().sort()[0]
    blank = pl.lit(None, feed.table.frame[ranked[0]].dtype).alias(ranked[0])
    changes = {
        "Shuffled labels": target.shuffle(0),
        "Stuck labels": pl.lit(usual).alias(feed.target),
        "Blanked feature": blank,
    }
    if feed.is_regression:
        changes["Level up by half"] = target * 1.5
    if numbers := [n for n in ranked if feed.table.column(n).type is ColumnType.NUMBER]:
        changes["Changed unit"] = pl.col(numbers[0]) * 2.2  # kilograms to pounds
    planted = {name: _setting(change) for name, change in changes.items()}
    return planted | {"Shifted level": shifted_level(feed, 1)}


def slow_shifts(feed: Feed) -> dict[str, Callable[[float], Incident]]:
    """Each by how far it has come, from 0 to 1."""
    planted = {"Slow shift of the level": lambda share: shifted_level(feed, share)}
    if numbers := [n for n in feed.ranked() if feed.table.column(n).type is ColumnType.NUMBER]:
        spread = feed.table.frame[numbers[0]].std()
        planted["Slow shift of a feature"] = lambda share: _setting(
            pl.col(numbers[0]) + share * spread
        )
    return planted


def _setting(change: pl.Expr) -> Incident:
    return lambda frame: frame.with_columns(change)
