import pytest

from spanfit import settings
from spanfit.errors import InvalidError
from spanfit.memory import cgroups

GIB = 2**30
V1 = "4:memory:/docker/abc\n2:cpu,cpuacct:/docker/abc\n1:name=systemd:/\n"
LAYOUTS = {
    "version 2 in a container": ("0::/\n", {"memory.max": GIB, "cpu.max": "50000 100000"}),
    "version 2 under a limited parent": (
        "0::/slice/unit\n",
        {
            "slice/memory.max": GIB,
            "slice/cpu.max": "100000 100000",
            "slice/unit/memory.max": "max",
            "slice/unit/cpu.max": "max 100000",
        },
    ),
    "version 1 in a container": (
        V1,
        {
            "memory/memory.limit_in_bytes": GIB,
            "cpu/cpu.cfs_quota_us": 100000,
            "cpu/cpu.cfs_period_us": 100000,
        },
    ),
}


@pytest.fixture
def mount(tmp_path, monkeypatch):
    def write(membership, files):
        for name, content in (files | {"membership": membership}).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(str(content))

    monkeypatch.setattr(cgroups, "_MEMBERSHIP", tmp_path / "membership")
    monkeypatch.setattr(cgroups, "_MOUNT", tmp_path)
    return write


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_a_containers_limits_are_the_nodes(mount, layout):
    mount(*layout)
    assert (settings.Settings().memory, settings.usable_cpus()) == (GIB, 1)


def test_without_limits_the_machine_is_the_limit(mount):
    machine = settings.usable_memory(), settings.usable_cpus()
    unlimited = {"cpu/cpu.cfs_quota_us": -1, "cpu/cpu.cfs_period_us": 100000}
    mount(V1, unlimited | {"memory/docker/abc/memory.limit_in_bytes": 2**63 - 4096})
    assert (settings.usable_memory(), settings.usable_cpus()) == machine


def test_memory_is_read_as_docker_and_kubernetes_write_it():
    assert {settings.read_memory(text) for text in ("2GB", "2g", "2Gi", "2048 MiB")} == {2 * GIB}
    for text in ("2", "lots", "2 GiBs"):
        with pytest.raises(InvalidError, match="2GB"):
            settings.read_memory(text)
