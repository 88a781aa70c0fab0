"""`spanfit serve`, from its settings to a running node."""

import subprocess
import sys
from typing import TYPE_CHECKING, NoReturn

from spanfit import temporary
from spanfit.errors import InvalidError
from spanfit.jobs import children
from spanfit.memory import allocators, budget
from spanfit.settings import Settings, is_loopback, web_processes

if TYPE_CHECKING:
    from spanfit.server.master import Master


def serve(settings: Settings) -> NoReturn:
    allocators.configure()
    if not temporary.has_folder():
        raise InvalidError(
            "no_temporary_folder",
            "Spanfit needs a folder for temporary files. Set TMPDIR to one that it may write to.",
        )
    # This process will fork, so only its children connect. The engine's threads would not survive,
    # and on macOS libpq crashes in the fork of a process that has used Kerberos or TLS.
    child = children.spawn(["spanfit", "migrate"], {"SPANFIT_DATABASE": settings.database})
    try:
        master = _prepare(settings, child)
    except BaseException:
        child.terminate()
        raise
    master.run()
    sys.exit(0)


def _prepare(settings: Settings, child: "subprocess.Popen[bytes]") -> "Master":
    # Imported only now, so that the slowest two steps of starting run side by side.
    from sqlalchemy.orm import configure_mappers

    from spanfit.api.app import create_app
    from spanfit.dashboard import site
    from spanfit.registry.db.database import Database
    from spanfit.server.http.config import gunicorn_options
    from spanfit.server.master import Master
    from spanfit.server.preloader import Preloader

    child.communicate()
    if child.returncode:
        sys.exit(child.returncode)  # it has said why
    db = Database(settings.database)
    if not (settings.api_key or is_loopback(settings.host) or _has_stored_key(settings)):
        raise InvalidError(
            "key_required",
            f"Listening on {settings.host} needs an API key. "
            "Set SPANFIT_API_KEY, or run `spanfit keys create NAME`.",
        )
    budget.open_ledger(settings.memory, web_processes())
    app = create_app(settings, db)
    site.install(app)
    configure_mappers()  # once, and not in each process
    hooks = {
        "post_worker_init": Preloader(app.extensions["spanfit"]).start,
        "worker_exit": lambda _master, _worker: app.extensions["spanfit"].versions.captured.close(),
        "on_exit": lambda _: db.close(),
    }
    master = Master(settings, app, gunicorn_options(settings) | hooks)
    host = f"[{settings.host}]" if ":" in settings.host else settings.host
    print(f"Spanfit is at http://{host}:{settings.port} and keeps its data in {db}", flush=True)
    return master


def _has_stored_key(settings: Settings) -> bool:
    child = children.spawn(["spanfit.server.key_check"], {"SPANFIT_DATABASE": settings.database})
    count, _ = child.communicate()
    if child.returncode:
        sys.exit(1)  # it has said why
    return int(count) > 0
