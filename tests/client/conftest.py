import pytest

from spanfit_client import Spanfit


@pytest.fixture
def spanfit(sqlite_service):
    with Spanfit(sqlite_service.url) as spanfit:
        yield spanfit
