import hashlib
import json
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, closing, contextmanager
from http.client import HTTPResponse, IncompleteRead
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

from spanfit.errors import ConflictError
from spanfit.server.http.config import gunicorn_options
from spanfit.server.http.worker import THREADS
from spanfit.settings import Settings
from tests.service import eventually


class Client:
    def __init__(self, port):
        self.sock = socket.create_connection(("127.0.0.1", port), timeout=10)
        self.file = self.sock.makefile("rb")

    def send(self, data):
        self.sock.sendall(data)

    def response(self, method="GET"):
        # http.client would close the shared file, and lose what it has read ahead.
        file = SimpleNamespace(
            readline=self.file.readline, read=self.file.read, close=list, flush=list
        )
        response = HTTPResponse(SimpleNamespace(makefile=lambda mode: file), method=method)
        response.begin()
        response.body = response.read()
        return response

    def echo(self, data=b""):
        self.send(data)
        return json.loads(self.response().body)

    def is_closed(self):
        return self.file.read(1) == b""

    def close(self):
        self.file.close()
        self.sock.close()


def request(path, body=b"", *headers, start="POST {} HTTP/1.1"):
    sized = [f"Content-Length: {len(body)}"] if body else []
    return "\r\n".join([start.format(path), "Host: x", *sized, *headers, "", ""]).encode() + body


@contextmanager
def echo_server(**options):
    command = [sys.executable, Path(__file__).with_name("echo_server.py"), json.dumps(options)]
    with (
        tempfile.NamedTemporaryFile() as log,
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log) as process,
        ExitStack() as clients,
    ):
        port = int(process.stdout.readline())

        def connect():
            client = Client(port)
            clients.callback(client.close)
            return client

        try:
            yield SimpleNamespace(process=process, port=port, connect=connect, log=Path(log.name))
        finally:
            process.terminate()


@pytest.fixture(scope="module")
def server():
    with echo_server(workers=1) as server:
        yield server


@pytest.fixture
def client(server):
    return server.connect()


def on_loop(client, path, body=b"x", *headers):
    return client.echo(request(path, body, *headers))["on_loop"]


def until_on_loop(client, path, body=b"x"):
    assert any(on_loop(client, path, body) for _ in range(100))


def test_only_urls_that_never_wait_run_on_the_loop(client):
    assert not on_loop(client, "/quick/first")
    until_on_loop(client, "/quick/first")
    assert not any(on_loop(client, "/other") for _ in range(5))


def test_a_larger_body_runs_on_the_loop_once_that_size_has_been_quick(client):
    until_on_loop(client, "/quick/sizes")
    assert not on_loop(client, "/quick/sizes", b"x" * 100_000)
    until_on_loop(client, "/quick/sizes", b"x" * 100_000)
    assert not on_loop(client, "/quick/sizes", b"\x1f\x8b and any number of rows")


def test_a_url_that_turns_slow_goes_back_to_threads(client):
    until_on_loop(client, "/quick/slow")
    on_loop(client, "/quick/slow", b"x", "X-Sleep: 0.02")
    assert not on_loop(client, "/quick/slow")


def test_pipelined_requests_of_every_kind_are_answered_in_order(client):
    chunked = request("/chunked", b"", "Transfer-Encoding: chunked") + b"2\r\nab\r\n0\r\n\r\n"
    kinds = [request("/quick", b"a"), request("/big", b"b" * 70_000), chunked]
    client.send(b"".join(kinds * 3))
    answers = [client.echo() for _ in range(9)]
    expected = [("/quick", 1), ("/big", 70_000), ("/chunked", 2)] * 3
    assert [(answer["path"], answer["length"]) for answer in answers] == expected


def test_a_request_may_arrive_byte_by_byte(client):
    client.sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    for byte in request("/a%20b", b"body"):
        client.send(bytes([byte]))
        time.sleep(0.001)
    answer = client.echo()
    assert (answer["path"], answer["length"]) == ("/a b", 4)


