"""Backprop, Quickprop and cascade-correlation as algorithms of the service."""

from collections.abc import Callable
from copy import copy
from itertools import pairwise
from math import ceil

import numpy as np
from marshmallow import Schema, fields, validate
from numpy.typing import NDArray

from spanfit import limits
from spanfit.errors import InvalidError
from spanfit.learning.backprop import Layers, train_layers
from spanfit.learning.cascade import Cascade, train_cascade
from spanfit.learning.output_units import OutputUnits
from spanfit.learning.problem import Matrix, Progress, Report, Targets, Task, TrainingError
from spanfit.learning.rehearsal import FINAL_EPOCHS, Rehearsal
from spanfit.learning.steps import Momentum, Quickprop, StepRule
from spanfit.learning.stopping import Criterion, Outcome, StoppingRule
from spanfit.learning.validation import FEWEST_ROWS, Validation
from spanfit.modeling.algorithm import Algorithm, Fit, Inputs, Options
from spanfit.modeling.dense import DenseEncoder
from spanfit.modeling.described import choice, real, whole

HISTORY_POINTS = 200
GRACE_STEPS = 60
GRACE_UNITS = 4
CROSS_VALIDATED_ROWS = 600
FOLDS = 8
BATCH_ROWS = 50_000  # Quickprop and cascade read all their rows for each step, so they get a sample


class _MonitoredOptions(Schema):
    monitor = choice(
        "How the output layer is solved during training: `paper` by least squares, `relaxed` "
        "without pulling back rows that are already beyond their target.",
        ["relaxed", "paper", "off"],
        load_default="relaxed",
    )
    stop = choice(
        "Stop when unseen rows gain no more, or, as in the paper, when every training output is "
        "within 0.4 of its target.",
        ["validation", "40-20-40"],
        load_default="validation",
    )
    rho = real(
        "The net input that the monitor asks of a sigmoid output, under `40-20-40`.",
        validate.Range(0.5, 100),
        load_default=5.0,
    )
    learning_rate = real(
        "The step along the mean gradient. By default chosen from the task and the widths.",
        validate.Range(0, 1e6, min_inclusive=False),
        load_default=None,
    )
    scale = fields.Boolean(
        load_default=True, metadata={"description": "Standardise numbers; false passes them raw."}
    )


class _LayeredOptions(_MonitoredOptions):
    hidden = fields.List(
        fields.Integer(strict=True, validate=validate.Range(1, limits.HIDDEN_UNITS)),
        load_default=lambda: [64],
        validate=validate.Length(max=32),
        metadata={"description": "Hidden layers' widths. With none, a monitor needs one solve."},
    )
    max_epochs = whole("The most passes over the training rows.", 1, 1_000_000, load_default=1000)
    check_every = whole(
        "Epochs between the monitor's solves. By default 1, 2, 4, 8 and so on.",
        1,
        1_000_000,
        load_default=None,
    )


class BackpropOptions(_LayeredOptions):
    momentum = real(
        "The share of each step kept in the next.",
        validate.Range(0, 1, max_inclusive=False),
        load_default=0.9,
    )
    batch_size = whole(
        "The most rows behind one update of the weights.", 1, limits.ROWS, load_default=128
    )


class QuickpropOptions(_LayeredOptions):
    max_growth = real(
        "How many times its last step a step may be.", validate.Range(1, 10), load_default=1.75
    )


class CascadeOptions(_MonitoredOptions):
    max_hidden = whole("The most hidden units to add.", 0, 1000, load_default=50)
    candidates = whole("Units that compete for each place.", 1, 256, load_default=8)


def train_backprop(
    inputs: Matrix, targets: Targets, options: Options, rng: np.random.Generator, progress: Progress
) -> tuple[Outcome, Report]:
    step = Momentum(_rate(options, targets, inputs.shape[1]), options["momentum"])
    return _train_layered(inputs, targets, options, rng, progress, step)


def train_quickprop(
    inputs: Matrix, targets: Targets, options: Options, rng: np.random.Generator, progress: Progress
) -> tuple[Outcome, Report]:
    step = Quickprop(_rate(options, targets, inputs.shape[1]), options["max_growth"])
    return _train_layered(inputs, targets, options, rng, progress, step)


