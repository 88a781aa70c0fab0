"""A stored version's scores on a caller's table, and which features matter to it."""

from msgspec import to_builtins

from spanfit.modeling.artifact.predictor import Predictor
from spanfit.modeling.evaluation.importance import importance
from spanfit.modeling.evaluation.metrics import evaluate
from spanfit.monitoring.stored import ROWS_LOOKED_AT, load
from spanfit.registry.datasets import chunks, revisions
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
    return {"model": model, "version": number, "metrics": metrics, "warnings": batch.warnings}


def importance_report(db: Database, model: str, ref: str) -> Document:
    version, trained = load(db, model, ref)
    with db.read() as session:
        revision = revisions.by_name(session, version.dataset)
        stored = chunks.fetch_newest(session, revision, ROWS_LOOKED_AT)
    features = to_builtins(importance(trained, stored.decode()))
    return {"model": model, "version": version.number, "features": features}
