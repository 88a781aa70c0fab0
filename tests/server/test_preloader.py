from types import SimpleNamespace

from spanfit.api.app import create_app
from spanfit.registry.db.database import Database
from spanfit.server.preloader import Preloader
from spanfit.serving.loaded import LoadedVersions
from spanfit.settings import Settings
from tests.samples import customers
from tests.service import eventually, ok


def test_a_process_loads_what_another_serves_and_follows_its_alias(sqlite_service, name):
    sqlite_service.upload(name, customers(100))
    for _ in range(2):
        sqlite_service.train(name, target="left", promote="always")
    db = Database(sqlite_service.database)
    idle, worker = create_app(Settings(), db).extensions["spanfit"], SimpleNamespace(alive=True)
    loaded, get = [], idle.versions.get

    def note(model, ref):
        loaded.append((model, get(model, ref).number))

    idle.versions.get = note
    Preloader(idle).start(worker)
    try:
        busy = LoadedVersions(db)
        busy.recent = idle.versions.recent  # as after a fork
        busy.get(name, "champion")
        eventually(lambda: (name, 2) in loaded)
        ok(sqlite_service.post(f"/v1/models/{name}/rollback"))
        eventually(lambda: (name, 1) in loaded)
    finally:
        worker.alive = False
