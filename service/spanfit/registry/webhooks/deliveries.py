"""The outbox of webhook messages: taking one, settling it, listing and expiring them."""

from dataclasses import dataclass
from datetime import timedelta
from http import HTTPStatus

import orjson
import sqlalchemy as sa
from sqlalchemy.orm import Session

from spanfit.registry.db.column_types import UtcDateTime
from spanfit.registry.db.database import Database, Document
from spanfit.registry.db.paging import Page
from spanfit.registry.db.schema import Delivery, Webhook, utcnow
from spanfit.registry.webhooks import subscriptions

RETRY_SECONDS = (1, 5, 15, 60, 300, 1800, 7200, 21600, 43200)
_TAKEN_FOR = timedelta(seconds=15)  # after which the sender counts as dead
_KEPT_FOR = timedelta(days=7)
_OVERLOADED = (HTTPStatus.TOO_MANY_REQUESTS, HTTPStatus.BAD_GATEWAY, HTTPStatus.GATEWAY_TIMEOUT)
_LONGEST_UNASKED_PAUSE_SECONDS = 60  # one message that always fails must not hold up the rest
_LONGEST_PAUSE_SECONDS = 86_400


@dataclass(frozen=True, slots=True)
class Message:
    webhook_id: int
    delivery_id: int
    key: str
    body: str
    url: str
    secret: str


@dataclass(frozen=True, slots=True)
class Answer:
    status: int | None
    error: str | None
    retry_after: float | None = None  # in seconds


def webhooks_with_due(db: Database) -> set[int]:
    return set(db.select(sa.select(Delivery.webhook_id).where(_is_due())).scalars())


def _is_due() -> sa.ColumnElement[bool]:
    now = utcnow()
    paused = sa.select(Webhook.id).where(Webhook.paused_until > now)
    return sa.and_(Delivery.next_attempt_at <= now, Delivery.webhook_id.not_in(paused))


def take(db: Database, webhook_id: int) -> Message | None:
    """The webhook's message that is longest due. No other node takes it for a while."""
    with db.write() as session:
        # The + 0 keeps SQLite off the webhook's index, which has a week of settled messages.
        due = sa.select(Delivery).where(Delivery.webhook_id + 0 == webhook_id, _is_due())
        due = due.order_by(Delivery.next_attempt_at, Delivery.id).limit(1)
        delivery = session.scalar(due.with_for_update(skip_locked=True))
        if delivery is None:
            return None
        delivery.next_attempt_at = utcnow() + _TAKEN_FOR
        webhook = session.get_one(Webhook, webhook_id)
        return Message(
            webhook.id, delivery.id, delivery.key, delivery.body, webhook.url, webhook.secret
        )


def settle(db: Database, message: Message, answer: Answer) -> None:
    with db.write() as session:
        # Locked in the same order as by a delete, to avoid a deadlock.
        webhook = session.get(Webhook, message.webhook_id, with_for_update=True)
        delivery = session.get(Delivery, message.delivery_id, with_for_update=True)
        if webhook is None or delivery is None or delivery.state != "pending":
            return
        delivery.last_status, delivery.last_error = answer.status, answer.error
        delivery.next_attempt_at = None
        if answer.error is None:
            delivery.state = "delivered"
        elif answer.status == HTTPStatus.GONE:
            _disable(session, webhook)
        else:
            _postpone(webhook, delivery, answer)
        delivery.attempts += 1


def _disable(session: Session, webhook: Webhook) -> None:
    webhook.disabled_at = utcnow()
    pending = sa.update(Delivery).filter_by(webhook_id=webhook.id, state="pending")
    error = "The receiver answered 410, so the webhook is disabled."
    session.execute(pending.values(state="failed", last_error=error, next_attempt_at=None))


def _postpone(webhook: Webhook, delivery: Delivery, answer: Answer) -> None:
    """A receiver that asks for time, or is overloaded, is spared the other messages too."""
    now, is_last = utcnow(), delivery.attempts == len(RETRY_SECONDS)
    backoff = RETRY_SECONDS[-1 if is_last else delivery.attempts]
    pause = 0.0
    if answer.retry_after is not None:
        pause = min(answer.retry_after, _LONGEST_PAUSE_SECONDS)
    elif answer.status in _OVERLOADED:
        pause = min(backoff, _LONGEST_UNASKED_PAUSE_SECONDS)
    if pause > 0:
        webhook.paused_at = now
        webhook.paused_until = max(now + timedelta(seconds=pause), webhook.paused_until or now)
    if is_last:
        delivery.state = "failed"
    else:
        delivery.next_attempt_at = now + timedelta(seconds=max(backoff, pause))


def follow_clock(db: Database) -> None:
    """Brings forward the pauses and tries that were planned while the clock was ahead."""
    now = utcnow()
    soon = now + _TAKEN_FOR  # which also allows for nodes whose clocks differ a little
    backoffs = {
        attempts: sa.literal(soon + timedelta(seconds=seconds), UtcDateTime)
        for attempts, seconds in enumerate((0, *RETRY_SECONDS))
    }
    early = sa.select(Webhook).where(Webhook.paused_at > soon)
    late = sa.select(Delivery.id).join(Webhook)
    late = late.where(
        Delivery.next_attempt_at > soon + _TAKEN_FOR,
        Delivery.next_attempt_at > sa.case(backoffs, value=Delivery.attempts),
        Webhook.paused_until.is_(None) | (Delivery.next_attempt_at > Webhook.paused_until),
    )
    if not db.select(sa.select(early.exists() | late.exists())).scalar():
        return
    with db.write() as session:
        for webhook in session.scalars(early.with_for_update()):
            assert webhook.paused_at
            assert webhook.paused_until
            webhook.paused_until -= webhook.paused_at - now
            webhook.paused_at = now
        session.flush()
        retry = sa.update(Delivery).where(Delivery.id.in_(late), Delivery.state == "pending")
        session.connection().execute(retry, {"next_attempt_at": now})


def listing(db: Database, webhook_id: int, page: Page) -> Document:
    with db.read() as session:
        query = sa.select(Delivery).filter_by(webhook_id=subscriptions.find(session, webhook_id).id)
        rows, cursor = page.fetch(session, query, Delivery.id)
        return {"items": [_document(row.Delivery) for row in rows], "next": cursor}


def expire(db: Database) -> None:
    """Pending ones too, which pile up behind a receiver that lets every try time out."""
    with db.write() as session:
        session.execute(sa.delete(Delivery).where(Delivery.created_at < utcnow() - _KEPT_FOR))


def _document(delivery: Delivery) -> Document:
    fields = ("event", "state", "attempts", "last_status", "last_error", "next_attempt_at")
    return {
        "id": delivery.key,
        **{field: getattr(delivery, field) for field in fields},
        "payload": orjson.loads(delivery.body),
        "created_at": delivery.created_at,
    }
