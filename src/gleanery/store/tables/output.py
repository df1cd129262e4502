"""The tables of what runs have captured, extracted and written."""

from sqlalchemy import BigInteger, Boolean, Column, Double, Index, Integer, LargeBinary, Table, text

from gleanery.store.tables.base import Id, Text, metadata, partial_index

# The conditions of partial indexes.
AWAITS_PURGE = text("erased IS NOT NULL AND segment IS NOT NULL")
IS_OPEN = text("writer IS NOT NULL")

# The WARC files of the workspace.
segments = Table(
    "segments",
    metadata,
    Column("id", Id, primary_key=True),
    Column("name", Text, nullable=False),
    Column("length", BigInteger, nullable=False),  # the committed bytes. Recovery cuts off any others
    Column("writer", Text),  # the worker or purge that holds it, or null once it is sealed
    partial_index("segments_open", IS_OPEN, "writer"),
)

# One row for each attempt at a request, with the place of its WARC record.
captures = Table(
    "captures",
    metadata,
    Column("id", Text, primary_key=True),  # the UUID of its WARC record
    Column("run", Integer, nullable=False),
    Column("request", BigInteger, nullable=False),
    Column("fingerprint", BigInteger, nullable=False),  # a hash of the method, URL and body
    Column("url", Text, nullable=False),
    Column("time", Double, nullable=False),
    Column("status", Integer, nullable=False),
    Column("mime", Text, nullable=False),
    Column("size", BigInteger, nullable=False),  # of the body, in bytes
    Column("reason", Text),  # why the attempt failed, if it did
    Column("segment", BigInteger),  # null, like the next three, if no response came
    Column("offset", BigInteger),
    Column("length", BigInteger),  # of the compressed record, in bytes
    Column("digest", Text),  # the WARC-Payload-Digest
    Column("original", Text),  # the capture that holds the body, if this one is a revisit
    Column("erased", Double),  # when it was erased. `segment` is null once its bytes are purged
    Index("captures_by_fingerprint", "fingerprint"),
    partial_index("captures_to_purge", AWAITS_PURGE, "segment"),
)

# What handlers extracted from captures. Each worker's ids rise in the order of its commits.
items = Table(
    "items",
    metadata,
    Column("id", Id, primary_key=True),
    Column("run", Integer, nullable=False),
    Column("scope", Text, nullable=False),
    Column("kind", Text, nullable=False),  # what sort of item it is, in the job's terms
    Column("capture", Text, nullable=False),
    Column("data", LargeBinary, nullable=False),  # a line of JSON and then any text, with zlib
    Index("items_by_scope", "run", "scope", "id"),
)

# Ranges of a scope's items, each of which a crawl writes to one numbered set of output files.
parts = Table(
    "parts",
    metadata,
    Column("run", Integer, primary_key=True),
    Column("scope", Text, primary_key=True),
    Column("number", Integer, primary_key=True, autoincrement=False),
    Column("first", BigInteger, nullable=False),  # the id of its first item
    Column("last", BigInteger, nullable=False),  # the id of its last item
    Column("written", Boolean, nullable=False),  # whether its files are complete
)

# The output files that gleanery wrote, and so may replace, by their paths within the workspace.
views = Table("views", metadata, Column("path", Text, primary_key=True))

# Named values of the whole workspace, such as the secret key of its hashes.
facts = Table(
    "facts", metadata, Column("name", Text, primary_key=True), Column("value", Text, nullable=False)
)
