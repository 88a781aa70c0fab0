"""`algorithm: auto`: its options, and its encoder and learner put together."""

import numpy as np
from marshmallow import Schema

from spanfit import limits
from spanfit.errors import InvalidError
from spanfit.learning import auto
from spanfit.learning.auto_plan import EFFORTS, Plan
from spanfit.learning.problem import Progress, Targets
from spanfit.modeling.algorithm import Algorithm, Fit, Inputs, Options
from spanfit.modeling.auto_code import learn_encoder
from spanfit.modeling.dense import EncodedRows
from spanfit.modeling.described import choice

CELL_BYTES = 16  # the pipeline holds each feature twice while it sets the holdout apart
ROW_BYTES = 100  # hashes, targets and orders


class AutoOptions(Schema):
    effort = choice(
        "How much training time to spend on accuracy.", list(EFFORTS), load_default="balanced"
    )


def _fit(
    inputs: Inputs, targets: Targets, options: Options, rng: np.random.Generator, progress: Progress
) -> Fit:
    count, numbers = inputs.numbers.shape
    plan = Plan.of(EFFORTS[options["effort"]], count, numbers, targets.outputs)
    encoder = learn_encoder(inputs, plan.bins, rng)
    rows = EncodedRows(encoder, inputs)
    train = auto.memorise if targets.truth_table else auto.train
    return Fit(encoder, *train(rows, targets, plan, rng, progress))


def _check_size(rows: int, columns: int, options: Options) -> None:
    """The learner works on blocks of rows: what grows is only the table itself."""
    needed = rows * (CELL_BYTES * columns + ROW_BYTES)
    if needed > limits.TRAINING_BYTES:
        raise InvalidError(
            "too_large_for_algorithm",
            f"Training on {rows:,} rows of {columns:,} columns would need about "
            f"{needed // limits.MEGABYTE:,} MB, and the limit is "
            f"{limits.TRAINING_BYTES // limits.MEGABYTE:,} MB. Name fewer `features`, or use a "
            "`window` of the newest rows.",
        )


AUTO = Algorithm(AutoOptions, _fit, _check_size)
