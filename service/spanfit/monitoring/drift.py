"""Drift of a stored version on its dataset's present rows."""

from msgspec import to_builtins

from spanfit.modeling.artifact.version import TrainedVersion
from spanfit.modeling.drift.report import drift
from spanfit.monitoring.stored import load, newest_rows, present_rows
from spanfit.registry.datasets.store import revision_of
from spanfit.registry.db.database import Database, Document
from spanfit.registry.db.schema import Version
from spanfit.registry.models import watermarks


def drift_report(db: Database, model: str, ref: str) -> Document:
    return {"model": model, **drift_of(db, *load(db, model, ref))}


def drift_of(
    db: Database, version: Version, trained: TrainedVersion, number: int | None = None
) -> Document:
    """On the newest revision of the version's dataset, unless `number` names another."""
    revision = revision_of(db, version.dataset, number)
    table = present_rows(db, revision, version, trained)
    appended = watermarks.rows_since(version.watermark, revision)
    # After a new upload, the version itself tells which of the rows it has seen.
    count = (trained.spec.rows_needed or len(table)) if appended is None else max(appended, 0)
    rows = newest_rows(table, trained, count)
    report = to_builtins(drift(trained, rows, all_new=appended is not None))
    return {"version": version.number, "revision": revision.number, **report}
