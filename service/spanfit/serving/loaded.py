"""From a model and a ref to a version that is ready to predict."""

from dataclasses import dataclass
from typing import NamedTuple

from spanfit import limits
from spanfit.counters import SharedCounters
from spanfit.errors import NotFoundError
from spanfit.modeling.artifact.predictor import Predictor
from spanfit.registry.db.database import Database
from spanfit.registry.models import refs, versions
from spanfit.registry.models.lease import outlast_leases
from spanfit.serving.cache import Cache
from spanfit.serving.leases import Leases
from spanfit.tables.prediction_input.batches import CellReader

# What a version is counted as at least, since its own estimate leaves out Python's overhead.
SMALLEST_BYTES = limits.MEGABYTE
# The models and refs that any of this node's processes has resolved, for the others to load too.
ASKED_FOR = SharedCounters(capacity=limits.LOADED_BYTES // SMALLEST_BYTES)


class Resolved(NamedTuple):
    model: str
    row_id: int  # never used again, unlike a deleted model's name and numbers
    number: int


@dataclass(frozen=True, slots=True)
class LoadedVersion:
    model: str
    number: int
    predictor: Predictor
    reader: CellReader


class LoadedVersions:
    """One per process. It opens no connection and starts no thread until it is asked."""

    def __init__(self, db: Database, capacity: int = limits.LOADED_BYTES) -> None:
        self._db = db
        self._refs = Leases(self._resolve, db.is_away)
        self._cache = Cache(self._load, capacity)

    def get(self, model: str, ref: str) -> LoadedVersion:
        resolved = self._refs.get((model, ref))
        try:
            return self._cache.get(resolved)
        except NotFoundError:  # deleted since the lookup, so the ref may mean another by now
            outlast_leases()
            return self._cache.get(self._refs.get((model, ref)))

    def _resolve(self, named: tuple[str, str]) -> Resolved:
        resolved = Resolved(named[0], *refs.resolve(self._db, *named))
        ASKED_FOR.add(named)
        return resolved

    def _load(self, version: Resolved) -> tuple[LoadedVersion, int]:
        predictor = Predictor.load(versions.weights(self._db, version.row_id))
        reader = CellReader(predictor.columns, predictor.optional)
        loaded = LoadedVersion(version.model, version.number, predictor, reader)
        return loaded, max(predictor.nbytes, SMALLEST_BYTES)
