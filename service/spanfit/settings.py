"""What an operator can choose. Each field is also an option and a SPANFIT_ variable."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from ipaddress import ip_address
from math import ceil

from spanfit import limits
from spanfit.errors import InvalidError
from spanfit.memory import cgroups
from spanfit.names import NAME

Connections = Mapping[str, str]  # URLs by name

_SIZE = re.compile(r"(\d+(?:\.\d+)?) ?([KMGT]?)i?B?", re.IGNORECASE)
_UNITS = ("", "K", "M", "G", "T")
_MOST_WEB_PROCESSES = 8
_LEAST_MEMORY = 256 * limits.MEGABYTE


def usable_cpus() -> int:
    """The CPUs that this process may really use: a container's quota counts, as does affinity."""
    cpus = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return ceil(min([cpus, *cgroups.cpu_limits()]))


def web_processes() -> int:
    return min(usable_cpus(), _MOST_WEB_PROCESSES)


def usable_memory() -> int:
    """In bytes: a container's limit, or else all that the machine has."""
    return min([os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"), *cgroups.memory_limits()])


def read_memory(text: str) -> int:
    """Bytes from 2GB, 1.5g or 512Mi. As in Docker, each unit is 1,024 of the one before."""
    match = _SIZE.fullmatch(text.strip())
    size = int(float(match[1]) * 1024 ** _UNITS.index(match[2].upper())) if match else 0
    if size < _LEAST_MEMORY:
        raise InvalidError(
            "bad_memory", f"--memory must be 256MB or more, written as in 2GB. It is {text!r}."
        )
    return size


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def read_connections(text: str) -> Connections:
    connections: dict[str, str] = {}
    for number, pair in enumerate(text.split(), 1):
        name, _, url = pair.partition("=")
        if not NAME.fullmatch(name) or "://" not in url or name in connections:
            raise InvalidError(  # by its number, since it may hold a password
                "bad_sources",
                f"Entry {number} of SPANFIT_SOURCES must be a new name and a URL with no spaces, "
                "as in shop=postgresql://user@host/name.",
            )
        connections[name] = url
    return connections


@dataclass(frozen=True, slots=True)
class Settings:
    database: str = field(default="sqlite:///spanfit.db", repr=False)
    host: str = "127.0.0.1"
    port: int = 8000
    workers: int = field(default_factory=usable_cpus)
    memory: int = field(default_factory=usable_memory)
    api_key: str | None = field(default=None, repr=False)
    public_url: str | None = None
    webhook_hosts: tuple[str, ...] = ()
    sources: Connections = field(default_factory=dict, repr=False)
    max_body_bytes: int = limits.BODY_BYTES
    keep_alive: int = 75  # seconds; most load balancers reuse an idle connection for a minute
