"""The schema of the newest format. Times are Unix seconds."""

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
Text = TEXT().with_variant(TEXT(collation="C"), "postgresql")  # in the order of its bytes, as in SQLite
IS_WAITING = text("state = 'waiting'")
IS_FAILED = text("state = 'failed'")
IS_PARKED = text("state = 'parked'")
AWAITS_PURGE = text("erased IS NOT NULL AND segment IS NOT NULL")
HAS_SCOPE = text("scope <> ''")
IS_OPEN = text("writer IS NOT NULL")


def _partial(name: str, where: TextClause, *columns: str) -> Index:
    return Index(name, *columns, sqlite_where=where)  # and for PostgreSQL, once that slow import is needed


runs = Table(
    "runs",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("job", Text, nullable=False),
    Column("name", Text, nullable=False),
    Column("state", Text, nullable=False),
    Column("reason", Text, nullable=False),
    Column("settings", JSON, nullable=False),
    Column("config", JSON, nullable=False),
    Column("started", Double, nullable=False),
    Column("ended", Double),
    Column("deadline", Double),
    Column("managed", Boolean, nullable=False),  # a server sees to it that a process works on it
    Column("placed", Boolean, nullable=False),  # it is the cluster's workers that do
    Column("revision", Integer, nullable=False, server_default="0"),  # how often its orders were given anew
)

