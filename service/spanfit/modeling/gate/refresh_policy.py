"""When a retraining may keep the champion's hidden layers, and when it must start afresh."""

from dataclasses import replace

import numpy as np

from spanfit import limits
from spanfit.learning.problem import Task
from spanfit.modeling.algorithms.base import FEWEST_LEVEL_ROWS
from spanfit.modeling.artifact.version import TrainedVersion
from spanfit.modeling.evaluation.version_on_data import VersionOnData
from spanfit.modeling.gate.rules import Verdict
from spanfit.modeling.spec import Mode
from spanfit.modeling.training.candidate import Candidate
from spanfit.modeling.training.training_set import TrainingSet

GROWTH = 2.0  # times the rows that the hidden layers learnt from
CLEARLY_WORSE = 1.1  # times the loss
LONGEST_LAG = 1.5
NEGLIGIBLE = 0.005  # of a constant guess's loss
GONE_SHARE = 0.02


def reason_to_train_in_full(
    training: TrainingSet, champion: TrainedVersion, mode: Mode
) -> str | None:
    if mode == "full":
        return "A full training was asked for."
    return _obstacle(training, champion) or (
        _outgrown(training, champion) if mode == "auto" else None
    )


def _obstacle(training: TrainingSet, champion: TrainedVersion) -> str | None:
    """Why the champion's hidden layers cannot serve these rows at all."""
    predictor, labels, rows = champion.predictor, training.labels, training.labelled
    if not champion.spec.learner.refreshes:
        return f"{champion.spec.algorithm} has no output layer to solve, so it was rebuilt."
    if [c.type for c in labels.columns] != [c.type for c in predictor.targets]:
        return "The target has changed its type."
    if labels.task is Task.CLASSIFICATION and labels.classes:
        unknown = rows[training.truth(rows, predictor.labels) == predictor.labels.outputs]
        if len(unknown):
            new_class = labels.classes[training.truth(unknown, labels)[0]]
            return f"A refresh cannot learn the new class {new_class!r}."
    if predictor.labels.log_link and (training.truth(rows, labels) < 0).any():
        return "The target has become negative, which the champion's network cannot predict."
    if dropped := [name for name in predictor.schema.names if name not in training.schema.names]:
        return f"A refresh cannot unlearn the id {dropped[0]!r}."
    used = set(predictor.schema.used)
    if new := [name for name in training.schema.used if name not in used]:
        return f"A refresh cannot learn the new feature {new[0]!r}."
    return None


def _outgrown(training: TrainingSet, champion: TrainedVersion) -> str | None:
    """Why a full training would learn more from these rows than a refresh."""
    rows, before = len(training.labelled), champion.fingerprint.origin.rows
    if rows >= GROWTH * before:
        return f"The table has grown from {before:,} to {rows:,} rows since the last full training."
    if not len(training.holdout):
        return "There is no holdout on which to check a refresh."
    if champion.spec.learner.update:
        return _turned_over(training, champion)
    schema = champion.predictor.schema
    arrived = schema.new_levels(training.data.cells(schema.columns, training.train))
    for role, known, (levels, rows_of) in zip(
        schema.categories, schema.vocabularies, arrived, strict=True
    ):
        common = np.flatnonzero(np.bincount(rows_of + 1)[1:] >= FEWEST_LEVEL_ROWS)
        if len(common) and len(known) < limits.CATEGORIES:
            level = str(levels[common[0]])[:40]
            return f"A refresh cannot learn the new category {level!r} of {role.name!r}."
    return None


def _turned_over(training: TrainingSet, champion: TrainedVersion) -> str | None:
    """A refresh from the new rows alone adds to what was learnt, and takes nothing back."""
    known, origin = VersionOnData(champion, training.data), champion.fingerprint.origin
    if known.unreadable():
        return "The champion cannot tell which of these rows it has learnt."
    new = int(known.new.sum())
    if origin.later_rows + new >= GROWTH * origin.rows:
        return f"{origin.later_rows + new:,} rows have arrived since the last full training."
    gone = champion.fingerprint.rows - (len(training.data) - new)
    if gone - new * (training.spec.window is not None) > GONE_SHARE * champion.fingerprint.rows:
        return f"{gone:,} of the champion's rows have been changed or removed."
    return None


def shortfall(refreshed: TrainedVersion, verdict: Verdict) -> str | None:
    """Why a refresh that was tried is not good enough."""
    score, origin = refreshed.fingerprint.score, refreshed.fingerprint.origin
    if not verdict.passed:
        return "A refresh was tried first, and did not pass the gate."
    if verdict.champion and (verdict.challenger or 0) > CLEARLY_WORSE * verdict.champion:
        return "A refresh was tried first, and scored clearly below the champion."
    if score is None or origin.relative_loss is None:
        return "A refresh was tried first, but its hidden layers have no holdout score to match."
    once = origin.relative_loss
    if (
        _ratio(score.relative, once) > CLEARLY_WORSE
        and score.relative > once + score.relative_error
    ):
        return "A refresh was tried first, and scored clearly below what its layers once did."
    if origin.refresh_lag > CLEARLY_WORSE:
        return "A refresh was tried first, but full trainings have lately done clearly better."
    return None


def with_refresh_lag(
    full: Candidate, refreshed: Candidate | None, champion: TrainedVersion
) -> Candidate:
    """Records how far refreshes trail: a running mean, so that one bad run is soon forgotten."""
    lag, fingerprint = champion.fingerprint.origin.refresh_lag, full.version.fingerprint
    if refreshed and (score := refreshed.version.fingerprint.score) and fingerprint.score:
        lag = (lag + min(_ratio(score.relative, fingerprint.score.relative), LONGEST_LAG)) / 2
    fingerprint = replace(fingerprint, origin=fingerprint.origin._replace(refresh_lag=lag))
    return replace(full, version=replace(full.version, fingerprint=fingerprint))


def _ratio(relative_loss: float, other: float) -> float:
    return (relative_loss + NEGLIGIBLE) / (other + NEGLIGIBLE)
