"""A stored version, loaded whole, and the rows that its dataset holds now."""

from spanfit.memory import budget
from spanfit.modeling.artifact.version import TrainedVersion
from spanfit.modeling.training.sampling.reading import most_rows, needed_columns
from spanfit.monitoring import screening
from spanfit.registry.datasets.stored_table import StoredTable
from spanfit.registry.db.database import Database
from spanfit.registry.db.schema import Revision, Version
from spanfit.registry.models import artifacts, refs
from spanfit.tables.table import Table

ROWS_LOOKED_AT = 100_000  # the newest; more would not change an answer
_BYTES_PER_CELL, _LOADED_COPIES = 40, 3


def load(db: Database, model: str, ref: str) -> tuple[Version, TrainedVersion]:
    with db.read() as session:
        version = refs.find(session, model, ref)
        artifact = artifacts.load(session, version)
    size = len(artifact.weights) + len(artifact.fingerprint)
    budget.need(_LOADED_COPIES * size, f"Loading version {version.number}")
    return version, TrainedVersion.load(artifact)


def present_rows(
    db: Database, revision: Revision, version: Version, trained: TrainedVersion
) -> StoredTable:
    """Less those that the version has set aside."""
    set_aside = screening.inherited(db, revision, version, trained)
    return screening.table_without(db, revision, set_aside)


def newest_rows(table: StoredTable, trained: TrainedVersion, count: int) -> Table:
    """In the columns that the version needs, and no more of them than are worth holding."""
    names = needed_columns(table, trained.spec, trained)
    count = min(count, len(table), ROWS_LOOKED_AT, most_rows(table, names) // 2)
    budget.need(count * len(names) * _BYTES_PER_CELL, "Looking at the dataset's newest rows")
    return table.read(len(table) - count, len(table), names)
