"""Keeps other sites from acting through a visitor's browser, and injected markup from running."""

from urllib.parse import urlsplit

from flask import Response, g, request

from spanfit.dashboard.pages import service_url
from spanfit.errors import ForbiddenError

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Spanfit-Page": "1",  # without it, page.js treats no answer as markup
    "X-Frame-Options": "DENY",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",  # with `no-referrer`, a form would send no Origin
}


def refuse_cross_site() -> None:
    if request.method == "POST" and not _is_from_own_page():
        raise ForbiddenError("cross_site", "Only the dashboard's own pages may send this request.")


def _is_from_own_page() -> bool:
    """SameSite is not enough: to a cookie, another port or subdomain is the same site."""
    if site := request.headers.get("Sec-Fetch-Site"):
        return site == "same-origin"
    if request.origin:  # all that browsers send over plain HTTP
        own = urlsplit(service_url())
        return request.origin in (f"{own.scheme}://{own.netloc}", request.host_url.rstrip("/"))
    return not g.token  # not a browser, so it has no use for the cookie


def add_headers(response: Response) -> Response:
    response.headers.update(_HEADERS)
    response.headers.setdefault("Cache-Control", "no-store")  # files have their own
    return response