def grow_cascade(
    inputs: Matrix, targets: Targets, options: Options, rng: np.random.Generator, progress: Progress
) -> tuple[Outcome, Report]:
    """A small table may be intricate and yet free of noise, as the two spirals are.

    Its few validation rows would stop the growth long before the pattern shows, so the paper's
    rule is used if cross-validation clearly prefers it.
    """
    grown = _grow_cascade(inputs, targets, options, rng, progress)
    small = FEWEST_ROWS <= len(inputs) <= CROSS_VALIDATED_ROWS and not targets.truth_table
    if options["stop"] != "validation" or targets.task is not Task.CLASSIFICATION or not small:
        return grown
    exact_options = {**options, "stop": "40-20-40"}
    exact, report = _grow_cascade(inputs, targets, exact_options, rng, progress)
    if exact.stopped_by == "budget":
        return grown
    folds = rng.permutation(len(inputs)) % FOLDS
    usual, own = (_mistakes(inputs, targets, each, folds, rng) for each in (options, exact_options))
    if usual.sum() - own.sum() <= 2 * np.count_nonzero(usual != own) ** 0.5:  # McNemar's test
        return grown
    report.warnings.append(
        f"The network was grown until it fitted every row, since that made {own.mean():.0%} "
        f"mistakes in cross-validation, and stopping early made {usual.mean():.0%}. Its "
        "probabilities are too sure."
    )
    return exact, report


def _mistakes(
    inputs: Matrix,
    targets: Targets,
    options: Options,
    folds: NDArray[np.intp],
    rng: np.random.Generator,
) -> NDArray[np.bool_]:
    """Which rows a cascade gets wrong when their fold is left out."""
    wrong = np.empty(len(inputs), bool)
    for fold in range(FOLDS):
        rest, own = np.flatnonzero(folds != fold), folds == fold
        outcome, _ = _grow_cascade(inputs[rest], targets.take(rest), options, rng, lambda _: None)
        wrong[own] = outcome.network.predict(inputs[own]).argmax(axis=1) != targets.values[own]
    return wrong


def _grow_cascade(
    inputs: Matrix, targets: Targets, options: Options, rng: np.random.Generator, progress: Progress
) -> tuple[Outcome, Report]:
    reviews_per_unit = 1 if options["monitor"] == "off" else 2
    rule, inputs, targets = _rule(inputs, targets, options, rng, GRACE_UNITS * reviews_per_unit)
    max_hidden = options["max_hidden"]
    cascade = Cascade(inputs, OutputUnits(targets), max_hidden)
    outcome = train_cascade(
        cascade,
        rule,
        rng,
        progress,
        max_hidden=max_hidden,
        candidates=options["candidates"],
        rate=options["learning_rate"],
    )
    hidden = outcome.network.features(inputs[:1]).shape[1] - inputs.shape[1]
    return outcome, _report(outcome, rule, cascade.epochs, cascade.steps, hidden)


