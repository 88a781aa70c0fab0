"""The benchmarks are too slow for tests, but a name that has moved should not go unnoticed."""

import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parent.parent
# In a process of its own, since importing a benchmark may set up BLAS or the allocator.
IMPORT = """
import importlib, sys
from unittest.mock import MagicMock

sys.modules["matplotlib.figure"] = MagicMock()  # only `make bench-setup` installs it
for name in sys.argv[1:]:
    importlib.import_module(name)
"""


def test_every_benchmark_can_be_imported():
    files = [path.relative_to(ROOT) for path in (ROOT / "benchmarks").rglob("*.py")]
    names = [".".join(path.with_suffix("").parts) for path in files]
    assert "benchmarks.papers.corners" in names
    command = [sys.executable, "-c", IMPORT, *names]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
