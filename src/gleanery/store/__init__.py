"""The store: all of gleanery's SQL, for SQLite and PostgreSQL.

`tables` describes the schema. Most other modules hold the statements for one table, as functions whose first
argument, `db`, is an open transaction. In them, `c` stands for the columns of that table, and other single
letters for those of the tables that it is joined with.
"""
