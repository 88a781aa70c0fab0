"""Webhooks and their deliveries. Their URLs often hold secrets, so all of this is for admins."""

from typing import Any

from marshmallow import Schema, fields, validate

from spanfit.api.http import schemas
from spanfit.api.http.context import db, service
from spanfit.api.http.routing import Blueprint, keeps_to_prefix
from spanfit.api.http.schemas import A_TIME, PageQuery, like
from spanfit.registry.access.keys import Scope
from spanfit.registry.db.database import Document
from spanfit.registry.db.paging import Page
from spanfit.registry.webhooks import deliveries, subscriptions

routes = Blueprint(
    "webhooks", __name__, url_prefix="/v1/webhooks", description="Signed messages about events."
)
routes.scope = Scope.ADMIN
_EVENTS = [event.value for event in subscriptions.Event]
_A_URL = "https://hooks.example.com/spanfit"


class SubscriptionSchema(Schema):
    url = fields.String(
        required=True,
        validate=validate.Length(max=2000),
        metadata={"description": "Its host must be listed in SPANFIT_WEBHOOK_HOSTS."},
    )
    events = fields.List(
        fields.String(validate=validate.OneOf(_EVENTS)),
        validate=validate.Length(min=1),
        load_default=_EVENTS,
    )
    model = schemas.name_field("Only this model's events. By default all.", load_default=None)


class WebhookSchema(Schema):
    id = like(1)
    url = like(_A_URL)
    events = like(["job.failed"])
    model = like("churn", null=True)
    prefix = like("", "Of the key that made it. It hears only of names that begin so.")
    created_at = like(A_TIME)
    paused_until = like(A_TIME, "The end of the last pause that the receiver caused.", null=True)
    disabled_at = like(A_TIME, "When the receiver answered 410. It gets no more.", null=True)


class NewWebhookSchema(WebhookSchema):
    secret = like("whsec_...", "Verifies the signatures. It is shown only now.")


class DeliverySchema(Schema):
    id = like("msg_0b7e4c39", "Sent as `webhook-id`, the same on every try.")
    event = like("job.failed")
    state = like("delivered", "`pending`, `delivered` or `failed`.")
    attempts = like(1)
    last_status = like(200, null=True)
    last_error = like("The receiver answered 500.", null=True)
    next_attempt_at = like(A_TIME, null=True)
    payload = like({"type": "job.failed", "data": {"model": "churn"}})
    created_at = like(A_TIME)


@routes.operation(
    "POST",
    "",
    body=SubscriptionSchema,
    example={"url": _A_URL, "events": ["job.failed"]},
    returns={201: NewWebhookSchema},
)
@keeps_to_prefix
def create_webhook(body: dict[str, Any]) -> Document:
    """Subscribe a URL to events"""
    return subscriptions.create(db(), service().settings.webhook_hosts, **body)


@routes.operation("GET", "", query=PageQuery, returns={200: schemas.page_of(WebhookSchema)})
@keeps_to_prefix
def list_webhooks(limit: int, cursor: int | None) -> Document:
    """List webhooks"""
    return subscriptions.listing(db(), Page(limit, cursor))


@routes.operation("DELETE", "/<id:webhook>", returns={204: None})
@keeps_to_prefix
def delete_webhook(webhook: int) -> None:
    """Delete a webhook and its deliveries"""
    subscriptions.delete(db(), webhook)


@routes.operation(
    "GET",
    "/<id:webhook>/deliveries",
    query=PageQuery,
    returns={200: schemas.page_of(DeliverySchema)},
)
@keeps_to_prefix
def list_deliveries(webhook: int, limit: int, cursor: int | None) -> Document:
    """List a webhook's deliveries of the last seven days"""
    return deliveries.listing(db(), webhook, Page(limit, cursor))
