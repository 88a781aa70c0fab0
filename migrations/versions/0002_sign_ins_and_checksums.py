"""Dashboard sign-ins, checksums of blobs, paused and disabled webhooks, and fuller summaries."""

from typing import Any
from zlib import crc32

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

INTEGER = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
TIME = sa.DateTime(timezone=True)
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
    op.create_table(
        "sign_ins",
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("key_id", INTEGER, nullable=True),
        sa.Column("seal", sa.Text(), nullable=False),
        sa.Column("expires_at", TIME, nullable=False),
        sa.ForeignKeyConstraint(
            ["key_id"], ["api_keys.id"], name=op.f("fk_sign_ins_key_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("digest", name=op.f("pk_sign_ins")),
    )
    for name in ("paused_at", "paused_until", "disabled_at"):
        op.add_column("webhooks", sa.Column(name, TIME, nullable=True))
    op.drop_column("datasets", "content_hash")
    op.add_column("blobs", sa.Column("crc32", INTEGER, nullable=True))
    _add_checksums_to_aliased_versions()
    _upgrade_summaries()


def _add_checksums_to_aliased_versions() -> None:
    """Weights have a SHA-256 already. To update every blob, SQLite would rewrite its whole file."""
    connection = op.get_bind()
    aliased = sa.text("SELECT memory_id FROM versions WHERE id IN (SELECT version_id FROM aliases)")
    read = sa.text("SELECT data FROM blobs WHERE id = :id")
    write = sa.text("UPDATE blobs SET crc32 = :crc32 WHERE id = :id")
    for blob_id in connection.scalars(aliased).all():
        data = connection.execute(read, {"id": blob_id}).scalar_one()
        connection.execute(write, {"id": blob_id, "crc32": crc32(data)})


def _upgrade_summaries() -> None:
    """Gives each ignored column a code, and names the positive class."""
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
    summary["types"] = summary["threshold"] = None
    summary["training"]["truth_table"] = False
    return summary
