"""Drift of a stored version on its dataset's present rows."""

from msgspec import to_builtins

from spanfit.modeling.artifact.version import TrainedVersion
from spanfit.modeling.evaluation.drift import drift
from spanfit.monitoring.stored import ROWS_LOOKED_AT, load
from spanfit.registry.datasets import chunks, revisions
from spanfit.registry.db.database import Database, Document
from spanfit.registry.db.schema import Version
from spanfit.registry.models import watermarks


def drift_report(db: Database, model: str, ref: str) -> Document:
    return {"model": model, **drift_of(db, *load(db, model, ref))}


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
        stored = chunks.fetch_newest(session, revision, min(count, ROWS_LOOKED_AT))
    report = to_builtins(drift(trained, stored.decode(), all_new=appended is not None))
    return {"version": version.number, "revision": revision.number, **report}
