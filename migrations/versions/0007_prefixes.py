"""Prefixes of keys, and of the webhooks that they make."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    for table in ("api_keys", "webhooks"):
        op.add_column(table, sa.Column("prefix", sa.Text(), nullable=False, server_default=""))
