"""A stored version, loaded whole."""

from spanfit.modeling.artifact.version import TrainedVersion
from spanfit.registry.db.database import Database
from spanfit.registry.db.schema import Version
from spanfit.registry.models import artifacts, refs

ROWS_LOOKED_AT = 100_000  # the newest; more would not change an answer


def load(db: Database, model: str, ref: str) -> tuple[Version, TrainedVersion]:
    with db.read() as session:
        version = refs.find(session, model, ref)
        return version, TrainedVersion.load(artifacts.load(session, version))
