"""What the definitions of all tables share."""

from sqlalchemy import TEXT, BigInteger, Index, Integer, MetaData, TextClause

metadata = MetaData()

Id = BigInteger().with_variant(Integer, "sqlite")  # only INTEGER is SQLite's own row id
Text = TEXT().with_variant(TEXT(collation="C"), "postgresql")  # sorted by its bytes, as in SQLite


def partial_index(name: str, where: TextClause, *columns: str) -> Index:
    """Return an index of the rows that meet a condition. A query must repeat that literally to use it."""
    return Index(name, *columns, sqlite_where=where)  # postgres.py copies the condition for PostgreSQL
