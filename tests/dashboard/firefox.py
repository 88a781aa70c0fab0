"""The installed Firefox, through geckodriver. Playwright drives only its own build."""

import shutil
import subprocess
from contextlib import contextmanager, suppress

import httpx

from tests.service import eventually, free_port, ok

FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")
GECKODRIVER = shutil.which("geckodriver")
_OFFLINE = {  # loopback bypasses a proxy, so one that is not there stops everything else
    "network.proxy.type": 1,
    **{f"network.proxy.{scheme}": "127.0.0.1" for scheme in ("http", "ssl")},
    **{f"network.proxy.{scheme}_port": free_port() for scheme in ("http", "ssl")},
    "network.proxy.failover_direct": False,
    "network.proxy.allow_bypass": False,
    "datareporting.policy.dataSubmissionEnabled": False,
}


class Firefox:
    """A WebDriver session, which waits for the elements that CSS selectors name."""

    def __init__(self, client):
        self._client = client

    def _call(self, path, **body):
        return ok(self._client.post(path, json=body))["value"]

    def _find(self, selector):
        [element] = self._call("element", using="css selector", value=selector).values()
        return f"element/{element}"

    def set_viewport_size(self, size):
        """Moves to a pop-up, since an ordinary window is at least 500 pixels wide."""
        self.evaluate("void open('', 'sized', 'width={width},height={height}')".format(**size))
        self._call("window", handle=ok(self._client.get("window/handles"))["value"][-1])

    def goto(self, url):
        self._call("url", url=url)

    def evaluate(self, expression):
        return self._call("execute/sync", script=f"return {expression}", args=[])

    def click(self, selector):
        self._call(f"{self._find(selector)}/click")

    def fill(self, selector, text):
        self._call(f"{self._find(selector)}/clear")
        self._call(f"{self._find(selector)}/value", text=text)

    def set_input_files(self, selector, path):
        self._call(f"{self._find(selector)}/value", text=str(path))


@contextmanager
def firefox(downloads):
    port = free_port()
    command = [GECKODRIVER, "--port", str(port), "--websocket-port", "0", "--log", "fatal"]
    preferences = _OFFLINE | {"browser.download.folderList": 2, "browser.download.dir": downloads}
    wanted = {
        "acceptInsecureCerts": True,
        "unhandledPromptBehavior": "accept",
        "timeouts": {"implicit": 30_000},
        "moz:firefoxOptions": {"binary": FIREFOX, "args": ["-headless"], "prefs": preferences},
    }
    with (
        subprocess.Popen(command) as driver,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=90, trust_env=False) as client,
    ):

        def is_ready():
            with suppress(httpx.TransportError):
                return client.get("status").is_success

        try:
            eventually(is_ready)
            begun = ok(client.post("session", json={"capabilities": {"alwaysMatch": wanted}}))
            client.base_url = session = f"{client.base_url}/session/{begun['value']['sessionId']}"
            try:
                yield Firefox(client)
            finally:
                client.delete(session)
        finally:
            driver.terminate()
