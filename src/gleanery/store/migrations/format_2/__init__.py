"""The steps of the migration to format 2, with a module for each group of tables."""

import sqlalchemy as sa

TEXT = sa.TEXT().with_variant(sa.TEXT(collation="C"), "postgresql")
