"""Backprop, Quickprop and cascade-correlation as algorithms of the service."""

from collections.abc import Callable
from copy import copy
from math import ceil
from typing import TypeVar

import numpy as np
from msgspec import structs
from numpy.typing import NDArray

from spanfit import limits
from spanfit.learning.monitored.backprop import Layers, train_layers
from spanfit.learning.monitored.cascade_correlation import Cascade, train_cascade
from spanfit.learning.monitored.decay_search import FINAL_EPOCHS, DecaySearch
from spanfit.learning.monitored.output_units import OutputUnits
from spanfit.learning.monitored.step_rules import Momentum, Quickprop, StepRule
from spanfit.learning.monitored.stopping import Criterion, StoppingRule, TrainerResult
from spanfit.learning.monitored.validation import FEWEST_ROWS, Validation
from spanfit.learning.problem import Matrix, Progress, Report, Targets, Task, TrainingError
from spanfit.memory import budget
from spanfit.modeling.algorithms.base import Algorithm, Fit, over_memory
from spanfit.modeling.algorithms.monitored_options import (
    BackpropOptions,
    CascadeOptions,
    LayeredOptions,
    MonitoredOptions,
    QuickpropOptions,
)
from spanfit.modeling.encoders.dense import DenseEncoder
from spanfit.modeling.features.inputs import Inputs

HISTORY_POINTS = 200
GRACE_STEPS = 60
GRACE_UNITS = 4
CROSS_VALIDATED_ROWS = 600
FOLDS = 8
BATCH_ROWS = 50_000  # Quickprop and cascade read all their rows for each step, so they get a sample


Sized = TypeVar("Sized", BackpropOptions, QuickpropOptions, CascadeOptions)


def train_backprop(
    inputs: Matrix,
    targets: Targets,
    options: BackpropOptions,
    rng: np.random.Generator,
    progress: Progress,
) -> tuple[TrainerResult, Report]:
    step = Momentum(_rate(options, targets, inputs.shape[1]), options.momentum)
    return _train_layered(inputs, targets, options, rng, progress, step)


def train_quickprop(
    inputs: Matrix,
    targets: Targets,
    options: QuickpropOptions,
    rng: np.random.Generator,
    progress: Progress,
) -> tuple[TrainerResult, Report]:
    step = Quickprop(_rate(options, targets, inputs.shape[1]), options.max_growth)
    return _train_layered(inputs, targets, options, rng, progress, step)


def grow_cascade(
    inputs: Matrix,
    targets: Targets,
    options: CascadeOptions,
    rng: np.random.Generator,
    progress: Progress,
) -> tuple[TrainerResult, Report]:
    """A small table may be intricate and yet free of noise, as the two spirals are.

    Its few validation rows would stop the growth long before the pattern shows, so the paper's
    rule is used if cross-validation clearly prefers it.
    """
    grown = _grow_cascade(inputs, targets, options, rng, progress)
    small = FEWEST_ROWS <= len(inputs) <= CROSS_VALIDATED_ROWS and not targets.truth_table
    if options.stop != "validation" or targets.task is not Task.CLASSIFICATION or not small:
        return grown
    exact_options = structs.replace(options, stop="40-20-40")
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
    options: CascadeOptions,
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
    inputs: Matrix,
    targets: Targets,
    options: CascadeOptions,
    rng: np.random.Generator,
    progress: Progress,
) -> tuple[TrainerResult, Report]:
    reviews_per_unit = 1 if options.monitor == "off" else 2
    rule, inputs, targets = _rule(inputs, targets, options, rng, GRACE_UNITS * reviews_per_unit)
    max_hidden = options.max_hidden
    cascade = Cascade(inputs, OutputUnits(targets), max_hidden)
    outcome = train_cascade(
        cascade,
        rule,
        rng,
        progress,
        max_hidden=max_hidden,
        candidates=options.candidates,
        rate=options.learning_rate,
    )
    hidden = outcome.network.features(inputs[:1]).shape[1] - inputs.shape[1]
    return outcome, _report(outcome, rule, cascade.epochs, cascade.steps, hidden)


