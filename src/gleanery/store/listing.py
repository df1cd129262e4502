"""A listing of the responses in archives, kept in a temporary file that outlives a crash."""

import contextlib
import json
import sqlite3
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from gleanery.model.errors import WorkspaceError

_SCHEMA = """
    CREATE TABLE IF NOT EXISTS entries
        (key, url, time, status, content_type, size, flaw, place, id, concurrent_to, digest, refers_to);
    CREATE INDEX IF NOT EXISTS by_key ON entries (key);
    CREATE TABLE IF NOT EXISTS not_get (id PRIMARY KEY) WITHOUT ROWID;
    CREATE TABLE IF NOT EXISTS sources (name PRIMARY KEY, problems);
"""
_IS_GET = "NOT EXISTS (SELECT 1 FROM not_get WHERE not_get.id IN (entries.id, entries.concurrent_to))"
_HAS_BODY = "refers_to IS NULL AND flaw = '' AND status BETWEEN 200 AND 299"


class Entry(NamedTuple):
    """One archived response."""

    key: str  # the URL by which it counts as the same page as another
    url: str
    time: float
    status: int
    content_type: str
    size: int  # of its body, as it is stored
    flaw: str  # why its body may not be whole, or ""
    place: list[Any]  # where its record is
    id: str = ""  # of its record
    concurrent_to: str = ""  # the id of its request's record
    digest: str = ""  # of its body
    refers_to: list[Any] | None = None  # for a revisit, its original's id, key and time, as far as it says


class Listing:
    """The responses of some sources, by URL. A source is either listed whole or not at all."""

    def __init__(self, path: Path) -> None:
        self._path = path
        with self._errors():
            self._db = sqlite3.connect(path)
            self._db.executescript(_SCHEMA)

    def close(self) -> None:
        """Close the file, and forget a source that was not finished."""
        self._db.close()

    def has_source(self, name: str) -> bool:
        """Return whether a source is listed already."""
        return any(self._run("SELECT 1 FROM sources WHERE name = ?", name))

    def add(self, entry: Entry) -> None:
        """Add a response of the source that is being listed."""
        refers_to = entry.refers_to and json.dumps(entry.refers_to)
        row = (*entry[:7], json.dumps(entry.place), *entry[8:11], refers_to)
        self._run("INSERT INTO entries VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", *row)

    def add_not_get(self, record_id: str) -> None:
        """Note that the record with this id belongs to a request whose method is not GET."""
        self._run("INSERT OR IGNORE INTO not_get VALUES (?)", record_id)

    def finish_source(self, name: str, problems: list[str], counts: Counter[str]) -> None:
        """Make a source's responses last, with the first of its problems and their counts by cause."""
        self._run("INSERT INTO sources VALUES (?, ?)", name, json.dumps([problems, counts]))
        self._run("COMMIT")

    def restart_source(self) -> None:
        """Forget what was added since the last source was finished."""
        self._db.rollback()

    def problems(self, name: str) -> tuple[list[str], dict[str, int]]:
        """Return the problems and the counts that a source was finished with."""
        (stored,) = self._run("SELECT problems FROM sources WHERE name = ?", name).fetchone()
        problems, counts = json.loads(stored)
        return problems, counts

    def keys(self) -> Iterator[str]:
        """Yield each key once, in the order of the sources."""
        return (key for (key,) in self._run("SELECT key FROM entries GROUP BY key ORDER BY min(rowid)"))

    def responses(self, key: str) -> Iterator[Entry]:
        """Yield the responses to GET requests that have this key, newest first."""
        return self._select(f"key = ? AND {_IS_GET} ORDER BY time DESC, rowid DESC", key)

    def original(self, revisit: Entry) -> Entry | None:
        """Return the response that holds a revisit's body, if it is listed."""
        # Most archives have no revisit, and are spared these indexes.
        self._run("CREATE INDEX IF NOT EXISTS by_id ON entries (id)")
        self._run("CREATE INDEX IF NOT EXISTS by_digest ON entries (digest) WHERE refers_to IS NULL")
        record_id, key, time = revisit.refers_to or ("", "", 0)
        # The digest of a 304 may be that of its own, empty body.
        digest = revisit.digest if revisit.status != 304 else ""
        searches = (
            (record_id, "id = ?", [record_id]),
            (digest, "digest = ?", [digest]),
            (time, "key = ? AND abs(time - ?) < 1", [key, time]),
            (not digest, "key = ? AND time <= ? ORDER BY time DESC", [key, revisit.time]),
        )
        for is_known, condition, values in searches:
            if is_known and (entry := next(self._select(f"{_HAS_BODY} AND {condition}", *values), None)):
                return entry
        return None

    def _select(self, condition: str, *values: object) -> Iterator[Entry]:
        for row in self._run(f"SELECT * FROM entries WHERE {condition}", *values):
            yield Entry._make((*row[:7], json.loads(row[7]), *row[8:11], row[11] and json.loads(row[11])))

    def _run(self, statement: str, *values: object) -> sqlite3.Cursor:
        with self._errors():
            return self._db.execute(statement, values)

    @contextlib.contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            raise WorkspaceError(
                f"{self._path}: {error}. Check the free space there and in TMPDIR, and run the command again."
            ) from error
