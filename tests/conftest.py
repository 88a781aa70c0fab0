"""Fixtures. Those that take `backend` run on SQLite, and on Postgres if there is one."""

import os
from contextlib import ExitStack
from pathlib import Path
from uuid import uuid4

import pytest

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # as in the service; read as numpy loads
pytest.register_assert_rewrite("tests.service")

from tests.service import Process, Service, postgres_database  # noqa: E402

_SHARED_SETTINGS = {"workers": 2, "webhook_hosts": "127.0.0.1"}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Starting a service takes seconds, so a test with one of its own runs with the slow ones."""
    for item in items:
        if "launch" in item.fixturenames:
            item.add_marker(pytest.mark.faults)


@pytest.fixture(scope="session")
def shared_data():
    if not (folder := os.environ.get("SPANFIT_TEST_DATA")):
        pytest.skip("Set SPANFIT_TEST_DATA to the folder of public tables.")
    return Path(folder)


@pytest.fixture(scope="session")
def postgres_server():
    if not (url := os.environ.get("SPANFIT_TEST_POSTGRES")):
        pytest.skip("Set SPANFIT_TEST_POSTGRES to the URL of a server to make databases on.")
    return url


@pytest.fixture(params=["sqlite", "postgres"])
def backend(request):
    return request.param


@pytest.fixture
def sqlite_url(tmp_path):
    return f"sqlite:///{tmp_path}/spanfit.db"


@pytest.fixture
def postgres_url(postgres_server):
    with postgres_database(postgres_server) as url:
        yield url


@pytest.fixture
def database_url(backend, request):
    """An empty database."""
    return request.getfixturevalue(f"{backend}_url")


@pytest.fixture(scope="session")
def sqlite_service(tmp_path_factory):
    """For tests in which the kind of database plays no part."""
    url = f"sqlite:///{tmp_path_factory.mktemp('shared')}/spanfit.db"
    with Service(url, **_SHARED_SETTINGS) as service:
        yield service


@pytest.fixture(scope="session")
def postgres_service(postgres_server):
    with postgres_database(postgres_server) as url, Service(url, **_SHARED_SETTINGS) as service:
        yield service


@pytest.fixture
def service(backend, request):
    """A running service that other tests use too: keep to your own `name`."""
    return request.getfixturevalue(f"{backend}_service")


@pytest.fixture
def name():
    """A name for a dataset and a model that no other test has."""
    return f"t{uuid4().hex[:12]}"


@pytest.fixture
def launch():
    """Starts a service, or with `command="worker"` a worker, that is the test's alone."""
    with ExitStack() as running:

        def start(database, command="serve", **settings):
            settings = {"workers": 1, **settings}
            if command == "serve":
                return running.enter_context(Service(database, **settings))
            return running.enter_context(Process(command, database, **settings))

        yield start
