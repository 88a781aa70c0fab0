"""Kak's corner classification as algorithms of the service: options, size checks and reports."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Annotated, Any

import numpy as np
from msgspec import Struct

from spanfit import limits
from spanfit.learning.corners.cc1 import PerceptronReport, build_cc1
from spanfit.learning.corners.cc2 import build_cc2
from spanfit.learning.corners.cc4 import build_cc4, choose_radius, trial_rows
from spanfit.learning.corners.network import CornerNetwork
from spanfit.learning.corners.samples import Samples
from spanfit.learning.problem import Progress, Report, Targets, Task, TrainingError
from spanfit.memory import budget
from spanfit.modeling.algorithms.base import Algorithm, Fit, over_memory
from spanfit.modeling.encoders.bits import BitEncoder, all_binary
from spanfit.modeling.features.inputs import Inputs
from spanfit.schema_fields import choice, whole

USUAL_BINS = 16
FEWER_BINS = (8, 4)  # that CC4 tries as well, since they give categories more weight
MAX_BINS = 1024
TRIAL_FOLDS = 10
TRIAL_ROWS = 100  # CC1 is rebuilt without one fold after another, until it has been tried on these
GOOD_COVERAGE = 0.95
_ADVICE = "Use the algorithm 'auto', or fewer `bins`, or a `window` of the newest rows."


_BINS = "Quantile bins for each number that is not 0/1."


class CC2Options(Struct, frozen=True):
    bins: Annotated[
        int | None,
        whole(
            f"{_BINS} By default {USUAL_BINS}, or more if that tells the training rows apart.",
            2,
            MAX_BINS,
            allow_none=True,
        ),
    ] = None


class CC1Options(CC2Options, frozen=True):
    init: Annotated[
        str,
        choice("The perceptrons' first weights. The paper's XOR uses zeros.", ["random", "zeros"]),
    ] = "random"
    margin: Annotated[
        int, whole("How far each unit's threshold must stay from every sample.", 0, 100)
    ] = 0


class CC4Options(Struct, frozen=True):
    bins: Annotated[
        int | None,
        whole(
            f"{_BINS} By default chosen with the radius, or {USUAL_BINS} if that is given.",
            2,
            MAX_BINS,
            allow_none=True,
        ),
    ] = None
    radius: Annotated[
        int | None,
        whole(
            "Bits that may differ. By default chosen by leave-one-out.", 0, 100_000, allow_none=True
        ),
    ] = None


def _fit_cc1(
    inputs: Inputs,
    targets: Targets,
    options: CC1Options,
    rng: np.random.Generator,
    progress: Progress,
) -> Fit:
    encoder, samples, bins = _distinguish(inputs, targets, options.bins)
    _check_bytes(len(samples.corners) * samples.width * 24, "cc1")
    start = rng if options.init == "random" else None
    binary = _is_binary_mapping(inputs, targets)
    build = partial(build_cc1, rng=start, binary=binary, margin=options.margin)
    network, effort = build(samples, progress=lambda done: progress(done / 2))
    coverage = _trial_coverage(samples, targets, rng, partial(build, progress=lambda done: None))
    report = _exact_report(network, samples, targets, bins, coverage)
    if effort.unfinished:
        report.warnings.append(
            f"{effort.unfinished:,} of {len(network.corners):,} perceptrons had not converged "
            f"in {effort.passes:,} passes. They took CC2's weights, and fire for one row alone."
        )
    return Fit(encoder, network, replace(report, epochs=effort.passes, steps=effort.updates))


def _fit_cc2(
    inputs: Inputs,
    targets: Targets,
    options: CC2Options,
    rng: np.random.Generator,
    progress: Progress,
) -> Fit:
    encoder, samples, bins = _distinguish(inputs, targets, options.bins)
    network = build_cc2(samples, binary=_is_binary_mapping(inputs, targets))
    return Fit(
        encoder, network, _exact_report(network, samples, targets, bins, samples.repeated_share())
    )


def _fit_cc4(
    inputs: Inputs,
    targets: Targets,
    options: CC4Options,
    rng: np.random.Generator,
    progress: Progress,
) -> Fit:
    bins, radius = options.bins or USUAL_BINS, options.radius
    encoder, samples = _encode(inputs, targets, bins)
    if radius is None and targets.truth_table:
        radius = 0
    if radius is None:
        rows = trial_rows(samples, rng)
        error, radius = choose_radius(samples, targets, rows)
        for fewer in () if options.bins else FEWER_BINS:
            coarse, merged = _encode(inputs, targets, fewer)
            if coarse.width == encoder.width:
                continue
            its_error, its_radius = choose_radius(merged, targets, rows)
            if its_error < error:
                encoder, samples, bins, error, radius = coarse, merged, fewer, its_error, its_radius
    network = build_cc4(samples, radius)
    return Fit(encoder, network, _report(network, [], bins=bins, radius=network.radius))


def _is_binary_mapping(inputs: Inputs, targets: Targets) -> bool:
    return (targets.task is Task.MULTILABEL or targets.zero_one) and all_binary(inputs)


def _encode(inputs: Inputs, targets: Targets, bins: int) -> tuple[BitEncoder, Samples]:
    encoder = BitEncoder.fit(inputs, bins)
    _check_bytes(_table_bytes(len(inputs.numbers), encoder.width, targets.outputs), "This run")
    return encoder, Samples.merge(encoder.encode(inputs), encoder.width, targets)


def _distinguish(
    inputs: Inputs, targets: Targets, bins: int | None
) -> tuple[BitEncoder, Samples, int]:
    """Without given `bins`, double them until no rows with different outputs share a code."""
    fixed, bins = bins is not None, bins or USUAL_BINS
    encoder, samples = _encode(inputs, targets, bins)
    if fixed or not samples.conflicts():
        return encoder, samples, bins
    cells = np.hstack([inputs.numbers + 0.0, inputs.codes])  # the sum turns -0.0 into 0.0
    exact = Samples.merge(np.ascontiguousarray(cells).view(np.uint64), 0, targets)
    while bins < MAX_BINS and _misses(samples) > _misses(exact):
        if _table_bytes(len(cells), 2 * encoder.width, targets.outputs) > limits.TRAINING_BYTES / 4:
            break
        bins *= 2
        encoder, samples = _encode(inputs, targets, bins)
    return encoder, samples, bins


def _misses(samples: Samples) -> float:
    """How many of the training outputs the majority overrules."""
    sums, counts = samples.votes[:, :-1], samples.votes[:, -1:]
    return float(np.where(samples.majority(), counts - sums, sums).sum(dtype=np.float64))


def _trial_coverage(
    samples: Samples,
    targets: Targets,
    rng: np.random.Generator,
    build: Callable[[Samples], tuple[CornerNetwork, PerceptronReport]],
) -> float:
    """CC1's units learn from every row, so only a network built without some can tell."""
    rows = samples.corners[samples.corner_of]
    order, matched = rng.permutation(len(rows)), list[bool]()
    for unseen in np.array_split(order, min(TRIAL_FOLDS, len(rows))):
        seen = np.setdiff1d(order, unseen)
        network, _ = build(Samples.merge(rows[seen], samples.width, targets.take(seen)))
        matched += network.match(rows[unseen])[1].tolist()
        if len(matched) >= TRIAL_ROWS:
            break
    return sum(matched) / len(matched)


