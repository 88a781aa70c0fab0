"""A new version before the gate: trained or refreshed, scored, and summarised."""

import platform
from dataclasses import dataclass, replace
from functools import cache
from importlib import metadata
from time import perf_counter
from typing import Literal

import numpy as np
from msgspec import UNSET, structs

import spanfit
from spanfit.learning.networks.base import Outputs, SolvableNetwork
from spanfit.learning.problem import Index, Progress, Report, Task
from spanfit.modeling.artifact.fingerprint import Origin
from spanfit.modeling.artifact.predictor import Predictor
from spanfit.modeling.artifact.summary import Coverage, Metrics, Summary, Training
from spanfit.modeling.artifact.version import TrainedVersion, scored_rows
from spanfit.modeling.drift.expectations import Outcomes
from spanfit.modeling.evaluation import flattery
from spanfit.modeling.evaluation.curves import plotted_rows
from spanfit.modeling.evaluation.metrics import with_curves
from spanfit.modeling.features.inputs import Kind
from spanfit.modeling.features.labels import Labels
from spanfit.modeling.reasons.background import SAMPLE_ROWS, Background
from spanfit.modeling.training.calibration import Unlearnt, calibrate
from spanfit.modeling.training.fingerprinting import fingerprint, holdout_loss
from spanfit.modeling.training.fitting import fit, update
from spanfit.modeling.training.training_set import TrainingSet

NEAR_PERFECT = 0.005  # of the constant guess's error
FEWEST_ROWS_TO_SUSPECT = 20


@dataclass(frozen=True, slots=True)
class Candidate:
    """With its rows and its outputs on them, so that the gate encodes nothing again."""

    version: TrainedVersion
    training: TrainingSet
    labels: Labels  # of the network that was scored
    scored: Index  # of the holdout, or without one of the training rows
    outputs: Outputs


@dataclass(frozen=True, slots=True)
class _Run:
    mode: Literal["full", "refresh"]
    reason: str
    holdout_model: Predictor  # has not seen the holdout
    served: Predictor  # the same, unless it went on to learn from the holdout
    report: Report
    types: dict[str, Kind] | None
    seconds: float
    coverage: list[Coverage] | None


def train_in_full(
    training: TrainingSet, reason: str, progress: Progress, started: float
) -> Candidate:
    """With `order_by`, twice: the newest rows matter too much for a few last steps to do."""
    training = training.for_full_training()
    if training.learns_holdout and training.spec.order_by is not None:
        scored = fit(
            training, training.train, lambda done: progress(done / 2), streams=True
        ).predictor
        fitted = fit(
            training, training.labelled, lambda done: progress((1 + done) / 2), streams=True
        )
    else:
        fitted = fit(
            training,
            training.train,
            progress,
            training.holdout if training.learns_holdout else None,
            streams=True,
        )
        scored = fitted.predictor
    schema = fitted.served.schema
    types = {
        c.name: Kind.CATEGORY if c.name in fitted.identifiers else schema.kind(c)
        for c in schema.columns
    }
    scored, served, coverage = calibrate(training, scored, fitted.served)
    run = _Run(
        "full", reason, scored, served, fitted.report, types, perf_counter() - started, coverage
    )
    return _summarise(training, run)


def refresh(
    training: TrainingSet, reason: str, parent: TrainedVersion, started: float
) -> Candidate:
    """What is scored starts from the parent's network that has not seen the holdout."""
    known, rows = training.beside(parent), training.labelled
    new = known.new[rows] if not known.unreadable() else np.ones(len(rows), bool)
    unseen = new if new.all() else new | known.unseen(rows)
    model = parent.holdout_model if training.learns_holdout else parent.predictor
    served, report = scored, _ = update(
        training, training.train, unseen[: len(training.train)], model
    )
    if training.learns_holdout:
        learnt_holdout = parent.holdout_model is not parent.predictor
        served, report = update(training, rows, new if learnt_holdout else unseen, parent.predictor)
    unlearnt = Unlearnt(parent.predictor, rows[new])
    scored, served, coverage = calibrate(training, scored, served, unlearnt)
    run = _Run(
        "refresh",
        reason,
        scored,
        served,
        report,
        parent.summary.types,
        perf_counter() - started,
        coverage,
    )
    origin = parent.fingerprint.origin
    origin = origin._replace(later_rows=origin.later_rows + training.data.count(rows[new]))
    return _summarise(training, run, origin, parent.predictor.background)


