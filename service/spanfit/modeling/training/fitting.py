"""Running an algorithm on some rows: from the start, or from an earlier version's layers."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from spanfit import limits
from spanfit.errors import InvalidError
from spanfit.learning.networks.base import SolvableNetwork
from spanfit.learning.problem import Index, Mask, Matrix, Progress, Report, Targets, TrainingError
from spanfit.learning.solvers.refresh import refresh
from spanfit.modeling.algorithms.base import FEWEST_LEVEL_ROWS, Update
from spanfit.modeling.artifact.predictor import Predictor
from spanfit.modeling.encoders.base import EncodedRows
from spanfit.modeling.features.inputs import Kind
from spanfit.modeling.features.labels import Labels, Truth
from spanfit.modeling.features.selected_rows import subsample
from spanfit.modeling.training import folds
from spanfit.modeling.training.error_model import with_error_model
from spanfit.modeling.training.streaming import TableStream
from spanfit.modeling.training.training_set import TrainingSet

ANCHORS_PER_UNIT = 6  # earlier rows that a refresh keeps its answers on
# A window forgets old rows, and anchors only fade. At this weight their mean age is the same.
WINDOW_WEIGHT = 0.5
RESERVED_ENTITIES = 0.14


class Fitted(NamedTuple):
    predictor: Predictor
    served: Predictor  # the same, unless it has learnt a holdout too
    report: Report
    identifiers: tuple[str, ...] = ()


def fit(
    training: TrainingSet,
    rows: Index,
    progress: Progress,
    holdout: Index | None = None,
    *,
    streams: bool = False,
) -> Fitted:
    """If it `streams`, the rows of a sample are joined by all that they stand for."""
    spec, learner = training.spec, training.spec.learner
    rng, groups = np.random.default_rng(spec.seed), None
    whole_table = training.truth_table and len(rows) == len(training.train)
    if learner.wide:
        rows, groups = _shuffled(training, rows, rng)
    trained, rows = len(rows), rows if holdout is None else np.concatenate([rows, holdout])
    labels, targets = _targets(training, rows, training.labels)
    targets = replace(targets, truth_table=whole_table, groups=groups, holdout=len(rows) - trained)
    cells = training.cells(rows)
    most = limits.WIDE_CATEGORIES if learner.wide else limits.CATEGORIES
    schema = training.schema.learn(
        cells, targets, most, single_rows=learner.memorises or learner.wide
    )
    learn = learner.fit
    if streams and training.survey and learner.streams:
        stream = TableStream(
            training, rows[:trained], schema, labels, trained > len(training.train)
        )
        stream = stream.with_every_level(most)
        schema, learn = stream.schema, learner.streams(stream)
    with _failing_clearly():
        fitted = learn(schema.inputs(cells), targets, spec.options, rng, progress)
    predictor = _checked(Predictor(schema, labels, fitted.encoder, fitted.network))
    predictor = served = with_error_model(predictor, training, rows[:trained], fitted.rows)
    if fitted.served:
        served = _checked(Predictor(schema, labels, *fitted.served, ranges=predictor.ranges))
        predictor = replace(predictor, labels=_targets(training, rows[:trained], labels)[0])
    return Fitted(predictor, served, fitted.report, fitted.identifiers)


def solve_again(training: TrainingSet, rows: Index, parent: Predictor) -> tuple[Predictor, Report]:
    """Only the output layer, on all of the rows."""
    assert isinstance(parent.network, SolvableNetwork)
    labels, targets = _targets(training, rows, parent.labels)
    inputs = parent.schema.inputs(training.data.cells(parent.columns, rows))
    with _failing_clearly():
        network, report = refresh(parent.network, EncodedRows(parent.encoder, inputs), targets)
    return _checked(replace(parent, labels=labels, network=network)), report


def update(
    training: TrainingSet, rows: Index, new: Mask, parent: Predictor
) -> tuple[Predictor, Report]:
    """From those of the rows that are `new` to the parent, if the algorithm can."""
    spec, data, schema = training.spec, training.data, parent.schema
    if spec.learner.update is None:
        return solve_again(training, rows, parent)
    assert isinstance(parent.network, SolvableNetwork)
    new, levels = new.copy(), []
    arrived = schema.new_levels(data.cells(schema.columns, rows)) if schema.categories else []
    for at, (unknown, which) in enumerate(arrived):
        enough = np.bincount(which + 1, minlength=len(unknown) + 1) >= FEWEST_LEVEL_ROWS
        enough[0] = False
        new |= enough[which + 1]  # a level may have arrived a few rows at a time
        every = at in parent.encoder.keyed and schema.categories[at].kind is not Kind.TEXT
        levels.append(
            [level for level, keep in zip(unknown, enough[1:], strict=True) if keep or every]
        )
    labels, targets = _targets(training, rows, parent.labels)
    units = len(parent.network.output.weights)
    if not new.any():
        return replace(parent, labels=labels), Report(0, 0, units, "monitor")
    schema, earlier = schema.with_levels(levels), rows[~new]
    sample = subsample(data.evenly(earlier), ANCHORS_PER_UNIT * units)
    weights = targets.row_weights() * (1 if data.stands_for is None else data.stands_for[rows])
    weight = float(weights[~new].sum()) / max(len(sample), 1)
    changes = Update(
        schema.inputs(data.cells(parent.columns, rows[new])),
        replace(
            targets.take(np.flatnonzero(new)),
            groups=folds.groups(training.spec, training.data, rows[new]),
        ),
        schema.inputs(data.cells(parent.columns, sample)),
        weight * (WINDOW_WEIGHT if spec.window == data.total else 1),
    )
    with _failing_clearly():
        fitted = spec.learner.update(parent.encoder, parent.network, changes, spec.options)
    ranges = parent.ranges and parent.ranges.widened(fitted.encoder.width)
    updated = Predictor(schema, labels, fitted.encoder, fitted.network, ranges=ranges)
    return _checked(updated), fitted.report


def _targets(training: TrainingSet, rows: Index, labels: Labels) -> tuple[Labels, Targets]:
    truth, weights = training.truth(rows, labels), training.weights(rows)
    if training.data.stands_for is None:
        labels = labels.with_constant(truth, weights)
    else:
        shares = training.data.stands_for[rows] * (1 if weights is None else weights)
        labels = _of_whole_table(training, rows, labels, truth, shares)
    return labels, labels.targets(truth, weights)


def _of_whole_table(
    training: TrainingSet, rows: Index, labels: Labels, truth: Truth, shares: Matrix
) -> Labels:
    """With the constant guess and the ranges of all that a sample stands for."""
    before, labels = labels, labels.with_constant(truth, shares)
    if training.target_range:
        labels = replace(labels, ranges=labels.with_constant(training.target_range.ends).ranges)
    if not (training.is_partial and training.champion):
        return labels
    # The parent knows the old rows better than a few of them can tell.
    constant = before.constant
    new = training.data.stored_last(training.champion.later_rows or 0)[rows]
    if new.any():
        own = labels.with_constant(truth[new], shares[new]).constant
        constant = constant + (own - constant) * shares[new].sum() / shares.sum()
    if labels.ranges:
        lowest = np.minimum(before.bounds[0], labels.bounds[0])
        highest = np.maximum(before.bounds[1], labels.bounds[1])
        ends = np.where(np.isfinite([lowest, highest]), [lowest, highest], np.array(None))
        labels = replace(labels, ranges=tuple(zip(*ends.tolist(), strict=True)))
    return replace(labels, constant=constant)


def _shuffled(
    training: TrainingSet, rows: Index, rng: np.random.Generator
) -> tuple[Index, Matrix | None]:
    rows = rng.permutation(rows)
    if (
        groups := folds.groups(training.spec, training.data, rows)
    ) is not None and training.spec.key is not None:
        # The monitor judges on the first rows, so those are of entities of their own.
        order = np.argsort(groups > RESERVED_ENTITIES, kind="stable")
        return rows[order], groups[order]
    return rows, groups


@contextmanager
def _failing_clearly() -> Iterator[None]:
    try:
        yield
    except TrainingError as error:
        raise InvalidError("training_failed", str(error)) from error


def _checked(predictor: Predictor) -> Predictor:
    if not all(
        np.isfinite(weights).all() for weights in predictor.network.state().tensors.values()
    ):
        raise InvalidError(
            "training_failed",
            "The training diverged: some weights are not finite. Use the default options, or "
            "look for extreme values in the table.",
        )
    return predictor
