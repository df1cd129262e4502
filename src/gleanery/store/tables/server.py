"""The tables of a server's access control, schedules and alerts."""

from sqlalchemy import JSON, Boolean, Column, Double, Integer, Table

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
    Column("day", Text, primary_key=True),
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
