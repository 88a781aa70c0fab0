"""When the last trainer leaves."""

from multiprocessing import Pipe
from types import SimpleNamespace

from spanfit.jobs import pool
from spanfit.jobs.pool import Pool


def test_the_last_trainer_stays_only_while_jobs_come_regularly(monkeypatch):
    now, alive, pipes = [0.0], set(), []

    def fork():
        ours, theirs = Pipe()
        theirs.send_bytes(b"{}")
        pipes.append(theirs)
        alive.add(len(pipes))
        return len(pipes), ours

    def job():
        with trainers.trainer():
            pass

    def stays_for(seconds):
        now[0] += seconds
        trainers.shrink()
        return bool(alive)

    monkeypatch.setattr(pool, "time", SimpleNamespace(monotonic=lambda: now[0]))
    monkeypatch.setattr(pool, "children", SimpleNamespace(kill=alive.remove))
    trainers = Pool(SimpleNamespace(start=fork), size=1)
    assert stays_for(60)
    job()
    assert stays_for(2)
    assert not stays_for(58)
    for _ in range(2):  # two schedules that are due together
        job()
    assert stays_for(60)
    job()
    assert not stays_for(600)
    job()
    assert not stays_for(10)
