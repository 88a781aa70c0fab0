import subprocess
import sys
import threading
from contextvars import Context
from unittest import mock

import pytest

from spanfit import temporary
from spanfit.errors import OverloadedError, TooLargeError
from spanfit.limits import MEGABYTE
from spanfit.memory import budget
from spanfit.memory.budget import Share, Use


def holding(size, **kind):
    """Another request, which goes on until its share is ended."""
    share, context = Share(**kind), Context()
    context.run(share.__enter__)
    context.run(budget.need, size, "Other work")
    return share


def test_purposes_add_up_and_are_given_back(ledger):
    with Share():
        for size, purpose in ((10, "Reading"), (30, "Reading"), (20, "Reading"), (5, "Matching")):
            budget.need(size * MEGABYTE, purpose)
        assert ledger.held()[Use.MEMORY] == 35 * MEGABYTE
    assert ledger.held()[Use.MEMORY] == 0


def test_what_can_never_fit_is_too_large_and_what_must_wait_is_not(ledger, monkeypatch):
    with Share():
        with pytest.raises(TooLargeError, match=r"Reading needs about 2,048 MiB.*--memory"):
            budget.need(2048 * MEGABYTE, "Reading")
        other = holding(budget.most())
        with pytest.raises(OverloadedError, match="Reading needs about 2 MiB"):
            budget.need(2 * MEGABYTE, "Reading")
        monkeypatch.setattr(budget, "_REQUEST_WAIT_SECONDS", 60)
        threading.Timer(0.05, other.__exit__).start()
        budget.need(2 * MEGABYTE, "Reading")
        assert ledger.held()[Use.MEMORY] == 2 * MEGABYTE


def test_jobs_leave_room_for_requests(ledger):
    holding(ledger.capacity[Use.JOB_MEMORY], is_job=True)
    assert not ledger.take({Use.JOB_MEMORY: 1})
    assert ledger.take({Use.MEMORY: 280 * MEGABYTE})


def test_a_killed_process_holds_nothing(ledger):
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as other:
        with mock.patch("os.getpid", return_value=other.pid):
            assert ledger.take({Use.MEMORY: ledger.capacity[Use.MEMORY]})
        assert not ledger.take({Use.MEMORY: 1})
        other.kill()
    assert ledger.take({Use.MEMORY: 1})
    assert ledger.held()[Use.MEMORY] == 1


def test_temporary_files_are_bounded_alone_and_together(ledger):
    ledger.capacity[Use.DISK] = 20 * MEGABYTE

    def spool(megabytes):
        with Share():
            return len(temporary.collect([bytes(MEGABYTE)] * megabytes))

    with pytest.raises(TooLargeError, match="20 MiB"):
        spool(21)
    assert spool(10) == 10 * MEGABYTE
    ledger.take({Use.DISK: 15 * MEGABYTE})
    with pytest.raises(OverloadedError, match="temporary files"):
        spool(10)
