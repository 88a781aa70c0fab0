"""The web worker around an application that shows what it was given. Prints its port."""

import hashlib
import json
import os
import socket
import sys
import threading
import time
from concurrent.futures import Future

from gunicorn.app.base import BaseApplication

from spanfit.api.http.replies import Pause
from spanfit.api.predict.dispatch import NEVER_WAITS
from spanfit.errors import UnparsableError
from spanfit.server.http.config import gunicorn_options
from spanfit.settings import Settings

GATE = threading.Event()
PAUSES = []


class Panic(BaseException):
    """As a Rust library raises."""


def application(environ, start_response):
    path = environ["PATH_INFO"]
    if "HTTP_X_PANIC" in environ:
        raise Panic
    if "HTTP_X_BLOCK" in environ:
        GATE.wait()
    if path == "/open":
        GATE.set()
        while PAUSES:
            if (until := PAUSES.pop()).set_running_or_notify_cancel():
                until.set_result(None)
    if path == "/pause":
        return paused(start_response)
    environ[NEVER_WAITS] = path.startswith("/quick")
    if path.endswith("/stream"):
        start_response("200 OK", [])
        return stream("HTTP_X_BREAK" in environ) if environ["REQUEST_METHOD"] != "HEAD" else []
    if path == "/empty":
        start_response("204 No Content", [])
        return []
    if "HTTP_X_SLEEP" in environ:
        time.sleep(float(environ["HTTP_X_SLEEP"]))
    status, body = "413 Content Too Large" if path == "/refuse" else "200 OK", b""
    try:
        body = b"" if path == "/refuse" else environ["wsgi.input"].read()
    except UnparsableError:
        status = "400 Bad Request"
    seen = {
        "path": path,
        "query": environ["QUERY_STRING"],
        "headers": {name[5:]: value for name, value in environ.items() if name[:5] == "HTTP_"},
        "length": len(body),
        "sha": hashlib.sha256(body).hexdigest(),
        "pid": os.getpid(),
        "on_loop": threading.current_thread().name == "loop",
        "threads": threading.active_count(),
        "paused": sum(not until.done() for until in PAUSES),
    }
    reply = json.dumps(seen).encode() + b" " * int(environ.get("HTTP_X_PAD", 0))
    start_response(status, [("Content-Length", str(len(reply)))])
    return [reply]


def paused(start_response):
    pause = Pause()
    pause.until = Future()
    PAUSES.append(pause.until)
    yield pause
    start_response("200 OK", [])
    yield b"cut short" if pause.until.cancelled() else b"over"


def stream(broken):
    yield from (b"", b"one,", b"", b"two")
    if broken:
        raise Panic


class EchoServer(BaseApplication):
    def load_config(self):
        options = gunicorn_options(Settings(port=0))
        with socket.fromfd(int(options["bind"][5:]), socket.AF_INET, socket.SOCK_STREAM) as sock:
            print(sock.getsockname()[1], flush=True)
        for name, value in (options | json.loads(sys.argv[1])).items():
            self.cfg.set(name, value)

    def load(self):
        return application


if __name__ == "__main__":
    EchoServer().run()
