"""Installs our client, generates two more from openapi.yaml, and runs each against a service."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.service import Service

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
DESCRIPTION = ROOT / "openapi.yaml"
GENERATOR = "openapi-python-client==0.29.1"
UV = [sys.executable, "-m", "uv", "--quiet"]


def run(*command):
    subprocess.run(command, check=True)


def python_with(folder, requirement):
    run(*UV, "venv", "--python", sys.executable, folder)
    run(*UV, "pip", "install", "--python", folder, requirement)
    return f"{folder}/bin/python"


def installed(*arguments):
    run(*UV, "build", "--wheel", "--out-dir", "dist", shutil.copytree(ROOT / "client", "client"))
    [wheel] = Path("dist").glob("*.whl")
    from_git = f"spanfit-client @ git+{ROOT.as_uri()}#subdirectory=client"
    for folder, requirement in (("from-wheel", wheel), ("from-git", from_git)):
        run(python_with(folder, requirement), HERE / "use_installed.py", *arguments)
    print("spanfit-client installs and works, from its wheel and from a git URL.")


def with_pyarrow():
    """The other tests run without it, and pandas takes another way to Parquet with it."""
    run(*UV, "pip", "install", "--python", sys.executable, "--target", "arrow", "pyarrow")
    tests = [sys.executable, "-m", "pytest", "-q", "tests/client/test_tables.py"]
    environment = os.environ | {"PYTHONPATH": str(Path("arrow").resolve())}
    subprocess.run(tests, cwd=ROOT, env=environment, check=True)


def generated_python(*arguments):
    python = python_with("generator", GENERATOR)  # which also has what its output imports
    os.environ["PATH"] = f"{Path('generator/bin').resolve()}:{os.environ['PATH']}"
    options = ("--meta", "none", "--output-path", "generated", "--fail-on-warning")
    run("openapi-python-client", "generate", "--path", DESCRIPTION, *options)
    run(python, shutil.copy(HERE / "use_generated.py", "."), *arguments)
    print("The generated Python client works.")


def generated_typescript(*arguments):
    for name in ("package.json", "use_generated.ts"):
        shutil.copy(HERE / name, ".")
    run("npm", "install", "--silent", "--ignore-scripts", "--no-audit", "--no-package-lock")
    run("node_modules/.bin/openapi-typescript", DESCRIPTION, "--output", "spanfit.d.ts")
    run("node_modules/.bin/tsc", "--strict", "--module", "nodenext", "use_generated.ts")
    run("node", "use_generated.js", *arguments)
    print("The generated TypeScript client compiles and works.")


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        os.chdir(scratch)
        with Service(f"sqlite:///{scratch}/spanfit.db", workers=1, api_key="key") as service:
            for check in (installed, generated_python, generated_typescript):
                check(service.url, "key", ROOT / "examples/churn.csv")
        with_pyarrow()
