"""Servers that a test starts for itself on loopback, so that it may also kill them."""

import os
import pwd
import shutil
import signal
import socket
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

import psutil
import psycopg

from tests.service import eventually, free_port, has_ended


def find_program(name, *debian_places):
    """Debian keeps servers off the PATH."""
    places = [path for pattern in debian_places for path in Path("/").glob(pattern)]
    return shutil.which(name, path=os.pathsep.join([os.environ["PATH"], *map(str, places)]))


INITDB = find_program("initdb", "usr/lib/postgresql/*/bin")
NGINX = find_program("nginx", "usr/sbin")


class _Peer:
    def __init__(self):
        self.port = free_port()
        self._folder = Path(tempfile.mkdtemp(prefix="spanfit-peer-"))
        self._options = {"cwd": self._folder, "stdout": subprocess.DEVNULL}
        if os.geteuid() == 0:  # as whom Postgres refuses to run
            nobody = pwd.getpwnam("nobody")
            os.chown(self._folder, nobody.pw_uid, nobody.pw_gid)
            self._options |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        self._process = None

    def _run(self, command, is_ready):
        log = self._folder / "log"
        with log.open("a") as errors:
            self._process = subprocess.Popen(command, stderr=errors, **self._options)

        def has_started():
            assert self._process.poll() is None, log.read_text()
            with suppress(OSError, psycopg.OperationalError):
                is_ready().close()
                return True

        eventually(has_started, seconds=60, pause=0.05)

    def signal(self, number):
        """Sends it to every process of the server, and returns them."""
        root = psutil.Process(self._process.pid)
        root.suspend()  # so that it makes no more
        family = [*root.children(recursive=True), root]
        for process in family:
            with suppress(psutil.NoSuchProcess):
                process.send_signal(number)
        return family

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        if self._process.poll() is None:
            self.signal(signal.SIGCONT)
            self._process.send_signal(signal.SIGINT)  # a quick but tidy end, for both servers
            self._process.wait(60)
        shutil.rmtree(self._folder)


class Postgres(_Peer):
    def __init__(self):
        super().__init__()
        self.url = f"postgresql://spanfit:hunter2@127.0.0.1:{self.port}/postgres"
        self.socket_folder = self._folder
        options = ["--auth=trust", "--username=spanfit", "--encoding=UTF8", "--no-locale"]
        subprocess.run([INITDB, "--no-sync", *options, "data"], check=True, **self._options)

    def start(self):
        server = Path(INITDB).resolve().with_name("postgres")
        command = [server, "-D", "data", "-h", "127.0.0.1", "-p", str(self.port)]
        self._run([*command, "-k", self.socket_folder], lambda: psycopg.connect(self.url))

    def kill(self):
        family = self.signal(signal.SIGKILL)
        self._process.wait()
        eventually(lambda: all(map(has_ended, family)))


class Nginx(_Peer):
    def __init__(self):
        super().__init__()
        self.url = f"http://127.0.0.1:{self.port}"
        self.locations = ""

    def start(self):
        kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        scratch = " ".join(f"{kind}_temp_path {kind};" for kind in kinds)
        (self._folder / "nginx.conf").write_text(
            f"daemon off; pid pid; error_log stderr; events {{}} http {{ access_log off; {scratch}"
            f" server {{ listen 127.0.0.1:{self.port}; {self.locations} }} }}"
        )
        command = [NGINX, "-e", "stderr", "-p", self._folder, "-c", "nginx.conf"]
        self._run(command, lambda: socket.create_connection(("127.0.0.1", self.port)))
