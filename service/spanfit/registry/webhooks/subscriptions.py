"""Subscriptions, and the deliveries that an event leaves in the transaction that caused it."""

import secrets
from base64 import b64encode
from collections.abc import Collection, Sequence
from enum import StrEnum
from urllib.parse import urlsplit
from uuid import uuid4

import orjson
import sqlalchemy as sa
from sqlalchemy.orm import Session

from spanfit import prefixes
from spanfit.errors import InvalidError, NotFoundError
from spanfit.registry.db import entities
from spanfit.registry.db.database import Database, Document
from spanfit.registry.db.paging import Page
from spanfit.registry.db.schema import Delivery, Webhook, utcnow


class Event(StrEnum):
    JOB_FAILED = "job.failed"
    VERSION_CREATED = "version.created"
    VERSION_REJECTED = "version.rejected"
    ALIAS_MOVED = "alias.moved"
    DRIFT_DETECTED = "drift.detected"
    MODEL_DEGRADED = "model.degraded"


def check_url(url: str, allowed_hosts: Collection[str]) -> None:
    """An entry of `allowed_hosts` is a host, with any port, or `host:port`."""
    try:
        parts = urlsplit(url)
        port = parts.port or {"http": 80, "https": 443}.get(parts.scheme)
        plain = url.isascii() and url.isprintable() and " " not in url and "@" not in parts.netloc
    except ValueError:
        plain = False
    if not (plain and parts.scheme in ("http", "https") and parts.hostname):
        raise InvalidError(
            "bad_webhook_url",
            "url must be an http or https address in ASCII, with no user name or password.",
        )
    if not {parts.hostname, f"{parts.hostname}:{port}"} & {host.lower() for host in allowed_hosts}:
        raise InvalidError(
            "webhook_host_not_allowed",
            f"Webhooks may not go to {parts.hostname!r}. Add it to SPANFIT_WEBHOOK_HOSTS.",
        )


def create(
    db: Database, allowed_hosts: Collection[str], url: str, events: Sequence[str], model: str | None
) -> Document:
    """The answer holds the signing secret, which no later one does."""
    check_url(url, allowed_hosts)
    if model:
        prefixes.check(model)
    secret = "whsec_" + b64encode(secrets.token_bytes(32)).decode()
    webhook = Webhook(url=url, events=list(events), model=model, secret=secret)
    webhook.prefix = prefixes.current.get()
    with db.write() as session:
        session.add(webhook)
    return {**_document(webhook), "secret": secret}


def listing(db: Database, page: Page) -> Document:
    with db.read() as session:
        ours = sa.select(Webhook).where(entities.reachable(Webhook.prefix))
        rows, cursor = page.fetch(session, ours, Webhook.id)
        return {"items": [_document(row.Webhook) for row in rows], "next": cursor}


def delete(db: Database, webhook_id: int) -> None:
    with db.write() as session:
        session.delete(find(session, webhook_id))


def find(session: Session, webhook_id: int) -> Webhook:
    if (webhook := session.get(Webhook, webhook_id)) and prefixes.reaches(webhook.prefix):
        return webhook
    raise NotFoundError("webhook_not_found", f"There is no webhook {webhook_id}.")


def subscribers(session: Session, event: Event, model: str, *, hold: bool = False) -> list[int]:
    query = sa.select(Webhook.id, Webhook.events, Webhook.prefix).where(
        Webhook.disabled_at.is_(None)
    )
    query = query.where(Webhook.model.is_(None) | (Webhook.model == model))
    rows = session.execute(query.with_for_update(read=True, key_share=True) if hold else query)
    return [row.id for row in rows if event in row.events and prefixes.reaches(model, row.prefix)]


def emit(session: Session, event: Event, model: str, data: Document) -> None:
    now = utcnow()
    for webhook_id in subscribers(session, event, model, hold=True):
        message = {"type": event, "timestamp": now, "data": {"model": model, **data}}
        delivery = Delivery(webhook_id=webhook_id, event=event, next_attempt_at=now)
        delivery.key = f"msg_{uuid4().hex}"
        delivery.body = orjson.dumps(message, option=orjson.OPT_UTC_Z).decode()
        session.add(delivery)


def _document(webhook: Webhook) -> Document:
    fields = ("id", "url", "events", "model", "prefix", "created_at", "paused_until", "disabled_at")
    return {field: getattr(webhook, field) for field in fields}