@pytest.mark.parametrize("source", ["upload.bin", "-"], ids=["sized", "chunked"])
def test_curl_uploads_arrive_whole(server, tmp_path, source):
    data = bytes(range(256)) * 20_000
    (tmp_path / "upload.bin").write_bytes(data)
    command = ["curl", "-sS", "--noproxy", "*", "-T", source, f"127.0.0.1:{server.port}/up"]
    run = subprocess.run(command, input=data, cwd=tmp_path, capture_output=True, check=True)
    assert json.loads(run.stdout)["sha"] == hashlib.sha256(data).hexdigest()


def test_continue_is_sent_when_the_body_is_wanted(client):
    client.send(request("/up", b"", "Content-Length: 3", "Expect: 100-continue"))
    assert client.file.read(25) == b"HTTP/1.1 100 Continue\r\n\r\n"
    assert client.echo(b"abc")["length"] == 3


def test_a_refused_body_is_not_asked_for(client):
    client.send(request("/refuse", b"", "Content-Length: 3", "Expect: 100-continue"))
    assert client.file.readline().startswith(b"HTTP/1.1 413")


def test_a_client_that_sends_a_refused_body_anyway_gets_the_refusal(client):
    client.send(request("/refuse", b"x" * 20_000_000))
    assert client.response().status == 413
    assert client.is_closed()


@pytest.mark.parametrize(
    ("header", "body"),
    [
        ("Content-Length: 100000", b"short"),
        ("Transfer-Encoding: chunked", b"5\r\nshort\r\n"),
        ("Transfer-Encoding: chunked", b"five\r\nshort\r\n0\r\n\r\n"),
    ],
)
def test_a_broken_body_does_not_pass_for_a_whole_one(client, header, body):
    client.send(request("/up", b"", header) + body)
    client.sock.shutdown(socket.SHUT_WR)
    assert client.response().status == 400


@pytest.mark.parametrize(
    ("target", "seen"),
    [
        ("/a%2Fb?c=%20&d?", ("x", "/a/b", "c=%20&d?")),
        ("//a/b", ("x", "//a/b", "")),
        ("http://example.com:81/a%20b?c=d", ("example.com:81", "/a b", "c=d")),
        ("HTTPS://[::1]?c", ("[::1]", "/", "c")),
    ],
)
def test_a_target_may_be_absolute_and_then_names_the_host(client, target, seen):
    answer = client.echo(request(target))
    assert (answer["headers"]["HOST"], answer["path"], answer["query"]) == seen


def test_a_query_may_hold_raw_utf_8_as_curl_sends_it(client):
    assert client.echo(request("/?keep=Größe"))["query"] == "keep=Gr%C3%B6%C3%9Fe"


def test_headers_may_be_long_repeated_or_empty(client):
    token = "t" * 16 * 1024
    sent = [f"Token: {token} ", "Via: a", "via: b", "Cookie: a=1", "Cookie: b=2", "Empty:"]
    seen = client.echo(request("/", b"", *sent, "X_Real_Ip: 1"))["headers"]
    assert seen == {"HOST": "x", "TOKEN": token, "VIA": "a,b", "COOKIE": "a=1; b=2", "EMPTY": ""}


def test_an_offer_of_http_2_and_blank_lines_between_requests_are_ignored(client):
    offer = request("/", b"body", "Connection: Upgrade, HTTP2-Settings", "Upgrade: h2c")
    client.send(offer + b"\r\n\r\n" + offer)
    assert [client.echo()["length"] for _ in range(2)] == [4, 4]


def test_http_1_0_needs_no_host(client):
    assert client.echo(b"GET /old HTTP/1.0\r\n\r\n")["path"] == "/old"


