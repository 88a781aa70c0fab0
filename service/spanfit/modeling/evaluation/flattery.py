"""Warnings of scores that promise more than later rows will get."""

from collections.abc import Iterable

import numpy as np

from spanfit.learning.problem import Index
from spanfit.modeling.artifact.predictor import Predictor
from spanfit.modeling.artifact.version import TrainedVersion
from spanfit.modeling.evaluation.metrics import losses
from spanfit.modeling.evaluation.paired import PairedLosses
from spanfit.modeling.features.hashing import hash_contents, hash_rows
from spanfit.modeling.features.selected_rows import SelectedRows, subsample
from spanfit.tables.cells import Cells
from spanfit.tables.table import ColumnType

MOST_ROWS = 500
MOST_HASHED = 20_000
LEARNT_SHARE = 0.1
MOST_DATES = 3  # columns that are tried
CLEARLY = 3.0  # standard errors


def of_random_holdout(model: Predictor, data: SelectedRows, held: Index) -> list[str]:
    """If the model relies on a date, as shuffling it among some held-out rows shows."""
    schema, labels = model.schema, model.labels
    dates = [c.name for c in schema.columns if c.type is ColumnType.DATETIME]
    if not (dates := [name for name in dates if name not in schema.idle]):
        return []
    rows = subsample(held, MOST_ROWS)
    truth = labels.truth(data.cells(labels.columns, rows))
    intact = losses(labels, model.outputs(data.cells(schema.columns, rows)), truth, None)
    for name in dates[:MOST_DATES]:
        cells = data.cells(schema.columns, rows)
        np.random.default_rng(0).shuffle(cells.numbers[:, schema.number_names.index(name)])
        shuffled = losses(labels, model.outputs(cells), truth, None)
        if PairedLosses(intact, shuffled).t_statistic > CLEARLY:
            return [
                f"This version relies on {name!r}, and its holdout was drawn at random. So its "
                "metrics hold for dates among those that it has learnt, and flatter it on later "
                f'ones. If you will predict those, train with "order_by": "{name}".'
            ]
    return []


def of_learnt_rows(version: TrainedVersion, parts: Iterable[Cells]) -> list[str]:
    """If many of these rows, in `labelled_columns`, were in the version's training."""
    learnt, others = np.sum([_learnt_and_others(version, cells) for cells in parts], axis=0)
    if learnt <= LEARNT_SHARE * (learnt + others):
        return []
    return [
        f"About {learnt / (learnt + others):.0%} of these rows were in this version's training, so "
        "the scores flatter it. Evaluate it on newer rows, or read the `metrics` of its holdout."
    ]


def _learnt_and_others(version: TrainedVersion, cells: Cells) -> tuple[int, int]:
    columns, known = version.predictor.labelled_columns, version.fingerprint
    texts = [column.name for column in columns if column.type is ColumnType.TEXT]
    numbers = [column.name for column in columns if column.type is not ColumnType.TEXT]
    cells = cells.take(subsample(np.arange(len(cells)), MOST_HASHED))
    values = dict(zip([*numbers, *texts], [*cells.numbers.T, *cells.codes.T], strict=True))
    if not set(known.hashed) <= values.keys():
        return 0, 0
    levels = dict(zip(texts, cells.levels, strict=True))
    inputs, targets = (
        hash_rows(len(cells), {name: values[name] for name in names}, levels)
        for names in (known.hashed, version.spec.targets)
    )
    contents = hash_contents(inputs, targets)
    return int(known.seen.holds(contents).sum()), int(known.seen.lacks(contents).sum())
