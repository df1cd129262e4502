"""The schema of the newest format.

Times are Unix seconds. A column that is named after a row of another table, such as `run`, holds its key.
"""

from sqlalchemy import (
    JSON,
    TEXT,
    BigInteger,
    Boolean,
    Column,
    Double,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    TextClause,
    text,
)

metadata = MetaData()

Id = BigInteger().with_variant(Integer, "sqlite")  # only INTEGER is SQLite's own row id
Text = TEXT().with_variant(TEXT(collation="C"), "postgresql")  # sorted by its bytes, as in SQLite

# The conditions of partial indexes. A query must repeat one literally for its index to be used.
IS_WAITING = text("state = 'waiting'")
IS_FAILED = text("state = 'failed'")
IS_PARKED = text("state = 'parked'")
AWAITS_PURGE = text("erased IS NOT NULL AND segment IS NOT NULL")
HAS_SCOPE = text("scope <> ''")
IS_OPEN = text("writer IS NOT NULL")


def _partial(name: str, where: TextClause, *columns: str) -> Index:
    return Index(name, *columns, sqlite_where=where)  # postgres.py copies the condition for PostgreSQL


# One row for each run of a job. Ids count up from 1 without gaps.
runs = Table(
    "runs",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("job", Text, nullable=False),
    Column("name", Text, nullable=False),
    Column("state", Text, nullable=False),  # a `runs.State`
    Column("reason", Text, nullable=False),  # why it is in that state, for the user
    Column("settings", JSON, nullable=False),  # the `Settings` that all jobs have
    Column("config", JSON, nullable=False),  # the job's own configuration
    Column("started", Double, nullable=False),
    Column("ended", Double),
    Column("deadline", Double),  # when it must stop fetching, if ever
    Column("managed", Boolean, nullable=False),  # whether a server keeps a process working on it
    Column("placed", Boolean, nullable=False),  # whether a cluster's workers do its work
    Column("revision", Integer, nullable=False, server_default="0"),  # how often it has been reopened
)

