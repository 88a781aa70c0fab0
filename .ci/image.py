"""Builds and runs the Dockerfile's image with no container engine. Needs root and bubblewrap.

`python3 .ci/image.py BASE`, where the folder BASE holds a small system that stands in for every
FROM. Each instruction is read from the Dockerfile, and one that this does not know is an error.
"""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

PROJECT = Path(__file__).resolve().parent.parent
COMPILERS = re.compile(r"(.*-)?(cc|c\+\+|gcc|g\+\+|cc1|clang|rustc|gfortran)(-[\d.]+)?")
# What a build needs of this machine, to reach a package index.
NETWORK_FILES = ("/etc/hosts", "/etc/resolv.conf", "/etc/ssl/certs/ca-certificates.crt")
NETWORK_VARIABLES = ("PIP_INDEX_URL", "PIP_CERT", "https_proxy", "HTTPS_PROXY")
SANDBOX = ["bwrap", "--die-with-parent", "--unshare-pid", "--cap-add", "ALL"]
DEVICES = ["--proc", "/proc", "--dev", "/dev", "--remount-ro", "/dev"]


@dataclass
class Stage:
    root: Path
    workdir: str = "/"
    user: str = "0"
    environment: dict = field(default_factory=lambda: {"PATH": "/usr/sbin:/usr/bin"})
    declared: dict = field(default_factory=dict)

    def path(self, name):
        return self.root / Path(self.workdir, name).relative_to("/")

    def as_user(self, command, **more):
        """A command line for inside the stage, with its user, folder and variables alone."""
        variables = [f"{name}={value}" for name, value in (self.environment | more).items()]
        switch = ["/usr/sbin/chroot", f"--userspec={self.user}", "/"]
        return [*switch, "env", "-i", f"--chdir={self.workdir}", *variables, *command]

    def run(self, script):
        files = [word for file in NETWORK_FILES for word in ("--ro-bind", file, file)]
        network = {name: os.environ[name] for name in NETWORK_VARIABLES if name in os.environ}
        command = self.as_user(["sh", "-c", script], PIP_QUIET=1, **network)
        subprocess.run([*SANDBOX, "--bind", self.root, "/", *DEVICES, *files, *command], check=True)
        programs = (name for _, _, names in os.walk(self.root) for name in names)
        assert not (found := list(filter(COMPILERS.fullmatch, programs))), f"Compilers: {found}"

    def copy(self, words, stages):
        *sources, target = words
        if origin := re.fullmatch("--from=(.+)", sources[0]):
            paths = [stages[origin[1]].path(source) for source in sources[1:]]
        else:
            sent = (PROJECT / ".dockerignore").read_text().split()
            assert all(f"!{source}" in sent for source in sources), "Not let in by .dockerignore"
            paths = [PROJECT / source for source in sources]
        ignored = None if origin else shutil.ignore_patterns("__pycache__", "*.egg-info")
        for path in paths:
            if path.is_dir():
                shutil.copytree(path, self.path(target), symlinks=True, ignore=ignored)
            else:
                shutil.copy(path, self.path(target))


def build(base, scratch):
    stages = {}
    text = (PROJECT / "Dockerfile").read_text().replace("\\\n", "")
    for instruction, rest in re.findall(r"^([^#\s]+) (.*)", text, re.MULTILINE):
        print(instruction, " ".join(rest.split()), flush=True)
        match instruction:
            case "FROM":
                stage = stages[rest.split()[-1]] = Stage(scratch / str(len(stages)))
                subprocess.run(["cp", "--archive", base, stage.root], check=True)
            case "WORKDIR":
                stage.workdir = rest
                stage.path(".").mkdir(parents=True, exist_ok=True)
            case "COPY":
                stage.copy(rest.split(), stages)
            case "RUN":
                stage.run(rest)
                print("  That ran, and no file in the stage is a compiler.")
            case "USER":
                stage.user = rest
            case "ENV":
                pairs = shlex.split(rest.replace("$PATH", stage.environment["PATH"]))
                stage.environment |= dict(pair.split("=", 1) for pair in pairs)
            case "VOLUME" | "EXPOSE":
                stage.declared[instruction] = rest
            case "HEALTHCHECK" | "ENTRYPOINT" | "CMD":
                stage.declared[instruction] = json.loads(rest[rest.index("[") :])
            case _:
                sys.exit(f"Teach {__file__} what {instruction} does.")
    return stage


def serve(image):
    """As `docker run --read-only`, on a network of its own."""
    declared, key = image.declared, os.urandom(24).hex()
    volume = declared["VOLUME"]
    mounts = ["--ro-bind", image.root, "/", "--bind", image.path(volume), volume, *DEVICES]
    command = image.as_user(declared["ENTRYPOINT"] + declared["CMD"], SPANFIT_API_KEY=key)
    reader, writer = os.pipe()
    sandbox = [*SANDBOX, "--unshare-net", "--info-fd", str(writer), *mounts]
    server = subprocess.Popen([*sandbox, *command], stdout=subprocess.PIPE, pass_fds=[writer])
    os.close(writer)
    try:
        with os.fdopen(reader) as info:
            beside = ["nsenter", f"--target={json.load(info)['child-pid']}", "--net"]
        assert server.stdout.readline().startswith(b"Spanfit is at")

        def inside(*command):
            line = [*beside, "--mount", "--root", *image.as_user(command)]
            return subprocess.check_output(line, text=True, timeout=60).strip()

        assert inside("id", "--user") != "0"
        folders = ["find", "/", "-path", "/proc", "-prune", "-o", "-type", "d"]
        writable = [*folders, "-writable", "-print", "-o", "-type", "d", "!", "-readable", "-prune"]
        assert (found := inside(*writable)) == volume, found
        inside(*declared["HEALTHCHECK"])
        calls = re.findall(r"^curl .*", (PROJECT / "README.md").read_text(), re.MULTILINE)
        for call in calls[:3]:  # upload, train and predict
            options = ["--fail-with-body", "-sS", "--noproxy", "*", "--oauth2-bearer", key]
            answer = subprocess.check_output([*beside, *shlex.split(call), *options], cwd=PROJECT)
        assert json.loads(answer)["predictions"] == ["Yes"], answer
        print(f"As user {image.user}, with only {volume} writable, it is healthy and predicts.")
    finally:
        server.kill()
        server.wait()


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        serve(build(sys.argv[1], Path(scratch)))
