"""How a stored version fares on a caller's table, or on its dataset's present rows."""

from msgspec import to_builtins

from spanfit.modeling.artifact.predictor import Predictor
from spanfit.modeling.artifact.version import TrainedVersion
from spanfit.modeling.evaluation.drift import drift
from spanfit.modeling.evaluation.importance import importance
from spanfit.modeling.evaluation.metrics import evaluate
from spanfit.registry.datasets import chunks, revisions
from spanfit.registry.db.database import Database, Document
from spanfit.registry.db.schema import Version
from spanfit.registry.models import artifacts, refs, versions, watermarks
from spanfit.tables.options import ReadOptions
from spanfit.tables.prediction_input.batches import CellReader

_ROWS_LOOKED_AT = 100_000  # the newest; more would not change the answer


def evaluation(db: Database, model: str, ref: str, body: bytes, options: ReadOptions) -> Document:
    version_id, number = refs.resolve(db, model, ref)
    predictor = Predictor.load(versions.weights(db, version_id))
    columns = predictor.labelled_columns
    weight = [column.name for column in columns[len(predictor.columns) + len(predictor.targets) :]]
    batch = CellReader(columns, [*predictor.optional, *weight]).read(body, options)
    metrics = to_builtins(evaluate(predictor, batch.cells))
    return {"model": model, "version": number, "metrics": metrics, "warnings": batch.warnings}


def drift_report(db: Database, model: str, ref: str) -> Document:
    return {"model": model, **drift_of(db, *_load(db, model, ref))}


def drift_of(
    db: Database, version: Version, trained: TrainedVersion, number: int | None = None
) -> Document:
    """On the newest revision of the version's dataset, unless `number` names another."""
    with db.read() as session:
        revision = revisions.by_name(session, version.dataset, number)
        appended = watermarks.rows_since(version.watermark, revision)
        # After a new upload, the version itself tells which of the rows it has seen.
        window = trained.spec.rows_needed or revision.rows
        count = window if appended is None else max(appended, 0)
        stored = chunks.fetch_newest(session, revision, min(count, _ROWS_LOOKED_AT))
    report = to_builtins(drift(trained, stored.decode(), all_new=appended is not None))
    return {"version": version.number, "revision": revision.number, **report}


def importance_report(db: Database, model: str, ref: str) -> Document:
    version, trained = _load(db, model, ref)
    with db.read() as session:
        revision = revisions.by_name(session, version.dataset)
        stored = chunks.fetch_newest(session, revision, _ROWS_LOOKED_AT)
    features = to_builtins(importance(trained, stored.decode()))
    return {"model": model, "version": version.number, "features": features}


def _load(db: Database, model: str, ref: str) -> tuple[Version, TrainedVersion]:
    with db.read() as session:
        version = refs.find(session, model, ref)
        return version, TrainedVersion.load(artifacts.load(session, version))
