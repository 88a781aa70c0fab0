"""Runs migrations on the connection, and in the transaction, that the caller provides."""

from alembic import context

from spanfit.registry.db.live_schema import Base

context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=Base.metadata,
    transactional_ddl=True,
)
context.run_migrations()
