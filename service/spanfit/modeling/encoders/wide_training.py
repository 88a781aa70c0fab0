"""The encoder of `auto` and the rows that its network learns from, in a training or a refresh."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np

from spanfit.learning.auto.plan import Plan
from spanfit.learning.parallel import in_order
from spanfit.learning.problem import Index, Mask, Matrix, Rows, Targets, TrainingError
from spanfit.learning.solvers.sparse_ridge import DenseDesign, solve_sets
from spanfit.modeling.encoders.base import EncodedRows, Encoder
from spanfit.modeling.encoders.dense import DenseEncoder
from spanfit.modeling.encoders.quantiles import learn_encoder
from spanfit.modeling.encoders.wide import Effects, Linear, WideEncoder, Words
from spanfit.modeling.encoders.wide_search import choose
from spanfit.modeling.encoders.wide_solving import goals_of, no_features, raw_goals, solve
from spanfit.modeling.features.inputs import Inputs, Kind

T = TypeVar("T")

KEPT_CELLS = 2**25  # a larger table's dense weights are solved on as many rows as fit in these
SEARCHED_CELLS = 2**23  # rows x columns; a term that more would show is too faint to matter
MOST_SCORES = 2**26  # rows x outputs, of which the solve holds several arrays
BLOCK_CELLS = 2**19  # are encoded at once
FEW_BLOCKS = 8
GLANCE_ROWS = 2048
LINEAR_STEPS = 2
REFRESH_FOLDS = 2
LEAST_COUNT_SPREAD = 0.25  # of the logarithms of a term's rows in each cell
FEWEST_ZEROS = 20  # among targets on a log link, to be worth effects of their own


class Encoded(NamedTuple):
    encoder: Encoder  # has seen no target of the holdout
    served: Encoder
    rows: Rows
    noise: float | None = None  # the share of the targets' variance that the wide model leaves
    identifiers: tuple[int, ...] = ()


@dataclass(frozen=True, slots=True)
class WithScores:
    scores: Matrix  # scores x rows
    dense: Rows

    @property
    def shape(self) -> tuple[int, ...]:
        return self.dense.shape[0], len(self.scores) + self.dense.shape[1]

    def __getitem__(self, rows: slice | Index, /) -> Matrix:
        return np.concatenate([self.scores[:, rows], self.dense[rows].T]).T


def learn(inputs: Inputs, targets: Targets, plan: Plan, rng: np.random.Generator) -> Encoded:
    """On shuffled rows. A tidy table may have no use for a wide model, and then gets none."""
    dense, trained = learn_encoder(inputs, plan, rng), targets.trained
    kept = slice(KEPT_CELLS // dense.width)
    features, weights = _features(dense, inputs.take(kept)), targets.row_weights()
    whole = features.shape[1] == len(inputs)
    if targets.truth_table or not _has_room(inputs, targets):
        return Encoded(dense, dense, features.T if whole else EncodedRows(dense, inputs))
    design = DenseDesign(features, weights[kept], plan.tuned.dense_ridge)
    linear = _scales(targets, dense.width, plan)
    goals = goals_of(targets, linear)
    mask = weights * (np.arange(len(weights)) < trained)
    solved = solve_sets(design, None, goals[kept], mask[kept, None], LINEAR_STEPS)
    linear = linear._replace(weights=solved.T.copy(), bias=-(design.mean @ solved)[:, None])
    fixed = linear.scores(features).T if whole else linear_scores(linear, dense, inputs)

    some = slice(min(trained, SEARCHED_CELLS // len(inputs.roles)))
    chosen = choose(inputs.take(some), goals[some], (goals - fixed)[some], plan, rng)
    if dense.ramps and chosen.identifiers and whole:
        sizes = np.flatnonzero(np.isin(dense.ramps.source, chosen.identifiers))
        dense.ramps.slope[sizes] = dense.ramps.shift[sizes] = features[sizes] = 0
        design = replace(design)
    rows = features.T if whole else EncodedRows(dense, inputs)
    if not len(chosen.terms.ridges) and not chosen.texts:
        return Encoded(dense, dense, rows)

    nothing = Effects.none(goals.shape[1])
    start = WideEncoder(
        dense,
        linear,
        chosen.terms,
        nothing,
        tuple(Words(at, {}, 0, nothing) for at in chosen.texts),
    )
    folds = targets.folds(plan.folds)
    design, fixed = (design, 0 * fixed) if whole else (no_features(weights), fixed)
    encoder, served, scores = solve(
        start, inputs, start.terms.keys(inputs), design, fixed, targets, folds, plan
    )
    noise = float(np.square(scores[: goals.shape[1], :trained] - goals[:trained].T).sum()) / trained
    gains = score_gains(scores[:, : min(trained, GLANCE_ROWS)], encoder, plan)
    encoder, served = (replace(e, linear=e.linear._replace(gains=gains)) for e in (encoder, served))
    return Encoded(
        encoder, served, WithScores(scores * gains, rows), noise + 1e-6, tuple(chosen.identifiers)
    )


def update(
    encoder: WideEncoder, inputs: Inputs, targets: Targets, plan: Plan, familiar: Mask
) -> tuple[WideEncoder, Matrix]:
    """With what new rows add to the evidence so far; and those rows' scores, out of fold."""
    fixed = linear_scores(encoder.linear, encoder.dense, inputs)
    folds = targets.folds(REFRESH_FOLDS)
    design, keys = no_features(targets.row_weights()), encoder.terms.keys(inputs)
    _, served, scores = solve(encoder, inputs, keys, design, fixed, targets, folds, plan, familiar)
    return served, scores * encoder.linear.gains


