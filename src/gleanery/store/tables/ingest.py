"""The tables of an ingest's nights and records."""

from sqlalchemy import JSON, BigInteger, Boolean, Column, Double, Index, Integer, LargeBinary, Table, text

from gleanery.store.tables.base import Text, metadata, partial_index

IS_REPLACED = text("replaced IS NOT NULL")

# The text of each ingest definition file and layout, stored once under its digest.
files = Table(
    "files", metadata, Column("digest", Text, primary_key=True), Column("text", Text, nullable=False)
)

# One region's part of an ingest run.
nights = Table(
    "nights",
    metadata,
    Column("run", Integer, primary_key=True),
    Column("region", Text, primary_key=True),
    Column("state", Text, nullable=False),  # a `nights.State`
    Column("started", Double, nullable=False),
    Column("day", Text, nullable=False),  # the date of its start, in the region's time zone
    Column("definition", JSON, nullable=False),  # the digest in `files` of each file, by its path
    Column("layout", Text, nullable=False),  # the digest in `files` of its entities and fields
    Column("first_visit", Integer, nullable=False),  # earlier visits used another definition
    Column("visit", Integer, nullable=False),  # the number of the latest visit to the site, from 1
    Column("gaps", JSON, nullable=False),  # descriptions of the pages that it missed
    Column("documents", JSON, nullable=False),  # digest and date of the terms and robots.txt, by URL
    Column("summary", JSON, nullable=False),  # the counts and reasons of its report
    Column("accepted", Boolean, nullable=False),  # whether a user overruled its sanity checks
    Column("swept", Boolean, nullable=False),  # false while its pages may hold an erased person
    Index("nights_by_region", "region", "run"),
)

# Which of a region's rows count in the four tables below. `revisions.py` explains how.
revisions = Table(
    "revisions",
    metadata,
    Column("region", Text, primary_key=True),
    Column("number", Integer, nullable=False),  # of the revision that is published
    Column("day", Text, nullable=False),  # of the last night that was written
    Column("writer", Text, nullable=False),  # a token of the process that writes the next revision, or ""
    Column("turns", Integer, nullable=False),  # counts the writers' transactions, as a sign of life
)

# Each ingested record: a root entity, such as a person, with all its children. Read `records.current`.
records = Table(
    "records",
    metadata,
    Column("id", Text, primary_key=True),
    Column("region", Text, nullable=False),
    Column("state", Text, nullable=False),  # a `records.State`
    Column("first_run", Integer, nullable=False),
    Column("last_seen", Text, nullable=False),  # the last night's day that listed it, or `records.LATEST`
    Column("revision", Integer, primary_key=True),  # that added this row
    Column("replaced", Integer),  # the revision that has another row in its place
    Column("data", LargeBinary, nullable=False),  # JSON with zlib. Only keyed hashes, once erased
    Index("records_by_region", "region", "state", "revision", "replaced"),
    partial_index("replaced_records", IS_REPLACED, "region"),
)

# A copy of a record, without its private values, after each night that changed it.
versions = Table(
    "versions",
    metadata,
    Column("record", Text, primary_key=True),
    Column("run", Integer, primary_key=True),
    Column("day", Text, nullable=False),
    Column("data", LargeBinary, nullable=False),  # JSON with zlib
    Column("revision", Integer, nullable=False, server_default="0"),
)

# A person as a site has described them. Their record has the same id, unless a review decided otherwise.
profiles = Table(
    "profiles",
    metadata,
    Column("id", Text, primary_key=True),
    Column("region", Text, nullable=False),
    Column("run", Integer, nullable=False),  # the first run that listed the person
    Column("changed", Integer, nullable=False),  # the last run that added a trait or a key
    Column("is_active", Boolean, nullable=False),  # false if, after a rewind, no night lists the person
    Column("traits", Text, nullable=False),  # JSON, with keyed hashes in place of all values
    Column("keys", Text, nullable=False),  # JSON: the run, the kind and the keyed hash of each key's value
    Column("revision", Integer, primary_key=True),
    Column("replaced", Integer),
    Index("profiles_by_region", "region", "revision"),
    partial_index("replaced_profiles", IS_REPLACED, "region"),
)

# What the last night listed beyond doubt, as one value that is cut into parts. It only saves work.
settled_listings = Table(
    "settled_listings",
    metadata,
    Column("region", Text, primary_key=True),
    Column("revision", Integer, primary_key=True),
    Column("part", Integer, primary_key=True),
    Column("data", LargeBinary, nullable=False),
)

# An index of the profiles by their keys. Nothing is taken out, so a profile may no longer have the key.
record_keys = Table(
    "record_keys",
    metadata,
    Column("hash", BigInteger, primary_key=True),
    Column("record", Text, primary_key=True),  # the id of the profile
    sqlite_with_rowid=False,
)

# The profiles that could not be told apart from others without a user's decision.
reviews = Table(
    "reviews",
    metadata,
    Column("id", Text, primary_key=True),
    Column("region", Text, nullable=False),
    Column("run", Integer, nullable=False),  # the first run that listed the profile
    Column("candidates", JSON, nullable=False),  # the profiles that may be the same person
    Column("data", JSON, nullable=False),  # what that night listed, while the review is open
    Column("decision", Text),  # the chosen candidate, or `profile` for a new record
    Column("profile", Text),  # the one in question. Null from format 1, until it is matched again
    Column("reason", Text, nullable=False, server_default=""),  # why the match is in doubt
    Column("similar", JSON, nullable=False, server_default="[]"),  # candidates alike in more than a key
    Column("considered", JSON, nullable=False, server_default="[]"),  # the candidates when it was decided
    Index("reviews_by_region", "region"),
)
