"""Solving the wide model: from nothing in a training, or from its present effects in a refresh.

The network must see each row's scores as a new row would get them, so every fold has a solve
without its own rows. All of them, and the one with every row, are a single sparse ridge problem.
"""

from collections import defaultdict
from dataclasses import replace
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from spanfit.learning.auto.plan import Plan
from spanfit.learning.problem import Index, Mask, Matrix, Targets, Task
from spanfit.learning.solvers.sparse_ridge import DenseDesign, SparseDesign, solve_sets
from spanfit.modeling.encoders.wide import (
    KEY_RANGE,
    PADDING,
    Effects,
    Linear,
    Names,
    WideEncoder,
    Words,
    gram_names,
    score_lines,
)
from spanfit.modeling.features.inputs import Inputs
from spanfit.modeling.features.words import piece_ids

FEWEST_USES = 2  # a word of one text alone could only repeat that text's target
BLANKED = 40  # one row in so many hides its text, so that a blank one gets honest probabilities
MOST_WEIGHTS = 2**19  # that one solve adds for the words of a column
ZERO_MARK = 3.0  # the step from 0 to any other size, beside differences of logarithms


class Solved(NamedTuple):
    encoder: WideEncoder  # has seen no target of the holdout
    served: WideEncoder
    scores: Matrix  # scores x rows, each from a solve without its row, before their gains


def raw_goals(targets: Targets, offset: Matrix, *, marks_zeros: bool) -> Matrix:
    """Rows x outputs. Two classes need only one.

    Sizes far below the offset all have much the same logarithm. How often they are 0 tells them
    apart, and also tells a small size from a large one with gaps.
    """
    if targets.log_link:
        marks = [ZERO_MARK * (targets.values > 0)] if marks_zeros else []
        return np.hstack([np.log(targets.values + offset), *marks], dtype=np.float32)
    two = targets.task is Task.CLASSIFICATION and targets.outputs == 2
    return np.ascontiguousarray(targets.desired(np.float32)[:, int(two) :])


def goals_of(targets: Targets, linear: Linear) -> Matrix:
    goals = raw_goals(targets, linear.offset, marks_zeros=len(linear.center) > targets.outputs)
    return (goals - linear.center) / linear.spread


def solve(
    start: WideEncoder,
    inputs: Inputs,
    keys: Names,
    dense: DenseDesign,
    fixed: Matrix,
    targets: Targets,
    folds: Index,
    plan: Plan,
    familiar: Mask | bool = True,
) -> Solved:
    """`start` gives the effects, and the evidence for them, before these rows.

    `fixed` is rows x outputs of the dense features' scores, to which those of `dense` are added.
    `familiar` rows have no new category, so only they can show that the whole target has moved.
    """
    design = _Design.of(start, inputs, keys, plan)
    (rows, outputs), width, last = fixed.shape, len(dense.features), int(folds.max()) + 1
    own = np.concatenate([folds, np.full(targets.holdout, last)])
    masks = (own[:, None] != np.arange(last + 1)) * dense.row_weights[:, None]
    masks[targets.trained :] = 0
    masks[:, last] = dense.row_weights
    sparse, prior = design.sparse, design.prior
    residuals = goals_of(targets, start.linear) - fixed - sparse.cells @ (sparse.contents @ prior)
    if not width:  # such a move is the output layer's to learn
        shares = (dense.row_weights * familiar)[: targets.trained]
        residuals -= shares @ residuals[: targets.trained] / (shares.sum() + 1)
    steps = plan.effort.text_solve_steps if start.words else plan.effort.solve_steps
    weights = solve_sets(dense, sparse, residuals, masks, steps)
    by_set, evidence = weights.reshape(len(weights), last + 1, outputs), sparse.squares(masks)
    by_set[width:] += prior[:, None]
    served = design.encoder(by_set[:, last], evidence[:, last], dense)
    # The holdout is scored by the mean of the folds, which takes the last solve's place.
    for table in by_set, evidence:  # `mean` is slow along so short an axis
        table[:, last] = sum(table[:, fold] for fold in range(last)) / last
    encoder = design.encoder(by_set[:, last], evidence[:, last] * last / max(last - 1, 1), dense)

    picks = design.places * (last + 1) + own
    effects = (sparse.contents @ weights[width:]).reshape(-1, outputs)
    linear = fixed + dense.scores(weights[:width]).reshape(rows, -1, outputs)[np.arange(rows), own]
    terms = len(start.terms.ridges)
    before = design.evidence.take(design.places[:terms]) * start.linear.count_share
    counts = np.log1p(before + evidence.take(picks[:terms]))
    parts = effects.take(picks, axis=0)
    if targets.task is not Task.REGRESSION:
        parts[terms:, BLANKED::BLANKED] = 0
    return Solved(encoder, served, score_lines(linear.T, parts, counts))


def with_rows(
    start: WideEncoder, inputs: Inputs, residuals: Matrix, row_weights: Matrix, plan: Plan
) -> WideEncoder:
    """With what these rows add to its evidence, by one solve and no folds."""
    design = _Design.of(start, inputs, start.terms.keys(inputs), plan)
    sparse, masks, dense = design.sparse, row_weights[:, None], no_features(row_weights)
    residuals = residuals - sparse.cells @ (sparse.contents @ design.prior)
    steps = plan.effort.text_solve_steps if start.words else plan.effort.solve_steps
    weights = design.prior + solve_sets(dense, sparse, residuals, masks, steps)
    return design.encoder(weights, sparse.squares(masks)[:, 0], dense)


