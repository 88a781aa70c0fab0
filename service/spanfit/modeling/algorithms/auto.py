"""`algorithm: auto`: its options, and its encoder and learner put together."""

from typing import Annotated

import numpy as np
from msgspec import Struct

from spanfit.learning.auto import hyperparameters, learner
from spanfit.learning.auto.plan import Plan
from spanfit.learning.problem import Progress, Targets
from spanfit.modeling.algorithms.base import Algorithm, Fit, over_memory
from spanfit.modeling.features.encoder import EncodedRows, Inputs
from spanfit.modeling.features.quantile_encoder import learn_encoder
from spanfit.schema_fields import choice

EFFORTS = ("fast", "balanced", "best")
CELL_BYTES = 16  # each feature is held twice: in the table, and in the training rows
ROW_BYTES = 100  # hashes, targets and orders


class AutoOptions(Struct, frozen=True):
    effort: Annotated[str, choice("How much time to spend on accuracy.", EFFORTS)] = "balanced"


def _fit(
    inputs: Inputs,
    targets: Targets,
    options: AutoOptions,
    rng: np.random.Generator,
    progress: Progress,
) -> Fit:
    tuned = hyperparameters.TUNED
    effort, numbers = getattr(tuned, options.effort), inputs.numbers.shape[1]
    plan = Plan.of(tuned, effort, len(inputs), numbers, targets.outputs)
    encoder = learn_encoder(inputs, plan, rng)
    train = learner.memorise if targets.truth_table else learner.train
    return Fit(encoder, *train(EncodedRows(encoder, inputs), targets, plan, rng, progress))


def _excess(rows: int, columns: int, options: AutoOptions) -> str | None:
    """The learner works on blocks of rows: what grows is only the table itself."""
    return over_memory(
        rows * (CELL_BYTES * columns + ROW_BYTES),
        f"Training on {rows:,} rows of {columns:,} columns",
        "Name fewer `features`, or use a `window` of the newest rows.",
    )


AUTO = Algorithm(AutoOptions, _fit, _excess)