def _train_layered(
    inputs: Matrix,
    targets: Targets,
    options: Options,
    rng: np.random.Generator,
    progress: Progress,
    step: StepRule,
) -> tuple[Outcome, Report]:
    hidden, max_epochs = options["hidden"], options["max_epochs"]
    one_solve = not hidden and options["monitor"] != "off"
    small = not one_solve and Rehearsal.suits(len(inputs), max_epochs)
    grace = max(8, GRACE_STEPS // _batches(inputs, options))
    kind = Rehearsal if small else Validation
    rule, kept_inputs, kept_targets = _rule(inputs, targets, options, rng, grace, kind)
    layers = Layers(kept_inputs, OutputUnits(kept_targets), hidden, rng)
    if one_solve:
        outcome = rule.solve_once(layers)
        return outcome, _report(outcome, rule, 0, 1, 0)
    rehearsal = rule if isinstance(rule, Rehearsal) else None
    outcome, epochs, steps = train_layers(
        layers,
        copy(step) if rehearsal else step,
        rule,
        rng,
        progress,
        max_epochs=max_epochs - (FINAL_EPOCHS if rehearsal else 0),
        batches=_batches(kept_inputs, options),
        check_every=options["check_every"],
    )
    if rehearsal:
        layers = Layers(inputs, OutputUnits(targets), hidden, rng)
        batches = _batches(inputs, options)
        outcome = rehearsal.finish(outcome, layers, step, rng, batches)
        epochs, steps = epochs + FINAL_EPOCHS, steps + FINAL_EPOCHS * batches
    return outcome, _report(outcome, rule, epochs, steps, sum(hidden))


def _batches(inputs: Matrix, options: Options) -> int:
    batches: int = ceil(len(inputs) / options.get("batch_size", len(inputs)))
    return batches


def _rate(options: Options, targets: Targets, inputs: int) -> float:
    """The error's curvature grows with a layer's width, and is far steeper for linear outputs."""
    widest = max([16, *(options["hidden"] or [inputs])])
    rate: float = (
        options["learning_rate"] or (2 if targets.task is Task.REGRESSION else 16) / widest
    )
    return rate


def _rule(
    inputs: Matrix,
    targets: Targets,
    options: Options,
    rng: np.random.Generator,
    grace: int,
    kind: type[Validation] = Validation,
) -> tuple[StoppingRule, Matrix, Targets]:
    """The stopping rule, and the rows that it leaves to train on."""
    if options["stop"] == "40-20-40" or targets.truth_table:
        return Criterion(options["monitor"], options["rho"]), inputs, targets
    sampled = "batch_size" not in options and options["monitor"] != "off"
    rule = kind(options["monitor"], inputs, targets, rng, grace, BATCH_ROWS if sampled else None)
    return rule, rule.inputs, rule.targets


def _report(outcome: Outcome, rule: StoppingRule, epochs: int, steps: int, hidden: int) -> Report:
    history = rule.history[:: -max(1, ceil(len(rule.history) / HISTORY_POINTS))][::-1]
    return Report(epochs, steps, hidden, outcome.stopped_by, history, outcome.warnings)


Train = Callable[[Matrix, Targets, Options, np.random.Generator, Progress], tuple[Outcome, Report]]


def _algorithm(schema: type[Schema], train: Train) -> Algorithm:
    def fit(
        inputs: Inputs,
        targets: Targets,
        options: Options,
        rng: np.random.Generator,
        progress: Progress,
    ) -> Fit:
        encoder = DenseEncoder.plain(inputs, scale=options["scale"])
        if excess := _excess(len(inputs.numbers), encoder.width, targets.outputs, options):
            raise TrainingError(excess)
        outcome, report = train(encoder.encode(inputs), targets, options, rng, progress)
        return Fit(encoder, outcome.network, report)

    return Algorithm(schema, fit, _check_size)


def _check_size(rows: int, columns: int, options: Options) -> None:
    """A column is at least one input. Training checks again once it knows the code's width."""
    if excess := _excess(rows, columns, 1, options):
        raise InvalidError("too_large_for_algorithm", excess)


def _excess(rows: int, inputs: int, outputs: int, options: Options) -> str | None:
    """Why this run is too large, if it is. These trainers hold every row's signals at once."""
    if "hidden" in options:
        hidden, widths = sum(options["hidden"]), [inputs, *options["hidden"], outputs]
        weights, solved = sum((a + 1) * b for a, b in pairwise(widths)), widths[-2]
    else:
        hidden, solved = (
            options["max_hidden"] + options["candidates"],
            inputs + options["max_hidden"],
        )
        weights = solved * (hidden + outputs)
    if hidden > limits.HIDDEN_UNITS or weights > limits.WEIGHTS:
        return (
            f"This network has {hidden:,} hidden units and {weights:,} weights, and the limits are "
            f"{limits.HIDDEN_UNITS:,} and {limits.WEIGHTS:,}. Make it narrower, or use 'auto'."
        )
    needed = rows * (24 * inputs + 16 * hidden + 32 * outputs) + 40 * weights
    if options["monitor"] != "off":
        needed += 32 * rows * solved + 32 * solved**2
    if needed > limits.TRAINING_BYTES:
        return (
            f"Training {hidden:,} hidden units on {rows:,} rows of {inputs:,} inputs would need "
            f"about {needed // limits.MEGABYTE:,} MB, and the limit is "
            f"{limits.TRAINING_BYTES // limits.MEGABYTE:,} MB. Use 'auto', which works a block "
            "at a time, or a narrower network, or a `window` of the newest rows."
        )
    return None


BACKPROP = _algorithm(BackpropOptions, train_backprop)
QUICKPROP = _algorithm(QuickpropOptions, train_quickprop)
CASCADE = _algorithm(CascadeOptions, grow_cascade)
