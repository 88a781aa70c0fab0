import threading
from datetime import timedelta
from email.utils import format_datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from standardwebhooks import Webhook

from spanfit.jobs import webhook_sender
from spanfit.registry.db.database import Database
from spanfit.registry.db.migration import migrate
from spanfit.registry.db.paging import Page
from spanfit.registry.db.schema import utcnow
from spanfit.registry.webhooks import deliveries as outbox
from spanfit.registry.webhooks import subscriptions
from tests.samples import customers, shuffled
from tests.service import eventually, ok, refusal


@pytest.fixture
def receiver():
    """Answers with its `status`, and keeps the path, headers and body of each request."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            server.requests.append((self.path, dict(self.headers), body))
            self.send_response(server.status)
            self.send_header("Location", "/elsewhere")
            if server.retry_after:
                self.send_header("Retry-After", server.retry_after)
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.status, server.retry_after = [], 204, None
        server.url = f"http://127.0.0.1:{server.server_port}/hook?token=1"
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield server
        server.shutdown()


def deliveries(service, webhook):
    return service.read(f"/v1/webhooks/{webhook['id']}/deliveries")["items"]


def test_every_event_arrives_signed_and_in_order(service, name, receiver):
    webhook = ok(service.post("/v1/webhooks", json={"url": receiver.url, "model": name}))
    assert webhook["secret"] not in service.get("/v1/webhooks").text
    service.upload(name, customers(2000))
    service.train(name, target="left")
    service.train(f"{name}-other", dataset=name, target="left")
    service.append(name, shuffled(customers(1000, seed=1), "left"))
    service.retrain(name)
    service.upload(name, [{**row, "left": "No"} for row in customers()])
    service.post(f"/v1/models/{name}/retrain")

    eventually(lambda: len(receiver.requests) >= 6)
    verify = Webhook(webhook["secret"]).verify
    messages = [verify(body, headers) for _, headers, body in receiver.requests]
    assert [message["type"] for message in messages] == [
        *("version.created", "alias.moved"),
        *("drift.detected", "version.created", "version.rejected"),
        "job.failed",
    ]
    assert {message["data"]["model"] for message in messages} == {name}
    eventually(lambda: {item["state"] for item in deliveries(service, webhook)} == {"delivered"})
    ok(service.delete(f"/v1/webhooks/{webhook['id']}"))


@pytest.mark.faults
def test_a_delivery_follows_no_redirect_and_is_retried_after_a_restart(
    launch, sqlite_url, receiver
):
    service = launch(sqlite_url, webhook_hosts="127.0.0.1")
    receiver.status = 307
    webhook = ok(
        service.post("/v1/webhooks", json={"url": receiver.url, "events": ["alias.moved"]})
    )
    service.upload("m", customers(50))
    service.train("m", target="left")
    eventually(lambda: deliveries(service, webhook)[0]["last_status"] == 307)
    service.kill()

    receiver.status = 200
    service.start()
    eventually(lambda: deliveries(service, webhook)[0]["state"] == "delivered")
    assert len(receiver.requests) >= 2
    assert {(path, headers["webhook-id"]) for path, headers, _ in receiver.requests} == {
        ("/hook?token=1", deliveries(service, webhook)[0]["id"])
    }


@pytest.mark.parametrize(
    "url",
    ["http://localhost/", "http://127.0.0.1@localhost/", "ftp://127.0.0.1/", "http://127.0.0.1:x/"],
)
def test_only_listed_hosts_may_be_called(sqlite_service, url):
    refusal(sqlite_service.post("/v1/webhooks", json={"url": url, "model": "none"}), 422)


NOW = utcnow().replace(microsecond=0)


class Subscription:
    """A webhook with its own database and courier, on a clock that the test moves."""

    def __init__(self, db, url):
        self.db, self.now = db, NOW
        self.id = subscriptions.create(db, ["127.0.0.1"], url, ["job.failed"], None)["id"]

    def emit(self):
        with self.db.write() as session:
            subscriptions.emit(session, subscriptions.Event.JOB_FAILED, "m", {})

    def send_at(self, seconds):
        """The state of each message, once all that are due then have been tried."""
        self.now = NOW + timedelta(seconds=seconds)
        before = set(threading.enumerate())
        webhook_sender.WebhookSender(self.db, ["127.0.0.1"]).dispatch()
        for thread in set(threading.enumerate()) - before:
            eventually(lambda thread=thread: not thread.is_alive())
        return [item["state"] for item in outbox.listing(self.db, self.id, Page(9))["items"]]


@pytest.fixture
def subscription(database_url, receiver, monkeypatch):
    migrate(db := Database(database_url))
    subscription = Subscription(db, receiver.url)
    for module in (webhook_sender, outbox, subscriptions):
        monkeypatch.setattr(module, "utcnow", lambda: subscription.now)
    subscription.emit()
    subscription.emit()
    yield subscription
    db.engine.dispose()


def test_a_receiver_that_is_gone_gets_no_more(subscription, receiver):
    receiver.status = 410
    assert subscription.send_at(0) == ["failed"] * 2
    subscription.emit()
    assert subscription.send_at(3600) == ["failed"] * 2
    assert len(receiver.requests) == 1
    assert subscriptions.listing(subscription.db, Page(1))["items"][0]["disabled_at"] == NOW


@pytest.mark.parametrize(
    ("backend", "status", "retry_after", "seconds"),
    [
        ("postgres", 503, "120", 120),
        ("sqlite", 429, format_datetime(NOW + timedelta(hours=1), usegmt=True), 3600),
        ("sqlite", 503, "9" * 400, 86_400),
        ("sqlite", 429, "soon", 1),
    ],
    ids=["seconds", "date", "endless", "unreadable"],
)
def test_a_receiver_gets_the_pause_it_asks_for(
    subscription, receiver, status, retry_after, seconds
):
    receiver.status, receiver.retry_after = status, retry_after
    subscription.send_at(0)
    subscription.emit()
    receiver.status = 204
    assert subscription.send_at(seconds - 0.5) == ["pending"] * 3
    assert len(receiver.requests) == 1
    assert subscription.send_at(seconds) == ["delivered"] * 3
