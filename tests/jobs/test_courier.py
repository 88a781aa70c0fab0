import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from standardwebhooks import Webhook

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
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.status = [], 204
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