def _train_layered(
    inputs: Matrix,
    targets: Targets,
    options: LayeredOptions,
    rng: np.random.Generator,
    progress: Progress,
    step: StepRule,
) -> tuple[TrainerResult, Report]:
    hidden, max_epochs = options.hidden, options.max_epochs
    one_solve = not hidden and options.monitor != "off"
    small = not one_solve and DecaySearch.suits(len(inputs), max_epochs)
    grace = max(8, GRACE_STEPS // options.batches(len(inputs)))
    kind = DecaySearch if small else Validation
    rule, kept_inputs, kept_targets = _rule(inputs, targets, options, rng, grace, kind)
    layers = Layers(kept_inputs, OutputUnits(kept_targets), hidden, rng)
    if one_solve:
        outcome = rule.solve_once(layers)
        return outcome, _report(outcome, rule, 0, 1, 0)
    search = rule if isinstance(rule, DecaySearch) else None
    outcome, epochs, steps = train_layers(
        layers,
        copy(step) if search else step,
        rule,
        rng,
        progress,
        max_epochs=max_epochs - (FINAL_EPOCHS if search else 0),
        batches=options.batches(len(kept_inputs)),
        check_every=options.check_every,
    )
    if search:
        layers = Layers(inputs, OutputUnits(targets), hidden, rng)
        batches = options.batches(len(inputs))
        outcome = search.finish(outcome, layers, step, rng, batches)
        epochs, steps = epochs + FINAL_EPOCHS, steps + FINAL_EPOCHS * batches
    return outcome, _report(outcome, rule, epochs, steps, sum(hidden))


def _rate(options: LayeredOptions, targets: Targets, inputs: int) -> float:
    """The error's curvature grows with a layer's width, and is far steeper for linear outputs."""
    widest = max([16, *(options.hidden or [inputs])])
    return options.learning_rate or (2 if targets.task is Task.REGRESSION else 16) / widest


def _rule(
    inputs: Matrix,
    targets: Targets,
    options: MonitoredOptions,
    rng: np.random.Generator,
    grace: int,
    kind: type[Validation] = Validation,
) -> tuple[StoppingRule, Matrix, Targets]:
    """The stopping rule, and the rows that it leaves to train on."""
    if options.stop == "40-20-40" or targets.truth_table:
        return Criterion(options.monitor, options.rho), inputs, targets
    sampled = not isinstance(options, BackpropOptions) and options.monitor != "off"
    rule = kind(options.monitor, inputs, targets, rng, grace, BATCH_ROWS if sampled else None)
    return rule, rule.inputs, rule.targets


def _report(
    outcome: TrainerResult, rule: StoppingRule, epochs: int, steps: int, hidden: int
) -> Report:
    history = rule.history[:: -max(1, ceil(len(rule.history) / HISTORY_POINTS))][::-1]
    return Report(epochs, steps, hidden, outcome.stopped_by, history, outcome.warnings)


def _algorithm(
    record: type[Sized],
    train: Callable[
        [Matrix, Targets, Sized, np.random.Generator, Progress], tuple[TrainerResult, Report]
    ],
) -> Algorithm[Sized]:
    def fit(
        inputs: Inputs,
        targets: Targets,
        options: Sized,
        rng: np.random.Generator,
        progress: Progress,
    ) -> Fit:
        encoder = DenseEncoder.plain(inputs, scale=options.scale)
        if excess := _excess(len(inputs), encoder.width, options, targets.outputs):
            raise TrainingError(excess)
        needed = _working_bytes(len(inputs), encoder.width, options, targets.outputs)
        budget.need(needed, "Training this network on every row at once")
        outcome, report = train(encoder.encode(inputs), targets, options, rng, progress)
        return Fit(encoder, outcome.network, report)

    return Algorithm(record, fit, _excess)


def _working_bytes(
    rows: int, inputs: int, options: LayeredOptions | CascadeOptions, outputs: int
) -> int:
    """These trainers hold every row's signals at once."""
    hidden, weights, solved = options.size(inputs, outputs)
    needed = rows * (24 * inputs + 16 * hidden + 32 * outputs) + 40 * weights
    if options.monitor != "off":
        needed += 32 * rows * solved + 32 * solved**2
    return needed


def _excess(
    rows: int, inputs: int, options: LayeredOptions | CascadeOptions, outputs: int = 1
) -> str | None:
    """At submission, a column is one input."""
    hidden, weights, _ = options.size(inputs, outputs)
    if hidden > limits.HIDDEN_UNITS or weights > limits.WEIGHTS:
        return (
            f"This network has {hidden:,} hidden units and {weights:,} weights, and the limits are "
            f"{limits.HIDDEN_UNITS:,} and {limits.WEIGHTS:,}. Make it narrower, or use 'auto'."
        )
    return over_memory(
        _working_bytes(rows, inputs, options, outputs),
        f"Training {hidden:,} hidden units on {rows:,} rows of {inputs:,} inputs",
        "Use 'auto', which works a block at a time, or a narrower network, or a `window` of the "
        "newest rows.",
    )


BACKPROP = _algorithm(BackpropOptions, train_backprop)
QUICKPROP = _algorithm(QuickpropOptions, train_quickprop)
CASCADE = _algorithm(CascadeOptions, grow_cascade)
