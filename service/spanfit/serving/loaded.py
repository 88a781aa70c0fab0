"""From a model and a ref to a version that is ready to predict."""

import mmap
from dataclasses import dataclass
from typing import NamedTuple

from spanfit import limits
from spanfit.cache import Cache
from spanfit.counters import ProcessLock
from spanfit.errors import NotFoundError
from spanfit.modeling.artifact.predictor import Predictor
from spanfit.registry.db.database import Database
from spanfit.registry.db.lookups import wait_for_caches
from spanfit.registry.live import captures
from spanfit.registry.models import refs, versions
from spanfit.registry.models.refs import Route, ServedVersion
from spanfit.serving.capture import CapturePlan
from spanfit.serving.capture_buffer import CaptureBuffer
from spanfit.serving.leases import Leases
from spanfit.tables.formats.header_layout import layouts_of
from spanfit.tables.parsing.words import fold
from spanfit.tables.prediction_input.batches import CellReader

# What a version is counted as at least, since its own estimate leaves out Python's overhead.
SMALLEST_BYTES = limits.MEGABYTE
_REF_BYTES = 130  # a space, and two names with a slash between them


@dataclass(frozen=True, slots=True)
class LoadedVersion:
    model: str
    number: int
    predictor: Predictor
    reader: CellReader
    capture: CapturePlan | None = None


class LoadedRoute(NamedTuple):
    version: LoadedVersion
    canary: LoadedVersion | None
    share: float  # the canary's


class RecentRefs:
    """The models and refs that were asked for, newest first, in memory that forks share."""

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self._memory = mmap.mmap(-1, capacity * _REF_BYTES)
        self._lock = ProcessLock()

    def add(self, model: str, ref: str) -> None:
        entry = f" {model}/{ref}".ljust(_REF_BYTES).encode()
        with self._lock:
            if self._memory.find(entry, 0) < 0:
                self._memory.move(_REF_BYTES, 0, len(self._memory) - _REF_BYTES)
                self._memory[:_REF_BYTES] = entry

    def all(self) -> list[tuple[str, str]]:
        with self._lock:
            entries = self._memory[:].partition(b"\0")[0].decode().split()
        return [entry.partition("/")[::2] for entry in entries]


class LoadedVersions:
    """Each process has a copy. It opens no connection and starts no thread until it is asked."""

    def __init__(self, db: Database, capacity: int = limits.LOADED_BYTES) -> None:
        self._db = db
        self.recent = RecentRefs(capacity // SMALLEST_BYTES)
        self.captured = CaptureBuffer(db)
        self._refs = Leases(self._resolve, db.is_away)
        self._cache = Cache[ServedVersion, LoadedVersion](capacity)

    def get(self, model: str, ref: str) -> LoadedVersion:
        """It also loads the ref's canary."""
        return self.route(model, ref).version

    def route(self, model: str, ref: str) -> LoadedRoute:
        route = self._refs.get((model, ref))
        try:
            return self._loaded(route)
        except NotFoundError:  # deleted since the lookup, so the ref may mean another by now
            wait_for_caches()
            return self._loaded(self._refs.get((model, ref)))

    def _resolve(self, named: tuple[str, str]) -> Route:
        route = refs.route(self._db, *named)
        self.recent.add(*named)
        return route

    def _loaded(self, route: Route) -> LoadedRoute:
        canary = route.canary and self._cache.get(route.canary, self._load)
        return LoadedRoute(self._cache.get(route.version, self._load), canary, route.share)

    def _load(self, version: ServedVersion) -> tuple[LoadedVersion, int]:
        predictor = Predictor.load(versions.weights(self._db, version.row_id))
        targets = [column.name for column in predictor.targets]
        layouts = layouts_of(predictor.schema.table or predictor.schema.names + targets, targets)
        reader, plan = CellReader(predictor.columns, predictor.optional, layouts), None
        if rule := version.capture:
            known = {fold(rule.id_column), *(fold(c.name) for c in predictor.columns)}
            known |= {fold(column.name) for column in predictor.targets}
            names = captures.dataset_columns(self._db, version.row_id)
            others = [name for name in names if fold(name) not in known]
            plan = CapturePlan(version.model, version.number, predictor, rule, others)
        loaded = LoadedVersion(version.model, version.number, predictor, reader, plan)
        return loaded, max(predictor.nbytes, SMALLEST_BYTES)