def _has_room(inputs: Inputs, targets: Targets) -> bool:
    """A table can do without a wide model, unless it has text, which nothing else reads."""
    if len(inputs) * targets.outputs <= MOST_SCORES:
        return True
    if texts := [role.name for role in inputs.roles if role.kind is Kind.TEXT]:
        raise TrainingError(
            f"With {targets.outputs:,} classes or targets, the text in {texts[0]!r} can be learnt "
            f"from {MOST_SCORES // targets.outputs:,} rows at most. Use a `window` of that many, "
            "or `ignore` the column."
        )
    return False


def _scales(targets: Targets, width: int, plan: Plan) -> Linear:
    """A linear model of zeros, for goals that are centred and have a summed variance of 1."""
    trained, offset = targets.take(slice(targets.trained)), np.zeros(1)
    if targets.log_link:
        offset = np.array([np.quantile(np.append(v[v > 0], 1), 0.1) for v in trained.values.T])
    goals = raw_goals(trained, offset, marks_zeros=np.sum(trained.values == 0) >= FEWEST_ZEROS)
    center = np.average(goals, 0, trained.weights).astype(np.float32)
    spread = np.array(float(goals.var(axis=0).sum()) ** 0.5 or 1, np.float32)
    zeros, share = np.zeros((len(center), width), np.float32), np.float32(1 - 1 / plan.folds)
    return Linear(zeros, zeros[:, :1], zeros[:0, :1], np.array(share), center, spread, offset)


def score_gains(scores: Matrix, encoder: WideEncoder, plan: Plan) -> Matrix:
    spreads, outputs = scores.std(axis=1, keepdims=True), len(encoder.linear.bias)
    # Cells with equal rows, as the hours of a day have, show no spread in their counts. Yet every
    # refresh raises those, which must not carry them far from all that the network has met.
    counts = spreads[len(scores) - len(encoder.terms.ridges) :]
    np.maximum(counts, LEAST_COUNT_SPREAD, out=counts)
    total = scores[:outputs].std(axis=1).mean() + 1e-6
    # A part that folds by entity or time leave at zero must not be blown up for other rows.
    gains = plan.tuned.part_gain / np.maximum(spreads, 0.02 * total + 1e-6)
    gains[:outputs] = plan.tuned.score_gain / total
    return np.array(gains, np.float32)


def linear_scores(linear: Linear, dense: DenseEncoder, inputs: Inputs) -> Matrix:
    def scores(rows: slice) -> Matrix:
        return linear.scores(dense.encode(inputs.take(rows)).T).T

    return np.vstack(_in_blocks(scores, len(inputs), dense.width))


def _features(dense: DenseEncoder, inputs: Inputs) -> Matrix:
    """Features x rows."""
    if len(inputs) * dense.width <= FEW_BLOCKS * BLOCK_CELLS:
        return dense.encode(inputs).T
    features = np.empty((dense.width, len(inputs)), np.float32)

    def fill(rows: slice) -> None:
        features[:, rows] = dense.encode(inputs.take(rows)).T

    _in_blocks(fill, len(inputs), dense.width)
    return features


def _in_blocks(work: Callable[[slice], T], rows: int, width: int) -> list[T]:
    step = BLOCK_CELLS // width + 64
    tasks = [partial(work, slice(at, at + step)) for at in range(0, rows, step)]
    return list(in_order(tasks, ahead=FEW_BLOCKS * (len(tasks) > FEW_BLOCKS)))
