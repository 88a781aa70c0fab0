"""When a retraining may keep the champion's hidden layers, and when it must start afresh."""

import numpy as np

from spanfit import limits
from spanfit.learning.problem import Task
from spanfit.modeling.algorithms.base import FEWEST_LEVEL_ROWS
from spanfit.modeling.artifact.trend import LEVELS, LOSS
from spanfit.modeling.artifact.version import TrainedVersion
from spanfit.modeling.drift.expectations import Outcomes
from spanfit.modeling.drift.report import NewRows
from spanfit.modeling.evaluation.version_on_data import VersionOnData
from spanfit.modeling.gate.noise import familiar
from spanfit.modeling.gate.rules import CERTAIN, Verdict, has_lost_skill
from spanfit.modeling.spec import Mode
from spanfit.modeling.training.candidate import Candidate
from spanfit.modeling.training.training_set import TrainingSet

CHEAP_SECONDS = 0.5
NEW_SHARE = 0.1  # of the rows that the hidden layers learnt from
CLEARLY_WORSE = 1.1  # times the loss
GONE_SHARE = 0.02


def reason_to_train_in_full(
    training: TrainingSet, champion: TrainedVersion, mode: Mode
) -> str | None:
    if mode == "full":
        return "A full training was asked for."
    return (
        training.no_refresh
        or _obstacle(training, champion)
        or (_worth_it(training, champion) if mode == "auto" else None)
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


def _worth_it(training: TrainingSet, champion: TrainedVersion) -> str | None:
    """Why a full training would repay its time."""
    origin, data = champion.fingerprint.origin, training.data
    if origin.seconds is None:
        return "The champion does not say how long its full training took."
    if origin.seconds < CHEAP_SECONDS:
        return f"A full training takes under {CHEAP_SECONDS:g} s."
    if not len(training.holdout):
        return "There is no holdout on which to check a refresh."
    known = training.beside(champion)
    if known.unreadable():
        return "The champion cannot tell which of these rows it has learnt."
    new = data.count(known.new)
    if (later := origin.later_rows + new) >= NEW_SHARE * origin.rows:
        return f"{later:,} rows have arrived since the last full training, on {origin.rows:,}."
    if not champion.spec.learner.update:
        return _new_category(training, champion)
    # A refresh from the new rows alone adds to what was learnt, and takes nothing back.
    gone = champion.fingerprint.rows - (data.total - new)
    if gone - new * (training.spec.window is not None) > GONE_SHARE * champion.fingerprint.rows:
        return f"{gone:,} of the champion's rows have been changed or removed."
    return None


def _new_category(training: TrainingSet, champion: TrainedVersion) -> str | None:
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


def shortfall(refreshed: Candidate, champion: TrainedVersion, verdict: Verdict) -> str | None:
    """Why a refresh that was tried is not good enough."""
    if not verdict.passed:
        return "A refresh was tried first, and did not pass the gate."
    if verdict.champion and (verdict.challenger or 0) > CLEARLY_WORSE * verdict.champion:
        return "A refresh was tried first, and scored clearly below the champion."
    if has_lost_skill(refreshed.version, champion):
        return "A refresh was tried first, and scored clearly below what the champion once did."
    if _misses_new_levels(refreshed, champion):
        return "A refresh was tried first, and could not learn how a new category differs."
    return None


def _misses_new_levels(refreshed: Candidate, champion: TrainedVersion) -> bool:
    """It can make a new level differ only in ways in which the known ones do."""
    known = refreshed.training.beside(champion)
    rows = NewRows(known).labelled
    if len(rows := np.setdiff1d(rows, familiar(known, rows))) < FEWEST_LEVEL_ROWS:
        return False
    learnt = VersionOnData(refreshed.version, known.data, all_new=True)
    scores = Outcomes.of(learnt, rows).checks(refreshed.version).z_scores
    return bool(max(scores[LOSS], *np.abs(scores[LEVELS])) > CERTAIN)