counters = Table(
    "tallies",
    metadata,
    Column("run", Integer, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("value", BigInteger, nullable=False),
)

# A run's requests over time.
rates = Table(
    "rates",
    metadata,
    Column("run", Integer, primary_key=True),
    Column("time", BigInteger, primary_key=True),
    Column("requests", Integer, nullable=False),
    Column("errors", Integer, nullable=False),
)

# The waiting rows are the frontier, and all rows together are the seen set.
requests = Table(
    "requests",
    metadata,
    Column("id", Id, primary_key=True),
    Column("run", Integer, nullable=False),
    Column("url_hash", BigInteger, nullable=False),
    Column("key", BigInteger, nullable=False),
    Column("url", Text, nullable=False),
    Column("queue", Text, nullable=False),
    Column("scope", Text, nullable=False),
    Column("lane", Text, nullable=False),
    Column("priority", Integer, nullable=False),
    Column("detail", Text),  # JSON of the request's other fields, where they are not the default
    Column("parent", BigInteger),
    Column("state", Text, nullable=False),
    Column("not_before", Double, nullable=False, server_default="0"),
    Column("attempts", Integer, nullable=False, server_default="0"),
    Column("crashes", Integer, nullable=False, server_default="0"),
    Column("capture", Text),
    Column("failure", Text),
    Column("reason", Text),
    Column("location", Text),  # the URL that it redirected to
    Column("timed_out", Boolean),  # whether the last of its crashes was the handler's time limit
    Index("requests_by_identity", "url_hash", "key", unique=True),
    _partial("requests_waiting", IS_WAITING, "run", "queue", "lane", "priority", "id"),
    _partial("requests_failed", IS_FAILED, "run", "id"),
    _partial("requests_parked", IS_PARKED, "run", "queue"),
    _partial("requests_by_scope", HAS_SCOPE, "run", "scope", "state"),
)

scopes = Table(
    "scopes",
    metadata,
    Column("id", Id, primary_key=True),
    Column("run", Integer, nullable=False),
    Column("name", Text, nullable=False),
    Column("state", Text, nullable=False),
    Column("data", JSON, nullable=False),
    Column("reason", Text, nullable=False, server_default=""),
    Column("touched", Double, nullable=False, server_default="0"),  # when a command last asked for it
    Index("scopes_by_name", "name", "run", unique=True),
    Index("scopes_by_state", "run", "state", "id"),
)

# Politeness, which every run shares.
queues = Table(
    "queues",
    metadata,
    Column("name", Text, primary_key=True),
    Column("bucket", Integer, nullable=False),
    Column("next_at", Double, nullable=False),
    Column("delay", Double, nullable=False),
    Column("failures", Integer, nullable=False, server_default="0"),
    Index("queues_by_bucket", "bucket"),
)

# What one run has to do in one queue.
backlogs = Table(
    "backlogs",
    metadata,
    Column("run", Integer, primary_key=True),
    Column("queue", Text, primary_key=True),
    Column("rank", Integer, nullable=False, server_default="2"),
    Column("due", Double),  # null while nothing waits, or the queue is parked or closed
    Column("parked", Text),  # why it is left until it is given another chance
    Column("closed", Text),  # why its job is done with it
    Column("state", Text),  # JSON, the job's own
    Index("backlogs_by_due", "run", "rank", "due"),
)

robots = Table(
    "robots",
    metadata,
    Column("run", Integer, primary_key=True),
    Column("origin", Text, primary_key=True),
    Column("text", Text, nullable=False),
    Column("failure", Text),
    Column("reason", Text),
    Column("expires", Double, nullable=False),
)

workers = Table(
    "workers",
    metadata,
    Column("id", Text, primary_key=True),
    Column("workspace", Text, nullable=False),
    Column("run", Integer, nullable=False),
    Column("host", Text, nullable=False),
    Column("process", Integer, nullable=False),
    Column("lock", Text, nullable=False),  # the path of the file that it holds while it lives
    Column("expires", Double, nullable=False),
    Column("reserved", Integer, nullable=False, server_default="0"),  # its part of a budget of pages
)

leases = Table(
    "leases",
    metadata,
    Column("bucket", Integer, primary_key=True, autoincrement=False),
    Column("epoch", BigInteger, nullable=False),
    Column("worker", Text),
    Column("waiter", Text),
)

segments = Table(
    "segments",
    metadata,
    Column("id", Id, primary_key=True),
    Column("name", Text, nullable=False),
    Column("length", BigInteger, nullable=False),
    Column("writer", Text),  # null once it is sealed
    _partial("segments_open", IS_OPEN, "writer"),
)

captures = Table(
    "captures",
    metadata,
    Column("id", Text, primary_key=True),
    Column("run", Integer, nullable=False),
    Column("request", BigInteger, nullable=False),
    Column("fingerprint", BigInteger, nullable=False),
    Column("url", Text, nullable=False),
    Column("time", Double, nullable=False),
    Column("status", Integer, nullable=False),
    Column("mime", Text, nullable=False),
    Column("size", BigInteger, nullable=False),
    Column("reason", Text),  # why it was of no use, if so
    Column("segment", BigInteger),  # null, with the next three, if no response came
    Column("offset", BigInteger),
    Column("length", BigInteger),
    Column("digest", Text),
    Column("original", Text),  # the capture that holds its body, if its own record is a revisit
    Column("erased", Double),  # when it became a tombstone. Its segment is null once its bytes are gone
    Index("captures_by_fingerprint", "fingerprint"),
    _partial("captures_to_purge", AWAITS_PURGE, "segment"),
)

items = Table(
    "items",
    metadata,
    Column("id", Id, primary_key=True),
    Column("run", Integer, nullable=False),
    Column("scope", Text, nullable=False),
    Column("kind", Text, nullable=False),
    Column("capture", Text, nullable=False),
    Column("data", LargeBinary, nullable=False),  # with zlib: a line of JSON, then any text
    Index("items_by_scope", "run", "scope", "id"),
)

# A range of a scope's items that is copied out under one number.
parts = Table(
    "parts",
    metadata,
    Column("run", Integer, primary_key=True),
    Column("scope", Text, primary_key=True),
    Column("number", Integer, primary_key=True, autoincrement=False),
    Column("first", BigInteger, nullable=False),
    Column("last", BigInteger, nullable=False),
    Column("written", Boolean, nullable=False),
)

# Files outside warc/ that are ours to replace.
views = Table("views", metadata, Column("path", Text, primary_key=True))

# What holds for the whole workspace, such as the key of its hashes.
facts = Table(
    "facts", metadata, Column("name", Text, primary_key=True), Column("value", Text, nullable=False)
)

# The texts of definitions, each once.
files = Table(
    "files", metadata, Column("digest", Text, primary_key=True), Column("text", Text, nullable=False)
)

# One region's part of an ingest run.
nights = Table(
    "nights",
    metadata,
    Column("run", Integer, primary_key=True),
    Column("region", Text, primary_key=True),
    Column("state", Text, nullable=False),
    Column("started", Double, nullable=False),
    Column("day", Text, nullable=False),  # of its start, in the region's time zone
    Column("definition", JSON, nullable=False),  # the digest of each file, by its path
    Column("layout", Text, nullable=False),  # the digest of a file that lists its entities and fields
    Column("first_visit", Integer, nullable=False),  # those before it had another definition
    Column("visit", Integer, nullable=False),
    Column("gaps", JSON, nullable=False),  # the pages that it missed, in words
    Column("documents", JSON, nullable=False),  # by URL, a digest of terms or robots.txt and its date
    Column("summary", JSON, nullable=False),
    Column("accepted", Boolean, nullable=False),
    Column("swept", Boolean, nullable=False),  # of the people who are erased
    Index("nights_by_region", "region", "run"),
)

# A root entity with all its children, as it is now.
records = Table(
    "records",
    metadata,
    Column("id", Text, primary_key=True),
    Column("region", Text, nullable=False),
    Column("state", Text, nullable=False),
    Column("first_run", Integer, nullable=False),
    Column("last_seen", Text, nullable=False),
    Column("data", LargeBinary, nullable=False),  # JSON with zlib. Of an erased one, only keyed hashes
    Index("records_by_region", "region", "state"),
)

# A record after each night that changed it, without its private values.
versions = Table(
    "versions",
    metadata,
    Column("record", Text, primary_key=True),
    Column("run", Integer, primary_key=True),
    Column("day", Text, nullable=False),
    Column("data", LargeBinary, nullable=False),
)

# A person as the site has described them. Unless a review says otherwise, their record has the same id.
profiles = Table(
    "profiles",
    metadata,
    Column("id", Text, primary_key=True),
    Column("region", Text, nullable=False),
    Column("run", Integer, nullable=False),  # the first that listed them
    Column("changed", Integer, nullable=False),  # the last that added a trait
    Column("is_active", Boolean, nullable=False),  # false while a rewind has left no night that lists them
    Column("traits", Text, nullable=False),  # JSON, with keyed hashes in place of all values
    Index("profiles_by_region", "region", "changed"),
)

# Every value that a profile's declared keys have had, as keyed hashes. "record" is the profile's id.
record_keys = Table(
    "record_keys",
    metadata,
    Column("record", Text, primary_key=True),
    Column("hash", BigInteger, primary_key=True),
    Column("kind", BigInteger, nullable=False),  # which key
    Column("run", Integer, nullable=False),
    Index("record_keys_by_hash", "hash"),
)

# A profile that could not be told from others without a person's decision.
reviews = Table(
    "reviews",
    metadata,
    Column("id", Text, primary_key=True),
    Column("region", Text, nullable=False),
    Column("run", Integer, nullable=False),  # the first that met it
    Column("candidates", JSON, nullable=False),  # the profiles that it may be
    Column("data", JSON, nullable=False),  # what that night showed, for as long as the review is open
    Column("decision", Text),  # the candidate that it is, or its own profile for a new record
    Column("profile", Text),  # null in a review from format 1, until its night is matched again
    Column("reason", Text, nullable=False, server_default=""),
    Column("similar", JSON, nullable=False, server_default="[]"),  # the candidates with more than a key alike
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
    Column("number", Integer, nullable=False),
    Column("source", Text, nullable=False),  # the file or the URL that its spec came from
    Column("title", Text, nullable=False),
    Column("timestamp", Text, nullable=False),
    Column("resources", Integer, nullable=False),
    Column("failed", Integer, nullable=False),
    Column("links", JSON, nullable=False),  # where it can be found, which may change
    Column("manifest", Text, nullable=False),
)

# Which versions can answer a request.
mementos = Table(
    "mementos",
    metadata,
    Column("fingerprint", BigInteger, primary_key=True),
    Column("archive", Text, primary_key=True),
    Column("time", Double, nullable=False),
)

tokens = Table(
    "tokens",
    metadata,
    Column("id", Text, primary_key=True),
    Column("hash", Text, nullable=False),
    Column("name", Text, nullable=False),
    Column("may_write", Boolean, nullable=False),
    Column("created", Double, nullable=False),
)

schedules = Table(
    "schedules",
    metadata,
    Column("name", Text, primary_key=True),
    Column("plan", JSON, nullable=False),
    Column("created", Double, nullable=False),
    Column("problems", JSON, nullable=False),  # by region or by its own name, why it cannot start
)

# The run that a schedule opened for a local date. Its key is what makes that happen once.
starts = Table(
    "starts",
    metadata,
    Column("schedule", Text, primary_key=True),
    Column("day", Text, primary_key=True),
    Column("region", Text, primary_key=True),  # empty but for an ingest
    Column("run", Integer, nullable=False),
)

alerts = Table(
    "alerts",
    metadata,
    Column("key", Text, primary_key=True),
    Column("channel", Text, primary_key=True),
    Column("message", JSON, nullable=False),
    Column("due", Double),  # null once it is sent, or if there is nothing to say
    Column("tries", Integer, nullable=False),
)

# Those that a PostgreSQL store holds, each in a schema of its own.
workspaces = Table(
    "workspaces",
    metadata,
    Column("id", Text, primary_key=True),
    Column("folder", Text, nullable=False),  # where workers look for it
    Column("segments", Text, nullable=False),  # an S3 URL, or nothing for warc/ in the folder
    Column("placed", Boolean, nullable=False),  # whether it may have anything for the cluster
)

SHARED = (queues, workers, leases, workspaces)  # by all the workspaces of one store