# Each run's named counters, such as the number of pages fetched.
counters = Table(
    "tallies",
    metadata,
    Column("run", Integer, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("value", BigInteger, nullable=False),
)

# The number of requests and errors of each run in every five seconds, for charts.
rates = Table(
    "rates",
    metadata,
    Column("run", Integer, primary_key=True),
    Column("time", BigInteger, primary_key=True),  # the start of the interval
    Column("requests", Integer, nullable=False),
    Column("errors", Integer, nullable=False),
)

# Every request of every run. The waiting rows are the frontier, and all rows are the seen set.
requests = Table(
    "requests",
    metadata,
    Column("id", Id, primary_key=True),
    Column("run", Integer, nullable=False),
    Column("url_hash", BigInteger, nullable=False),  # a hash by which one origin's URLs sort together
    Column("key", BigInteger, nullable=False),  # `Request.key`, which tells requests for one URL apart
    Column("url", Text, nullable=False),
    Column("queue", Text, nullable=False),
    Column("scope", Text, nullable=False),
    Column("lane", Text, nullable=False),
    Column("priority", Integer, nullable=False),  # negated, so the lowest is fetched first
    Column("detail", Text),  # JSON of the request's other fields, where they are not the default
    Column("parent", BigInteger),  # the request that led to it
    Column("state", Text, nullable=False),  # a `requests.State`
    Column("not_before", Double, nullable=False, server_default="0"),  # the earliest next attempt
    Column("attempts", Integer, nullable=False, server_default="0"),
    Column("crashes", Integer, nullable=False, server_default="0"),  # workers that died reading it
    Column("capture", Text),  # the capture of its last attempt
    Column("failure", Text),  # the `Kind` of its failure
    Column("reason", Text),  # the failure's message, or else a note such as why it was skipped
    Column("location", Text),  # the URL that it redirected to
    Column("timed_out", Boolean),  # whether its last crash was the handler's time limit
    Index("requests_by_identity", "url_hash", "key", unique=True),
    _partial("requests_waiting", IS_WAITING, "run", "queue", "lane", "priority", "id"),
    _partial("requests_failed", IS_FAILED, "run", "id"),
    _partial("requests_parked", IS_PARKED, "run", "queue"),
    _partial("requests_by_scope", HAS_SCOPE, "run", "scope", "state"),
)

# The groups of requests from which a job makes one result, such as one listed URL of a scrape.
scopes = Table(
    "scopes",
    metadata,
    Column("id", Id, primary_key=True),
    Column("run", Integer, nullable=False),
    Column("name", Text, nullable=False),
    Column("state", Text, nullable=False),  # a `scopes.State`
    Column("data", JSON, nullable=False),  # what the job keeps about it, such as its output folder
    Column("reason", Text, nullable=False, server_default=""),  # why it failed
    Column("touched", Double, nullable=False, server_default="0"),  # when a command last asked for it
    Index("scopes_by_name", "name", "run", unique=True),
    Index("scopes_by_state", "run", "state", "id"),
)

# When each queue (usually a site) may next be sent a request. All runs share these rows.
queues = Table(
    "queues",
    metadata,
    Column("name", Text, primary_key=True),
    Column("bucket", Integer, nullable=False),  # the unit in which workers lease queues
    Column("next_at", Double, nullable=False),  # the earliest time for its next request
    Column("delay", Double, nullable=False),  # the seconds between requests that were last in force
    Column("failures", Integer, nullable=False, server_default="0"),  # consecutive failures
    Index("queues_by_bucket", "bucket"),
)

# The state of one run's work in one queue. The scheduler finds its next work here.
backlogs = Table(
    "backlogs",
    metadata,
    Column("run", Integer, primary_key=True),
    Column("queue", Text, primary_key=True),
    Column("rank", Integer, nullable=False, server_default="2"),  # a `Rank`: lower ones are served first
    Column("due", Double),  # when to fetch next. Null if nothing waits, or it is parked or closed
    Column("parked", Text),  # why the queue is set aside until the run is resumed
    Column("closed", Text),  # why the job wants no more from the queue
    Column("state", Text),  # JSON that the job keeps about the queue
    Index("backlogs_by_due", "run", "rank", "due"),
)

# Each run's cache of robots.txt, by origin.
robots = Table(
    "robots",
    metadata,
    Column("run", Integer, primary_key=True),
    Column("origin", Text, primary_key=True),
    Column("text", Text, nullable=False),
    Column("failure", Text),  # the `Kind` of the failure, if the file could not be read
    Column("reason", Text),  # the failure's message
    Column("expires", Double, nullable=False),
)

# The worker processes that are registered. One expiry covers all of a worker's leases.
workers = Table(
    "workers",
    metadata,
    Column("id", Text, primary_key=True),
    Column("workspace", Text, nullable=False),  # empty in SQLite
    Column("run", Integer, nullable=False),
    Column("host", Text, nullable=False),
    Column("process", Integer, nullable=False),  # its process id
    Column("lock", Text, nullable=False),  # the path of a file that it keeps locked while it lives
    Column("expires", Double, nullable=False),  # when its leases end, unless it renews them
    # The pages that it has claimed of the run's limit.
    Column("reserved", Integer, nullable=False, server_default="0"),
)

# Which worker holds each bucket of queues. Only that worker may fetch from those queues.
leases = Table(
    "leases",
    metadata,
    Column("bucket", Integer, primary_key=True, autoincrement=False),
    Column("epoch", BigInteger, nullable=False),  # rises with each new holder, to refuse an old one's commit
    Column("worker", Text),  # null while the bucket is free
    Column("waiter", Text),  # the worker that gets the bucket next
)

# The WARC files of the workspace.
segments = Table(
    "segments",
    metadata,
    Column("id", Id, primary_key=True),
    Column("name", Text, nullable=False),
    Column("length", BigInteger, nullable=False),  # the committed bytes. Recovery cuts off any others
    Column("writer", Text),  # the worker or purge that holds it, or null once it is sealed
    _partial("segments_open", IS_OPEN, "writer"),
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
    _partial("captures_to_purge", AWAITS_PURGE, "segment"),
)

# What handlers extracted from captures, in the order in which it was committed.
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

# The current form of each ingested record: a root entity, such as a person, with all its children.
records = Table(
    "records",
    metadata,
    Column("id", Text, primary_key=True),
    Column("region", Text, nullable=False),
    Column("state", Text, nullable=False),  # a `records.State`
    Column("first_run", Integer, nullable=False),
    Column("last_seen", Text, nullable=False),  # the day of the last night that listed it
    Column("data", LargeBinary, nullable=False),  # JSON with zlib. Only keyed hashes, once erased
    Index("records_by_region", "region", "state"),
)

# A copy of a record, without its private values, after each night that changed it.
versions = Table(
    "versions",
    metadata,
    Column("record", Text, primary_key=True),
    Column("run", Integer, primary_key=True),
    Column("day", Text, nullable=False),
    Column("data", LargeBinary, nullable=False),  # JSON with zlib
)

# A person as a site has described them. Their record has the same id, unless a review decided otherwise.
profiles = Table(
    "profiles",
    metadata,
    Column("id", Text, primary_key=True),
    Column("region", Text, nullable=False),
    Column("run", Integer, nullable=False),  # the first run that listed the person
    Column("changed", Integer, nullable=False),  # the last run that added a trait
    Column("is_active", Boolean, nullable=False),  # false if, after a rewind, no night lists the person
    Column("traits", Text, nullable=False),  # JSON, with keyed hashes in place of all values
    Index("profiles_by_region", "region", "changed"),
)

# Every value that a profile's declared keys have had, as keyed hashes.
record_keys = Table(
    "record_keys",
    metadata,
    Column("record", Text, primary_key=True),  # the id of the profile
    Column("hash", BigInteger, primary_key=True),
    Column("kind", BigInteger, nullable=False),  # a hash that names the declared key
    Column("run", Integer, nullable=False),  # the run that added it
    Index("record_keys_by_hash", "hash"),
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

# The workspaces that a PostgreSQL store holds, each in a schema of its own.
workspaces = Table(
    "workspaces",
    metadata,
    Column("id", Text, primary_key=True),
    Column("folder", Text, nullable=False),  # where workers look for it
    Column("segments", Text, nullable=False),  # an S3 URL, or empty for warc/ in the folder
    Column("placed", Boolean, nullable=False),  # whether it may have work for the cluster
)

SHARED = (queues, workers, leases, workspaces)  # the tables that all workspaces of one store share
