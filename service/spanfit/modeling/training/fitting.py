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
from spanfit.modeling.features.labels import Labels
from spanfit.modeling.features.selected_rows import subsample
from spanfit.modeling.training.training_set import TrainingSet

ANCHORS_PER_UNIT = 6  # earlier rows that a refresh keeps its answers on
# A window forgets old rows, and anchors only fade. At this weight their mean age is the same.
WINDOW_WEIGHT = 0.5
RESERVED_ENTITIES = 0.14
STRETCHES = 100  # of time
GOLDEN_RATIO = 1.618034  # its multiples spread evenly over any number of folds


class Fitted(NamedTuple):
    predictor: Predictor
    served: Predictor  # the same, unless it has learnt a holdout too
    report: Report
    identifiers: tuple[str, ...] = ()


def fit(
    training: TrainingSet, rows: Index, progress: Progress, holdout: Index | None = None
) -> Fitted:
    spec, learner = training.spec, training.spec.learner
    rng, groups = np.random.default_rng(spec.seed), None
    whole_table = training.truth_table and len(rows) == len(training.train)
    if learner.wide:
        rows, groups = _shuffled(training, rows, rng)
    trained, rows = len(rows), rows if holdout is None else np.concatenate([rows, holdout])
    labels, targets = _targets(training, rows, training.labels)
    targets = replace(targets, truth_table=whole_table, groups=groups, holdout=len(rows) - trained)
    cells, most = (
        training.cells(rows),
        limits.WIDE_CATEGORIES if learner.wide else limits.CATEGORIES,
    )
    schema = training.schema.learn(
        cells, targets, most, single_rows=learner.memorises or learner.wide
    )
    with _failing_clearly():
        fitted = learner.fit(schema.inputs(cells), targets, spec.options, rng, progress)
    predictor = served = _checked(Predictor(schema, labels, fitted.encoder, fitted.network))
    if fitted.served:
        served = _checked(Predictor(schema, labels, *fitted.served))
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
    sample = subsample(earlier, ANCHORS_PER_UNIT * units)
    weight = float(targets.row_weights()[~new].sum()) / max(len(sample), 1)
    changes = Update(
        schema.inputs(data.cells(parent.columns, rows[new])),
        replace(targets.take(np.flatnonzero(new)), groups=_groups(training, rows[new])),
        schema.inputs(data.cells(parent.columns, sample)),
        weight * (WINDOW_WEIGHT if spec.window == len(data) else 1),
    )
    with _failing_clearly():
        fitted = spec.learner.update(parent.encoder, parent.network, changes, spec.options)
    return _checked(Predictor(schema, labels, fitted.encoder, fitted.network)), fitted.report


def _targets(training: TrainingSet, rows: Index, labels: Labels) -> tuple[Labels, Targets]:
    truth, weights = training.truth(rows, labels), training.weights(rows)
    labels = labels.with_constant(truth, weights)
    return labels, labels.targets(truth, weights)


def _groups(training: TrainingSet, rows: Index) -> Matrix | None:
    """Folds at random would flatter whatever is learnt of an entity, or of a day."""
    if training.spec.key is not None:
        return (training.hashes.groups[rows] % np.uint64(2**20)) / 2**20
    if training.spec.order_by is None:
        return None
    # Short stretches, dealt out in turn. A fold without the whole newest part would have to
    # extrapolate to it, and the network would make up for an error that is gone when it serves.
    return rows.argsort().argsort() * STRETCHES // len(rows) * GOLDEN_RATIO % 1


def _shuffled(
    training: TrainingSet, rows: Index, rng: np.random.Generator
) -> tuple[Index, Matrix | None]:
    rows = rng.permutation(rows)
    if (groups := _groups(training, rows)) is not None and training.spec.key is not None:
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
