"""Dashboard sign-ins, checksums of blobs, and webhooks that their receivers pause or end."""

from zlib import crc32

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

INTEGER = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
TIME = sa.DateTime(timezone=True)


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
    op.add_column("webhooks", sa.Column("paused_until", TIME, nullable=True))
    op.add_column("webhooks", sa.Column("disabled_at", TIME, nullable=True))
    op.drop_column("datasets", "content_hash")
    op.add_column("blobs", sa.Column("crc32", INTEGER, nullable=True))
    _add_checksums_to_aliased_versions()


def _add_checksums_to_aliased_versions() -> None:
    """Weights have a SHA-256 already. To update every blob, SQLite would rewrite its whole file."""
    connection = op.get_bind()
    aliased = sa.text("SELECT memory_id FROM versions WHERE id IN (SELECT version_id FROM aliases)")
    read = sa.text("SELECT data FROM blobs WHERE id = :id")
    write = sa.text("UPDATE blobs SET crc32 = :crc32 WHERE id = :id")
    for blob_id in connection.scalars(aliased).all():
        data = connection.execute(read, {"id": blob_id}).scalar_one()
        connection.execute(write, {"id": blob_id, "crc32": crc32(data)})
