import os
import shutil
import signal
import sqlite3
from contextlib import closing

import pytest

from tests.samples import customers
from tests.service import eventually, free_port, has_ended, spanfit

pytestmark = pytest.mark.faults


def ctrl_c(service):
    os.killpg(service.process.pid, signal.SIGINT)


def kill_master(service):
    service.process.kill()


@pytest.mark.parametrize("stop", [ctrl_c, kill_master])
def test_no_process_outlives_the_service(launch, sqlite_url, stop):
    service = launch(sqlite_url)
    service.upload("m", customers(50))
    service.train("m", target="left")
    family = service.family()
    stop(service)
    eventually(lambda: all(map(has_ended, family)))
    assert "Traceback" not in service.log
    assert service.url in service.log
    assert sqlite_url.removeprefix("sqlite:///") in service.log


def test_after_a_clean_stop_the_one_file_holds_everything(launch, sqlite_url, tmp_path):
    service = launch(sqlite_url)
    service.upload("m", customers(50))
    service.train("m", target="left")
    assert service.stop() == 0
    with closing(sqlite3.connect(shutil.copy(tmp_path / "spanfit.db", tmp_path / "copy.db"))) as db:
        assert db.execute("SELECT count(*) FROM versions").fetchall() == [(1,)]


def test_a_worker_that_dies_is_started_again(launch, sqlite_url):
    service = launch(sqlite_url)
    service.upload("m", customers(50))
    eventually(service.trainers)
    service.running("worker")[0].kill()
    assert service.train("m", target="left")["result"]["version"] == 1


def test_a_taken_port_and_a_second_worker_on_sqlite_are_refused(sqlite_service):
    database = sqlite_service.database
    eventually(lambda: sqlite_service.logged(message="The worker is ready"))
    for port, named in ((sqlite_service.port, "--port"), (free_port(), "Another worker")):
        refused = spanfit("serve", database=database, port=port)
        assert refused.returncode != 0
        assert named in refused.stderr
        assert "Traceback" not in refused.stderr
