"""The web worker around an application that shows what it was given. Prints its port."""

import hashlib
import json
import os
import socket
import sys
import threading
import time

from gunicorn.app.base import BaseApplication

from spanfit.api.direct import NEVER_WAITS
from spanfit.errors import UnparsableError
from spanfit.server.web import gunicorn_options
from spanfit.settings import Settings


def application(environ, start_response):
    path = environ["PATH_INFO"]
    if path in ("/stream", "/broken"):
        start_response("200 OK", [])
        return stream(path == "/broken") if environ["REQUEST_METHOD"] != "HEAD" else []
    if path == "/empty":
        start_response("204 No Content", [])
        return []
    environ[NEVER_WAITS] = path.startswith("/quick")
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
        "on_loop": threading.current_thread() is threading.main_thread(),
    }
    reply = json.dumps(seen).encode() + b" " * int(environ.get("HTTP_X_PAD", 0))
    start_response(status, [("Content-Length", str(len(reply)))])
    return [reply]


def stream(broken):
    yield from (b"", b"one,", b"", b"two")
    if broken:
        raise RuntimeError("broken")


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
