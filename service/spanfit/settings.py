"""What an operator can choose. Each field is also an option and a SPANFIT_ variable."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from ipaddress import ip_address
from math import ceil
from pathlib import Path

from spanfit import limits
from spanfit.errors import InvalidError
from spanfit.names import NAME

Connections = Mapping[str, str]  # URLs by name


def usable_cpus() -> int:
    """The CPUs that this process may really use: a container's quota counts, as does affinity."""
    cpus = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    try:
        quota, period = Path("/sys/fs/cgroup/cpu.max").read_text().split()
        return min(cpus, ceil(int(quota) / int(period)))
    except (OSError, ValueError):  # no cgroup, or a quota of "max"
        return cpus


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


def spell_connections(connections: Connections) -> str:
    return " ".join(f"{name}={url}" for name, url in connections.items())


@dataclass(frozen=True, slots=True)
class Settings:
    database: str = field(default="sqlite:///spanfit.db", repr=False)
    host: str = "127.0.0.1"
    port: int = 8000
    workers: int = field(default_factory=usable_cpus)
    api_key: str | None = field(default=None, repr=False)
    public_url: str | None = None
    webhook_hosts: tuple[str, ...] = ()
    sources: Connections = field(default_factory=dict, repr=False)
    max_body_bytes: int = limits.BODY_BYTES
    keep_alive: int = 75  # seconds; most load balancers reuse an idle connection for a minute
