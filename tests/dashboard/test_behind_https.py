"""One walk in each browser at a phone's width, through nginx with TLS and the manual's settings."""

import re
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

import pytest
from playwright.sync_api import Error as PlaywrightError

from tests.dashboard.browsing import fits_the_window
from tests.dashboard.firefox import FIREFOX, GECKODRIVER, firefox
from tests.peers import NGINX, Nginx
from tests.service import Service, eventually, free_port

pytestmark = [pytest.mark.faults, pytest.mark.skipif(not NGINX, reason="Needs nginx.")]
ROOT = Path(__file__).parents[2]
KEY = "a" * 32
# With the cookie `lose`, a request reaches the service, and the browser gets nginx's own 502.
LOSING = """
    if ($cookie_lose) {{ rewrite /rows$ /lose last; }}
    location = /lose {{ internal; mirror /deliver; proxy_pass http://127.0.0.1:{nowhere}; }}
    location = /deliver {{ internal; proxy_pass http://127.0.0.1:{port}$request_uri; }}
"""


@pytest.fixture(scope="module")
def proxied(tmp_path_factory):
    nginx, port = Nginx(), free_port()
    home = f"https://127.0.0.1:{port}/spanfit"
    database = f"sqlite:///{tmp_path_factory.mktemp('proxied')}/spanfit.db"
    with (
        tempfile.NamedTemporaryFile() as pem,
        Service(database, workers=1, api_key=KEY, public_url=home) as service,
    ):
        certify = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=127.0.0.1 -keyout -"
        Path(pem.name).write_bytes(subprocess.check_output(certify.split()))
        Path(pem.name).chmod(0o644)
        manual = (ROOT / "docs/operations.md").read_text()
        nginx.locations = (
            f"listen 127.0.0.1:{port} ssl; ssl_certificate {pem.name};"
            f"ssl_certificate_key {pem.name};"
            + LOSING.format(nowhere=free_port(), port=service.port)
            + re.search("```nginx\n(.*?)```", manual, re.S)[1].replace(":8000", f":{service.port}")
        )
        with nginx:
            service.home = home
            yield service


@pytest.fixture(params=["chromium", "firefox"])
def tab(request, tmp_path):
    """It saves downloads in `tmp_path`."""
    if request.param == "firefox":
        if not (FIREFOX and GECKODRIVER):
            pytest.skip("Install Firefox and geckodriver, and have them on PATH.")
        with firefox(str(tmp_path)) as session:
            yield session
    else:
        with request.getfixturevalue("browser").new_context(ignore_https_errors=True) as context:
            page = context.new_page()
            page.on("download", lambda file: file.save_as(tmp_path / file.suggested_filename))
            yield page


def test_from_signing_in_to_a_scored_file(tab, proxied, name, tmp_path):
    def text():
        with suppress(PlaywrightError):  # between two pages, either browser may have none
            # A page that has not yet run its scripts would miss what is done to it.
            return tab.evaluate("document.readyState == 'complete' && document.body.innerText")

    def sees(pattern):
        return eventually(lambda: re.search(pattern, text() or ""), pause=0.1)[0]

    def press(form):
        assert fits_the_window(tab)
        tab.click(f"{form}:not([aria-busy]) button:not([type=button], [aria-disabled])")

    header, *lines = (ROOT / "examples/churn.csv").read_text().splitlines(keepends=True)
    file, dataset = tmp_path / f"{name}.csv", f"/v1/datasets/{name}"
    tab.set_viewport_size({"width": 390, "height": 800})
    tab.goto(f"{proxied.home}/ui/datasets")
    assert tab.evaluate("innerWidth") == 390
    tab.fill("[name=key]", KEY)
    press("form")
    sees("Sign out")

    file.write_text("".join([header, *lines[:50], "1,2,3,4,5,6,7,8,9\n"]))
    tab.set_input_files("[type=file]", file)
    press("#upload")
    sees("Bad lines = skip")
    file.write_text("".join([header, *lines[:600]]))
    press("#upload")
    if sees(r"Choose it again|\d+ rows ·") == "Choose it again":
        tab.set_input_files("[type=file]", file)
        press("#upload")
    assert sees(r"\d+ rows ·") == "600 rows ·"

    more = tmp_path / "more.csv"
    more.write_text("".join([header, *lines[600:700]]))
    tab.set_input_files("#rows [type=file]", more)
    tab.evaluate("document.cookie = 'lose=1; path=/'")
    press("#rows")
    sees("No answer came")
    eventually(lambda: proxied.read(dataset)["rows"] == 700)
    tab.evaluate("document.cookie = 'lose=; path=/'")
    press("#rows")
    sees("700 rows ·")
    assert proxied.read(dataset)["revision"] == 2

    tab.evaluate("document.querySelector('[name=target]').value = 'Churn'")
    press("#train")
    sees("had no champion")
    eventually(lambda: tab.evaluate("Object.keys(window.Chart?.instances ?? {}).length"))
    assert fits_the_window(tab)
    tab.goto(f"{proxied.home}/ui/models/{name}/versions/1")
    press("#trial form")
    sees("speaks for or against Yes")
    sees(f"curl '{proxied.home}/v1/")
    assert tab.evaluate("document.querySelector('[name=recall]').value").endswith("%")
    tab.set_input_files("#score [type=file]", more)
    press("#score")
    sees("Scored 100 rows")
    scored = tmp_path / f"{name}-v1-predictions.csv"
    eventually(lambda: text() and scored.exists() and scored.stat().st_size)
    assert len(scored.read_text().splitlines()) == 101
