"""A map that spills to a nameless file, for passes over more records than memory holds."""

import pickle
import sqlite3
from collections.abc import Iterable
from typing import Any

from gleanery.model.errors import WorkspaceError


class DiskMap:
    """From a 64-bit key to the values that were added under it."""

    def __init__(self) -> None:
        self._db = sqlite3.connect("")
        self._db.execute("CREATE TABLE map (key INTEGER, value BLOB)")
        self._db.execute("CREATE INDEX by_key ON map (key)")

    def close(self) -> None:
        self._db.close()

    def add(self, keys: Iterable[int], value: bytes) -> None:
        try:
            self._db.executemany("INSERT INTO map VALUES (?, ?)", ((key, value) for key in keys))
        except sqlite3.OperationalError as error:
            raise WorkspaceError(
                f"a temporary file failed: {error}. Set TMPDIR to a folder with space."
            ) from error

    def get(self, key: int, limit: int = 1) -> list[bytes]:
        """The newest first."""
        query = "SELECT value FROM map WHERE key = ? ORDER BY rowid DESC LIMIT ?"
        return [value for (value,) in self._db.execute(query, (key, limit))]

    def put(self, key: int, value: object) -> None:
        self.add([key], pickle.dumps(value))

    def values(self, key: int) -> list[Any]:
        """All that were put, oldest first."""
        return [pickle.loads(data) for data in reversed(self.get(key, -1))]
