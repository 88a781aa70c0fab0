"""A stored version's scores on a caller's table, and which features matter to it."""

from collections.abc import Iterator
from contextlib import suppress

from msgspec import to_builtins

from spanfit.errors import DamagedError
from spanfit.modeling.artifact.predictor import Predictor
from spanfit.modeling.evaluation.flattery import of_learnt_rows
from spanfit.modeling.evaluation.importance import importance
from spanfit.modeling.evaluation.labelled import evaluate
from spanfit.monitoring.stored import load, newest_rows, present_rows
from spanfit.registry.datasets.store import revision_of
from spanfit.registry.db.database import Database, Document
from spanfit.registry.models import refs, versions
from spanfit.tables.cells import Cells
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
    reader, warnings = CellReader(columns, [*predictor.optional, *weight]), dict[str, None]()

    def parts() -> Iterator[Cells]:
        for batch in reader.slices(body, options):
            warnings.update(dict.fromkeys(batch.warnings))
            yield batch.cells

    metrics = to_builtins(evaluate(predictor, parts, threshold))
    with suppress(DamagedError):  # its weights are enough to score it
        warnings |= dict.fromkeys(of_learnt_rows(load(db, model, str(number))[1], parts()))
    return {"model": model, "version": number, "metrics": metrics, "warnings": [*warnings]}


def importance_report(db: Database, model: str, ref: str) -> Document:
    version, trained = load(db, model, ref)
    table = present_rows(db, revision_of(db, version.dataset), version, trained)
    features = to_builtins(importance(trained, newest_rows(table, trained, len(table))))
    return {"model": model, "version": version.number, "features": features}
