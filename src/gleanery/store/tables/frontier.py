"""The tables of runs, of their requests, and of the workers that make those."""

from sqlalchemy import JSON, BigInteger, Boolean, Column, Double, Index, Integer, Table, text

from gleanery.store.tables.base import Id, Text, metadata, partial_index

# The conditions of partial indexes.
IS_WAITING = text("state = 'waiting'")
IS_FAILED = text("state = 'failed'")
IS_PARKED = text("state = 'parked'")
HAS_SCOPE = text("scope <> ''")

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

# Each run's named counters, such as the number of pages fetched. A counter is the sum of its rows.
counters = Table(
    "tallies",
    metadata,
    Column("run", Integer, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("slot", Integer, primary_key=True),  # which keeps the rows of concurrent transactions apart
    Column("value", BigInteger, nullable=False),
)

# The number of requests and errors of each run in every five seconds, for charts.
rates = Table(
    "rates",
    metadata,
    Column("run", Integer, primary_key=True),
    Column("time", BigInteger, primary_key=True),  # the start of the interval
    Column("slot", Integer, primary_key=True),  # as for the counters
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
    partial_index("requests_waiting", IS_WAITING, "run", "queue", "lane", "priority", "id"),
    partial_index("requests_failed", IS_FAILED, "run", "id"),
    partial_index("requests_parked", IS_PARKED, "run", "queue"),
    partial_index("requests_by_scope", HAS_SCOPE, "run", "scope", "state"),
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
# A queue gets its row before its first request is sent.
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
    Column("bucket", Integer, nullable=False, server_default="0"),  # the queue's
    Index("backlogs_by_due", "run", "rank", "due"),
)

# The queues that were given requests by a worker that did not hold them, until their holders take note.
inbox = Table(
    "inbox",
    metadata,
    Column("id", Id, primary_key=True),
    Column("run", Integer, nullable=False),
    Column("bucket", Integer, nullable=False),
    Column("queue", Text, nullable=False),
    Index("inbox_by_bucket", "run", "bucket"),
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