NOT_HTTP = {
    "words": b"hello there\r\n\r\n",
    "TLS": b"\x16\x03\x01\x02\x00",
    "HTTP/2": b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n",
    "no version": b"GET /\r\n\r\n",
    "no host": b"GET / HTTP/1.1\r\n\r\n",
    "two hosts": request("/", b"", "Host: y"),
    "bad host": b"GET / HTTP/1.1\r\nHost: a/b\r\n\r\n",
    "user in target": request("http://user@x/"),
    "two lengths": request("/", b"ab", "Content-Length: 3"),
    "long length": request("/", b"", "Content-Length: " + "0" * 5000),
    "length and chunks": request("/", b"ab", "Transfer-Encoding: chunked"),
    "gzip": request("/", b"", "Transfer-Encoding: gzip, chunked"),
    "header": request("/", b"", "X-Long: " + "x" * 70_000),
    "url": request("/" + "x" * 70_000),
    "endless": b"GET / HTTP/1.1\r\nX-Endless: " + b"x" * 100_000,
}


@pytest.mark.parametrize("sent", NOT_HTTP.values(), ids=NOT_HTTP)
def test_what_is_not_http_gets_a_problem_and_a_closed_connection(client, sent):
    client.send(sent)
    response = client.response()
    assert (response.status, json.loads(response.body)["code"]) == (400, "bad_http")
    assert client.is_closed()


def test_replies_without_a_length_keep_the_connection_usable(client):
    client.send(request("/stream") + request("/stream", start="HEAD {} HTTP/1.1"))
    assert client.response().body == b"one,two"
    assert client.response("HEAD").status == 200
    client.send(request("/empty"))
    assert client.response().status == 204
    assert client.echo(request("/after"))["path"] == "/after"


@pytest.mark.parametrize("path", ["/slow", "/quick/panics"], ids=["thread", "loop"])
def test_whatever_escapes_is_answered_and_logged(server, client, path):
    if path.startswith("/quick"):
        until_on_loop(client, path)
    logged = server.log.read_text().count("A request failed")
    client.send(request(path, b"x", "X-Panic: 1"))
    response = client.response()
    assert (response.status, json.loads(response.body)["code"]) == (500, "internal_error")
    assert server.log.read_text().count("A request failed") == logged + 1


@pytest.mark.parametrize("path", ["/stream", "/quick/stream"], ids=["thread", "loop"])
def test_a_stream_that_fails_does_not_look_complete(server, client, path):
    for _ in range(5):
        client.send(request(path, b"x"))
        client.response()
    logged = server.log.read_text().count("A reply broke off")
    client.send(request(path, b"x", "X-Break: 1"))
    with pytest.raises(IncompleteRead):
        client.response()
    assert server.log.read_text().count("A reply broke off") == logged + 1


def state(client):
    return client.echo(request("/", start="GET {} HTTP/1.1"))


@pytest.mark.faults
def test_a_quick_request_that_blocks_holds_up_nobody():
    with echo_server(workers=1) as server:
        blocked, other = server.connect(), server.connect()
        until_on_loop(other, "/quick/other")
        until_on_loop(blocked, "/quick/blocks")
        pid = state(other)["pid"]
        blocked.send(request("/quick/blocks", b"x", "X-Block: 1") + request("/after"))
        until_on_loop(other, "/quick/other")
        assert other.echo(request("/open"))["pid"] == pid
        assert [blocked.echo()["path"] for _ in range(2)] == ["/quick/blocks", "/after"]
        eventually(lambda: state(other)["threads"] == 3)  # main, the loop and this request's


@pytest.mark.faults
def test_threads_are_bounded_and_blocked_writers_leave_some_for_readers():
    with echo_server(workers=1) as server:
        reader, writers = server.connect(), [server.connect() for _ in range(THREADS + 50)]
        for writer in writers:
            writer.send(request("/write", b"x", "X-Block: 1"))
        eventually(lambda: state(reader)["threads"] == THREADS + 3)
        reader.echo(request("/open", start="GET {} HTTP/1.1"))
        assert {writer.echo()["path"] for writer in writers} == {"/write"}


