"""Versions give a code for each ignored column, and name their positive class."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

VERSIONS = sa.table("versions", sa.column("id", sa.BigInteger), sa.column("summary", sa.JSON))
PAGE = 500
CODES = {
    "constant: it has the same value in every row": "constant",
    "identifier: nearly every row has a value of its own": "identifier",
    "identifier: it numbers the rows": "row_number",
    "identifier: it is the spec's `key`": "key",
    "named in `ignore`": "ignored",
    "new since the model was trained: its callers do not send it, so only `train` adds it": (
        "new_column"
    ),
}


def upgrade() -> None:
    connection, last = op.get_bind(), 0
    page = sa.select(VERSIONS).order_by(VERSIONS.c.id).limit(PAGE)
    update = VERSIONS.update().where(VERSIONS.c.id == sa.bindparam("version"))
    while rows := connection.execute(page.where(VERSIONS.c.id > last)).all():
        connection.execute(update, [{"version": at, "summary": _upgraded(old)} for at, old in rows])
        last = rows[-1].id


def _upgraded(summary: dict[str, Any]) -> dict[str, Any]:
    for column in summary["ignored"]:
        column["code"] = CODES[column["reason"]]
    classes = summary["classes"] or []
    summary["positive"] = classes[1] if len(classes) == 2 else None  # as its metrics took it
    if classes:
        for metrics in (summary["metrics"], summary["metrics"]["baseline"]):
            metrics["positive"] = summary["positive"]
    summary["training"]["truth_table"] = False
    return summary
