import pytest

from spanfit.limits import MEGABYTE
from spanfit.memory import budget


@pytest.fixture
def ledger(monkeypatch):
    monkeypatch.setattr(budget, "ledger", budget.Ledger(2048 * MEGABYTE, web_processes=2))
    monkeypatch.setattr(budget, "_REQUEST_WAIT_SECONDS", 0)
    return budget.ledger
