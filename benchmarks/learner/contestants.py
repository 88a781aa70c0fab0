"""Spanfit and its peers behind one call: train on a table, and answer for the rows of another."""

import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from unittest.mock import patch

import lightgbm
import numpy as np
from sklearn.compose import ColumnTransformer, TransformedTargetRegressor
from sklearn.impute import SimpleImputer
from sklearn.multioutput import MultiOutputRegressor
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from spanfit.learning.auto import hyperparameters
from spanfit.learning.problem import Targets, Task
from spanfit.modeling import pipeline
from spanfit.modeling.features.labels import Labels
from spanfit.modeling.features.schema import FeatureSchema
from spanfit.modeling.training import candidate
from spanfit.tables.table import Table

# On one thread this equals wall time, except that other work on the machine does not count.
clock = time.process_time


@dataclass(frozen=True)
class Split:
    """A table whose first `train_rows` rows are for training, and the rest for the test."""

    table: Table
    spec: dict
    train_rows: int
    seed: int

    @property
    def train(self) -> slice:
        return slice(self.train_rows)

    @property
    def test(self) -> slice:
        return slice(self.train_rows, None)

    @property
    def regression(self) -> bool:
        return self.spec["task"] == "regression"

    def part(self, rows: slice) -> Table:
        return replace(self.table, frame=self.table.frame[rows])

    def truth(self) -> np.ndarray:
        """For every row: its numbers, or the index of its class in Spanfit's order."""
        names = self.spec["target"]
        cells = self.table.cells(names)
        labels = Labels.learn(
            [self.table.column(name) for name in names], cells, Task(self.spec["task"])
        )
        return labels.truth(cells)


# The seconds that training took, and the test rows' probabilities or numbers.
Contestant = Callable[[Split], tuple[float, np.ndarray]]


def spanfit(split: Split, effort: str) -> tuple[float, np.ndarray]:
    """The service's own pipeline, with its default holdout; the time is `training.seconds`."""
    spec = {**split.spec, "dataset": "split", "options": {"effort": effort}, "seed": split.seed}
    with (
        patch.object(pipeline, "perf_counter", clock),
        patch.object(candidate, "perf_counter", clock),
    ):
        version = pipeline.train(
            split.part(split.train), spec, None, lambda _: None
        ).candidate.version
    predictor = version.predictor
    cells = split.part(split.test).cells(predictor.schema.names)
    return version.summary.training.seconds, predictor.outputs(cells).values


def spanfit_unmonitored(split: Split) -> tuple[float, np.ndarray]:
    with patch.object(hyperparameters, "TUNED", replace(hyperparameters.TUNED, most_reserved=0)):
        return spanfit(split, "balanced")


def mlp(split: Split) -> tuple[float, np.ndarray]:
    matrix, numeric, categorical = _matrix(split)
    encoder = ColumnTransformer(
        [
            ("numbers", make_pipeline(SimpleImputer(), StandardScaler()), numeric),
            ("levels", OneHotEncoder(handle_unknown="ignore", sparse_output=False), categorical),
        ]
    )
    network = MLPClassifier(random_state=split.seed)
    if split.regression:
        regressor = MLPRegressor(random_state=split.seed)
        network = TransformedTargetRegressor(regressor, transformer=StandardScaler())
    return _run_peer(make_pipeline(encoder, network), matrix, split)


def lgbm(split: Split) -> tuple[float, np.ndarray]:
    matrix, _, categorical = _matrix(split)
    kind = lightgbm.LGBMRegressor if split.regression else lightgbm.LGBMClassifier
    model = kind(n_jobs=1, random_state=split.seed, verbose=-1)
    if len(split.spec["target"]) > 1:
        model = MultiOutputRegressor(model)
    return _run_peer(model, matrix, split, categorical_feature=categorical)


def _matrix(split: Split) -> tuple[np.ndarray, list[int], list[int]]:
    """The peers get, off the clock, categories as whole numbers and the parts of each date."""
    table = split.table
    left_out = {*split.spec["target"], *split.spec["ignore"]}
    columns = [column for column in table.columns if column.name not in left_out]
    cells = table.cells([column.name for column in columns])
    nothing = Targets(Task.REGRESSION, np.zeros((len(cells), 1)), 1)
    inputs = FeatureSchema.learn(columns, cells, nothing, (), (), every_level=True).inputs(cells)
    matrix = np.column_stack([inputs.numbers, inputs.codes])
    places = list(range(matrix.shape[1]))
    return matrix, places[: inputs.numbers.shape[1]], places[inputs.numbers.shape[1] :]


def _run_peer(model, matrix: np.ndarray, split: Split, **options) -> tuple[float, np.ndarray]:
    inputs, truth = matrix[split.train], split.truth()[split.train].squeeze()
    with warnings.catch_warnings(action="ignore"):  # the default MLP seldom converges
        started = clock()
        model.fit(inputs, truth, **options)
        seconds = clock() - started
        answer = model.predict if split.regression else model.predict_proba
        return seconds, np.column_stack([answer(matrix[split.test])])


CONTESTANTS: dict[str, Contestant] = {
    "MLP": mlp,
    "LightGBM": lgbm,
    "balanced": partial(spanfit, effort="balanced"),
    "fast": partial(spanfit, effort="fast"),
    "best": partial(spanfit, effort="best"),
    "no monitor": spanfit_unmonitored,
}
