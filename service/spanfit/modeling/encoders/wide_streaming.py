"""The wide model of a table that is too long to hold: its effects, learnt a block at a time.

A sample has settled the terms and the dense weights. As in memory, the network must see each
row's scores as a new row would get them, so each fold has effects that were learnt without it.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np

from spanfit.learning.auto.plan import Plan
from spanfit.learning.parallel import in_order
from spanfit.learning.problem import Index, Mask, Matrix, Targets, Task
from spanfit.modeling.encoders.wide import KEY_RANGE, Effects, WideEncoder, Words
from spanfit.modeling.encoders.wide_solving import BLANKED, goals_of, with_rows
from spanfit.modeling.encoders.wide_training import GLANCE_ROWS, linear_scores, score_gains
from spanfit.modeling.features.inputs import Block, Inputs

FOLDS = 2
ENOUGH_ROWS = 2000  # for each cell: what chance leaves in the effects no longer shows
SOLVED_ROWS = 2**17  # at once
SOLVED_SCORES = 2**21  # rows x outputs, likewise
MOST_NUMBERS = 2**23  # in one table of effects; past it, those that matter least are let go


class FoldedEncoders(NamedTuple):
    folds: list[WideEncoder]  # each without its own rows; the last is the holdout's
    served: WideEncoder

    def rows(self, inputs: Inputs, targets: Targets) -> "_OutOfFold":
        own = _folds(targets)
        if targets.task is not Task.REGRESSION:
            texts, shown = list(inputs.texts), np.arange(1, len(own) + 1) % BLANKED > 0
            for at in self.served.worded:
                texts[at] = texts[at]._replace(rows=np.where(shown, texts[at].rows, -1))
            inputs = replace(inputs, texts=texts)
        return _OutOfFold(self.folds, inputs, own)


@dataclass(frozen=True, slots=True)
class _OutOfFold:
    encoders: list[WideEncoder]
    inputs: Inputs
    own: Index  # each row's encoder

    @property
    def shape(self) -> tuple[int, ...]:
        return len(self.inputs), self.encoders[0].width

    def __getitem__(self, rows: slice | Index, /) -> Matrix:
        inputs, own, any_one = self.inputs.take(rows), self.own[rows], self.encoders[0]
        dense = any_one.dense.encode(inputs).T
        linear = any_one.linear.scores(dense)
        scores = np.empty((len(any_one.linear.gains), len(own)), np.float32)
        for fold, encoder in enumerate(self.encoders):
            if len(some := np.flatnonzero(own == fold)):
                scores[:, some] = encoder.scores(inputs.take(some), linear[:, some])
        return np.concatenate([scores, dense]).T


def learn(
    sampled: WideEncoder, sample: Block, trained: Iterable[Block], held: Iterable[Block], plan: Plan
) -> FoldedEncoders:
    """`trained` and `held` are the rows of either side that are not in the sample."""
    inputs, targets = sample.inputs, sample.targets
    nothing = Effects.none(len(sampled.linear.bias))
    linear = sampled.linear._replace(count_share=np.array(1, np.float32))
    words = tuple(Words(each.source, {}, 0, nothing) for each in sampled.words)
    encoders = [replace(sampled, linear=linear, cells=nothing, words=words)] * (FOLDS + 1)
    most = min(SOLVED_ROWS, SOLVED_SCORES // targets.outputs, len(inputs))
    first, last = (
        sample._replace(order=rows) for rows in np.split(sample.order, [targets.trained])
    )
    rows = 0
    for piece in _pieces(chain([first], trained), encoders[0], most):
        tasks = [
            partial(piece.taught_to, encoder, piece.folds != fold, plan)
            for fold, encoder in enumerate(encoders)
        ]
        encoders = list(in_order(tasks[::-1], ahead=1))[::-1]  # the longest first
        rows += len(piece.folds)
        # A few bands of numbers are soon known. Any row may bring a new level or word.
        if not (words or sampled.keyed) and rows > ENOUGH_ROWS * len(encoders[FOLDS].cells.names):
            held = ()
            break
    # The network has met cells with a fold's share of their rows.
    share = linear._replace(count_share=np.array(1 - 1 / FOLDS, np.float32))
    served = encoders[FOLDS] = replace(encoders[FOLDS], linear=share)
    for piece in _pieces(chain([last], held), served, most):
        served = piece.taught_to(served, np.ones(len(piece.folds), bool), plan)

    glance = slice(min(targets.trained, GLANCE_ROWS))
    scores = FoldedEncoders(encoders, served).rows(inputs, targets)[glance].T[: len(linear.gains)]
    gains = score_gains(scores / linear.gains, served, plan)
    *encoders, served = (
        replace(each, linear=each.linear._replace(gains=gains)) for each in (*encoders, served)
    )
    return FoldedEncoders(encoders, served)


class _Piece(NamedTuple):
    inputs: Inputs
    residuals: Matrix  # what the dense features leave of the goals
    weights: Matrix
    folds: Index

    def taught_to(self, encoder: WideEncoder, chosen: Mask, plan: Plan) -> WideEncoder:
        if not len(rows := np.flatnonzero(chosen)):
            return encoder
        grown = with_rows(
            encoder, self.inputs.take(rows), self.residuals[rows], self.weights[rows], plan
        )
        words = tuple(
            replace(each, effects=_pruned(each.effects, each.effects.names < KEY_RANGE))
            for each in grown.words  # a piece stays, since its pairs are named after it
        )
        return replace(grown, cells=_pruned(grown.cells, False), words=words)


def _pieces(blocks: Iterable[Block], encoder: WideEncoder, most: int) -> Iterator[_Piece]:
    def piece(block: Block, rows: Index) -> _Piece:
        inputs, targets = block.inputs.take(rows), block.targets.take(rows)
        fixed = linear_scores(encoder.linear, encoder.dense, inputs)
        residuals = goals_of(targets, encoder.linear) - fixed
        return _Piece(inputs, residuals, targets.row_weights(), _folds(block.targets)[rows])

    tasks = (
        partial(piece, block, rows)
        for block in blocks
        if len(block.order)
        for rows in np.array_split(block.order, -(-len(block.order) // most))
    )
    return in_order(tasks, ahead=1)


def _folds(targets: Targets) -> Index:
    return np.concatenate([targets.folds(FOLDS), np.full(targets.holdout, FOLDS)])


def _pruned(effects: Effects, stays: Mask | bool) -> Effects:
    excess = len(effects.names) - MOST_NUMBERS // (effects.weights.shape[1] + 4)
    if excess <= 0:
        return effects
    worth = np.where(stays, np.inf, effects.evidence * np.square(effects.weights).sum(axis=1))
    gone = np.argpartition(worth[:-1], excess)[:excess]
    gone = gone[np.isfinite(worth[gone])]
    return Effects._make(np.delete(part, gone, axis=0) for part in effects)