@pytest.mark.faults
def test_paused_requests_have_no_threads_and_go_when_their_clients_do():
    with echo_server(workers=1, keepalive=1) as server:
        client, waiters = server.connect(), [server.connect() for _ in range(200)]
        for waiter in waiters:
            waiter.send(request("/pause"))
        eventually(lambda: (seen := state(client))["paused"] == 200 and seen["threads"] == 3)
        staying, half_closed, *leaving = waiters
        for waiter in leaving:
            waiter.close()
        half_closed.sock.shutdown(socket.SHUT_WR)
        assert half_closed.response().body == b"cut short"
        eventually(lambda: state(client)["paused"] == 1)

        staying.send(request("/after"))
        assert client.is_closed()  # for being idle, which a paused request is not
        server.connect().echo(request("/open"))
        assert staying.response().body == b"over"
        assert staying.echo()["path"] == "/after"


def test_http_1_0_closes_unless_asked_not_to(client):
    old = "POST {} HTTP/1.0"
    assert client.echo(request("/a", b"x", "Connection: Keep-Alive", start=old))["length"] == 1
    client.send(request("/stream", start=old))
    assert client.file.read().endswith(b"\r\n\r\none,two")


def test_connection_close_is_honoured(client):
    until_on_loop(client, "/quick")
    client.echo(request("/quick", b"", "Connection: close"))
    assert client.is_closed()


def test_slow_and_waiting_clients_hold_up_nobody(server, client):
    for _ in range(100):
        server.connect().send(request("/up", b"", "Content-Length: 1000000"))
        server.connect().send(b"POST /quick HT")
    not_reading = server.connect()
    until_on_loop(not_reading, "/quick")
    not_reading.send(request("/quick", b"", "X-Pad: 20000000"))

    assert client.echo(request("/quick"))["path"] == "/quick"
    assert len(not_reading.response().body) > 20_000_000


@pytest.mark.faults
def test_idle_connections_are_closed_to_make_room():
    with echo_server(workers=1, keepalive=1, worker_connections=2) as server:
        silent, dawdling, third = server.connect(), server.connect(), server.connect()
        dawdling.send(b"GET / HT")
        assert third.echo(request("/"))["path"] == "/"
        assert silent.is_closed()
        assert dawdling.is_closed()


@pytest.mark.faults
def test_connections_are_spread_over_the_processes_and_nothing_else_listens():
    with echo_server(workers=2) as server:
        started = set()
        while len(started) < 2:
            with closing(Client(server.port)) as client:
                started.add(client.echo(request("/"))["pid"])
        burst = [server.connect() for _ in range(40)]
        assert {client.echo(request("/"))["pid"] for client in burst} == started
        master = psutil.Process(server.process.pid)
        assert [each.laddr.port for each in master.net_connections("all")] == [server.port]


@pytest.mark.faults
def test_stopping_finishes_the_requests_in_flight():
    with echo_server(workers=1) as server:
        idle, uploading = server.connect(), server.connect()
        waiting = server.connect()
        waiting.send(request("/pause"))
        eventually(lambda: state(idle)["paused"])
        uploading.send(request("/up", b"", "Content-Length: 3", "Expect: 100-continue"))
        uploading.file.read(25)
        server.process.terminate()
        assert idle.is_closed()
        assert waiting.response().body == b"cut short"
        assert uploading.echo(b"abc")["length"] == 3
        assert server.process.wait(10) == 0


@pytest.mark.faults
def test_workers_leave_when_the_master_dies():
    with echo_server(workers=1) as server:
        client = server.connect()
        client.echo(request("/"))
        server.process.kill()
        assert client.is_closed()
        with pytest.raises(ConnectionRefusedError):
            server.connect()


def test_a_taken_port_is_named(server):
    with pytest.raises(ConflictError, match=f"port {server.port}: Address already in use"):
        gunicorn_options(Settings(port=server.port))