def no_features(row_weights: Matrix) -> DenseDesign:
    return DenseDesign(np.empty((0, len(row_weights)), np.float32), row_weights, 1)


class _Design(NamedTuple):
    """Its features are those that occur in the rows: the terms' cells, then each text's words."""

    grown: WideEncoder  # with a place for each
    used: list[Index]  # those places, in `cells` and then in each of the `words`
    places: Index  # terms and texts x rows: each row's cell
    sparse: SparseDesign
    prior: Matrix
    evidence: Matrix

    @classmethod
    def of(cls, start: WideEncoder, inputs: Inputs, keys: Names, plan: Plan) -> "_Design":
        from scipy.sparse import block_diag, csr_array, eye_array

        names, inverse = np.unique(start.terms.cells(keys), return_inverse=True)
        new = names[start.cells.find(names) == len(start.cells.names) - 1]
        cells = start.cells.with_names(new, np.ones(len(new), np.float32))
        places, used, words = [*inverse], [cells.find(names)], []
        ridges = [np.empty(len(names), np.float32)]
        ridges[0][inverse] = start.terms.ridges[:, None]
        blocks = [eye_array(len(names), dtype=np.float32, format="csr")]
        for known in start.words:
            strings, rows = inputs.texts[known.source].trimmed()
            grown, own, matrix = _read(known, ["", *strings])
            places.append(rows + 1 + sum(block.shape[0] for block in blocks))
            ridges.append(np.full(len(own), plan.tuned.text_ridge, np.float32))
            words.append(grown)
            used.append(own)
            blocks.append(matrix)
        contents, by_row = block_diag(blocks, "csr"), np.array(places, np.int32).T.ravel()
        starts = np.arange(0, len(by_row) + 1, len(places), dtype=np.int32)
        members = csr_array(
            (np.ones(len(by_row), np.float32), by_row, starts), (len(inputs), contents.shape[0])
        )
        tables = list(zip([cells, *(each.effects for each in words)], used, strict=True))
        prior = np.concatenate([table.weights[at] for table, at in tables])
        evidence = np.concatenate([table.evidence[at] for table, at in tables])
        sparse = SparseDesign(members, contents, np.concatenate(ridges) + evidence)
        return cls(
            replace(start, cells=cells, words=tuple(words)),
            used,
            np.array(places),
            sparse,
            prior,
            evidence,
        )

    def encoder(self, weights: Matrix, evidence: Matrix, dense: DenseDesign) -> WideEncoder:
        grown, width = self.grown, len(dense.features)
        ends = np.cumsum([len(at) for at in self.used])[:-1]
        tables = [grown.cells, *(words.effects for words in grown.words)]
        cells, *texts = map(
            _updated, tables, self.used, np.split(weights[width:], ends), np.split(evidence, ends)
        )
        linear = grown.linear
        if width:
            own = weights[:width]
            linear = linear._replace(weights=own.T.copy(), bias=-(dense.mean @ own)[:, None])
        words = tuple(
            replace(old, effects=new) for old, new in zip(grown.words, texts, strict=True)
        )
        return replace(grown, linear=linear, cells=cells, words=words)


def _updated(table: Effects, places: Index, weights: Matrix, evidence: Matrix) -> Effects:
    table = table._replace(weights=table.weights.copy(), evidence=table.evidence.copy())
    table.weights[places] = weights
    table.evidence[places] += evidence
    return table


def _read(known: Words, texts: list[str]) -> tuple[Words, Index, Any]:
    """The words with the commonest new ones, the places of those that occur, and their tf-idf."""
    from scipy.sparse import csr_array

    pieces = defaultdict(count(max(known.pieces.values(), default=0) + 1).__next__, known.pieces)
    ids, starts = piece_ids(texts, pieces.__getitem__)
    names, inverse, uses = np.unique(
        gram_names(ids).ravel(), return_inverse=True, return_counts=True
    )
    whole = (names % KEY_RANGE > 0) & (names // KEY_RANGE != 1)  # else it has a text's start in it
    new = np.flatnonzero(
        whole & (uses >= FEWEST_USES) & (known.effects.find(names) == len(known.effects.names) - 1)
    )
    room = MOST_WEIGHTS // known.effects.weights.shape[1]
    new = np.sort(new[np.argsort(-uses[new], kind="stable")[:room]])
    total = known.texts + len(texts)
    effects = known.effects.with_names(names[new], 1 + np.log(np.maximum(total / uses[new], 1)))
    kept = set(effects.names[effects.names < KEY_RANGE].tolist())
    grown = Words(known.source, {p: at for p, at in pieces.items() if at in kept}, total, effects)

    places = effects.find(names)
    found = places < len(effects.names) - 1
    columns = np.maximum(found.cumsum(dtype=np.int32) - 1, 0).take(inverse)
    ends = np.append(2 * starts, len(inverse)).astype(np.int32)
    values = effects.rarity.take(places).take(inverse)
    values /= np.sqrt(np.add.reduceat(values**2, ends[:-1]) + PADDING).repeat(np.diff(ends))
    matrix = csr_array((values, columns, ends), (len(texts), max(found.sum(), 1)))
    matrix.eliminate_zeros()
    return grown, places[found], matrix[:, : found.sum()] if not found.any() else matrix
