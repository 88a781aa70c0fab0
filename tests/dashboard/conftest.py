"""A real browser, in which a script error or a request that leaves the machine fails the test."""

import re
import shutil
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

_QUIET = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
]
_PATIENCE_MS = 30_000


# Not for the session: while Playwright runs, no other test could start an event loop.
@pytest.fixture(scope="module")
def browser():
    found = filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"]))
    if not (program := next(found, None)):
        pytest.skip("Install Chromium, and have it on PATH.")
    expect.set_options(timeout=_PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=_QUIET)


@pytest.fixture
def refusals():
    """The statuses and network errors that the test means to provoke, which Chromium logs."""
    return set()


@pytest.fixture
def page(browser, refusals):
    complaints, strays = [], []

    def on_console(message):
        is_meant = any(re.search(f"(status of |net::){code}", message.text) for code in refusals)
        if message.type in ("error", "warning") and not is_meant:
            complaints.append(message.text)

    def on_request(request):
        origin, site = urlsplit(request.url), urlsplit(page.url)
        if origin.netloc != site.netloc and not request.is_navigation_request():
            strays.append(request.url)

    with browser.new_context() as context:
        page = context.new_page()
        page.on("console", on_console)
        page.on("pageerror", complaints.append)
        page.on("request", on_request)
        page.on("dialog", lambda dialog: dialog.accept())
        yield page
    assert complaints == []
    assert strays == []
