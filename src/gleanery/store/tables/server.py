"""The tables of a server's access control, definitions, schedules and alerts."""

from sqlalchemy import JSON, Boolean, Column, Double, Index, Integer, Table

from gleanery.store.tables.base import Text, metadata

# The server's access tokens.
tokens = Table(
    "tokens",
    metadata,
    Column("id", Text, primary_key=True),  # the part of the token before its underscore
    Column("hash", Text, nullable=False),  # the SHA-256 of the whole token
    Column("name", Text, nullable=False),
    Column("may_write", Boolean, nullable=False),
    Column("created", Double, nullable=False),
)

# The browsers that are signed in.
sessions = Table(
    "sessions",
    metadata,
    Column("hash", Text, primary_key=True),  # the SHA-256 of its cookie
    Column("token", Text, nullable=False),
    Column("expires", Double, nullable=False),
)

# Every version of each saved definition.
definitions = Table(
    "definitions",
    metadata,
    Column("name", Text, primary_key=True),
    Column("version", Integer, primary_key=True, autoincrement=False),  # from 1
    Column("order", JSON, nullable=False),  # the submission that starts a run of it
    Column("note", Text, nullable=False),  # what this version changed
    Column("author", Text, nullable=False),  # the name of the token that saved it
    Column("saved", Double, nullable=False),
)

# The version of a saved definition that a run was started from.
run_definitions = Table(
    "run_definitions",
    metadata,
    Column("run", Integer, primary_key=True, autoincrement=False),
    Column("name", Text, nullable=False),
    Column("version", Integer, nullable=False),
    Index("run_definitions_by_name", "name", "run"),
)

# The doubtful nights that a user has chosen to leave unwritten.
dismissals = Table(
    "dismissals",
    metadata,
    Column("run", Integer, primary_key=True),
    Column("region", Text, primary_key=True),
)

# The jobs that a server or a cluster starts at set times.
schedules = Table(
    "schedules",
    metadata,
    Column("name", Text, primary_key=True),
    Column("plan", JSON, nullable=False),  # what to start, and when
    Column("created", Double, nullable=False),
    Column("problems", JSON, nullable=False),  # why it cannot start, by region or by its own name
)

# The run that a schedule started for each local date. The primary key prevents a second start.
starts = Table(
    "starts",
    metadata,
    Column("schedule", Text, primary_key=True),
    Column("day", Text, primary_key=True),  # or "by hand" and the run, for a start that no date asked for
    Column("region", Text, primary_key=True),  # empty unless the job is an ingest
    Column("run", Integer, nullable=False),
)

# Alerts, sent or still to be sent, with one row for each channel.
alerts = Table(
    "alerts",
    metadata,
    Column("key", Text, primary_key=True),  # names the event, so that it is reported once
    Column("channel", Text, primary_key=True),  # how it is sent, such as by mail
    Column("message", JSON, nullable=False),
    Column("due", Double),  # when to send it. Null once it is sent, or if it has no message
    Column("tries", Integer, nullable=False),
)
