import os
import shutil
import sqlite3
import subprocess
from contextlib import closing, suppress

import pytest

from tests.samples import customers, noise
from tests.service import eventually, ok, refusal, spanfit


@pytest.fixture
def small_disk(tmp_path):
    mount = ["mount", "-t", "tmpfs", "-o", "size=8m", "tmpfs", tmp_path]
    if not shutil.which("mount") or subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("Needs the right to mount a small file system.")
    yield tmp_path
    subprocess.run(["umount", "--lazy", tmp_path], check=True)


def fill(path):
    with path.open("wb", buffering=0) as file, suppress(OSError):
        while True:
            file.write(os.urandom(4096))


@pytest.mark.faults
def test_a_full_disk_refuses_writes_and_corrupts_nothing(small_disk, launch):
    database = f"sqlite:///{small_disk}/spanfit.db"
    service = launch(database)
    service.upload("m", customers(100))
    service.train("m", target="left")
    expected = service.predict("m", customers(3))
    (trainer,) = service.trainers()
    trainer.suspend()
    job = ok(service.post("/v1/models/m/retrain", json={"promote": "never"}))["id"]
    eventually(lambda: service.read(f"/v1/jobs/{job}")["state"] == "running")

    fill(small_disk / "ballast")
    assert "full" in refusal(service.put("/v1/datasets/m", json=noise(100_000)), 503)
    appended = 0
    while (response := service.post("/v1/datasets/m/rows", json=customers(1))).is_success:
        appended += 1  # into what is left of the write-ahead log
    assert "full" in refusal(response, 503)
    trainer.resume()
    eventually(lambda: service.logged(outcome="interrupted"))
    assert service.predict("m", customers(3)) == expected
    assert service.read("/v1/datasets/m")["rows"] == 100 + appended
    backup = spanfit("backup", small_disk / "backup.db", database=database)
    assert backup.returncode == 1
    assert "disk is full" in backup.stderr  # the path has "full" in it too
    assert not list(small_disk.glob("*backup*"))

    (small_disk / "ballast").unlink()
    finished = service.read(f"/v1/jobs/{job}", wait=30)
    assert (finished["state"], finished["attempts"]) == ("succeeded", 1)
    assert service.append("m", customers(1))["rows"] == 101 + appended
    assert len(service.read("/v1/models/m/versions")["items"]) == 2
    with closing(sqlite3.connect(small_disk / "spanfit.db")) as connection:
        assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
