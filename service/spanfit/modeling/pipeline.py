"""From a table and a request to a new version, and the gate's verdict on it."""

from dataclasses import replace
from time import perf_counter
from typing import NamedTuple

from spanfit.learning.problem import Progress
from spanfit.modeling.artifact.version import DamagedVersion, TrainedVersion
from spanfit.modeling.drift.report import NewRows
from spanfit.modeling.features.row_source import RowSource
from spanfit.modeling.gate import noise, refresh_policy
from spanfit.modeling.gate.rules import Verdict, judge
from spanfit.modeling.spec import Request, Retrain
from spanfit.modeling.training.candidate import Candidate, refresh, train_in_full
from spanfit.modeling.training.training_set import prepare
from spanfit.tables.table import Table


class Outcome(NamedTuple):
    candidate: Candidate
    verdict: Verdict


def train(
    table: RowSource | Table,
    request: Request,
    champion: TrainedVersion | DamagedVersion | None,
    progress: Progress,
) -> Outcome:
    started = perf_counter()
    known = champion if isinstance(champion, TrainedVersion) else None
    training = prepare(table, request, known, retrain=False)
    if isinstance(champion, DamagedVersion) and "positive" not in request:
        training = replace(training, labels=training.labels.in_order_of(champion.summary.classes))
    reason = "It was trained from the start, as `train` does."
    candidate = train_in_full(training, reason, progress, started)
    return Outcome(candidate, judge(candidate, champion))


def retrain(
    table: RowSource | Table,
    champion: TrainedVersion | DamagedVersion,
    asked: Retrain,
    progress: Progress,
) -> Outcome:
    """Repeats the champion's request on newer rows, by a refresh where that will do."""
    if isinstance(champion, DamagedVersion):  # no column may join that its callers do not send
        return train(table, champion.summary.repeated_on_same_features(asked), champion, progress)
    started = perf_counter()
    request = champion.summary.repeated(asked)
    if "ignore" in request:  # a column that is gone is as good as ignored
        present = {column.name for column in table.columns}
        request["ignore"] = [name for name in request["ignore"] if name in present]
    champion = replace(champion, let_in=asked.let_in)
    training = prepare(table, request, champion, retrain=True)
    why_full = refresh_policy.reason_to_train_in_full(training, champion, asked.mode)
    if why_full is None:
        forced = asked.mode == "refresh"
        reason = "A refresh was asked for." if forced else "The hidden layers still fit."
        refreshed = refresh(training, reason, champion, started)
        verdict = judge(refreshed, champion)
        why_full = None if forced else refresh_policy.shortfall(refreshed, champion, verdict)
        if why_full is None:
            return Outcome(_with_trend(refreshed, champion), verdict)
    full = train_in_full(training, why_full, progress, started)
    verdict = judge(full, champion)
    return Outcome(_with_trend(full, champion), verdict)


def _with_trend(candidate: Candidate, champion: TrainedVersion) -> Candidate:
    """The champion's, brought up to date, if both count the same things."""
    version, known = candidate.version, candidate.training.beside(champion)
    counted = [
        (each.predictor.schema.block_names, each.fingerprint.profile.kinds, each.predictor.classes)
        for each in (version, champion)
    ]
    if counted[0] != counted[1] or known.unreadable():
        return candidate
    new = NewRows(known)
    suspicion = noise.suspicion(known, new.labelled)  # which ends if such rows are let in
    trend = new.trend(suspicion if suspicion <= noise.BROKEN else 0)
    fingerprint = replace(version.fingerprint, trend=trend)
    return replace(candidate, version=replace(version, fingerprint=fingerprint))
