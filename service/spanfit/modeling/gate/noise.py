"""Finding batches whose labels have nothing to do with their rows, as when a feed breaks.

Trained on noise, a model that knows nothing scores better than a good and confident one. So no
comparison of scores can keep such labels out.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from spanfit.learning.problem import Index, Task
from spanfit.modeling.artifact.version import TrainedVersion
from spanfit.modeling.drift.expectations import Outcomes
from spanfit.modeling.evaluation.version_on_data import VersionOnData
from spanfit.modeling.features.selected_rows import subsample

# Evidence, in nats: that labels have turned to noise, and that they are sound again.
BROKEN = 6.0
MENDED = 2.0
CLEARLY_BETTER = 3.0  # standard errors
MOST_ROWS = 10_000  # of a batch; more would tell nothing more
FEW_LEVELS = 100


class Stretch(NamedTuple):
    """Consecutive batches of noise. It is open if no sound batch has come after it."""

    first: int
    stop: int
    is_open: bool


def evidence(champion: VersionOnData, rows: Index) -> float:
    """The log likelihood ratio of no skill on these labelled rows, against the promised skill."""
    version = champion.version
    if not len(rows := familiar(champion, subsample(rows, MOST_ROWS))):
        return 0.0
    outcomes, score = Outcomes.of(champion, rows), version.fingerprint.score
    skill = outcomes.skill(score.mean if score else None)
    promised = min(version.fingerprint.calibration.slope, 1) * skill.expected
    variance = max(skill.variance, skill.variance_without, 1e-12)
    ratio = max(promised, 0) * (promised / 2 - skill.actual) / variance
    # Rows that were picked by their label have no skill among them, yet are well predicted.
    return min(ratio, 0) if outcomes.against_constant.t_statistic > CLEARLY_BETTER else ratio


def suspicion(champion: VersionOnData, rows: Index) -> float:
    return max(_inherited(champion.version) + evidence(champion, rows), 0)


def stretches(champion: TrainedVersion, batches: Sequence[float]) -> Iterator[Stretch]:
    """From each batch's evidence. Page's cumulative sum looks in turn for a start and an end."""
    total, since, first = _inherited(champion), 0, None
    for at, found in enumerate(batches):
        total += found if first is None else -found
        if total <= 0:
            total, since = 0, at + 1
        elif first is None and total > BROKEN:
            total, since, first = 0, at + 1, since
        elif first is not None and total > MENDED:
            yield Stretch(first, since, is_open=False)
            total, since, first = 0, at + 1, None
    if first is not None:
        yield Stretch(first, len(batches), is_open=True)


def _inherited(champion: TrainedVersion) -> float:
    """The evidence in the rows that it last learnt, since a few rows by themselves prove little."""
    return champion.fingerprint.trend.suspicion if champion.fingerprint.trend else 0.0


def familiar(champion: VersionOnData, rows: Index) -> Index:
    """The champion promises nothing for a new class, or a new entry in a short list."""
    predictor, known = champion.version.predictor, np.ones(len(rows), bool)
    if predictor.task is Task.CLASSIFICATION:
        known &= champion.truth(rows) < predictor.labels.outputs
    if any(short := [len(levels) <= FEW_LEVELS for levels in predictor.schema.vocabularies]):
        for is_short, new in zip(
            short, predictor.schema.new_levels(champion.cells(rows)), strict=True
        ):
            known &= (new.rows < 0) | (not is_short)
    return rows[known]
