"""The script that Alembic runs to migrate a store, on the connection that `database.migrate` gives it."""

from alembic import context

context.configure(connection=context.config.attributes["connection"])
context.run_migrations()
