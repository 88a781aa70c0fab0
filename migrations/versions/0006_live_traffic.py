"""Canaries, and captured requests with their outcomes."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"

INTEGER = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
TIME = sa.DateTime(timezone=True)


def _refers_to(table: str, column: str, target: str) -> sa.ForeignKeyConstraint:
    name = op.f(f"fk_{table}_{column}")
    return sa.ForeignKeyConstraint([column], [target], name=name, ondelete="CASCADE")


def upgrade() -> None:
    op.create_table(
        "canaries",
        sa.Column("model_id", INTEGER, nullable=False),
        sa.Column("alias", sa.Text(), nullable=False),
        sa.Column("version_id", INTEGER, nullable=False),
        sa.Column("share", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(
            ["model_id", "alias"],
            ["aliases.model_id", "aliases.name"],
            name=op.f("fk_canaries_model_id_alias"),
            ondelete="CASCADE",
        ),
        sa.ForeignKeyConstraint(
            ["version_id"], ["versions.id"], name=op.f("fk_canaries_version_id")
        ),
        sa.PrimaryKeyConstraint("model_id", "alias", name=op.f("pk_canaries")),
    )
    op.create_index(op.f("ix_canaries_version_id"), "canaries", ["version_id"])
    op.create_table(
        "captures",
        sa.Column("id", INTEGER, nullable=False),
        sa.Column("model_id", INTEGER, nullable=False),
        sa.Column("id_column", sa.Text(), nullable=False),
        sa.Column("is_on", sa.Boolean(), nullable=False),
        sa.Column("set_at", TIME, nullable=False),
        sa.Column("keep", sa.Text(), nullable=False),
        sa.Column("sample", sa.Double(), nullable=False),
        sa.Column("learn", sa.Boolean(), nullable=False),
        sa.Column("writes", INTEGER, nullable=False),
        sa.Column("erased_at", TIME, nullable=True),
        sa.Column("unjudged", INTEGER, nullable=False),
        sa.Column("recovered", INTEGER, nullable=True),
        _refers_to("captures", "model_id", "models.id"),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_captures")),
        sa.UniqueConstraint("model_id", "id_column", name=op.f("uq_captures_model_id_id_column")),
        sqlite_autoincrement=True,
    )
    counts = ("version", "day", "rows", "size", "first_at", "last_at", "last_outcome_at")
    op.create_table(
        "capture_chunks",
        sa.Column("id", INTEGER, autoincrement=False, nullable=False),
        sa.Column("capture_id", INTEGER, nullable=False),
        *(sa.Column(name, INTEGER, nullable=False) for name in counts),
        sa.Column("is_new", sa.Boolean(), nullable=False),
        sa.Column("sums", sa.LargeBinary(), nullable=False),
        sa.Column("outcomes", sa.LargeBinary(), nullable=False),
        _refers_to("capture_chunks", "capture_id", "captures.id"),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_capture_chunks")),
    )
    op.create_index(
        op.f("ix_capture_chunks_capture_id_day_version"),
        "capture_chunks",
        ["capture_id", "day", "version"],
    )
    op.create_table(
        "captured_requests",
        sa.Column("chunk_id", INTEGER, nullable=False),
        sa.Column("labels", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("answers", sa.LargeBinary(), nullable=False),
        sa.Column("features", sa.LargeBinary(), nullable=False),
        _refers_to("captured_requests", "chunk_id", "capture_chunks.id"),
        sa.PrimaryKeyConstraint("chunk_id", name=op.f("pk_captured_requests")),
    )
    if op.get_bind().dialect.name == "postgresql":  # these are compressed already
        for table, columns in (
            ("capture_chunks", ("sums", "outcomes")),
            ("captured_requests", ("answers", "features")),
        ):
            for column in columns:
                op.execute(f"ALTER TABLE {table} ALTER {column} SET STORAGE EXTERNAL")
