"""How gunicorn is set up to serve HTTP."""

import os
import socket
from typing import Any

from spanfit.errors import ConflictError
from spanfit.server.http.worker import WebWorker
from spanfit.settings import Settings, web_processes


def gunicorn_options(settings: Settings) -> dict[str, Any]:
    """Also takes the port, since gunicorn would retry a taken one for five seconds."""
    return {
        "bind": f"fd://{_listen(settings.host, settings.port).detach()}",
        "worker_class": WebWorker,
        "workers": web_processes(),
        "worker_connections": 4000,
        "preload_app": True,
        "pre_fork": lambda master, worker: worker.take_slot(master),
        "child_exit": lambda master, worker: worker.withdraw(),
        "keepalive": settings.keep_alive,
        "graceful_timeout": 25,
        "control_socket_disable": True,
        "loglevel": "warning",
    }


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
        raise ConflictError(
            "cannot_listen",
            f"Cannot listen on {host} port {port}: {reason}. Choose another --host or --port.",
        ) from error
