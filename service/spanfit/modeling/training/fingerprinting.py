"""What a new version remembers of its rows."""

from dataclasses import replace

import numpy as np

from spanfit.learning.networks.base import Outputs
from spanfit.learning.problem import Index
from spanfit.modeling.artifact.fingerprint import (
    Fingerprint,
    HoldoutLoss,
    Origin,
    RowRecord,
    Sketch,
    Timeline,
)
from spanfit.modeling.artifact.predictor import Predictor
from spanfit.modeling.artifact.profile import Profile
from spanfit.modeling.artifact.version import holdout_weights
from spanfit.modeling.evaluation.metrics import constant_outputs, losses
from spanfit.modeling.training.training_set import TrainingSet

PROFILED_ROWS = 5_000
PROFILES = 20  # that refreshes take, at most, while they add as many rows as a table had


def fingerprint(
    training: TrainingSet,
    holdout_model: Predictor,
    served: Predictor,
    loss: HoldoutLoss | None,
    origin: Origin,
) -> Fingerprint:
    record, identity = _record(training), training.identity
    if identity.columns and len(training.holdout):
        identity = replace(identity, held=record.held.hashes)
    parent = training.champion if training.is_partial else None
    lacks_inputs = parent and parent.fingerprint.inputs is None
    return Fingerprint(
        training.hashes.hashed,
        training.data.total,
        record.digest,
        record.seen,
        record.trained,
        holdout_weights(holdout_model, served),
        _profile(training, served, origin),
        loss,
        origin,
        identity,
        None if lacks_inputs else record.inputs,
        timeline=_timeline(training),
    )


def holdout_loss(
    training: TrainingSet, model: Predictor, rows: Index, outputs: Outputs
) -> HoldoutLoss:
    """A refresh's few rows tell far better how the loss has changed than what it is."""
    loss, parent, data = _loss(training, model, rows, outputs), training.champion, training.data
    if not (training.is_partial and parent and (before := parent.fingerprint.score)):
        return loss
    if not len(old := rows[~data.stored_last(parent.later_rows or 0)[rows]]):
        return loss
    here = _loss(training, parent.holdout_model, old, training.beside(parent).outputs(old))
    if not (here.mean and here.relative):
        return loss
    scale = before.mean / here.mean
    return HoldoutLoss(
        loss.mean * scale, loss.error * scale, loss.relative * before.relative / here.relative
    )


def _loss(training: TrainingSet, model: Predictor, rows: Index, outputs: Outputs) -> HoldoutLoss:
    labels, stands_for = model.labels, training.data.stands_for
    truth, weights = training.truth(rows, labels), training.weights(rows)
    own, constant = (
        losses(labels, each, truth, weights)
        for each in (outputs, constant_outputs(labels, len(truth)))
    )
    shares = None if stands_for is None else stands_for[rows]
    mean, guess = (float(np.average(each, weights=shares)) for each in (own, constant))
    return HoldoutLoss(mean, float(own.std() / len(own) ** 0.5), mean / max(guess, 1e-12))


def _record(training: TrainingSet) -> RowRecord:
    hashes, ordered = training.hashes, training.spec.order_by is not None
    if training.survey is None:
        sides = training.train, training.holdout
        return RowRecord.of(training.data, hashes, slice(None), *sides, ordered=ordered)
    record = training.survey.record
    trained = Sketch.of(hashes.sides(ordered=ordered)[training.train])
    return record._replace(trained=record.trained.joined(trained))


def _profile(training: TrainingSet, served: Predictor, origin: Origin) -> Profile:
    """A refresh that adds little keeps its parent's, which then takes no room."""
    if origin.later_rows and training.champion:
        known, step = training.champion.fingerprint, origin.rows // PROFILES + 1
        is_as_long = abs(training.data.total - known.rows) < step
        if is_as_long and origin.later_rows // step == known.origin.later_rows // step:
            return known.profile
    return Profile.of(training.cells(training.typical(PROFILED_ROWS)), served.schema)


def _timeline(training: TrainingSet) -> Timeline | None:
    data, name = training.data, training.spec.order_by
    if name is None:
        return None
    times, first_held = data.times(name), training.holdout.min(initial=len(data))
    return Timeline(
        trained_until=float(times[training.train.max()]),
        latest=float(times[-1]),
        held_rows=data.count(np.arange(first_held, len(data))),
        in_order=training.survey.in_order if training.survey else data.were_stored_last_in_order(),
    )
