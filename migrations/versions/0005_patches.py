"""Blobs that are patches on another, and a tally of the jobs that retention has removed."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"

INTEGER = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "patches",
        sa.Column("blob_id", INTEGER, nullable=False),
        sa.Column("base_id", INTEGER, nullable=False),
        sa.Column("step", INTEGER, nullable=False),
        sa.ForeignKeyConstraint(
            ["blob_id"], ["blobs.id"], name=op.f("fk_patches_blob_id"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(["base_id"], ["blobs.id"], name=op.f("fk_patches_base_id")),
        sa.PrimaryKeyConstraint("blob_id", name=op.f("pk_patches")),
    )
    op.create_index(op.f("ix_patches_base_id"), "patches", ["base_id"])
    op.create_table(
        "pruned_jobs",
        sa.Column("bucket", INTEGER, nullable=False, autoincrement=False),
        sa.Column("jobs", INTEGER, nullable=False),
        sa.Column("seconds", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("bucket", name=op.f("pk_pruned_jobs")),
    )