def _exact_report(
    network: CornerNetwork, samples: Samples, targets: Targets, bins: int, coverage: float
) -> Report:
    warnings = []
    if conflicts := samples.conflicts():
        warnings.append(
            f"For {conflicts:,} of {len(samples.corners):,} distinct inputs, rows have different "
            "labels. Each input took the label that most of its rows have."
        )
    if targets.truth_table or len(samples.corners) == 2**samples.width:
        coverage = 1.0  # the table lists every input there is
    elif samples.repeated_share() < GOOD_COVERAGE:
        rest = "null" if network.abstains else "0"
        warnings.append(
            f"This network reproduces its training rows, but covers about {coverage:.0%} of "
            f"rows that it has not seen, and answers {rest} for the rest. cc4 generalises."
        )
    return _report(network, warnings, bins=bins, unseen_coverage=coverage)


def _report(network: CornerNetwork, warnings: list[str], **details: Any) -> Report:
    details = {"bits": network.width, **details}
    return Report(0, 0, len(network.corners), "constructed", [], warnings, details)


def _table_bytes(rows: int, bits: int, outputs: int) -> int:
    """Sorting copies the packed rows a few times, and so does settling their votes."""
    return rows * (bits // 2 + 16 * outputs + 64)


def _check_bytes(needed: int, subject: str) -> None:
    if excess := over_memory(needed, subject, _ADVICE):
        raise TrainingError(excess)
    budget.need(needed, "Building this corner network")


def _excess(rows: int, columns: int, options: CC2Options | CC4Options) -> str | None:
    """A column is at least one bit. Training checks again once it knows how many there are."""
    needed = _table_bytes(rows, columns * ((options.bins or 2) - 1), 2)
    return over_memory(needed, f"A corner network on {rows:,} rows of {columns:,} columns", _ADVICE)


def _cc1_excess(rows: int, columns: int, options: CC1Options) -> str | None:
    if rows <= limits.HIDDEN_UNITS:
        return _excess(rows, columns, options)
    return (
        f"cc1 trains a hidden unit for each row against every other row, and {rows:,} rows are "
        f"more than its limit of {limits.HIDDEN_UNITS:,}. Use 'cc2', which reproduces the same "
        "mapping without training, or 'cc4', which generalises."
    )


_corners = partial(Algorithm, refreshes=False, exports=False, abstains=True)
_BINARY_OUTPUTS = frozenset({Task.CLASSIFICATION, Task.MULTILABEL})

CC1 = _corners(CC1Options, _fit_cc1, _cc1_excess, _BINARY_OUTPUTS, memorises=True)
CC2 = _corners(CC2Options, _fit_cc2, _excess, _BINARY_OUTPUTS, memorises=True)
CC4 = _corners(CC4Options, _fit_cc4, _excess)
