"""A map that spills to a temporary file, for passes over more records than memory holds."""

import pickle
import sqlite3
from collections.abc import Iterable
from typing import Any

from gleanery.model.errors import WorkspaceError


class DiskMap:
    """A temporary map from a 64-bit key to all the values that were added under it."""

    def __init__(self) -> None:
        self._db = sqlite3.connect("")  # an empty name gives a temporary database
        self._db.execute("CREATE TABLE map (key INTEGER, value BLOB)")
        self._db.execute("CREATE INDEX by_key ON map (key)")

    def close(self) -> None:
        """Discard the map and its file."""
        self._db.close()

    def add(self, keys: Iterable[int], value: bytes) -> None:
        """Add the same bytes under each of the keys. Raise WorkspaceError if the disk is full."""
        try:
            self._db.executemany("INSERT INTO map VALUES (?, ?)", ((key, value) for key in keys))
        except sqlite3.OperationalError as error:
            raise WorkspaceError(
                f"a temporary file failed: {error}. Set TMPDIR to a folder with space."
            ) from error

    def get(self, key: int, limit: int = 1) -> list[bytes]:
        """Return up to `limit` of the values that `add` stored under a key, newest first."""
        query = "SELECT value FROM map WHERE key = ? ORDER BY rowid DESC LIMIT ?"
        return [value for (value,) in self._db.execute(query, (key, limit))]

    def put(self, key: int, value: object) -> None:
        """Add an object under a key, by pickling it."""
        self.add([key], pickle.dumps(value))

    def values(self, key: int) -> list[Any]:
        """Return all the objects that `put` stored under a key, oldest first."""
        return [pickle.loads(data) for data in reversed(self.get(key, -1))]
