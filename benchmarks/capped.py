"""`spanfit serve` under a real limit on its memory, as in a container, where Linux allows that."""

import sys
from contextlib import suppress
from pathlib import Path
from typing import Self
from uuid import uuid4

from tests.service import COMMAND, Service, eventually

LIMIT = 2 * 2**30
_MOUNT = Path("/sys/fs/cgroup")


class MemoryGroup:
    """A new cgroup below the caller's own. No other group is changed."""

    def __init__(self, limit: int) -> None:
        lines = (line.split(":", 2) for line in Path("/proc/self/cgroup").read_text().splitlines())
        own = {name: path.lstrip("/") for _, names, path in lines for name in names.split(",")}
        if "memory" in own:  # version 1
            parent, self._events = _MOUNT / "memory" / own["memory"], "memory.oom_control"
            cap, swap = "memory.limit_in_bytes", ("memory.memsw.limit_in_bytes", limit)
        else:
            parent, self._events = _MOUNT / own.get("", ""), "memory.events"
            cap, swap = "memory.max", ("memory.swap.max", 0)
        self._folder = parent / f"spanfit-{uuid4().hex}"
        self.members = self._folder / "cgroup.procs"
        self._folder.mkdir()
        try:
            self._set(cap, limit)
            with suppress(FileNotFoundError):  # the kernel does not count swap
                self._set(*swap)
        except OSError:
            self._folder.rmdir()
            raise

    def _set(self, name: str, value: int) -> None:
        with (self._folder / name).open("r+") as file:  # the kernel's, and never a new one
            file.write(str(value))

    def kills(self) -> int:
        """How many processes the kernel has ended for lack of memory."""
        counts = dict(map(str.split, (self._folder / self._events).read_text().splitlines()))
        return int(counts["oom_kill"])

    def remove(self) -> None:
        eventually(lambda: not self.members.read_text())
        self._folder.rmdir()


class CappedService(Service):
    """It finds its limit by itself. Where no group can be made, it is told with `--memory`."""

    _group: MemoryGroup | None = None

    def start(self) -> Self:
        try:
            self._group = MemoryGroup(LIMIT)
        except OSError as error:
            print(f"Running without a cap: {error}", file=sys.stderr)
            self.settings["memory"] = LIMIT
        else:  # it joins before it starts, so that all its memory counts
            join = 'echo $$ > "$0" && exec "$@"'
            self.program = ["sh", "-c", join, str(self._group.members), *COMMAND]
        return super().start()

    def kill(self) -> None:
        super().kill()
        if group := self._group:
            self._group = None
            group.remove()

    def cap(self) -> dict[str, str]:
        """Columns for a benchmark's table."""
        if not self._group:
            return {"Cap": "None", "OOM kills": ""}
        return {"Cap": f"{LIMIT / 2**30:g} GB", "OOM kills": str(self._group.kills())}