def _summarise(
    training: TrainingSet,
    run: _Run,
    origin: Origin | None = None,
    background: Background | None = None,
) -> Candidate:
    model, held, report = run.holdout_model, len(training.holdout) > 0, run.report
    labels, labelled = model.labels, training.data.count(training.labelled)
    rows = scored_rows(model, training.scorable)
    outputs, truth = model.outputs(training.cells(rows)), training.truth(rows, labels)
    weights = training.weights(rows)
    metrics = structs.replace(
        with_curves(labels, outputs, truth, weights), on="holdout" if held else "training"
    )
    if labels.task is Task.REGRESSION:
        sample = plotted_rows(truth[:, 0], outputs.values[:, 0])
        metrics = structs.replace(metrics, sample=sample, coverage=run.coverage or UNSET)
    doubts = _warnings(training, metrics)
    if held and training.spec.order_by is None:
        doubts += flattery.of_random_holdout(model, training.data, rows)
    summary = Summary(
        algorithm=training.spec.algorithm,
        task=labels.task,
        mode=run.mode,
        mode_reason=run.reason,
        spec=training.spec,
        requested_spec=dict(training.request),
        targets=training.spec.targets,
        features=run.served.schema.names,
        optional=list(run.served.optional),
        types=run.types,
        ignored=training.ignored,
        classes=labels.classes,
        positive=labels.positive_class,
        threshold=labels.threshold,
        metrics=metrics,
        training=Training(
            seconds=run.seconds,
            rows=labelled if training.learns_holdout else training.data.count(training.train),
            unlabelled_rows=training.unlabelled,
            truth_table=training.truth_table,
            epochs=report.epochs,
            steps=report.steps,
            hidden_units=report.hidden_units,
            stopped_by=report.stopped_by,
            history=report.history,
            **report.details,
        ),
        warnings=[*training.warnings, *doubts, *report.warnings],
        libraries=_libraries(),
    )
    loss = holdout_loss(training, model, rows, outputs) if held else None
    known = fingerprint(training, model, run.served, loss, origin or Origin(labelled, run.seconds))
    if held:
        known = replace(known, calibration=Outcomes(labels, outputs, truth, weights).calibration())
    served = replace(run.served, background=background or _background(training, run.served))
    version = TrainedVersion(None, summary, served, known)
    return Candidate(version, training, labels, rows, outputs)


def _background(training: TrainingSet, served: Predictor) -> Background | None:
    if not isinstance(served.network, SolvableNetwork):
        return None
    cells = training.data.cells(served.columns, training.typical(SAMPLE_ROWS))
    return Background.of(served.schema.inputs(cells))


def _warnings(training: TrainingSet, metrics: Metrics) -> list[str]:
    own, constant = metrics.error, metrics.baseline.error
    if not len(training.holdout):
        if training.truth_table and (wrong := round(own * metrics.rows)):
            return [
                f"The table is a complete truth table, and this version gets {wrong:,} of its rows "
                "wrong. 'cc2' fits any such table exactly."
            ]
        exact = training.truth_table or training.spec.learner.memorises
        if exact or training.request.get("holdout") == 0:
            return []
        return [
            "The table has too few distinct rows to hold some out. The metrics are measured on "
            "the training rows, and flatter the model."
        ]
    if own <= NEAR_PERFECT * constant and constant and metrics.rows >= FEWEST_ROWS_TO_SUSPECT:
        return [
            "The holdout score is nearly perfect. Check that no feature leaks the target: one that "
            "is computed from it, or known only afterwards. The version's feature importance "
            "shows which it relies on, and `ignore` leaves one out."
        ]
    if own >= constant and metrics.loss >= metrics.baseline.loss:
        return ["On the holdout this version is no better than a constant guess."]
    return []


@cache
def _libraries() -> dict[str, str]:
    own = {"spanfit": spanfit.__version__, "python": platform.python_version()}
    return own | {
        name: metadata.version(name) for name in ("numpy", "scipy", "polars", "safetensors")
    }
