"""Where temporary files go, on a root file system that may be read-only."""

import os
import tempfile
from contextlib import suppress
from pathlib import Path


def has_folder() -> bool:
    with suppress(FileNotFoundError):
        return bool(tempfile.gettempdir())
    return False


def use_folder(folder: Path) -> None:
    """For child processes and libraries too. SQLite reads the variable once, as it is imported."""
    with suppress(OSError):  # opening the database there will say what is wrong
        folder.mkdir(parents=True, exist_ok=True)
    os.environ["TMPDIR"] = str(folder)
