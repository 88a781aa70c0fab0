"""Sending webhook messages. Each webhook has its own thread, so a slow one delays no other."""

import logging
import threading
from collections.abc import Collection
from contextlib import closing
from datetime import UTC
from email.utils import parsedate_to_datetime
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from urllib.parse import urlsplit, urlunsplit

from standardwebhooks import Webhook

from spanfit import __version__
from spanfit.errors import InvalidError, UnavailableError
from spanfit.registry.db.database import Database
from spanfit.registry.db.schema import utcnow
from spanfit.registry.webhooks import deliveries, subscriptions
from spanfit.registry.webhooks.deliveries import Answer, Message

_TIMEOUT_SECONDS = 10
log = logging.getLogger(__name__)


class WebhookSender:
    def __init__(self, db: Database, allowed_hosts: Collection[str]) -> None:
        self._db, self._allowed_hosts = db, allowed_hosts
        self._senders: dict[int, threading.Thread] = {}

    def dispatch(self) -> None:
        self._senders = {key: thread for key, thread in self._senders.items() if thread.is_alive()}
        for webhook_id in deliveries.webhooks_with_due(self._db) - self._senders.keys():
            thread = threading.Thread(target=self._drain, args=[webhook_id], daemon=True)
            self._senders[webhook_id] = thread
            thread.start()

    def _drain(self, webhook_id: int) -> None:
        try:
            while message := deliveries.take(self._db, webhook_id):
                deliveries.settle(self._db, message, self._send(message))
        except UnavailableError as error:
            log.warning("Webhook %d waits: %s", webhook_id, error)

    def _send(self, message: Message) -> Answer:
        try:
            subscriptions.check_url(message.url, self._allowed_hosts)  # the list may have changed
            return _post(message)
        except (InvalidError, OSError, HTTPException) as error:
            return Answer(None, ascii(str(error) or type(error).__name__)[1:-1][:200])


def _post(message: Message) -> Answer:
    """Uses http.client, which follows no redirect and no proxy variable."""
    url, now = urlsplit(message.url), utcnow()
    headers = {
        "Content-Type": "application/json",
        "User-Agent": f"spanfit/{__version__}",
        "webhook-id": message.key,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": Webhook(message.secret).sign(message.key, now, message.body),
    }
    connect = HTTPSConnection if url.scheme == "https" else HTTPConnection
    with closing(connect(url.netloc, timeout=_TIMEOUT_SECONDS)) as connection:
        target = urlunsplit(("", "", url.path or "/", url.query, ""))
        connection.request("POST", target, message.body.encode(), headers)
        response = connection.getresponse()
    error = None if 200 <= response.status < 300 else f"The receiver answered {response.status}."
    return Answer(response.status, error, _seconds(response.getheader("Retry-After", "").strip()))


def _seconds(retry_after: str) -> float | None:
    """The header holds a count of seconds or an HTTP date (RFC 9110, 10.2.3)."""
    if retry_after.isascii() and retry_after.isdigit():
        return float(retry_after)
    try:
        date = parsedate_to_datetime(retry_after)
    except (ValueError, OverflowError):
        return None
    return (date.replace(tzinfo=date.tzinfo or UTC) - utcnow()).total_seconds()
