"""A network that loses answers and a proxy that refuses, before a real service."""

import httpx
import pytest

from spanfit_client import Spanfit, SpanfitError, connection
from tests.samples import customers
from tests.service import free_port

pytestmark = pytest.mark.filterwarnings("ignore::spanfit_client.SpanfitWarning")
LOST = httpx.ReadError("The answer was lost.")


class Unreliable(httpx.HTTPTransport):
    def __init__(self):
        super().__init__()
        self.faults, self.streams = [], set()

    def handle_request(self, request):
        fault = self.faults.pop(0) if self.faults else None
        if isinstance(fault, httpx.Response):
            return fault
        response = super().handle_request(request)
        self.streams.add(response.extensions["network_stream"])
        if fault:
            response.read()
            raise fault
        return response


@pytest.fixture
def network():
    return Unreliable()


@pytest.fixture
def spanfit(sqlite_service, network):
    with Spanfit(sqlite_service.url, retries=2, http=httpx.Client(transport=network)) as spanfit:
        yield spanfit


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    monkeypatch.setattr(connection, "sleep", (pauses := []).append)
    return pauses


def test_a_write_whose_answer_is_lost_happens_once(spanfit, network, name, tmp_path):
    spanfit.upload(name, customers(100))
    (file := tmp_path / "more.csv").write_text("age,spend,plan,left\n30,1.5,pro,No\n")
    network.faults += [LOST, LOST]
    assert spanfit.append(name, file)["rows"] == spanfit.dataset(name)["rows"] == 101
    network.faults += [LOST]
    spanfit.train(name, dataset=name, target="left")
    for _ in range(2):
        spanfit.retrain(name, promote="always")
    assert len(list(spanfit.versions(name))) == 3

    network.faults += [LOST]
    with pytest.raises(SpanfitError, match="no answer"):
        spanfit.rollback(name)
    assert spanfit.version(name)["version"] == 2
    network.faults += [LOST]
    spanfit.delete_model(name)
    with pytest.raises(SpanfitError, match="model_not_found"):
        spanfit.delete_model(name)


def test_it_waits_as_asked_and_keeps_its_connection(spanfit, network, name, pauses):
    network.faults += [httpx.Response(429, headers={"Retry-After": "7"}), httpx.Response(502)]
    spanfit.upload(name, customers(5))
    assert pauses[0] == 7
    assert 0.5 <= pauses[1] <= 0.75
    assert spanfit.dataset(name)["revision"] == 1
    assert len(network.streams) == 1


def test_it_gives_up_and_says_why(spanfit, network, pauses):
    network.faults += [httpx.Response(503, text="No upstream") for _ in range(3)]
    with pytest.raises(SpanfitError, match="503: No upstream"):
        spanfit.dataset("any")
    with pytest.raises(SpanfitError, match="ConnectError"):
        Spanfit(f"http://127.0.0.1:{free_port()}", retries=1).rollback("any")
    assert len(pauses) == 3
