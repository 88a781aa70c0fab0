"""Ids of rows, tombstones for the rows that changed, and erasures."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

INTEGER = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.add_column("datasets", sa.Column("id_columns", sa.JSON, nullable=False, server_default="[]"))
    op.add_column("datasets", sa.Column("unique_column", sa.Text(), nullable=True))
    op.add_column("datasets", sa.Column("erasures", INTEGER, nullable=False, server_default="0"))
    op.add_column("versions", sa.Column("taint", sa.Text(), nullable=True))
    op.create_index(op.f("ix_versions_taint"), "versions", ["taint"])
    op.create_table(
        "purges",
        sa.Column("id", INTEGER, nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_purges")),
        sqlite_autoincrement=True,
    )
    op.add_column("revisions", sa.Column("gaps", INTEGER, nullable=False, server_default="0"))
    op.add_column("chunks", sa.Column("token", INTEGER, nullable=False, server_default="0"))
    op.execute("UPDATE chunks SET token = blob_id")
    op.create_table(
        "tombstones",
        sa.Column("id", INTEGER, nullable=False),
        sa.Column("dataset_id", INTEGER, nullable=False),
        sa.Column("generation", INTEGER, nullable=False),
        sa.Column("size", INTEGER, nullable=False),
        sa.Column("stop", INTEGER, nullable=False),
        sa.Column("data", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(
            ["dataset_id"],
            ["datasets.id"],
            name=op.f("fk_tombstones_dataset_id"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_tombstones")),
    )
    op.create_index(
        op.f("ix_tombstones_dataset_id_generation"), "tombstones", ["dataset_id", "generation"]
    )
