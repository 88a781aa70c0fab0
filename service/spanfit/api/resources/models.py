"""Models, their aliases and their history."""

from typing import Any

from marshmallow import Schema, fields, validate

from spanfit.api.http import schemas
from spanfit.api.http.context import actor, db
from spanfit.api.http.routing import Blueprint, keeps_to_prefix
from spanfit.api.http.schemas import A_TIME, PageQuery, like
from spanfit.registry.db.database import Document
from spanfit.registry.db.paging import Page
from spanfit.registry.live import captures
from spanfit.registry.models import aliases, catalog
from spanfit.schema_fields import real, whole

routes = Blueprint(
    "models", __name__, url_prefix="/v1/models", description="Named series of versions."
)


class ModelSchema(Schema):
    name = like("churn")
    aliases = like({"champion": 3})
    canaries = like({"champion": {"version": 4, "share": 0.1}}, "By alias.")
    description = like("Who leaves within a month")
    tags = like({"team": "growth"})
    bytes = like(481_220, "Of all its versions, with what they share counted once.")
    last_data_at = like(A_TIME, "When rows last came to the champion's dataset.", null=True)
    keep_versions = like(20, null=True)
    created_at = like(A_TIME)


class LabelsSchema(Schema):
    description = schemas.text_field("Your own words.")
    tags = fields.Dict(
        keys=fields.String(), values=fields.String(), metadata={"description": "Replaces all tags."}
    )


class ModelChangesSchema(LabelsSchema):
    keep_versions = schemas.keep_field("versions, beside aliased ones and the one to roll back to")


class CanarySchema(Schema):
    version = whole("The version on trial.", 1, required=True)
    share = real(
        "The part of the alias's requests that it answers.", validate.Range(0, 1), required=True
    )


class AliasTargetSchema(Schema):
    version = whole("The version's number.", 1, required=True)
    canary = fields.Nested(CanarySchema, load_default=None)
    reason = schemas.text_field("For the history.")


class RollbackSchema(Schema):
    version = whole("The version that you mean to restore. Any other is a 409.", 1)


class _Move(Schema):
    alias = like("champion")
    version = like(3, null=True)
    previous = like(7, "The version that held the alias before.", null=True)
    actor = like("deploy", "A key's name, `local`, or the gate and what triggered its job.")
    reason = like("Returned to the champion before.")


class MoveSchema(_Move):
    model = like("churn")


class AssignmentSchema(MoveSchema):
    canary = like({"version": 4, "share": 0.1}, null=True)


class HistoryEntrySchema(_Move):
    at = like(A_TIME)
    action = like(
        "rolled_back",
        "`promoted`, `rejected`, `moved`, `removed`, `rolled_back`, `canary` or `erased`.",
    )


class ModelsQuery(PageQuery):
    tag = fields.String(load_default=None, metadata={"description": "A key, or `key=value`."})


@routes.operation("GET", "", query=ModelsQuery, returns={200: schemas.page_of(ModelSchema)})
@keeps_to_prefix
def list_models(limit: int, cursor: int | None, tag: str | None) -> Document:
    """List models"""
    return catalog.listing(db(), Page(limit, cursor), tag)


@routes.operation("GET", "/<name:name>", returns={200: ModelSchema})
def describe_model(name: str) -> Document:
    """Describe a model"""
    return catalog.describe(db(), name)


@routes.operation(
    "PATCH",
    "/<name:name>",
    body=ModelChangesSchema,
    example={"tags": {"team": "growth"}, "keep_versions": 20},
    returns={200: ModelSchema},
)
def change_model(name: str, body: dict[str, Any]) -> Document:
    """Change a model's description, tags or retention"""
    return catalog.update(db(), name, **body)


@routes.operation("DELETE", "/<name:name>", returns={204: None})
def delete_model(name: str) -> None:
    """Delete a model

    Its versions, history, schedule and captured rows go with it. Unfinished jobs are cancelled.
    """
    captures.forget(db(), name)  # in short transactions, since they may be gigabytes
    catalog.delete(db(), name)


@routes.operation(
    "PUT",
    "/<name:name>/aliases/<name:alias>",
    body=AliasTargetSchema,
    example={"version": 1},
    returns={200: AssignmentSchema},
)
def set_alias(name: str, alias: str, body: dict[str, Any]) -> Document:
    """Point an alias at a version

    When the call returns, every process serves that version under the alias. A `canary` takes a
    share of its requests, until the alias is set again, promoted or rolled back.
    """
    ref, canary = str(body["version"]), body["canary"] and aliases.Split(**body["canary"])
    return aliases.assign(db(), name, alias, ref, actor(), body.get("reason"), canary)


@routes.operation("DELETE", "/<name:name>/aliases/<name:alias>", returns={204: None})
def delete_alias(name: str, alias: str) -> None:
    """Delete an alias"""
    aliases.remove(db(), name, alias, actor())


@routes.operation(
    "POST",
    "/<name:name>/rollback",
    body=RollbackSchema,
    example={},
    returns={200: MoveSchema},
    errors=[409],
)
def roll_back(name: str, body: dict[str, Any]) -> Document:
    """Return `champion` to the version that it held before

    Repeated, it keeps going back, unless it names the `version`.
    """
    return aliases.roll_back(db(), name, actor(), body.get("version"))


@routes.operation(
    "GET",
    "/<name:name>/history",
    query=PageQuery,
    returns={200: schemas.page_of(HistoryEntrySchema)},
)
def list_history(name: str, limit: int, cursor: int | None) -> Document:
    """List alias moves and gate decisions"""
    return aliases.history(db(), name, Page(limit, cursor))
