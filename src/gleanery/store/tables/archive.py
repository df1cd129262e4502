"""The tables of micro archives."""

from sqlalchemy import JSON, BigInteger, Column, Double, Index, Integer, LargeBinary, Table

from gleanery.store.tables.base import Text, metadata

# The versions of micro archives.
archives = Table(
    "archives",
    metadata,
    Column("id", Text, primary_key=True),  # the SHA-256 of its manifest, which never changes
    Column("run", Integer, nullable=False),
    Column("series", Text, nullable=False),  # the id of its first version
    Column("number", Integer, nullable=False),  # its place in the series
    Column("source", Text, nullable=False),  # the file or the URL that its spec came from
    Column("title", Text, nullable=False),
    Column("timestamp", Text, nullable=False),  # the @timestamp of its spec
    Column("resources", Integer, nullable=False),  # how many resources it lists
    Column("failed", Integer, nullable=False),  # how many of those were not captured
    Column("links", JSON, nullable=False),  # where it is published, which may change
    Column("manifest", Text, nullable=False),
    Column("name", Text, nullable=False, server_default=""),  # its series', which no other series has
    Column("reason", Text, nullable=False, server_default=""),  # why it is in that series, for the user
)

# Which versions of micro archives hold a capture of each request, for replay.
mementos = Table(
    "mementos",
    metadata,
    Column("fingerprint", BigInteger, primary_key=True),  # as in `captures`
    Column("archive", Text, primary_key=True),
    Column("time", Double, nullable=False),  # of the capture
)

# How the copy of each page of an archive's run compares with the live page. It is no part of a manifest.
copy_checks = Table(
    "copy_checks",
    metadata,
    Column("run", Integer, primary_key=True),
    Column("page", Text, primary_key=True),  # the id of the capture that is shown for it
    Column("key", Text, nullable=False),  # a hash of all that decided it, or empty if no browser did
    Column("screenshot", Text, nullable=False),  # the digest of the copy's, if that is not the live one
    Column("result", JSON, nullable=False),
    Index("copy_checks_by_key", "key"),
)

copy_screenshots = Table(
    "copy_screenshots",
    metadata,
    Column("digest", Text, primary_key=True),  # the SHA-256 of the file
    Column("png", LargeBinary, nullable=False),
)
