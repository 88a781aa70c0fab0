import socket


def test_the_setting_says_when_an_idle_connection_is_closed(launch, sqlite_url):
    service = launch(sqlite_url, workers=0, keep_alive=1)
    with socket.create_connection(("127.0.0.1", service.port), timeout=30) as idle:
        idle.sendall(b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n")
        with idle.makefile("rb") as until_closed:
            assert b"Connection: keep-alive" in until_closed.read()
