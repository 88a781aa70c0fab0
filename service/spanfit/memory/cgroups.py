"""The limits that Linux control groups, of version 1 or 2, put on this process."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_MEMBERSHIP = Path("/proc/self/cgroup")
_MOUNT = Path("/sys/fs/cgroup")


def memory_limits() -> list[int]:
    """In bytes. Version 1 writes "no limit" as a huge number."""
    names = "memory.max", "memory.high", "memory.limit_in_bytes"
    return [size for group in _groups("memory") for size in _numbers(group, *names)]


def cpu_limits() -> list[float]:
    """In CPUs."""
    names = "cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us"
    pairs = (_numbers(group, *names) for group in _groups("cpu"))
    return [pair[0] / pair[1] for pair in pairs if len(pair) == 2]


def _groups(controller: str) -> Iterator[Path]:
    """This process's group and those above it. A container has its own mounted at the top."""
    with suppress(OSError):
        for line in _MEMBERSHIP.read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if not controllers or controller in controllers.split(","):
                top, group = _MOUNT / (controllers and controller), Path(path.lstrip("/"))
                yield from (top / folder for folder in (group, *group.parents))


def _numbers(group: Path, *names: str) -> list[int]:
    """What those files hold, less the "max" and -1 that stand for no limit."""
    words = []
    for name in names:
        with suppress(OSError):
            words += (group / name).read_text().split()
    return [int(word) for word in words if word.isdigit()]
