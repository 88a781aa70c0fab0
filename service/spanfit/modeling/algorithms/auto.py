"""`algorithm: auto`: its options, and its encoder and learner put together."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import partial
from typing import Annotated

import numpy as np
from msgspec import Struct

from spanfit.learning.auto import hyperparameters, learner
from spanfit.learning.auto.batches import EncodedBlock, MoreRows
from spanfit.learning.auto.new_levels import with_level
from spanfit.learning.auto.plan import Plan
from spanfit.learning.networks.base import Network
from spanfit.learning.networks.layered import LayeredNetwork
from spanfit.learning.problem import Index, Progress, Targets
from spanfit.learning.solvers.refresh import Anchors, refresh
from spanfit.modeling.algorithms.base import FEWEST_LEVEL_ROWS, Algorithm, Fit, Stream, Update
from spanfit.modeling.encoders import wide_streaming, wide_training
from spanfit.modeling.encoders.base import EncodedRows, Encoder
from spanfit.modeling.encoders.dense import DenseEncoder
from spanfit.modeling.encoders.wide import WideEncoder
from spanfit.modeling.encoders.wide_training import Encoded, WithScores
from spanfit.modeling.features.inputs import Block, Inputs
from spanfit.schema_fields import choice

EFFORTS = ("fast", "balanced", "best")
MOST_NEW_INPUTS = 32  # that one refresh adds
MOST_LEVEL_ROWS = 256


class AutoOptions(Struct, frozen=True):
    effort: Annotated[str, choice("How much time to spend on accuracy.", EFFORTS)] = "balanced"


def _fit(
    inputs: Inputs,
    targets: Targets,
    options: AutoOptions,
    rng: np.random.Generator,
    progress: Progress,
    rest: Stream | None = None,
) -> Fit:
    planned = partial(_plan, options, inputs, targets, rest.trained if rest else 0)
    encoded, more = wide_training.learn(inputs, targets, planned(), rng), None
    plan = planned(encoded.noise)
    if rest:
        encoded, more = _streamed(
            encoded, Block(inputs, targets, np.arange(len(inputs))), rest, plan, rng
        )
    train = learner.memorise if targets.truth_table else partial(learner.train, more=more)
    network, served, report = train(encoded.rows, targets, plan, rng, progress)
    identifiers = tuple(inputs.roles[at].name for at in encoded.identifiers)
    if not targets.holdout:
        return Fit(encoded.served, served, report, None, identifiers, encoded.rows)
    return Fit(
        encoded.encoder, network, report, (encoded.served, served), identifiers, encoded.rows
    )


def _streamed(
    encoded: Encoded, sample: Block, rest: Stream, plan: Plan, rng: np.random.Generator
) -> tuple[Encoded, MoreRows]:
    """The sample's encoder, once its wide model has learnt the other rows; and those rows."""
    folded = None
    if isinstance(encoded.encoder, WideEncoder):
        trained, held = rest.blocks(rng, held=False), rest.blocks(rng, held=True)
        folded = wide_streaming.learn(encoded.encoder, sample, trained, held, plan)
        encoded = encoded._replace(
            encoder=folded.folds[-1],
            served=folded.served,
            rows=folded.rows(sample.inputs, sample.targets),
        )

    def blocks(rng: np.random.Generator, held: bool, passes: int) -> Iterator[EncodedBlock]:
        for inputs, targets, order in rest.blocks(rng, held=held, passes=passes):
            own = replace(targets, holdout=len(inputs), groups=np.empty(0)) if held else targets
            rows = folded.rows(inputs, own) if folded else EncodedRows(encoded.encoder, inputs)
            yield EncodedBlock(rows, targets, order)

    return encoded, MoreRows(rest.trained, blocks)


def _plan(
    options: AutoOptions,
    inputs: Inputs,
    targets: Targets,
    more_rows: int = 0,
    noise: float | None = None,
) -> Plan:
    tuned, numbers = hyperparameters.TUNED, inputs.numbers.shape[1]
    return Plan.of(tuned, getattr(tuned, options.effort), numbers, targets, noise, more_rows)


def _update(encoder: Encoder, network: Network, new: Update, options: AutoOptions) -> Fit:
    """The wide model's effects, then an input for each common new level, then the output layer."""
    inputs = new.inputs
    dense = encoder.dense if isinstance(encoder, WideEncoder) else encoder
    assert isinstance(dense, DenseEncoder)
    assert isinstance(network, LayeredNetwork)
    known = np.diff([*dense.levels.offsets, len(dense.levels.slots)])
    dense = dense.with_levels(dense.levels.grown(inputs.cardinalities))
    plan, scores = _plan(options, inputs, new.targets), np.empty((0, len(inputs)), np.float32)
    common = plan.tuned.common_share * (len(inputs) + new.earlier_weight * len(new.earlier))
    if isinstance(encoder, WideEncoder):
        familiar = np.logical_and.reduce((inputs.codes < known)[:, list(encoder.keyed)], axis=1)
        encoder, scores = wide_training.update(
            replace(encoder, dense=dense), inputs, new.targets, plan, familiar
        )
    # The network trusts the wide model with a level only if it has met others without an input.
    keyed = [at for at in encoder.keyed if dense.levels.has_rare(at, known[at])]
    for feature, code in _common_new_levels(inputs, known, keyed, common):
        rows = np.flatnonzero(inputs.codes[:, feature] == code)[:MOST_LEVEL_ROWS]
        slots, first = dense.levels.of(feature), len(scores) + dense.first_level
        encoded = WithScores(scores, EncodedRows(dense, inputs))[rows]
        encoded[:, first + slots[0]] = 0
        siblings = first + np.unique(slots[1:] if len(slots) > 2 else slots)
        network = with_level(network, siblings, encoded, new.targets.take(rows))
        slots[code] = dense.width - dense.first_level
        dense = dense.with_levels(dense.levels)
    encoder = replace(encoder, dense=dense) if isinstance(encoder, WideEncoder) else dense
    anchors = Anchors(encoder.encode(new.earlier), new.earlier_weight) if len(new.earlier) else None
    encoded_rows = WithScores(scores, EncodedRows(dense, inputs))
    return Fit(encoder, *refresh(network, encoded_rows, new.targets, anchors))


def _common_new_levels(
    inputs: Inputs, known: Index, keyed: Collection[int], common: float
) -> list[tuple[int, int]]:
    """Features and codes, the commonest first. The wide model suffices for its rarer levels."""
    found = []
    for feature, (codes, first) in enumerate(zip(inputs.codes.T, known, strict=True)):
        counts, fewest = np.bincount(codes), max(FEWEST_LEVEL_ROWS, common * (feature in keyed))
        found += [
            (-counts[code], feature, code)
            for code in first + np.flatnonzero(counts[first:] >= fewest)
        ]
    return [(feature, code) for _, feature, code in sorted(found)[:MOST_NEW_INPUTS]]


AUTO = Algorithm(
    AutoOptions, _fit, wide=True, update=_update, streams=lambda rest: partial(_fit, rest=rest)
)
