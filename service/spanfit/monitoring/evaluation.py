"""A stored version's scores on a caller's table, and which features matter to it."""

from contextlib import suppress

from msgspec import to_builtins

from spanfit.errors import DamagedError
from spanfit.modeling.artifact.predictor import Predictor
from spanfit.modeling.evaluation.flattery import of_learnt_rows
from spanfit.modeling.evaluation.importance import importance
from spanfit.modeling.evaluation.metrics import evaluate
from spanfit.monitoring.stored import load, newest_rows, present_rows
from spanfit.registry.datasets.store import revision_of
from spanfit.registry.db.database import Database, Document
from spanfit.registry.models import refs, versions
from spanfit.tables.options import ReadOptions
from spanfit.tables.prediction_input.batches import CellReader
from spanfit.temporary import Data


def evaluation(
    db: Database, model: str, ref: str, body: Data, options: ReadOptions, threshold: float | None
) -> Document:
    version_id, number = refs.resolve(db, model, ref)
    predictor = Predictor.load(versions.weights(db, version_id))
    columns = predictor.labelled_columns
    weight = [column.name for column in columns[len(predictor.columns) + len(predictor.targets) :]]
    batch = CellReader(columns, [*predictor.optional, *weight]).read(body, options)
    metrics = to_builtins(evaluate(predictor, batch.cells, threshold))
    warnings = batch.warnings
    with suppress(DamagedError):  # its weights are enough to score it
        warnings = [*warnings, *of_learnt_rows(load(db, model, str(number))[1], batch.cells)]
    return {"model": model, "version": number, "metrics": metrics, "warnings": warnings}


def importance_report(db: Database, model: str, ref: str) -> Document:
    version, trained = load(db, model, ref)
    table = present_rows(db, revision_of(db, version.dataset), version, trained)
    features = to_builtins(importance(trained, newest_rows(table, trained, len(table))))
    return {"model": model, "version": version.number, "features": features}
