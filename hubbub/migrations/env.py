"""Alembic's entry point. `storage.migrate` supplies the connection, with its lock held."""

from alembic import context

from hubbub.storage.migrate import VERSION_TABLE

context.configure(connection=context.config.attributes["connection"], version_table=VERSION_TABLE)
with context.begin_transaction():
    context.run_migrations()
