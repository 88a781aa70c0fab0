"""Generated tables, and short ways to train and predict on them."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import orjson

from spanfit.modeling import pipeline
from spanfit.modeling.artifact.predictor import PredictionOptions, Predictor
from spanfit.modeling.artifact.version import TrainedVersion
from spanfit.modeling.spec import Retrain, SpecRequestSchema
from spanfit.tables.prediction_input.batches import CellReader
from spanfit.tables.reading import read_table

XOR = {"a": [0, 0, 1, 1], "b": [0, 1, 0, 1], "y": [0, 1, 1, 0]}


def customers(rows, seed=0, noise=0.5):
    """Two numbers and a category, which together mostly decide `y`, and a number that does not."""
    rng = np.random.default_rng(seed)
    a, b, unrelated = rng.normal(size=(3, rows)).round(4)
    plan = rng.choice(["basic", "plus", "pro"], rows)
    amount = 2 * a - b + (plan == "pro") + noise * rng.normal(size=rows)
    y = np.where(amount > 0.3, "stays", "leaves")
    return {"a": a, "b": b, "unrelated": unrelated, "plan": plan, "y": y}


def sales(rows, seed=0):
    columns = customers(rows, seed)
    noise = np.random.default_rng([seed, 1]).normal(0, 10, rows)
    return columns | {"y": (500 + 80 * columns["a"] - 30 * columns["b"] + noise).round(2)}


def claims(rows, seed=0):
    """About 5% are fraud, which a model can rank with an AUC of only about 0.72."""
    columns, rng = customers(rows, seed), np.random.default_rng([seed, 3])
    odds = np.exp(-3.25 + 0.75 * columns["a"] + 0.35 * columns["b"])
    return columns | {"y": np.where(rng.random(rows) < odds / (1 + odds), "fraud", "fine")}


def bills(rows, seed=0):
    """Costs with a long tail, of which the features explain little."""
    columns, rng = customers(rows, seed), np.random.default_rng([seed, 4])
    return columns | {"y": np.exp(5 + 0.4 * columns["a"] + rng.normal(size=rows)).round(2)}


def joined(*parts):
    return {name: [cell for part in parts for cell in _cells(part[name])] for name in parts[0]}


def taken(columns, rows):
    return {name: np.array(_cells(cells), object)[rows] for name, cells in columns.items()}


def with_shuffled_labels(columns, seed=0):
    return columns | {"y": np.random.default_rng(seed).permutation(columns["y"])}


def document(columns):
    return {
        "columns": list(columns),
        "rows": list(map(list, zip(*map(_cells, columns.values()), strict=True))),
    }


def table(columns):
    return read_table(orjson.dumps(document(columns)))


def train(columns, champion=None, **spec):
    spec = SpecRequestSchema().load({"dataset": "data", "target": "y", **spec})
    return _numbered(
        pipeline.train(table(columns), spec, loaded(champion), lambda done: None), champion
    )


def retrain(columns, champion, **request):
    outcome = pipeline.retrain(
        table(columns), loaded(champion), Retrain(**request), lambda done: None
    )
    return _numbered(outcome, champion)


def loaded(artifact):
    return artifact and TrainedVersion.load(artifact)


def predict(artifact, columns, threshold=None, **asked):
    predictor = Predictor.load(artifact.weights)
    batch = CellReader(predictor.columns, predictor.optional).read_document(document(columns))
    options = PredictionOptions(threshold, **asked)
    predictor.signature_for(options)
    outputs, warnings = predictor.predict(batch.cells, options)
    outputs = {"probabilities": None, "matched": None} | outputs
    return SimpleNamespace(**outputs, warnings=list(warnings.values()))


def accuracy(artifact, columns):
    return np.mean(np.array(predict(artifact, columns).predictions) == np.array(columns["y"]))


def ignored(artifact):
    return {entry["name"]: entry["reason"] for entry in artifact.summary["ignored"]}


def _cells(values):
    return values.tolist() if isinstance(values, np.ndarray) else list(values)


def _numbered(outcome, champion):
    version = champion.version + 1 if champion else 1
    artifact = replace(outcome.candidate.version.dump(), version=version)
    return SimpleNamespace(artifact=artifact, **outcome._asdict())
